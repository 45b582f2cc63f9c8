import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import ABSENT, trajscope, write_run
from viewer.compare.drift import drift_between, equal_and_unrecorded
from viewer.compare.drift_table import drift_table
from viewer.compare.words import Span, as_text, folded, word_differences

TEMPERATURE = "models.main.parameters.temperature"
SEED = "generators.routing.seed"
PACKAGES = "environment.runtime.packages"


@pytest.mark.parametrize(
    ("path", "a", "b", "expected"),
    [
        (TEMPERATURE, 1, 1.0, None),
        (TEMPERATURE, float("nan"), float("nan"), None),
        (TEMPERATURE, 1, True, ("parameter", "", "changed")),
        (TEMPERATURE, None, 0, ("parameter", "", "changed")),
        (TEMPERATURE, None, ABSENT, ("parameter", "", "only_a")),
        (SEED, "42", 42, ("parameter", "", "changed")),
        (SEED, 2**127, 2**127 + 1, ("parameter", "", "changed")),
        ("generators.routing.algorithm", "MT19937", "mersenne-twister", None),
        ("generators.routing.algorithm", "MT19937", "PCG64", ("algorithm", "", "changed")),
        (PACKAGES, ["a==1", "c==1"], ["c==1", "b==1", "a==1"], ("environment", ".b", "only_b")),
        (PACKAGES, [{"name": "a", "version": "1"}], {"a": "2"}, ("environment", ".a", "changed")),
        ("environment.flags.__hidden", 1, 2, ("environment", "", "changed")),
        ("outcome.score", 0, 1, None),
    ],
)
def test_what_is_drift_in_a_pair_and_in_the_table(make, path, a, b, expected):
    runs = make([], {path: a}), make([], {path: b})
    wanted = [(expected[0], path + expected[1], expected[2])] if expected else []
    assert [(item.category, item.path, item.change) for item in drift_between(*runs)] == wanted
    assert [(row.category, row.path) for row in drift_table(runs).differing] == [item[:2] for item in wanted]


def test_a_trailing_zero_is_not_drift(tmp_path):
    manifest = write_run(tmp_path / "b") / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"temperature": 0.7', '"temperature": 0.70'))
    assert "0.70" in manifest.read_text()
    assert trajscope("diff", write_run(tmp_path / "a"), tmp_path / "b", "--json").json["drift"] == []


def test_the_table_has_a_column_for_each_distinct_manifest_and_four_kinds_of_cell(make):
    runs = [make([], {TEMPERATURE: value}) for value in (0.7, 0.7, 1, None, ABSENT)]
    table = drift_table(reversed(runs))
    assert table.columns == [runs[:2], *([run] for run in runs[2:])]
    [row] = table.differing
    assert [(cell.state, cell.text()) for cell in row.cells] == [
        ("equal", "0.7"), ("changed", "1"), ("null", "null"), ("absent", "(not recorded)")
    ]  # fmt: skip
    assert "agent.version" in [row.path for row in table.rows]


def test_a_tool_schema_is_one_row_read_as_text(make):
    [row] = drift_table([make([]), make([], {"agent.tools.refund.amount": "string"})]).differing
    assert row.path == "agent.tools.refund"
    assert [span for span in word_differences(*(as_text(cell.value) for cell in row.cells)) if not span.same] == [
        Span("number", "string")
    ]


def test_what_neither_run_recorded_is_not_called_equal(make):
    equal, unrecorded = equal_and_unrecorded([make([], {PACKAGES: ABSENT}), make([], {PACKAGES: ABSENT})])
    assert "commit" in equal
    assert "packages" not in equal
    assert unrecorded == ["packages"]


texts = st.text("ab é.\n\r", max_size=30)


@given(texts, texts)
def test_word_differences_lose_nothing_and_mirror(a, b):
    spans = word_differences(a, b)
    assert ("".join(span.a for span in spans), "".join(span.b for span in spans)) == (a, b)
    assert word_differences(b, a) == [Span(span.b, span.a) for span in spans]


def test_long_equal_text_folds_around_a_change():
    filler = "word " * 100
    before, change, after = folded(word_differences(f"{filler}one {filler}", f"{filler}two {filler}"), 10)
    assert (before.a, change, after.a) == ("… word word ", Span("one", "two"), " word word …")
