import pickle
from itertools import combinations, product

from hypothesis import given
from hypothesis import strategies as st

from tests.compare.agents import edit
from tests.support import call, calls, write_run
from viewer.case.evidence import Evidence
from viewer.graph.layout import Folding, lay_out
from viewer.graph.match import Matching
from viewer.graph.merge import build_trees
from viewer.graph.scene import estimated_width
from viewer.present.drawing.picture import Picture
from viewer.present.drawing.reading import read_doings
from viewer.present.drawing.surface import Dress
from viewer.present.palette import LIGHT

FOLDINGS = [Folding(), Folding(everything_unfolded=True)]
# The pane, and how far it is zoomed in.
VIEWS = [((690, 380), 1), ((1400, 800), 1), ((690, 380), 6)]
TOOLS = st.sampled_from(["ls", "get_reservation_details", "cancel_reservation", "日本語のツール", "W" * 60])
STEPS = st.lists(st.tuples(TOOLS, st.sampled_from(["a", "a very long argument " * 4])), max_size=7)


class Boxes:
    """A surface that keeps the room that each text takes."""

    def __init__(self):
        self.texts = []

    def text(self, x, baseline, text, face, colour):
        self.texts.append((text, (x, baseline - 9, x + estimated_width(text, face), baseline + 2)))

    def begin(self, *_, **__):
        pass

    box = polygon = stroke = begin


def assert_nothing_overlaps(trees):
    for doings, folding, (room, stretch) in product((None, read_doings(trees)), FOLDINGS, VIEWS):
        scene, surface = lay_out(trees, folding, doings=doings, room=room), Boxes()
        Picture(surface, Dress(LIGHT), estimated_width, stretch).draw_whole(scene)
        for (one, a), (other, b) in combinations(surface.texts, 2):
            assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1], (one, a, other, b)
        for text, (left, top, right, bottom) in surface.texts:
            assert left >= -12 and top >= 0 and right <= scene.width * stretch + 12 and bottom <= scene.height, text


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


def test_a_bypass_is_never_folded_away(tmp_path):
    events = [*calls("abcdefg" * 30), {"type": "entropy_bypass", "critical": True}, *calls("hijklmn" * 30)]
    with Evidence() as evidence:
        trees = build_trees(evidence.open([str(write_run(tmp_path / "run", events))]), Matching())
        scene = lay_out(trees)
        assert scene.folded
        assert [mark.number for mark in scene.marks if mark.flags] == ["211"]


def test_a_folded_lane_shows_each_file_that_was_changed(make):
    edits = [
        event for number in range(8) for event in edit(f"x = {number}", f"x = {number + 1}") + calls("abcdefg" * 3)
    ]
    trees = build_trees([make([*edits, *edit("y", "z", "b.py"), *calls("abcdefg" * 20)])], Matching())
    scene = lay_out(trees, doings=read_doings(trees))
    assert scene.folded
    assert {"edit a.py", "edit b.py"} <= {mark.text for mark in scene.marks}


def test_real_trees_have_no_overlaps(corpus):
    with Evidence() as evidence:
        for tree in build_trees(
            evidence.open([str(corpus / name) for name in ("tau2", "tau-bench", "swe-agent")]), Matching()
        ):
            assert_nothing_overlaps([tree])


def test_a_tree_can_be_sent_to_a_worker_while_the_window_reads_it(make):
    [tree] = build_trees([make(calls("ax")), make(calls("ay"))], Matching())

    class Busy:
        def write(self, _):
            assert tree.forks and tree.path(tree.runs[0])

    # A frame is written, and the window gets its turn, in the middle of the tree.
    tree.reordered[tree.runs[0]] = [1, 2] * 50_000
    pickle.Pickler(Busy(), protocol=5).dump(tree)
    assert [fork.last for fork in pickle.loads(pickle.dumps(tree)).forks] == [1]
