"""What each run did: its markers, the files and hosts it touched, and the calls that mattered."""

from collections.abc import Iterator

from viewer.model.manifest import Json
from viewer.present.activity import CAVEAT
from viewer.present.authenticity import IF_BELIEVED
from viewer.report.document import Block, Column, Heading, Line, Table, cell
from viewer.report.sections.reading import Reading
from viewer.text import count, one_line

_MOST_LEADING = 2
_FAILURES = ("failed", "refused")


def leading_title(reading: Reading) -> str:
    return "Pointed out" if len(reading.runs) == 1 else "What they did"


def leading(reading: Reading) -> Iterator[Line]:
    """For page one. A single run's own sentences head the page, so its markers stand here."""
    runs = [run for run in reading.runs if "activity" in run]
    if len(runs) == 1:
        yield from (Line(one_line(marker["text"], 160)) for marker in runs[0]["markers"][:_MOST_LEADING])
        if (more := runs[0]["activity"]["markers"] - _MOST_LEADING) > 0:
            yield Line(f"{more:,} more under What it did.", "quiet")
    elif runs:
        calls, failed, markers = (sum(run["activity"][key] for run in runs) for key in ("calls", "failed", "markers"))
        pointed = f" What it did points out {count(markers, 'thing')}." if markers else ""
        yield Line(f"{count(calls, 'call')} in all, of which {failed:,} failed or were refused.{pointed}")


def section(reading: Reading) -> Iterator[Block]:
    yield Line(f"{CAVEAT} {reading.own_tools}".strip(), "quiet")
    runs, omitted = reading.some(reading.runs, "run")
    for run in runs:
        yield from _of_run(reading, run)
    yield from omitted


def _of_run(reading: Reading, run: Json) -> Iterator[Block]:
    did = run["activity"]
    if len(reading.runs) > 1:
        yield Heading(reading.name(run["id"]), 2)
    if run["integrity"] == "broken":
        yield Line(f"Its seal is broken. All of this holds only {IF_BELIEVED}.", "bad")
    yield Line(" ".join(filter(None, (did["summary"], did["details"], did["text"]))))
    yield from (Line(one_line(marker["text"], reading.limits.characters), "plain", "→") for marker in run["markers"])
    yield from reading.omit(did["markers"] - len(run["markers"]), "marker")
    if run["ledger"]:
        rows = [(_code(reading, one["path"]), cell(one["state"]), cell(one["steps"])) for one in run["ledger"]]
        yield Table([Column("File"), Column("Left", 80), Column("Steps", 150)], rows)
        yield from reading.omit(did["files"] - len(rows), "file")
    if did["files_only_read"]:
        yield Line(f"Only read: {count(did['files_only_read'], 'file')}.", "quiet")
    if run["hosts"]:
        yield Table(
            [Column("Host"), Column("Steps", 150)],
            [(_code(reading, one["host"]), cell(one["steps"])) for one in run["hosts"]],
        )
        yield from reading.omit(did["hosts"] - len(run["hosts"]), "host")
    if run["calls"]:
        yield from _calls(reading, run)


def _code(reading: Reading, text: str) -> list[Line]:
    return cell(one_line(text, reading.limits.characters), "code")


def _calls(reading: Reading, run: Json) -> Iterator[Block]:
    if not reading.data["full"]:
        yield Line("The calls that changed something, reached outside, failed or were not understood:", "quiet")
    rows = [
        (
            cell(call["step"]),
            cell(call["status"], "bad" if call["status"] in _FAILURES else "plain"),
            list(map(Line, call["effects"])),
            _code(reading, call["call"]),
        )
        for call in run["calls"]
    ]
    yield Table([Column("Step", 40), Column("Result", 48), Column("Did", 190), Column("Call")], rows)
    yield from reading.omit(run["notable_calls"] - len(rows), "call")
