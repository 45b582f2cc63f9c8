import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QSplitter

from tests.cohort.cohorts import write_member
from tests.gui.driver import LEFT
from tests.gui.tables import cells, click_cell, click_link
from viewer.gui.cohort.tab import PAGES
from viewer.load.loaded import Loaded


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two models, five tasks and two epochs. Only runs that check succeed."""
    runs = tmp_path_factory.mktemp("cohort")
    for task in range(5):
        for epoch in range(2):
            write_member(runs / f"new-{task}-{epoch}", ["look", "check", f"send:{epoch}"], f"t{task}", "new")
            write_member(runs / f"old-{task}-{epoch}", ["look", "send:0"], f"t{task}", "old", succeeded=False)
    write_member(runs / "extra", ["look"], "unmatched", "old", changes={"capture": {"sample_rate": 0.1}})
    return runs


@pytest.fixture
def tab(user, folder):
    user.drop(folder)
    user.command("tab-cohort")
    return user.window.tabs.tab("Cohort")


def click_plot(user, plot, x, y):
    point = plot.canvas.mapFromScene(plot.canvas.getViewBox().mapViewToScene(QPointF(x, y)))
    QTest.mouseClick(plot.canvas.viewport(), LEFT, pos=point)
    user.settle()


def turn_to(user, tab, page):
    QTest.mouseClick(tab.pages, LEFT, pos=tab.pages.tabRect(PAGES.index(page)).center())
    user.settle()


def group_by(user, tab, field):
    tab.field.lineEdit().selectAll()
    QTest.keyClicks(tab.field.lineEdit(), field)
    QTest.keyClick(tab.field.lineEdit(), Qt.Key.Key_Return)
    user.settle()


def test_groups_stand_beside_their_baselines_with_what_could_mislead(user, tab):
    assert tab.agreement.plain.startswith("The two groups differ from each other more than each differs from itself.")
    assert tab.plots.legend.names == [
        "new against old · 20 pairs", "new against itself · 5 pairs", "old against itself · 5 pairs"
    ]  # fmt: skip
    assert "biased" in tab.warning.plain
    assert cells(tab.view)[0][-1] == "follows the groups"
    turn_to(user, tab, "Groups")
    assert "unmatched" in tab.groups.toPlainText()
    click_link(user, tab.groups, "copy")
    assert QGuiApplication.clipboard().text().startswith("We compared 21 runs of 6 tasks")


def test_a_fork_selects_its_runs_and_opens_their_comparison(user, tab):
    turn_to(user, tab, "Forks")
    row = [row[0] for row in cells(tab.view)].index("t3 · seed 7, step 2")
    click_cell(user, tab.view, row, 1)
    selection = user.state.selection
    assert ([run.summary.succeeded for run in selection.pair], selection.step) == ([False, True], 2)
    assert {run.summary.task_id for run in selection.runs} == {"t3"}
    assert tab.plots.together.marker.value() == 2
    assert {branch.label: str(branch.outcomes) for branch in tab.branches.branches} == {
        'check ""': "2/2",
        'send "0"': "0/2",
    }
    assert cells(tab.grid.view) == [["1", "2", "3", None], ["1", "2", None, "3"], *[["1", None, "2", None]] * 2]
    click_cell(user, tab.view, row, 1, twice=True)
    assert user.window.tabs.tab("Compare").isVisible()


def test_the_plots_and_the_grid_select_runs_and_follow_the_selection(user, tab):
    turn_to(user, tab, "Steps")
    click_plot(user, tab.plots.first_forks, 3, 0.3)
    assert ({run.summary.model for run in user.state.selection.runs}, len(user.state.selection.runs)) == ({"new"}, 10)
    user.state.select_runs([user.run("old-4-1")])
    user.settle()
    assert tab.grid.title.plain == "t4 · seed 7"
    failing = [branch.outcomes.successes for branch in tab.branches.branches].index(0)
    turn_to(user, tab, "Forks")
    click_plot(user, tab.branches, 0.5, -failing - 0.5)
    assert {run.id for run in user.state.selection.runs} == {"old-4-0", "old-4-1"}
    turn_to(user, tab, "Steps")
    click_cell(user, tab.grid.view, 1, 3)
    assert (user.state.selection.run.id, user.state.selection.step) == ("new-4-1", 3)


def test_grouping_by_a_typed_field_and_choosing_two_of_many_groups(user, tab):
    group_by(user, tab, "colour")
    assert "No run records colour" in tab.details.plain
    group_by(user, tab, "run_id")
    assert len(tab.cohort.groups) == 21
    for side, name in zip(tab.sides, ("new-0-0", "old-0-0"), strict=True):
        side.setCurrentIndex(side.findText(name) - 1)
        QTest.keyClick(side, Qt.Key.Key_Down)
        user.settle()
    assert tab.plots.legend.names == ["new-0-0 against old-0-0 · 1 pair"]
    assert "no fork can be told from the groups" in tab.verdict.plain


def test_the_study_follows_the_rule_and_the_evidence_but_only_in_sight(user, tab):
    user.command("match-tool")
    assert tab.cohort.series[1].never_part == 5
    user.command("tab-graph")
    user.state.remove_runs([run for run in user.state.runs if run.summary.model == "old"])
    user.settle()
    assert len(tab.cohort.groups) == 2
    user.command("tab-cohort")
    assert len(tab.cohort.groups) == 1


def test_the_study_waits_for_the_load_and_starts_when_that_is_cancelled(user, tab):
    def endless(job):
        while True:
            yield Loaded(), 0.5

    user.state.opening._start_loading("Opening", endless)
    user.state.select_runs(user.state.runs[:1])
    assert (tab.cohort, tab.headline.plain) == (None, "The cohort is studied once all the runs are open.")
    user.window.status.cancel_work()
    user.settle()
    assert len(tab.cohort.groups) == 2


def test_export_works_before_the_tab_was_ever_shown(user, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    user.drop(folder)
    user.command("export-cohort")
    assert {"forks.csv", "together.svg", "outcomes.png", "graph.graphml", "methods.txt"} <= {
        path.name for path in tmp_path.iterdir()
    }


def test_the_two_telling_tau_bench_forks_are_a_tab_and_a_click_away(user, corpus):
    user.drop(corpus / "tau-bench" / "gpt-4o-airline.json")
    user.command("tab-cohort")
    tab = user.window.tabs.tab("Cohort")
    user.command("match-action")
    turn_to(user, tab, "Forks")
    assert "210 share the first" in tab.agreement.plain
    places = [fork.place for fork in tab.forks.forks]
    for place, reservation in (("task 30, step 9", "FDZ0T5"), ("task 31", "9HBUV8")):
        click_cell(user, tab.view, places.index(place), 1)
        assert tab.grid.title.plain == place[:7]
        assert [str(branch.outcomes) for branch in tab.branches.branches if reservation in branch.label] == ["2/2"]


def test_an_empty_tab_says_what_to_drop_and_no_pane_can_be_shut(user, folder):
    user.drop(folder / "new-0-0", folder / "old-1-0")
    user.command("tab-cohort")
    tab = user.window.tabs.tab("Cohort")
    assert "Drop the logs of two models" in tab.details.plain
    assert {splitter.childrenCollapsible() for splitter in tab.findChildren(QSplitter)} == {False}


def test_dropped_grades_lead_to_the_tasks_on_which_two_models_differ(user, tmp_path):
    for task in range(8):
        for model, steps in (("quick", 1), ("slow", 3 + task)):
            calls = [f"look:{at}" for at in range(steps)]
            write_member(tmp_path / f"logs/{model}{task}", calls, f"t{task}", model, None)
    for name, failed in (("quick.csv", 5), ("results.csv", None)):
        (tmp_path / name).write_text("task;passed\n" + "".join(f"t{task};{task != failed}\n" for task in range(8)))
    user.drop(tmp_path / "logs")
    user.command("tab-cohort")
    tab = user.window.tabs.tab("Cohort")
    assert tab.headline.plain == "On the 8 tasks that both ran, slow takes more steps than quick (6.5 against 1.0)."
    assert "Drop grades here" in tab.details.plain
    click_plot(user, tab.behaviour.plot, 9, -1)
    assert {run.id for run in user.state.selection.runs} == {"quick6", "slow6"}

    user.drop(tmp_path / "quick.csv")
    assert "quick passes 7/8 here; slow has no grades" in tab.details.plain
    user.drop(tmp_path / "results.csv")
    assert "say whose they are" in tab.details.plain
    turn_to(user, tab, "Groups")
    user.state.grade([sheet for sheet in user.state.evidence.sheets if sheet.name == "results.csv"])
    user.settle()
    click_link(user, tab.groups, "use for slow")
    user.drop(tmp_path / "quick.csv")
    turn_to(user, tab, "Tasks")
    assert cells(tab.tasks.view)[0] == ["t5 · seed 7", "✕ failed", "✓ passed", "1 vs 8", "Compare ›"]
    click_cell(user, tab.tasks.view, 0, 4)
    assert [run.id for run in user.state.selection.pair] == ["quick5", "slow5"]
    assert user.window.tabs.tab("Compare").isVisible()


def test_the_filter_narrows_the_cohort(user, tab):
    user.state.search.start("model:new")
    user.settle()
    assert "The filter keeps 10 of 21 runs." in tab.details.plain
    assert [group.name for group in tab.cohort.groups] == ["new"]
