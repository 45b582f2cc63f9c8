import pytest

from tests.support import ABSENT, calls, trajscope, write_run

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


def test_the_drift_section_keeps_a_one_sided_field_out_of_the_categories(tmp_path):
    changes = {"task.configuration.cost_limit": 3, "models.main.parameters.temperature": 1.75}
    runs = write_run(tmp_path / "a"), write_run(tmp_path / "b", None, changes)
    trajscope("report", *runs, "-o", tmp_path / "report.md")
    section = (tmp_path / "report.md").read_text().replace("\\", "").partition("Environment drift")[2]
    drifted, _, one_sided = section.partition("Recorded by one run only")
    assert ("temperature" in drifted, "cost_limit" in drifted, "cost_limit" in one_sided) == (True, False, True)


def test_page_one_takes_no_category_from_a_one_sided_field_of_runs_that_it_does_not_compare(tmp_path):
    for number in range(45):
        write_run(tmp_path / "runs" / str(number), calls([f"way{number}"]), {f"task.configuration.own{number}": 3})
    trajscope("report", tmp_path / "runs", "-o", tmp_path / "report.md")
    report = (tmp_path / "report.md").read_text().replace("\\", "")
    assert "Nothing that was recorded." in report
    assert "Environment: " not in report


@pytest.mark.parametrize(
    ("first", "changes", "category"),
    [
        ({}, [{"task.configuration.limit": 1}, {"task.configuration.limit": 2}], "Environment"),
        (
            ALIAS,
            [{"models.main.served": f"gpt-4o-2024-{day}"} for day in ("05-13", "08-06")],
            "Algorithm",
        ),
    ],
)
def test_page_one_finds_drift_between_the_last_two_of_many_runs(tmp_path, first, changes, category):
    for number, change in enumerate([{}] * 43 + changes):
        own = {f"task.configuration.own{number}": 3, f"agent.settings.own{number}": 3}
        write_run(tmp_path / "runs" / f"{number:02}", calls([f"way{number:02}"]), first | own | change)
    trajscope("report", tmp_path / "runs", "-o", tmp_path / "report.md")
    assert f"{category}: in runs not compared here." in (tmp_path / "report.md").read_text()


def test_diff_offers_no_one_sided_field_as_drift(tmp_path):
    runs = write_run(tmp_path / "a", calls(["x"])), write_run(tmp_path / "b", calls(["y"]), {"agent.settings.n": 3})
    said = trajscope("diff", *runs).out
    assert "No recorded drift could explain it. Recorded by one run only: agent.settings.n." in said
    assert "Drift: none in what was recorded\n  Recorded by one run only: agent.settings.n\n" in said
