import pytest

from tests.support import ABSENT, trajscope, write_run

ALIAS = {"models.main.requested": "gpt-4o", "models.main.served": "gpt-4o"}


@pytest.mark.parametrize(
    ("a", "b", "said"),
    [
        (ALIAS, ALIAS | {"models.main.served": "gpt-4o-2024-08-06"}, "Nothing that was recorded"),
        ({}, {"models.main.parameters.top_p": ABSENT}, "top_p (in one run only)"),
        ({}, {"task.configuration.cost_limit": 3}, "Too little was recorded"),
    ],
)
def test_a_tree_and_its_report_claim_no_drift_that_is_none(tmp_path, a, b, said):
    runs = write_run(tmp_path / "a", None, a), write_run(tmp_path / "b", None, b)
    trajscope("report", *runs, "-o", tmp_path / "report.md")
    report = (tmp_path / "report.md").read_text().replace("\\", "")
    assert said in report
    for claim in ("There is algorithm drift", "There is parameter drift", "different environments"):
        assert claim not in report + trajscope("tree", *runs).out


def test_page_one_does_not_list_a_one_sided_field_as_drift(tmp_path):
    runs = write_run(tmp_path / "a"), write_run(tmp_path / "b", None, {"task.configuration.cost_limit": 3})
    trajscope("report", *runs, "-o", tmp_path / "report.md")
    report = (tmp_path / "report.md").read_text().replace("\\", "")
    assert "Nothing that was recorded. Cannot tell: task.configuration.cost_limit (in one run only)." in report
    assert "Environment: task.configuration" not in report
