import errno
import os
import shutil
import subprocess
import sys

import pytest
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox

from tests.support import calls, seal, trajscope, write_run
from viewer.case.casefile import read_case
from viewer.errors import TrajscopeError
from viewer.gui import casework
from viewer.gui.dialogs.masks import MasksDialog
from viewer.gui.dialogs.notes import AllNotes
from viewer.seal.protection import refuse_writing_into_evidence


def save_as(user, monkeypatch, path):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    user.command("save")


def noted_case(user, monkeypatch, folder):
    write_run(folder / "evidence/run", calls(["look", "drop_table", "close"]))
    user.drop(folder / "evidence/run")
    user.click_mark(user.marks("step")[1])
    user.write_note("This is the damage.")
    save_as(user, monkeypatch, folder / "incident")
    return folder / "incident.trajcase"


def test_notes_tags_and_bookmarks_can_be_undone(user, tmp_path):
    user.drop(write_run(tmp_path / "run"))
    user.click_mark(user.marks("step")[2])
    user.write_note("Why <b>this</b>?", author="On call")
    user.write_note("suspect", kind="tag")
    user.command("bookmark")
    shown = user.text(user.window.inspector)
    for expected in ("Why <b>this</b>?", "step 3 · On call, 20", "# suspect", "★ Bookmark"):
        assert expected in shown
    assert user.canvas.item.look.noted == {user.marks("step")[2].node}
    assert user.window.isWindowModified()
    for _ in range(3):
        user.command("undo")
    assert "Why" not in user.text(user.window.inspector)
    assert not user.window.isWindowModified()
    user.command("redo")
    assert "Why" in user.text(user.window.inspector)


def test_a_case_keeps_its_view_and_finds_renamed_evidence_by_hash(user, another_user, monkeypatch, tmp_path):
    bundle = seal(
        tmp_path / "work/incident.zip", write_run(tmp_path / "a"), write_run(tmp_path / "b"), write_run(tmp_path / "c")
    )
    user.drop(bundle)
    user.click_run("c")
    user.command("remove")
    user.click_run("b")
    user.write_note("Look here.")
    user.command("target-run")
    user.command("match-result")
    user.command("masks")
    user.dialog(MasksDialog).presets["uuids"].setChecked(True)
    user.push("Apply")
    save_as(user, monkeypatch, tmp_path / "work/incident.trajcase")

    moved = shutil.move(tmp_path / "work", tmp_path / "handed over")
    (moved / "deep").mkdir()
    (moved / "incident.zip").rename(moved / "deep/renamed.bin")
    colleague = another_user()
    colleague.drop(moved / "incident.trajcase")
    assert [run.id for run in colleague.state.runs] == ["a", "b"]
    assert colleague.state.evidence.problems == []
    assert "match: result · masks: preset uuids" in colleague.text(colleague.window.status)
    assert colleague.state.verdicts.request.target.name == "run b"
    colleague.click_run("b")
    assert "Look here." in colleague.text(colleague.window.inspector)
    assert not colleague.window.isWindowModified()


def test_changed_evidence_is_flagged_and_keeps_its_notes(user, another_user, monkeypatch, tmp_path):
    case = noted_case(user, monkeypatch, tmp_path)
    events = tmp_path / "evidence/run/events.jsonl"
    events.write_text(events.read_text().replace("drop_table", "read_table"))
    later = another_user()
    later.drop(case)
    assert "changed since the case was saved" in later.window.problems.list.item(0).text()
    later.click_run("run")
    shown = later.text(later.window.inspector)
    assert "This is the damage." in shown
    assert "Written before this run changed on disk." in shown


def test_missing_evidence_survives_saving_again(user, another_user, monkeypatch, tmp_path_factory):
    folder, away = tmp_path_factory.mktemp("case"), tmp_path_factory.mktemp("away")
    case = noted_case(user, monkeypatch, folder)
    shutil.move(folder / "evidence", away)
    later = another_user()
    later.drop(case)
    assert "missing" in later.window.problems.list.item(0).text()
    later.command("notes")
    assert "This is the damage." in later.dialog(AllNotes).list.item(0).text()
    later.command("save")
    shutil.move(away / "evidence", folder)
    assert trajscope("runs", case, "--json").json["runs"][0]["id"] == "run"


def test_a_case_never_replaces_another_kind_of_file(user, tmp_path):
    run = write_run(tmp_path / "run")
    before = (run / "manifest.json").read_bytes()
    user.drop(run)
    assert not user.window.casework.save_to(run / "manifest.json")
    assert (run / "manifest.json").read_bytes() == before


CRASH = """
import os, sys
from PySide6.QtWidgets import QApplication
from viewer.case.notes import Note
from viewer.gui.window import Window

application, window = QApplication([]), Window()
[run] = window.state.evidence.open([sys.argv[1]])
window.state.change_notes(add=(Note.on(run, 2, "note", "Unsaved thought.", "me"),))
os._exit(9)
"""


def test_unsaved_notes_survive_a_crash(user, monkeypatch, tmp_path, own_settings):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert subprocess.run([sys.executable, "-c", CRASH, write_run(tmp_path / "run")], check=False).returncode == 9
    monkeypatch.setattr(casework, "choose", lambda parent, question, *answers: answers[0])
    user.window.casework.offer_recovery()
    user.settle()
    user.click_run("run")
    assert "Unsaved thought." in user.text(user.window.inspector)
    assert user.window.isWindowModified()
    assert len(list(own_settings.glob("recovery/*.trajcase"))) == 1


def test_closing_with_unsaved_notes_asks_first(user, monkeypatch, tmp_path, own_settings):
    user.drop(write_run(tmp_path / "run"))
    user.click_run("run")
    user.command("bookmark")
    monkeypatch.setattr(casework, "choose", lambda *_: None)
    assert not user.window.close()
    monkeypatch.setattr(casework, "choose", lambda *_: "Discard")
    assert user.window.close()
    assert list(own_settings.glob("recovery/*")) == []


def test_a_cited_step_opens_at_that_step(user, another_user, tmp_path):
    user.drop(seal(tmp_path / "odd#name", write_run(tmp_path / "a"), write_run(tmp_path / "b#1", calls("xyz"))))
    user.click_mark(next(mark for mark in user.marks("step") if mark.text == "y"))
    user.command("cite")
    reference = QGuiApplication.clipboard().text()
    reader = another_user()
    reader.state.open_paths([reference])
    reader.settle()
    assert (reader.state.selection.run.id, reader.state.selection.step) == ("b#1", 2)
    assert [run["id"] for run in trajscope("runs", reference, "--json").json["runs"]] == ["b#1"]


def test_runs_of_different_tasks_can_be_grouped_by_hand(user, monkeypatch, tmp_path):
    user.drop(*(write_run(tmp_path / name, calls(["x", name]), {"task.id": name}) for name in "ab"))
    user.state.select_runs(user.state.runs)
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("same job", True))
    user.command("group")
    assert [tree.title for tree in user.state.trees] == ["same job (grouped by hand)"]
    assert [mark.node.last for mark in user.marks("fork")] == [1]
    save_as(user, monkeypatch, tmp_path / "grouped.trajcase")
    assert len(trajscope("tree", tmp_path / "grouped.trajcase", "--json").json["trees"]) == 1
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("", True))
    user.command("group")
    assert len(user.state.trees) == 2


def test_a_full_disk_while_saving_keeps_the_old_case_and_the_notes(user, monkeypatch, tmp_path):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    case = noted_case(user, monkeypatch, tmp_path)
    before = case.read_bytes()
    user.write_note("A second thought.")
    monkeypatch.setattr(os, "fsync", full)
    user.command("save")
    assert "no space left on device" in user.dialog(QMessageBox).text()
    assert case.read_bytes() == before
    assert user.window.isWindowModified()
    assert "A second thought." in user.text(user.window.inspector)


def test_the_recovery_copy_comes_to_list_evidence_opened_after_the_note(user, tmp_path, own_settings):
    user.drop(write_run(tmp_path / "first"))
    user.click_run("first")
    user.command("bookmark")
    user.drop(write_run(tmp_path / "second"))
    [copy] = own_settings.glob("recovery/*.trajcase")
    user.qtbot.waitUntil(lambda: len(read_case(str(copy)).evidence) == 2)
    assert len(read_case(str(copy)).notes) == 1


def test_a_case_is_not_saved_into_a_second_copy_of_a_run(user, monkeypatch, tmp_path):
    first = write_run(tmp_path / "a/run")
    second = shutil.copytree(first, tmp_path / "b/run")
    user.drop(first, second)
    errors = []
    monkeypatch.setattr(casework, "show_error", lambda parent, title, message: errors.append(message))
    save_as(user, monkeypatch, second / "incident")
    assert "is part of the evidence" in errors[0]
    assert not (second / "incident.trajcase").exists()


def test_the_open_case_can_be_saved_again_but_no_report_replaces_it(user, monkeypatch, tmp_path):
    case = noted_case(user, monkeypatch, tmp_path)
    user.command("bookmark")
    user.command("save")
    assert len(read_case(str(case)).notes) == 2
    with pytest.raises(TrajscopeError, match="is part of the evidence"):
        refuse_writing_into_evidence(case, places=user.state.evidence.places())
