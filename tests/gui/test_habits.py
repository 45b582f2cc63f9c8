import subprocess
import sys
from collections import Counter

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu

from tests.support import write_run
from viewer.assets import asset
from viewer.gui.dialogs.manual import Manual
from viewer.gui.dialogs.palette import Palette
from viewer.load.loading import load


def test_every_command_is_in_a_menu_with_a_shortcut_of_its_own(user):
    actions = list(user.window.commands.values())
    in_menus = {action for menu in user.window.menuBar().findChildren(QMenu) for action in menu.actions()}
    assert set(actions) <= in_menus
    shortcuts = Counter(action.shortcut().toString() for action in actions)
    assert "" not in shortcuts
    assert [keys for keys, times in shortcuts.items() if times > 1] == []
    chord_starts = {keys.partition(", ")[0] for keys in shortcuts if ", " in keys}
    assert chord_starts.isdisjoint(shortcuts)


def test_the_palette_runs_a_command_found_by_typing(user):
    user.press("Ctrl+Shift+P")
    palette = user.dialog(Palette)
    QTest.keyClicks(palette.search, "theme dark")
    QTest.keyClick(palette.search, Qt.Key.Key_Return)
    assert user.state.theme.name == "dark"
    assert user.window.palette().window().color().lightness() < 60
    user.command("theme-light")


def test_theme_layout_and_recent_files_are_remembered(user, another_user, tmp_path):
    run = write_run(tmp_path / "run")
    user.drop(run)
    user.command("theme-dark")
    splitter = user.window.tabs.parentWidget()
    splitter.moveSplitter(400, 1)
    user.window.close()
    later = another_user()
    assert (later.state.theme.name, later.state.recent) == ("dark", [str(run)])
    later.drop(run)
    assert abs(later.window.evidence.width() - 400) <= 4
    later.command("theme-light")


def test_f1_shows_every_page_of_the_manual(user):
    user.press("F1")
    manual = user.dialog(Manual)
    assert manual.contents.count() == len(list(asset("docs").glob("*.md"))) > 5
    for at in range(manual.contents.count()):
        manual.contents.setCurrentRow(at)
        assert manual.page.toPlainText().startswith(manual.contents.item(at).text())


def test_a_view_can_have_the_full_width(user, tmp_path):
    user.drop(write_run(tmp_path / "run"))
    usual = user.window.tabs.width()
    user.press("W")
    assert user.window.tabs.width() == user.window.width() > usual
    user.state.select_runs(user.state.runs)
    assert user.window.commands["wide"].isChecked()
    user.press("W")
    assert user.window.tabs.width() == usual


def test_qt_is_only_ever_imported_on_the_windows_thread():
    """PySide makes its classes on first use, and two threads doing so crash it."""
    script = """
import sys, threading
from viewer.cli import main

class Watch:
    def find_spec(self, name, *_):
        if name.startswith(("PySide6", "pyqtgraph", "viewer.gui")):
            print(name, threading.current_thread().name)

sys.meta_path.insert(0, Watch())
sys.argv[1:] = ["self-test"]
main()
"""
    lines = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    threads = dict(line.split(" ", 1) for line in lines.splitlines() if not line.startswith("ok:"))
    assert "pyqtgraph" in threads
    assert set(threads.values()) == {"MainThread"}


def test_a_long_load_is_drawn_at_its_start_and_end_and_not_after_every_batch(user, tmp_path, monkeypatch):
    def slow_batches(job, paths):
        for path in paths:
            yield from load([path], user.state.evidence.spool_folder)
            # Until the window has had every chance to draw this batch.
            job.in_window(lambda: None)
            while job.in_window(lambda: user.state.is_building() or not user.state.trees):
                pass

    monkeypatch.setattr(user.state.opening, "_batches", slow_batches)
    user.state._pause.setInterval(600_000)
    drawn = []
    user.state.trees_changed.connect(lambda: drawn.append(len(user.state.runs)))
    user.drop(*(write_run(tmp_path / f"run-{number}") for number in range(4)))
    assert drawn == [1, 4]
