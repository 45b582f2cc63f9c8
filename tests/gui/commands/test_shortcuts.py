import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QSpinBox, QWidget

from tests.support import calls, write_run
from viewer.gui.dialogs.export import ExportDialog
from viewer.gui.tabs import TABS

DIRECT = Qt.FindChildOption.FindDirectChildrenOnly
EDITING = {"undo", "redo", "remove"}


@pytest.fixture
def opened(user, tmp_path):
    user.drop(write_run(tmp_path / "a", calls("abc")), write_run(tmp_path / "b", calls("abd")))
    user.state.select_runs(user.state.runs)
    user.settle()
    return user


def test_every_shortcut_works_from_every_field(opened):
    window, fired, tried = opened.window, [], set()
    opened.state.search.start("ok")
    for name, action in window.commands.items():
        action.triggered.disconnect()
        action.triggered.connect(lambda *_, name=name: fired.append(name))
    for tab in TABS:
        window.show_tab(tab)
        opened.settle()
        for field in window.findChildren(QWidget):
            kind = type(field), field.accessibleName()
            if kind in tried or not (field.isVisible() and field.isEnabled()) or field.focusProxy():
                continue
            if field.focusPolicy() == Qt.FocusPolicy.NoFocus:
                continue
            tried.add(kind)
            is_typed_in = isinstance(field, QLineEdit | QSpinBox) or field.findChild(QLineEdit, options=DIRECT)
            expected = [
                name
                for name, action in window.commands.items()
                if not is_typed_in
                or (name not in EDITING and len(action.shortcut().toString().removeprefix("Shift+")) > 1)
            ]
            field.setFocus()
            fired.clear()
            for name in expected:
                window.commands[name].setEnabled(True)
                QTest.keySequence(field, window.commands[name].shortcut())
            assert fired == expected, kind
    assert {"Filter or search", "Graph", "Hits"} <= {name for _, name in tried}


def test_a_shortcut_works_while_the_filter_bar_suggests(opened):
    opened.command("find")
    QTest.keyClicks(opened.window.find_bar, "outc")
    QTest.keySequence(QApplication.activePopupWidget(), QKeySequence("Ctrl+E"))
    assert opened.dialog(ExportDialog) and opened.window.find_bar.text() == "outc"


def test_a_field_keeps_its_letters_and_the_keys_that_edit_it(opened):
    bar = opened.window.find_bar
    opened.command("bookmark")
    opened.command("find")
    QTest.keyClicks(bar, "now ")
    bar.home(False)
    opened.press("Ctrl+Delete")
    assert (bar.text(), len(opened.state.runs)) == ("", 2)
    opened.press("Ctrl+Z")
    assert (bar.text(), len(opened.state.evidence.notes.all)) == ("now ", 1)
