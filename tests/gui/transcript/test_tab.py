import base64

import pytest
from PySide6.QtCore import QBuffer, QPoint, Qt, QUrl
from PySide6.QtGui import QGuiApplication, QImage, QTextDocument
from PySide6.QtTest import QTest

from tests.gui.driver import LEFT, NO_KEYS
from tests.support import AWKWARD_RUN, LOOSE_RUN, call, write_run
from viewer.gui.transcript.source import SourceDialog


def read(user, *paths):
    user.drop(*paths)
    user.press("Ctrl+2")
    return user.window.tabs.tab("Transcript")


def rows(tab):
    return [row for _, row in sorted(tab.view.rows.items())]


def shown(tab):
    return "\n".join(row.toPlainText() for row in rows(tab))


def follow(user, tab, text):
    """Clicks the first link in sight that has this text."""
    row = next(row for row in rows(tab) if any(text in words for words, _ in row.links))
    cursor = row.document().find(text, 0, QTextDocument.FindFlag.FindCaseSensitively)
    cursor.setPosition(cursor.selectionStart())
    QTest.mouseClick(row.viewport(), LEFT, NO_KEYS, row.cursorRect(cursor).center() + QPoint(4, 0))
    user.settle()


def steps(count):
    return [event for at in range(1, count + 1) for event in call(f"tool{at}", {"n": at}, f"result {at}")]


def test_task_answer_and_score_lead_and_the_full_input_is_a_click_away(user):
    tab = read(user, LOOSE_RUN)
    assert "refund-0001 succeeded in 4 steps, scoring 1" in tab.headline.plain
    assert "nine days late" in tab.task.plain
    assert tab.answer.plain == "The 12.50 shipping fee is refunded."
    assert shown(tab).count("nine days late") == 1
    follow(user, tab, "Full input (1 message)")
    assert shown(tab).count("nine days late") == 2
    user.push("Answer", tab)
    assert "shipping fee is refunded" in shown(tab)


def test_moving_through_a_long_run_builds_only_what_is_in_sight(user, tmp_path):
    tab = read(user, write_run(tmp_path / "long", steps(3000)), write_run(tmp_path / "other", steps(2600)))
    user.click_run("long")
    user.press("Ctrl+G")
    QTest.keyClicks(tab.step_box, "2500\r")
    assert user.state.selection.step == 2500
    assert shown(tab).startswith("Step 2,500")
    assert len(rows(tab)) < 30
    tab.view.setFocus()
    user.press("J")
    user.press("Shift+J")
    assert (user.state.selection.run.id, user.state.selection.step) == ("other", 2501)
    user.press("PgDown")
    reading = tab.view.top_step
    assert reading > 2501
    assert tab.outline.currentIndex().row() + 1 == reading
    user.state.select_runs([user.run("long")])
    assert (tab.view.run.id, tab.view.top_step) == ("long", reading)
    tab.view.setFocus()
    user.press("End")
    assert "result 3000" in shown(tab)
    bar = tab.view.verticalScrollBar()
    bar.setSliderPosition(bar.maximum() // 2)
    user.settle()
    assert 1490 < tab.view.top_step < 1510


def test_types_and_sub_agents_can_be_hidden(user):
    tab = read(user, AWKWARD_RUN)
    tab.select_step(3)
    assert [row.place.depth for row in rows(tab) if "check_balance" in row.toPlainText()] == [1]
    follow(user, tab, "The sub-agent's events")
    assert "check_balance" not in shown(tab)
    assert tab.kinds_button.text().startswith("12 of 14 events")
    tab.kinds_menu.aboutToShow.emit()
    next(action for action in tab.kinds_menu.actions() if action.text() == "observation (5)").trigger()
    assert "Result" not in shown(tab)
    assert "delegate" in shown(tab)


def test_a_large_result_comes_in_pages_and_is_copied_whole(user, tmp_path):
    output = "".join(f"line {number}\n" for number in range(100_000))
    tab = read(user, write_run(tmp_path / "r", call("cat", {}, output)))
    assert "line 3\n" in shown(tab)
    assert "line 199" not in shown(tab)
    follow(user, tab, "Show all 1.1 MB")
    follow(user, tab, "Next")
    assert "Page 2 of 500" in shown(tab)
    assert "line 200\n" in shown(tab)
    follow(user, tab, "Copy all")
    assert QGuiApplication.clipboard().text() == output


def test_json_opens_as_a_tree_by_keyboard(user, tmp_path):
    tab = read(user, write_run(tmp_path / "r", call("get", {}, {"items": [{"sku": f"s{n}"} for n in range(30)]})))
    for _ in range(8):
        user.press("Tab")
        if rows(tab)[1].textCursor().selectedText().split() == ["As", "a", "tree"]:
            break
    user.press("Return")
    assert "▸ items: 30 items" in shown(tab)
    follow(user, tab, "items: 30")
    follow(user, tab, "3: 1 field")
    assert 'sku: "s3"' in shown(tab)
    assert '"s4"' not in shown(tab)


def test_embedded_images_show_and_markup_stays_text(user, tmp_path):
    picture, file = QImage(30, 20, QImage.Format.Format_RGB32), QBuffer()
    picture.fill(Qt.GlobalColor.magenta)
    picture.save(file, "PNG")
    picture.save(str(tmp_path / "local.png"))
    markup = f'<img src="{tmp_path}/local.png"> <a href="do:0">x</a> ![](local.png) \x1b[2J'
    url = "data:image/png;base64," + base64.b64encode(file.data().data()).decode()
    events = [{"type": "message", "role": "user", "text": markup}, *call("look", {}, url)]
    tab = read(user, write_run(tmp_path / "r", events))

    def magenta(row):
        drawn = row.grab().toImage()
        return any(drawn.pixelColor(10, y) == Qt.GlobalColor.magenta for y in range(drawn.height()))

    assert [magenta(row) for row in rows(tab)] == [False, False, True]
    assert markup.replace("\x1b", "\\x1b") in shown(tab)
    assert rows(tab)[0].loadResource(2, QUrl.fromLocalFile(tmp_path / "local.png")).width() == 1


@pytest.mark.parametrize("by_key", [False, True])
def test_the_original_bytes_come_with_file_and_line(user, by_key):
    tab = read(user, LOOSE_RUN)
    user.press("Ctrl+U") if by_key else follow(user, tab, "Source")
    line = 3 if by_key else 1
    dialog = user.dialog(SourceDialog)
    assert f"{LOOSE_RUN / 'events.jsonl'}, line {line}" in user.text(dialog)
    assert dialog.text.toPlainText().strip() == (LOOSE_RUN / "events.jsonl").read_text().splitlines()[line - 1]


def test_evidence_that_changed_on_disk_is_not_shown(user, tmp_path):
    folder = write_run(tmp_path / "r", steps(2))
    user.drop(folder)
    (folder / "events.jsonl").write_text((folder / "events.jsonl").read_text().replace("result 2", "forged 2"))
    tab = read(user)
    assert "forged" not in shown(tab)
    assert "changed on disk" in shown(tab)


def test_a_run_without_events_and_removing_the_run_in_view(user, tmp_path):
    tab = read(user, write_run(tmp_path / "empty", []), LOOSE_RUN)
    user.click_run("empty")
    assert "no events" in user.text(tab)
    for command in ("next-step", "source", "remove"):
        user.command(command)
    assert tab.view.run.id == "refund-0001"
    assert "find_order" in shown(tab)
