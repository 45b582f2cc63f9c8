"""An auditor's whole job in the real window, and then a stranger's."""

import shutil

from PySide6.QtWidgets import QFileDialog

from tests.report.papers import Paper
from tests.support import LOOSE_RUN, SAMPLES, run_folder, seal, trajscope
from viewer.gui.dialogs.case import ConclusionDialog, CustodyDialog
from viewer.gui.dialogs.handover import HandoverDialog
from viewer.gui.dialogs.keys import NewKeyDialog, SignDialog
from viewer.gui.dialogs.notes import AllNotes
from viewer.gui.dialogs.recheck import RecheckDialog
from viewer.gui.dialogs.seal import SealDialog
from viewer.gui.dialogs.trust import TrustDialog
from viewer.gui.kit.widgets import Label


def fill(user, command, kind, **fields):
    user.command(command)
    dialog = user.dialog(kind)
    for name, text in fields.items():
        field = getattr(dialog, name)
        field.setText(str(text)) if hasattr(field, "setText") else field.setPlainText(text)
    return dialog


def finish(user, dialog, button):
    """What the dialog then says, none of which may be cut off."""
    user.push(button, dialog)
    said = user.text(dialog)
    labels = [label for label in dialog.findChildren(Label) if label.isVisible() and label.wordWrap()]
    assert [label.plain for label in labels if label.height() < label.heightForWidth(label.width())] == []
    user.push("Close", dialog)
    return said


def make_key(user, path, name):
    return finish(user, fill(user, "make-key", NewKeyDialog, file=path, name=name), "Make the key")


def transcript(user):
    user.command("tab-transcript")
    tab = user.window.tabs.tab("Transcript")
    model = tab.outline.model()
    outline = [model.data(model.index(at)) for at in range(model.rowCount())]
    return outline, "\n".join(row.toPlainText() for row in tab.view.rows.values()), user.text(tab)


def test_from_evidence_received_to_a_strangers_recheck(user, another_user, tmp_path, monkeypatch):
    desk, post = tmp_path / "desk", tmp_path / "post"
    desk.mkdir()
    user.drop(shutil.copy(SAMPLES / "case-v2/chat.json", desk))
    custody = fill(user, "custody", CustodyDialog, party="Vendor Ltd", remark="By mail.")
    finish(user, custody, "Add to the selected")

    assert "trusted the key as Ada" in make_key(user, desk / "ada", "Ada")
    sealing = fill(user, "seal", SealDialog, output=desk / "intake.trajbundle")
    assert "Sealed 1 run, signed with ada." in finish(user, sealing, "Seal")
    make_key(user, desk / "witness", "Witness")
    assert "Signed 1 run" in finish(user, fill(user, "sign", SignDialog), "Sign")
    user.click_run("chat")
    user.command("verify")
    shown = user.text(user.window.inspector)
    assert shown.index("Unchanged since it was sealed by Ada") < shown.index("Countersigned by Witness on 20")
    assert shown.index("Countersigned") < shown.index("Undetermined")

    user.state.select_runs([user.run("chat")], 2)
    user.write_note("The deletion was correct.", author="Ada")
    outline, cards, _ = transcript(user)
    assert (outline[1], "✎ The deletion was correct." in cards) == ("2  ✎ delete 2019", True)
    user.push("Save", fill(user, "conclusion", ConclusionDialog, text="No harm was done."))
    handing = fill(user, "handover", HandoverDialog, output=post / "job", receiver="Legal")
    handing.signing.key.setText(str(desk / "ada"))
    assert "Wrote job.zip, signed with ada." in finish(user, handing, "Hand over")
    assert [entry.action for entry in user.state.evidence.custody] == ["received", "sealed", "signed", "handed over"]

    shutil.copy(desk / "ada.pub", post)
    shutil.rmtree(desk)
    monkeypatch.setenv("TRAJSCOPE_HOME", str(tmp_path / "empty settings"))
    stranger = another_user()
    stranger.drop(post / "job.zip")
    strip = stranger.window.handover
    assert stranger.state.evidence.problems == [] and not stranger.window.isWindowModified()
    assert "no trusted key signed it" in stranger.text(strip) and "No harm was done." in stranger.text(strip)
    stranger.drop(post / "ada.pub")
    finish(stranger, stranger.dialog(TrustDialog), "Trust this key")
    assert "Unchanged since it was sealed by ada" in stranger.text(strip)
    stranger.push("1 note", strip)
    assert "The deletion was correct." in stranger.dialog(AllNotes).list.item(0).text()
    stranger.push("Custody log", strip)
    log = stranger.dialog(CustodyDialog)
    assert "received chat.json from Vendor Ltd.\nBy mail.\nSHA-256 7b7a30e8" in log.list.item(0).text()
    assert "handed over job.zip to Legal." in log.list.item(3).text() and not log.party.isEnabled()
    stranger.push("Close", log)
    stranger.push("Recheck", strip)
    assert "The report agrees with the evidence" in stranger.text(stranger.dialog(RecheckDialog))

    shutil.unpack_archive(post / "job.zip", post)
    paper = Paper(post / "job/data/report.pdf")
    for words in ("intake.trajbundle", "Unchanged since it was sealed by Ada", "No harm was done.", "was correct."):
        assert paper.says(words, page=1)
    case = post / "job/data/case.trajcase"
    case.write_text(case.read_text().replace("was correct", "was a fraud"))
    deceived = another_user()
    deceived.drop(post / "job")
    assert "data/case.trajcase was edited" in deceived.text(deceived.window.handover).lower()
    deceived.command("recheck")
    assert "not as it was signed" in deceived.text(deceived.dialog(RecheckDialog))


def test_a_report_is_rechecked_against_what_is_open(user, tmp_path, monkeypatch):
    user.drop(LOOSE_RUN)
    trajscope("report", LOOSE_RUN, "-o", tmp_path / "r.json")
    (tmp_path / "r.json").write_text((tmp_path / "r.json").read_text().replace('"steps": 4', '"steps": 5'))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "r.json"), ""))
    user.command("recheck")
    assert "run refund-0001, steps\n    report: 5\n    now: 4" in user.dialog(RecheckDialog).details.toPlainText()


def test_the_odd_copy_is_named(user, tmp_path):
    make_key(user, tmp_path / "key", "Ada")
    user.drop(seal(tmp_path / "a-unsigned", LOOSE_RUN), seal(tmp_path / "signed", LOOSE_RUN, "--key", tmp_path / "key"))
    user.command("verify")
    shown = user.text(user.window.inspector)
    assert "it is unsigned\na-unsigned\n" in shown and "sealed by Ada\nsigned\n" in shown
    assert "trusted signature" not in shown


def test_the_altered_step_is_marked(user, tmp_path):
    events = run_folder(seal(tmp_path / "edited", LOOSE_RUN), "refund-0001") / "events.jsonl"
    lines = events.read_text().splitlines(keepends=True)
    events.write_text("".join([*lines[:12], lines[12].replace("12.5", "92.5"), *lines[13:]]))
    user.drop(tmp_path / "edited")
    activity = user.window.tabs.tab("Activity")
    assert "changed after it was sealed, at step 4" in user.text(activity)
    assert activity.grid.model().index(3, 0).data() == "≠ 4"
    user.command("tab-graph")
    assert "changed after sealing" in user.window.graph().legend.accessibleDescription()
    user.state.select_runs([user.run("refund-0001")], 4)
    outline, cards, heading = transcript(user)
    assert outline[3] == "4  ≠ refund" and "a change made after sealing" in cards and "✓" not in cards
    assert "changed after it was sealed, at step 4" in heading and "succeeded" not in heading
