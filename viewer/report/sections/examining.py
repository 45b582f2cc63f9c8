"""What was examined and whether it is authentic, and the examiner's own work: conclusion, notes and custody log."""

from collections.abc import Iterator

from viewer.case.custody import CustodyEntry
from viewer.case.notes import place_in_run
from viewer.model.manifest import Json
from viewer.present.authenticity import originals_sentence
from viewer.present.custody import custody_hash_name, custody_sentence
from viewer.report.document import Block, Column, Heading, Line, Style, Table, cell
from viewer.report.sections.reading import Reading
from viewer.text import count, listed, one_line
from viewer.verify.authenticity import Authenticity
from viewer.verify.finding import Result
from viewer.verify.wording import authenticity_details, authenticity_lead, shown_time, told_once

_TONES: dict[Result, Style] = {Result.PASS: "good", Result.FAIL: "bad", Result.UNKNOWN: "doubt"}
_MOST_LEADING_FILES = 3
_MOST_LEADING_NOTES = 2
_LONGEST_LEADING_CONCLUSION = 900
_LONGEST_NOTE = 4000


def _answers(reading: Reading) -> list[tuple[Authenticity, str]]:
    """Each distinct answer with the files and runs that it is about, the worst first."""
    copies = [(copy, run) for run in reading.runs for copy in run["copies"] or [run]]
    copies += [(handover, {}) for handover in reading.data["handovers"]]
    answers = []
    for found, subjects in told_once((Authenticity.from_json(each[0]["authenticity"]), each) for each in copies):
        words = listed(dict.fromkeys(one_line(copy["source"], 60) for copy, _ in subjects), 3)
        runs = [run for _, run in subjects if run]
        if not runs:
            words = f"The handover {words}"
        elif len(reading.runs) > 1:
            words += f": {reading.names((run['id'] for run in runs), 3)}"
        originals = [one_line(name, 60) for run in runs if not run["copies"] for name in run["originals"]]
        answers.append((found, f"{words}. {originals_sentence(originals)}" if originals else words))
    return answers


def _answer_lines(found: Authenticity, subject: str) -> list[Line]:
    return [
        Line(f"{found.result.mark} {authenticity_lead(found)}", _TONES[found.result]),
        Line(subject),
        *(Line(one_line(line, 240), "quiet") for line in authenticity_details(found)),
    ]


def leading_authenticity(reading: Reading) -> Iterator[Line]:
    answers = _answers(reading)
    for answer in answers[:_MOST_LEADING_FILES]:
        yield from _answer_lines(*answer)
    if rest := answers[_MOST_LEADING_FILES:]:
        yield Line(f"And {count(len(rest), 'other answer')}, none worse than these. Evidence lists them.", "quiet")


def authenticity(reading: Reading) -> Iterator[Block]:
    """In full, where page one has no room for it."""
    if len(answers := _answers(reading)) > _MOST_LEADING_FILES:
        shown, omitted = reading.some(answers, "answer on authenticity", "answers on authenticity")
        yield Heading("Authenticity", 2)
        yield Table([Column("")], [[_answer_lines(*answer)] for answer in shown])
        yield from omitted


def _byline(written: Json) -> str:
    return " · ".join(filter(None, (one_line(written["author"], 60), shown_time(written["time"]))))


def leading_conclusion(reading: Reading) -> Iterator[Line]:
    if not (conclusion := reading.data["conclusion"]):
        yield Line("The examiner has stated none.", "quiet")
    elif _is_long(conclusion):
        yield Line(one_line(" ".join(conclusion["text"].split()), _LONGEST_LEADING_CONCLUSION), "strong")
        yield Line(f"{_byline(conclusion)}. The next page has it in full.", "quiet")
    else:
        yield from (Line(conclusion["text"], "strong"), Line(_byline(conclusion), "quiet"))


def _is_long(conclusion: Json) -> bool:
    text: str = conclusion["text"]
    return len(text) + 60 * text.count("\n") > _LONGEST_LEADING_CONCLUSION


def whole_conclusion(reading: Reading) -> Iterator[Block]:
    if (conclusion := reading.data["conclusion"]) and _is_long(conclusion):
        yield from (Heading("Conclusion"), Line(conclusion["text"]), Line(_byline(conclusion), "quiet"))


def _address(note: Json) -> str | None:
    return note["call"] or (str(note["step"]) if note["step"] else None)


def _place(note: Json) -> str:
    return place_in_run(_address(note), note["written_on"]) or "whole run"


def _cited(reading: Reading, note: Json, most: int) -> Iterator[Line]:
    run = reading.run(note["run"])
    for call in (call for call in run["cited"] if call["step"] == _address(note)):
        yield Line(one_line(f"{call['tool']} {call['arguments']}", most), "code", "call")
        result = "none was recorded" if call["result"] is None else call["result"] or "(empty)"
        yield Line(one_line(("refused: " if call["is_refused"] else "") + result, most), "code", "result")
        if note["step"] in run["altered_steps"]:
            yield Line("This step was changed after sealing.", "bad")
        elif run["authenticity"]["integrity"] == "broken":
            yield Line("From a record whose seal is broken.", "bad")


def leading_notes(reading: Reading) -> Iterator[Line]:
    written = [note for note in reading.data["notes"] if note["kind"] == "note"]
    for note in written[:_MOST_LEADING_NOTES]:
        run = f"{one_line(reading.name(note['run']), 40)}, " if len(reading.runs) > 1 else ""
        place = f"{run}{_place(note)}" if run else _place(note).capitalize()
        yield Line(f"{place}: {one_line(' '.join(note['text'].split()), 180)}")
        yield from _cited(reading, note, 150)
    if rest := written[_MOST_LEADING_NOTES:]:
        yield Line(f"And {count(len(rest), 'more note')}, on the next page.", "quiet")


def notes(reading: Reading) -> Iterator[Block]:
    shown, omitted = reading.some(reading.data["notes"], "note")
    if not shown:
        yield Line("No notes were made on these runs.")
        return
    yield Line("Notes are the reviewers' own words, not evidence. Below each is the call that it cites, as recorded.")
    rows = []
    for note in shown:
        text = note["text"] if reading.data["full"] else note["text"][:_LONGEST_NOTE]
        place = [Line(reading.name(note["run"]), "strong"), Line(_place(note))]
        cut = reading.omit(len(note["text"]) - len(text), "character of notes", "characters of notes")
        signature = Line(f"{note['kind']} · {_byline(note)}", "quiet")
        rows.append([place, [Line(text), *cut, *_cited(reading, note, 2 * reading.limits.characters), signature]])
    yield Table([Column("On", 110), Column("Note")], rows)
    yield from omitted


def custody(reading: Reading) -> Iterator[Block]:
    entries, omitted = reading.some(reading.data["custody"], "custody entry", "custody entries")
    if not entries:
        return
    rows = []
    for entry in map(CustodyEntry.model_validate, entries):
        lines = [Line(custody_sentence(entry)), *(cell(entry.remark) if entry.remark else ())]
        lines += [Line(custody_hash_name(entry), "quiet"), Line(entry.sha256, "code")] if entry.sha256 else []
        rows.append([cell(shown_time(entry.time)), lines])
    yield Heading("Custody log", 2)
    yield Table([Column("Time, as stated", 110), Column("What happened")], rows)
    yield from omitted
