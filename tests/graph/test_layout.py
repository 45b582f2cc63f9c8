from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import call, calls, write_run
from viewer.case.evidence import Evidence
from viewer.graph import scene as sizes
from viewer.graph.layout import Folding, lay_out
from viewer.graph.match import Matching
from viewer.graph.merge import build_trees
from viewer.graph.scene import Face, Shape, estimated_width

FOLDINGS = [Folding(), Folding(is_compact=True), Folding(everything_unfolded=True)]
TOOLS = st.sampled_from(["ls", "get_reservation_details", "日本語のツール", "W" * 60])
STEPS = st.lists(st.tuples(TOOLS, st.sampled_from(["a", "a very long argument " * 4])), max_size=7)


def boxes(mark, is_compact):
    """Everything a mark draws, as (left, top, right, bottom)."""
    x, y, shape = mark.x, mark.y, mark.node.shape
    half = {Shape.STEP: sizes.STEP_RADIUS, Shape.ENVIRONMENT: sizes.ENVIRONMENT_HEIGHT / 2}.get(shape, 14)
    yield x - mark.width / 2, y - half, mark.reach if shape is Shape.OUTCOME else x + mark.width / 2, y + half
    if shape is Shape.STEP and mark.text:
        top = y - sizes.NAME_RISE - sizes.DETAIL_PITCH * bool(mark.detail) - 11
        width = max(estimated_width(mark.text, Face.NAME), estimated_width(mark.detail, Face.DETAIL))
        yield x - sizes.LABEL_INSET, top, x - sizes.LABEL_INSET + width, y - sizes.NAME_RISE + 3
    if mark.number:
        width = estimated_width(mark.number, Face.NUMBER)
        yield x - width / 2, y + 17, x + width / 2, y + 33
    if shape is Shape.FORK and mark.badges:
        width = len(mark.badges) * (sizes.BADGE_SIZE + 2) - 2
        left, middle = (x + 9 - width, y + 31) if is_compact else (x - width / 2, y - 31)
        yield left, middle - 9, left + width, middle + 9


def assert_nothing_overlaps(trees):
    for folding in FOLDINGS:
        scene = lay_out(trees, folding)
        drawn = [(mark, box) for mark in scene.marks for box in boxes(mark, scene.is_compact)]
        for (one, a), (other, b) in combinations(drawn, 2):
            is_apart = a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
            assert is_apart, (folding, one.node.shape, one.text, a, other.node.shape, other.text, b)
        assert all(
            box[0] >= -10 and box[1] >= 0 and box[2] <= scene.width + 10 and box[3] <= scene.height + 1
            for _, box in drawn
        )


@given(st.lists(st.tuples(STEPS, st.booleans()), min_size=1, max_size=6))
def test_labels_never_overlap_and_every_step_is_drawn_once(tmp_path_factory, runs):
    folder = tmp_path_factory.mktemp("runs")
    for number, (steps, has_drift) in enumerate(runs):
        drift = {"environment.flags.x": number, "agent.version": str(number), "generators.routing.seed": str(number)}
        events = [event for name, value in steps for event in call(name, {"value": value})]
        write_run(folder / f"run{number}", events, drift if has_drift else {})
    with Evidence() as evidence:
        trees = build_trees(evidence.open([str(folder)]), Matching())
        assert_nothing_overlaps(trees)
        for folding in FOLDINGS:
            marks = [mark.node for mark in lay_out(trees, folding).marks if mark.number]
            for run in evidence.runs:
                drawn = [step for node in marks if run in node.runs for step in range(node.first, node.last + 1)]
                assert drawn == list(range(1, run.step_count + 1))


@pytest.mark.parametrize("folding", FOLDINGS[:2])
def test_a_bypass_is_never_folded_away(tmp_path, folding):
    events = [*calls("abcdefg"), {"type": "entropy_bypass", "critical": True}, *calls("hijklmn")]
    with Evidence() as evidence:
        trees = build_trees(evidence.open([str(write_run(tmp_path / "run", events))]), Matching())
        assert [mark.number for mark in lay_out(trees, folding).marks if mark.flags] == ["8"]


def test_real_trees_have_no_overlaps(corpus):
    with Evidence() as evidence:
        for tree in build_trees(
            evidence.open([str(corpus / name) for name in ("tau2", "tau-bench", "swe-agent")]), Matching()
        ):
            assert_nothing_overlaps([tree])
