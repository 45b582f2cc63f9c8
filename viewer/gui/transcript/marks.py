"""Where in a transcript the notes are."""

from collections import defaultdict
from contextlib import suppress

from viewer.case.notes import Note
from viewer.errors import TrajscopeError
from viewer.model.run import Run
from viewer.store.calls import calls_of


def notes_by_event(run: Run, notes: list[Note]) -> dict[int, list[Note]]:
    """By the position of the call that each is on."""
    positions = {str(step): at for step, at in enumerate(run.transcript.steps.action_event, 1)} if notes else {}
    if any(note.call for note in notes):
        with suppress(TrajscopeError):
            positions |= {call.address: call.action for call in calls_of(run.transcript)}
    placed = defaultdict(list)
    for note in notes:
        if note.address in positions:
            placed[positions[note.address]].append(note)
    return placed
