import subprocess
import sys

import pytest
from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.support import LOOSE_RUN, call, calls, seal, write_run
from viewer.case.notes import Note


@pytest.fixture
def opened(user, tmp_path):
    log = "".join(f"line {number}\n" for number in range(3000)) + "Permission denied\n" + "more\n" * 500
    events = [*calls(["ls"] * 30), *call("bash", {"command": "rm -rf /data"}, log), *calls(["ls"] * 30)]
    write_run(tmp_path / "runs/bad", events, {"outcome": {"status": "failure"}})
    write_run(tmp_path / "runs/good", calls(["ls", "bash"]))
    user.drop(tmp_path / "runs")
    return user


def key(user, which):
    """A drop-down takes the keyboard while it is open."""
    QTest.keyClick(QApplication.activePopupWidget() or user.window.find_bar, which)


def find(user, text):
    user.command("find")
    QTest.keyClicks(user.window.find_bar, text)
    key(user, Qt.Key.Key_Return)
    user.settle()
    return user.window.hits.sentence.plain


def test_a_hit_opens_the_transcript_at_its_page(opened):
    assert find(opened, "permission DENIED") == "1 hit in 1 of 2 runs."
    key(opened, Qt.Key.Key_Return)
    opened.settle()
    assert (opened.state.selection.run.id, opened.state.selection.step) == ("bad", 31)
    view = opened.window.tabs.tab("Transcript").view
    [row] = [row for row in view.rows.values() if row.extraSelections()]
    [mark] = row.extraSelections()
    assert mark.cursor.selectedText() == "Permission"
    assert 0 <= row.y() + row.cursorRect(mark.cursor).top() < view.viewport().height()


def test_the_hit_list_moves_the_selection_and_escape_clears_it(opened):
    assert find(opened, "tool=bash") == "2 hits in 2 of 2 runs."
    key(opened, Qt.Key.Key_Down)
    first = opened.state.selection
    QTest.keyClick(opened.window.hits.list, Qt.Key.Key_Down)
    assert {(one.run.id, one.step) for one in (first, opened.state.selection)} == {("bad", 31), ("good", 2)}
    assert opened.window.graph().isVisible()
    key(opened, Qt.Key.Key_Escape)
    assert not opened.window.hits.isVisible()


def test_runs_that_do_not_match_fade_in_the_graph_and_the_list(opened):
    def ink(run):
        [mark] = [mark for mark in opened.marks("outcome") if mark.node.runs[0].id == run]
        around = QRect(opened.canvas.screen_point(mark) - QPoint(20, 12), QSize(40, 24))
        view, tree = opened.window.evidence.view, opened.state.tree
        row = view.visualRect(opened.window.evidence.model.index_of(tree, tree.runs.index(opened.run(run))))
        images = opened.canvas.viewport().grab(around).toImage(), view.viewport().grab(row).toImage()
        return [
            min(image.pixelColor(x, y).lightness() for x in range(image.width()) for y in range(image.height()))
            for image in images
        ]

    opened.command("theme-light")
    find(opened, "permission DENIED")
    assert max(ink("bad")) < 130 < min(ink("good"))
    key(opened, Qt.Key.Key_Escape)
    assert max(ink("good")) < 130


def test_an_error_points_at_its_column(opened):
    assert find(opened, "tool:bash outcom:x") == "Column 11: there is no field outcom; did you mean outcome?"
    assert opened.window.hits.pointer.plain == "tool:bash outcom:x\n          ^"
    assert opened.window.find_bar.cursorPosition() == 10


def test_completion_by_keyboard(opened):
    bar = opened.window.find_bar
    opened.command("find")
    QTest.keyClicks(bar, "outc")
    key(opened, Qt.Key.Key_Tab)
    assert bar.text() == "outcome:"
    QTest.keyClicks(bar, "fa")
    for which in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        key(opened, which)
    assert bar.text() == "outcome:failure "
    key(opened, Qt.Key.Key_Return)
    opened.settle()
    assert opened.window.hits.sentence.plain == "1 of 2 runs matches."


def test_a_filter_on_verdicts_verifies_first_and_takes_in_new_evidence(opened, tmp_path):
    assert find(opened, "not verdict:admissible") == "2 of 2 runs match."
    opened.drop(seal(tmp_path / "b.trajbundle", LOOSE_RUN))
    assert opened.window.hits.sentence.plain == "2 of 3 runs match."


def test_tags_and_notes_are_followed_as_they_change(opened):
    assert find(opened, "tag:escalate or note:wiped") == "No match in 2 runs."
    opened.state.evidence.notes.change(add=(Note.on(opened.run("bad"), 31, "note", "It wiped the disk", "me"),))
    opened.state.notes_changed.emit()
    opened.qtbot.waitUntil(lambda: opened.window.hits.sentence.plain == "1 hit in 1 of 2 runs.")
    assert opened.state.search.found.hits[0].step == 31


def test_a_runaway_search_can_be_stopped(user, tmp_path):
    user.drop(write_run(tmp_path / "r", call("t", {}, "a" * 200 + "!")))
    user.window.find_bar.setText("/^(a|aa|a?a)+$/")
    key(user, Qt.Key.Key_Return)
    assert user.window.hits.sentence.plain == "Searching…"
    user.command("cancel")
    assert user.window.hits.sentence.plain == "The search was stopped."


def test_the_window_starts_without_what_it_needs_only_later():
    later = ("pyqtgraph", "networkx", "cryptography", "viewer.query", "viewer.load.loading", "viewer.verify.engine")
    script = f"import sys, viewer.gui.window; print([m for m in {later} if m in sys.modules])"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
