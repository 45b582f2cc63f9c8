import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest

from tests.gui.driver import LEFT, NO_KEYS
from tests.support import ABSENT, calls, write_run
from viewer.gui.panels.inspector import Inspector
from viewer.gui.runs.chooser import ColumnChooser
from viewer.gui.runs.tab import RunsTab


@pytest.fixture
def tab(user, tmp_path):
    for name, steps, heat, status in (
        ("a", 10, 0.5, "failure"),
        ("b", 2, ABSENT, "success"),
        ("=c", 9, 0.25, "success"),
    ):
        changes = {"models.main.parameters.temperature": heat, "outcome.status": status}
        write_run(tmp_path / "runs" / name, calls(["ls"] * steps), changes)
    user.drop(tmp_path / "runs")
    user.command("tab-runs")
    return user.window.tabs.tab("Runs")


def titles(tab):
    return [column.title for column in tab.model.columns]


def cells(tab, title):
    return [tab.model.index(row, titles(tab).index(title)).data() for row in range(tab.model.rowCount())]


def click_title(tab, title):
    header = tab.table.horizontalHeader()
    at = header.sectionViewportPosition(titles(tab).index(title)) + 20
    QTest.mouseClick(header.viewport(), LEFT, NO_KEYS, QPoint(at, 10), delay=1)


def click_row(tab, label, modifiers=NO_KEYS):
    index = tab.model.index(cells(tab, "Run").index(label), 0)
    QTest.mouseClick(tab.table.viewport(), LEFT, modifiers, tab.table.visualRect(index).center())


def test_sorting_keeps_the_selection(user, tab):
    assert tab.headline.plain == "3 runs: 2 succeeded and 1 failed."
    click_row(tab, "a")
    click_title(tab, "Steps")
    assert cells(tab, "Steps") == ["2", "9", "10"]
    assert tab.table.selected_rows() == [2]
    click_title(tab, "Steps")
    assert cells(tab, "Steps") == ["10", "9", "2"]
    assert [run.id for run in user.state.selection.runs] == ["a"]


def test_any_manifest_field_is_a_column_that_sorts_and_is_remembered(user, tab):
    user.command("columns")
    chooser, path = user.dialog(ColumnChooser), "models.main.parameters.temperature"
    QTest.keyClicks(chooser.search, "temperature")
    assert chooser.list.item(0).text() == f"{path}    in 2 of 3"
    chooser.list.item(0).setCheckState(Qt.CheckState.Checked)
    chooser.close()
    user.settle()
    click_title(tab, path)
    assert cells(tab, path) == ["0.25", "0.5", "not recorded"]
    click_title(tab, path)
    assert cells(tab, path) == ["0.5", "0.25", "not recorded"]
    again = RunsTab(user.state)
    user.qtbot.addWidget(again)
    again.catch_up()
    user.settle()
    assert titles(again)[-1] == path


def test_the_selection_goes_both_ways_and_rows_copy_as_inert_csv(user, tab):
    click_row(tab, "b")
    click_row(tab, "=c", Qt.KeyboardModifier.ControlModifier)
    assert [run.id for run in user.state.selection.pair] == ["b", "=c"]
    user.click_run("=c")
    assert tab.table.selected_rows() == [cells(tab, "Run").index("=c")]
    tab.table.setFocus()
    user.press("Ctrl+C")
    header, row = QGuiApplication.clipboard().text().splitlines()
    assert header.startswith('"Run","Task"')
    assert row.startswith('"\'=c"')
    user.press("Return")
    assert user.window.tabs.tab("Transcript").view.run.id == "=c"


def test_the_table_follows_the_filter_and_the_verifier(user, tab):
    assert set(cells(tab, "Verdict")) == {"not verified"}
    user.state.search.start("outcome:failure")
    user.command("verify-all")
    assert cells(tab, "Run") == ["a"]
    assert cells(tab, "Verdict") == [user.state.verdicts.whole(user.run("a")).headline]
    assert tab.headline.plain == "1 of 3 runs match: 1 failed."


def test_a_large_selection_reaches_every_pane_in_turns(user, tab, qtbot, monkeypatch):
    for name in ("runs.tab.MANY_RUNS", "panels.inspector.MANY_RUNS", "panels.inspector._MOST_CHOICES"):
        monkeypatch.setattr(f"viewer.gui.{name}", 1)
    monkeypatch.setattr("viewer.gui.following._FEW_RANGES", 0)
    tab.catch_up()
    user.state.select_runs(user.state.runs)
    assert tab.table.selected_rows() == [0, 1, 2]
    qtbot.waitUntil(lambda: "3 runs" in user.text(user.window.findChild(Inspector)))
    user.state.remove_runs([user.run("b")])
    qtbot.waitUntil(lambda: cells(tab, "Run") == ["=c", "a"] and tab.table.selected_rows() == [0, 1])
    qtbot.waitUntil(lambda: "2 runs" in user.text(user.window.findChild(Inspector)))
