import json

import pytest

from tests.report.papers import Paper
from tests.support import call, calls, seal, trajscope, write_run
from viewer.case.notes import Note
from viewer.gui.dialogs.export import ExportDialog
from viewer.report.options import Section

PASSWORD = "Kq7xjzHorse"


@pytest.fixture
def bundle(user, tmp_path):
    for name, rest in {"one": calls("bc"), "two": calls("bd"), "three": calls("be"), "four": calls("x")}.items():
        write_run(tmp_path / "runs" / name, [*call("login", {"password": PASSWORD}), *rest])
    user.drop(seal(tmp_path / "bundle", tmp_path / "runs"))
    return tmp_path / "bundle"


def opened(user):
    """Without waiting for the preview."""
    user.window.menus.refresh()
    user.window.commands["export"].trigger()
    return user.dialog(ExportDialog)


def test_a_fork_is_previewed_and_exported_with_its_notes_and_can_be_rechecked(user, bundle, tmp_path):
    note = Note.on(user.run("two"), 3, "note", f"Nightjar reused {PASSWORD} here", "Reviewer")
    user.state.evidence.notes.change(add=(note,))
    user.click_mark(next(mark for mark in user.marks("fork") if mark.node.last == 2))
    dialog = opened(user)
    scopes = [dialog.scope.itemText(at).partition(" (")[0].partition(":")[0] for at in range(dialog.scope.count())]
    assert scopes == ["The fork after step 2", "Two runs", "The whole case"]
    user.qtbot.keyClicks(dialog.case_number, "IR-14")
    dialog.paper.setCurrentText("Letter")
    dialog.sections[Section.CHECKS].click()
    dialog.patterns.setPlainText("Nightjar")
    dialog.output.setText(str(tmp_path / "fork"))
    user.qtbot.waitUntil(dialog.preview.forward.isEnabled, timeout=60_000)
    first = dialog.preview.page.pixmap().toImage()
    user.push("Next", dialog)
    assert dialog.preview.page.pixmap().toImage() != first
    place = dialog.preview.place.plain
    assert [dialog.preview.redacted.topLevelItem(at).text(1) for at in (0, 1)] == ["password or key", "own pattern"]

    user.push("Export", dialog)
    paper = Paper(tmp_path / "fork.pdf")
    assert place == f"Page 2 of {len(paper.pages)}" and paper.reader.pages[0].mediabox.width == 612
    assert paper.says("The 3 runs through the fork after step 2", page=1) and paper.says("IR-14", page=1)
    assert paper.says("[redacted-2] reused [redacted-1] here") and not paper.says("Original failure reproduced")
    assert "Wrote" in user.text() and PASSWORD not in paper.text + json.dumps(paper.data)
    assert trajscope("recheck", paper.path, bundle, "--redact", "Nightjar").code == 0
    assert opened(user).patterns.toPlainText() == "Nightjar"


def test_mistakes_are_named_and_a_cancelled_export_keeps_the_old_file(user, bundle, tmp_path):
    old = tmp_path / "out/report.pdf"
    old.parent.mkdir()
    old.write_bytes(b"the earlier report")
    dialog = opened(user)
    for output, patterns, complaint in (
        ("", "", "Choose where"),
        (bundle / "report.pdf", "", "never written to"),
        (tmp_path / "report.docx", "", "must end in"),
        (old, "(", "not a regular expression"),
        (old, "", "already exists"),
    ):
        dialog.output.setText(str(output))
        dialog.patterns.setPlainText(patterns)
        dialog.confirm.click()
        assert dialog.isVisible() and complaint in dialog.error.plain
    assert dialog.confirm.text() == "Replace"
    dialog.confirm.click()
    assert "Exporting the report" in [job.title for job in user.state.jobs.running]
    user.command("cancel")
    assert [path.read_bytes() for path in old.parent.iterdir()] == [b"the earlier report"]
