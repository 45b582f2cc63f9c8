"""A change as lines to read, for the window and the report."""

from collections.abc import Sequence

from viewer.compare.steps import StepContent
from viewer.effects.history import GAP, line_differences
from viewer.graph.changes import Change, Known

_REMARKS = {
    Known.DELETED: "deleted",
    Known.NOTHING: "the record does not hold the lines",
    Known.TEXT: "written whole",
    Known.APPENDED: "added at the end",
}


def changes_lines(changes: Sequence[Change]) -> list[tuple[str, str]]:
    """Each line with "+", "-" or " ", or GAP for a break or a remark."""
    return [line for change in changes for line in (*_lines(change), (" ", ""))][:-1]


def _lines(change: Change) -> list[tuple[str, str]]:
    if change.is_record:
        return [(" ", line) for line in StepContent(change.tool, change.arguments, None).code_text().split("\n")]
    if change.known is Known.EXPRESSIONS:
        return [(" ", line) for edit in change.edits for line in edit.after.split("\n")]
    remark = f"renamed from {change.source}" if change.source else _REMARKS.get(change.known)
    lines = [(GAP, remark)] if remark else []
    for at, edit in enumerate(change.edits):
        lines += [(GAP, "")] if at else []
        lines += line_differences(edit.before or "", edit.after)
    return lines
