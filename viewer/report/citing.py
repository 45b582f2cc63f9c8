"""The examiner's notes for the report's data, and the calls that they cite."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from viewer.case.notes import Note
from viewer.errors import TrajscopeError
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.report.wording import Wording
from viewer.store.calls import address_key, calls_of
from viewer.store.digests import normal_arguments, payload
from viewer.store.events import read_events

_STATED = {"kind", "step", "call", "written_on", "author", "time", "text"}


def notes_by_run(notes: Iterable[Note]) -> dict[str, list[Note]]:
    """By the run's content, in the order of its calls."""
    by_run = defaultdict(list)
    for note in sorted(notes, key=lambda note: (address_key(note.address or "0"), note.time, note.text)):
        by_run[note.run_sha256].append(note)
    return by_run


def note_data(run: Run, note: Note) -> Json:
    return {"run": run.id, **note.model_dump(include=_STATED)}


def cited_calls(run: Run, notes: Sequence[Note], wording: Wording) -> list[Json]:
    addresses = dict.fromkeys(note.address for note in notes if note.address)
    if not addresses:
        return []
    steps = run.transcript.steps
    places = {str(step): (action, -1) for step, action in enumerate(steps.action_event, 1)}
    try:
        places |= {call.address: (call.action, call.result) for call in calls_of(run.transcript)}
        return [
            {"step": address, **_call(run, *places[address], wording)} for address in addresses if address in places
        ]
    # The verifier reports a file that has changed since it was opened.
    except TrajscopeError:
        return []


def _call(run: Run, action_at: int, result_at: int, wording: Wording) -> Json:
    action, *results = read_events(run.transcript, [at for at in (action_at, result_at) if at >= 0])
    arguments = normal_arguments(action.get("arguments")) if action["type"] == "action" else action.get("text")
    result = payload(results[0]) if results else None
    return {
        "tool": action["name"] if action["type"] == "action" else "reply",
        "arguments": "" if arguments == {} else wording.shown(arguments, wording.characters),
        "result": result
        and wording.shown(result["output"] if list(result) == ["output"] else result, wording.characters),
        "is_refused": action.get("accepted") is False,
    }
