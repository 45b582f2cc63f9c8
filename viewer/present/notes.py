"""A note, tag or bookmark in words."""

from viewer.case.notes import Note


def note_text(note: Note) -> str:
    return {"note": note.text, "tag": f"# {note.text}", "bookmark": "★ Bookmark"}[note.kind]
