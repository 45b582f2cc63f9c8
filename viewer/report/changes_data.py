"""What two runs left changed, as a report states it."""

from collections.abc import Sequence
from dataclasses import replace

from viewer.compare.pair import Comparison
from viewer.effects.effect import Edit
from viewer.graph.changes import Change
from viewer.model.manifest import Json
from viewer.present.changes import changed_text, expected_rows, made_at, source_of_changes
from viewer.present.patches import changes_lines
from viewer.report.wording import Wording, tidied
from viewer.text import one_line


def changes_data(comparison: Comparison, wording: Wording, most_items: int, most_lines: int) -> Json:
    changes = comparison.changes
    items = changes.items[:most_items]
    room = max(most_lines // max(len(items), 2), 4)
    expected = expected_rows(comparison.a, comparison.b, comparison.matching.masks)
    return {
        "a_from": source_of_changes(comparison.a),
        "b_from": source_of_changes(comparison.b),
        "count": len(changes.items),
        "items": [
            {
                "target": item.target,
                "likeness": changed_text(item),
                "a": _side(item.a, wording, room),
                "b": _side(item.b, wording, room),
            }
            for item in items
        ],
        "expected_count": len(expected),
        "expected": expected[:most_lines],
    }


def _side(made: Sequence[Change], wording: Wording, room: int) -> Json | None:
    if not made:
        return None
    # Redacted whole, since a single line may no longer show that it is part of a secret.
    clean = wording.redactor.value
    redacted = [
        replace(one, arguments=clean(one.arguments), edits=tuple(Edit(*clean(list(edit))) for edit in one.edits))
        for one in made
    ]
    lines = [line for line in changes_lines(redacted) if line[0] != " " or (line[1] and not _has_marks(made))]
    shown = [tidied(one_line(f"{sign} {text}".strip(), wording.characters)) for sign, text in lines[:room]]
    return {"made_at": made_at(made), "line_count": len(lines), "lines": shown}


def _has_marks(made: Sequence[Change]) -> bool:
    """If so, the unmarked lines are only context."""
    return any(one.blocks for one in made)
