import pytest

from viewer.graph.names import without_shared


@pytest.mark.parametrize(
    ("texts", "names"),
    [
        (["airline-task8-a", "airline-task8-b"], ["task8-a", "task8-b"]),
        (["task 8 · trial 1", "task 8 · trial 2"], ["trial 1", "trial 2"]),
        (["pydicom-1256-first", "pydicom-1256-rerun"], ["first", "rerun"]),
    ],
)
def test_what_is_left_of_a_name_still_reads_as_one(texts, names):
    assert without_shared(texts) == names
