"""A reader is corrected between saving a case and opening it."""

import json
import shutil
from dataclasses import replace

import pytest

from tests.report.papers import report
from tests.support import SAMPLES, call, trajscope, write_run
from viewer.case.casefile import Case, read_case, write_case
from viewer.case.evidence import Evidence
from viewer.case.notes import Note
from viewer.formats import Draft, Reader, registry
from viewer.store.calls import call_at
from viewer.store.events import read_events

LINES = [{"diary": name, "day": day} for name, day in (("wake", 1), ("wash", 1), ("work", 2), ("rest", 2))]


def diary_reader(version, skips=(), by_day=False, run_id="diary"):
    def read(source):
        drafts = {}
        for entry in source.entries():
            day = entry.value["day"] if by_day else 0
            if day not in drafts:
                drafts[day] = Draft(source, f"diary {day}")
                drafts[day].manifest = {"run_id": f"{run_id}-{day}"}
            if entry.value["diary"] not in skips:
                drafts[day].add("action", entry, name=entry.value["diary"])
                drafts[day].add_result(entry, "done")
        return drafts.values()

    return Reader("diary", "Diary", lambda source: b'"diary"' in source.data, read, version)


@pytest.fixture
def use(monkeypatch):
    return lambda reader: monkeypatch.setattr(registry, "plug_ins", lambda: ((reader,), ()))


@pytest.fixture
def log(tmp_path):
    (tmp_path / "diary.jsonl").write_text("".join(json.dumps(line) + "\n" for line in LINES))
    return tmp_path / "diary.jsonl"


def save(log, *steps, remove=None):
    with Evidence() as evidence:
        runs = evidence.open([str(log)])
        evidence.remove([run for run in runs if run.id == remove])
        evidence.group(runs[:1], "mine")
        notes = [Note.on(runs[0], step, "note", tool_at(runs[0], str(step)), "me") for step in steps]
        write_case(log.with_name("saved.trajcase"), Case(evidence=evidence.described(), notes=notes))
    return log.with_name("saved.trajcase")


def tool_at(run, address):
    return read_events(run.transcript, [call_at(run.transcript, address).action])[0]["name"]


def reopened(case):
    """Each note's text, with the run it is on and the tool called there."""
    with Evidence() as evidence:
        runs = evidence.open([str(case)])
        notes = [
            (note.text, run.id, tool_at(run, note.address) if note.address else note.place_in_run)
            for run in runs
            for note in evidence.notes.of(run)
        ]
        assert not any(run["group"] is None for run in evidence.described()[0].model_dump()["runs"][:1])
        return notes, [run.id for run in runs], [problem.message for problem in evidence.problems]


def test_notes_follow_their_calls_through_new_steps_and_ids(use, log):
    use(diary_reader("1", skips=["wake"]))
    case = save(log, 1, 3)
    use(diary_reader("2", run_id="other"))
    assert reopened(case) == ([("wash", "other-0", "wash"), ("rest", "other-0", "rest")], ["other-0"], [])


def test_notes_follow_a_split(use, log):
    use(diary_reader("1"))
    case = save(log, 2, 3)
    use(diary_reader("2", by_day=True))
    assert reopened(case) == ([("wash", "diary-1", "wash"), ("work", "diary-2", "work")], ["diary-1", "diary-2"], [])


def test_a_removed_run_stays_out(use, log):
    use(diary_reader("1", skips=["wake"], by_day=True))
    case = save(log, 1, remove="diary-2")
    use(diary_reader("2", by_day=True, run_id="other"))
    assert reopened(case) == ([("wash", "other-1", "wash")], ["other-1"], [])


def test_a_note_whose_call_is_gone_stays_on_the_run(use, log):
    use(diary_reader("1"))
    case = save(log, 2)
    use(diary_reader("2", skips=["wash"]))
    assert reopened(case)[0] == [("wash", "diary-0", "written on step 2 as an earlier reader numbered them")]


def test_changed_bytes_are_called_changed_whatever_the_reader(use, log):
    use(diary_reader("1"))
    case = save(log, 2)
    report(log.with_name("r.json"), log)
    use(diary_reader("2", skips=["wake"], run_id="other"))
    assert trajscope("recheck", log.with_name("r.json"), log).code == 3
    log.write_text(log.read_text().replace("wash", "wipe"))
    assert "changed since the case was saved" in trajscope("runs", case).err
    assert trajscope("recheck", log.with_name("r.json"), log).code == 1


def test_a_lost_log_that_is_opened_later_gets_its_notes(use, log, tmp_path_factory):
    use(diary_reader("1", skips=["wake"]))
    case = save(log, 1)
    elsewhere = shutil.move(log, tmp_path_factory.mktemp("elsewhere"))
    use(diary_reader("2"))
    with Evidence() as evidence:
        assert evidence.open([str(case)]) == []
        assert [note.step for note in evidence.notes.of(evidence.open_one(elsewhere))] == [2]
        assert [item.path for item in evidence.described()] == [elsewhere]


@pytest.mark.parametrize(("renumbered", "step"), [((2, 3), 3), (None, 2), ((1, 0), None), ((), None)])
def test_a_version_1_note_is_renumbered(tmp_path, renumbered, step):
    from viewer.case.succession import follow

    shutil.copy(SAMPLES / "case-v2/chat.json", tmp_path)
    with Evidence() as evidence:
        run = evidence.open_one(str(tmp_path / "chat.json"))
        stored = Case(evidence=evidence.described(), notes=[Note.on(run, 2, "note", "", "me")]).model_dump()
        [saved], [note] = stored["evidence"][0]["runs"], stored["notes"]
        del saved["sources"], saved["reader"], saved["label"], note["event"], note["source_sha256"]
        saved["content_sha256"] = note["run_sha256"] = "0" * 64
        saved["id"] = "an id derived from the old content"
        (tmp_path / "old.trajcase").write_text(json.dumps(stored | {"format": "trajscope.case/1"}))
        case = read_case(str(tmp_path / "old.trajcase"))
        run.provenance = replace(run.provenance, renumbered=renumbered)
        found = follow(case.evidence, case.notes, [run])
    [moved] = found.moved_notes.values()
    assert (moved.run_sha256, moved.step, moved.written_on) == (run.content_sha256, step, None if step else "2")
    assert (found.runs, found.problems) == ([run], [])


def test_a_note_sits_on_a_subagents_call(tmp_path):
    inner = [event | {"id": name, "parent": "c"} for name in ("grep", "rm") for event in call(name)]
    task = call("Task")
    with Evidence() as evidence:
        run = evidence.open_one(str(write_run(tmp_path / "run", [task[0], *inner, task[1]])))
        note = Note.on(run, "1.2", "note", "", "me")
    assert (note.step, note.place, note.event.tool, note.event.line) == (1, "run, step 1.2", "rm", 4)


def test_the_frozen_version_2_case_opens_whole():
    notes, _, problems = reopened(SAMPLES / "case-v2/chat.trajcase")
    assert ([(text, tool) for text, _, tool in notes], problems) == ([("delete", "delete"), ("mail", "mail")], [])
