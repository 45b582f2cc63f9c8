"""The inspector's notes, bookmarks and tags for the selected runs."""

from functools import partial

from viewer.case.notes import Note
from viewer.gui.dialogs.notes import NoteDialog
from viewer.gui.kit.widgets import Label, Member, button, card, heading, row
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.present.notes import note_text

_MOST_SHOWN = 30


def notes_section(state: State, names: dict[Run, str]) -> list[Member]:
    notes, selected = state.evidence.notes.all, state.selection.runs
    chosen = set(selected if notes else ())
    cards: list[Member] = []
    for note in notes:
        noted = state.evidence.with_content(note.run_sha256)
        is_outdated = noted is None
        run = next((run for run in ([noted] if noted else state.evidence.with_id(note.run_id)) if run in chosen), None)
        if run is None or len(cards) == _MOST_SHOWN:
            continue
        place = ", ".join(filter(None, (names[run] if len(selected) > 1 else "", note.place_in_run)))
        members: list[Member] = [Label(note_text(note)), Label(" · ".join(filter(None, (place, note.byline))), "small")]
        if is_outdated:
            members.append(Label("Written before this run changed on disk.", "small", "bad"))
        links = [button("Edit", partial(_edit, state, note), "link")] if note.kind != "bookmark" else []
        links.append(button("Delete", partial(state.change_notes, remove=(note,)), "link"))
        cards.append(card(*members, row(*links, None, spacing=14)))
    add = button("Add a note…  N", partial(_edit, state, None), "link")
    return [heading("Notes"), *cards, add] if cards else [add]


def _edit(state: State, note: Note | None) -> None:
    NoteDialog(state, state.window, note.kind if note else "note", note).open()
