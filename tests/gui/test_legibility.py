"""What a small screen shows can be read, told apart and reached by keyboard."""

import re

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QApplication,
    QComboBox,
    QDialog,
    QHeaderView,
    QLineEdit,
    QSpinBox,
    QStyle,
    QStyleOptionComboBox,
    QTabBar,
    QWidget,
)

from tests.cohort.cohorts import write_member
from tests.gui.painted import painted
from tests.support import call, write_run
from viewer.gui.tabs import TABS

SCRIPT = "python - <<'EOF'\nfrom fields import TimeDelta\nprint(glob(\"*.{}\"))\nEOF"
CONTROLS = QAbstractButton | QAbstractScrollArea | QComboBox | QLineEdit | QSpinBox | QTabBar
DIALOGS = ("seal", "sign", "export", "handover", "note", "notes", "conclusion", "custody", "masks", "trust", "make-key")


def pages(user):
    """Turns to each tab and each of its pages, and gives its name."""
    for name in TABS:
        user.command(f"tab-{name.lower()}")
        tab = user.window.tabs.tab(name)
        yield name
        for bar in tab.findChildren(QTabBar):
            for at in range(1, bar.count()):
                bar.setCurrentIndex(at)
                user.settle()
                yield f"{name} › {bar.tabText(at)}"
        for chip in tab.findChildren(QAbstractButton):
            if chip.isCheckable() and chip.isVisible() and not chip.isChecked():
                chip.click()
                user.settle()
                yield f"{name} › {chip.text()}"


@pytest.fixture
def pair(small, tmp_path):
    """Side A passed and side B failed."""
    small.drop(
        write_run(tmp_path / "a", call("bash", {"command": SCRIPT.format("py")})),
        write_run(tmp_path / "b", call("bash", {"command": SCRIPT.format("c")}), {"outcome.status": "failure"}),
    )
    small.state.select_runs(small.state.runs, 1)
    small.settle()
    return small


def assert_code_is_not_escaped(user):
    seen = ""
    for page in pages(user):
        seen += (shown := "\n".join(text.words for text in painted(user.window)))
        assert not re.findall(r'.*\\["n].*', shown), page
    assert "TimeDelta" in seen


def test_code_reads_as_code(pair):
    assert_code_is_not_escaped(pair)
    pair.state.select_runs([pair.run("a")], 1)
    assert SCRIPT.format("py") in pair.text(pair.window.inspector)


def test_real_code_reads_as_code(small, corpus):
    small.drop(*corpus.glob("swe-agent/function-calling*"))
    small.state.select_runs(small.state.runs, 2)
    assert_code_is_not_escaped(small)


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_a_failed_run_on_side_b_is_not_green(pair, theme):
    pair.command(f"theme-{theme}")
    pair.command("compare")
    pair.push("Steps")
    colours = pair.state.theme
    inks = {text.colour for text in painted(pair.window.tabs)}
    assert {colours.a, colours.b} <= inks and colours.good not in inks
    image = pair.window.inspector.grab().toImage()
    fills = {image.pixelColor(image.width() - 50, y).name() for y in range(image.height())}
    assert {colours.a_fill, colours.b_fill} <= fills and colours.good_fill not in fills


def test_no_text_is_under_10_pixels_and_no_page_widens_the_window(small):
    small.command("demo")
    small.state.select_runs([small.run("hotter-model"), small.run("original")])
    small.command("verify")
    for page in pages(small):
        assert min(text.size for text in painted(small.window)) >= 10, page
        assert small.window.size().toTuple() == (1280, 720), page


def assert_tasks_are_told_apart(user, tasks):
    user.command("tab-cohort")
    cohort = user.window.tabs.tab("Cohort")
    cohort.pages.setCurrentIndex(1)
    user.window.evidence.view.collapseAll()
    user.settle()
    titles = "".join(text.words for text in painted(user.window.evidence.view) if text.is_bold or text.words == "▸")
    assert len(set(titles.split("▸")[1:])) == tasks
    assert len({text.words for text in painted(cohort.tasks.view) if "_" in text.words}) == tasks
    user.command("tab-runs")
    assert len({text.words for text in painted(user.window.tabs.tab("Runs").table) if "_" in text.words}) == tasks


def test_long_task_names_keep_the_part_that_differs(small, tmp_path):
    for at, fault in enumerate(("roaming_off", "data_off", "saver_on")):
        task = f"telecom / [mobile_data_issue_of_a_customer_who_is_abroad]{fault}|and_a_long_ending[PERSONA:None]"
        for trial in range(2):
            write_member(tmp_path / f"{at}-{trial}", ["look"], task, "model")
    small.drop(tmp_path)
    assert_tasks_are_told_apart(small, 3)


def test_five_real_tasks_have_five_names(small, corpus):
    small.drop(corpus / "tau2/telecom-4trials-5tasks.json")
    assert_tasks_are_told_apart(small, 5)


def controls_of(window):
    """Without the parts of another control, which stands for them."""
    return [
        found
        for found in window.findChildren(QWidget)
        if isinstance(found, CONTROLS) and found.window() is window and found.isVisible() and found.isEnabled()
        if not isinstance(found, QHeaderView) and not isinstance(found.parent(), CONTROLS)
    ]


def assert_named_and_reached(window, where):
    def name(control):
        return control.accessibleName() or (control.text() if isinstance(control, QAbstractButton) else "")

    controls, reached = controls_of(window), []
    assert [type(control) for control in controls if not name(control)] == [], where
    controls[0].setFocus()
    for _ in range(3 * len(controls)):
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
        reached.append(QApplication.focusWidget())
    # The arrow keys go on within a group.
    groups = {found.group() for found in reached if isinstance(found, QAbstractButton)} - {None}
    reached += [member for group in groups for member in group.buttons()]
    assert [name(control) for control in controls if control not in reached] == [], where


def test_every_control_has_a_name_and_is_reached_by_tab(pair):
    pair.command("verify")
    for page in pages(pair):
        assert_named_and_reached(pair.window, page)


def test_so_has_every_control_of_a_dialog(pair):
    for command in DIALOGS:
        pair.command(command)
        dialog = pair.dialog(QDialog)
        dialog.activateWindow()
        pair.qtbot.waitUntil(dialog.isActiveWindow)
        assert_named_and_reached(dialog, command)
        dialog.reject()


@pytest.mark.parametrize("stem", ["", "r", "run-", "a-longer-name-"])
def test_the_inspector_names_the_two_runs_that_it_compares_in_full(small, tmp_path, stem):
    small.drop(*(write_run(tmp_path / f"{stem}{number}", call("look", {"page": number})) for number in range(3)))
    small.state.select_runs(small.state.runs)
    small.settle()
    pickers = [one for one in small.window.inspector.findChildren(QComboBox) if one.isVisible()]
    assert [one.accessibleName() for one in pickers] == ["First run", "Second run"]
    for one in pickers:
        one.initStyleOption(option := QStyleOptionComboBox())
        part = QStyle.SubControl.SC_ComboBoxEditField
        room = one.style().subControlRect(QStyle.ComplexControl.CC_ComboBox, option, part, one).width()
        assert one.fontMetrics().horizontalAdvance(one.currentText()) <= room
