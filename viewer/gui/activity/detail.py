"""The pane below the table: a file's history, or where a call's values came from."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QWidget

from viewer.effects.activity import Activity, final_patch
from viewer.effects.effect import Status
from viewer.effects.history import GAP, Touch, file_history
from viewer.effects.patches import FilePatch
from viewer.effects.sources import Source, sources_of
from viewer.effects.table import Table
from viewer.effects.tracing import Call
from viewer.gui.activity.columns import status_text
from viewer.gui.activity.grid import PADDING, Cell, Column, Grid
from viewer.gui.following import ElidedLabel
from viewer.gui.kit.jobs import Job
from viewer.gui.kit.theme import font
from viewer.gui.kit.widgets import button, column, copy_text, row
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.present.activity import effect_text, source_text

_FILLS = {"+": "good_fill", "-": "bad_fill"}
_WIDEST_LINE = 400
_JOB = "activity-detail"


class Line(NamedTuple):
    cell: Cell
    # Where it leads: a call, or an event and the text to find in it.
    address: str | None = None
    source: Source | None = None


def _changed_lines(lines: Iterable[tuple[str, str]], has_happened: bool, address: str | None) -> Iterator[Line]:
    for sign, text in lines:
        fill = _FILLS.get(sign, "") if has_happened else ""
        shown = sign if sign == GAP else f"{sign} {text.expandtabs(4)}"
        yield Line(Cell(shown, "text" if fill else "muted", is_code=True, fill=fill), address)


def history_lines(activity: Activity, touches: Iterable[Touch], patch: list[FilePatch]) -> Iterator[Line]:
    for touch in touches:
        effect, call = touch.effect, activity.by_address.get(touch.address)
        ending = "" if touch.status is Status.DONE else status_text(touch.status)
        title = "  ".join(filter(None, (touch.address, effect_text(effect._replace(target="")), ending)))
        ink = "bad" if touch.status.is_failure and not effect.happened else "text"
        role = activity.role_of(call, effect) if call else None
        after = " · ".join(filter(None, (touch.summary, call.cause if call else "")))
        yield Line(Cell(title, ink, is_bold=effect.is_change, role=role, after=after, fill="surface"), touch.address)
        if effect.is_change and effect.happened and not touch.lines and effect.kind == "write":
            yield Line(Cell(effect.note or "The record does not show the lines.", "muted"), touch.address)
        yield from _changed_lines(touch.lines, effect.happened, touch.address)
    for file in patch:
        yield Line(Cell("The recorded patch", is_bold=True, after="as a check on the calls", fill="surface"))
        lines = [line for hunk in file.hunks for line in [GAP, *hunk]][1:]
        yield from _changed_lines(((line[0], line[1:]) for line in lines), True, None)


def source_lines(sources: Iterable[Source]) -> Iterator[Line]:
    for source in sources:
        ink = "text" if source.first else "doubt"
        title = Cell(source.value, ink, is_code=True, is_bold=True, after=source_text(source), fill="surface")
        yield Line(title, source=source)
        if source.first:
            yield Line(Cell(f"  …{source.first.excerpt}…", "muted"), source=source)


class _Lines(Grid):
    def copy(self) -> None:
        copy_text("\n".join(self.rows[at].cell.words for at in self.selected_rows()))


class Detail(QWidget):
    # A run, and the address of one of its calls.
    call_wanted = Signal(object, str)
    # A run, an event's position, and the text to find there.
    event_wanted = Signal(object, int, str)
    closed = Signal()

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.run: Run | None = None
        self.title = ElidedLabel(role="strong")
        self.lines = _Lines(state, "Details", is_plain=True)
        self.lines.setSelectionMode(Grid.SelectionMode.ContiguousSelection)
        close = button("Close", self.dismiss, "link")
        close.setAccessibleName("Close the details")
        top = row(self.title, close, margins=(PADDING, 4, PADDING, 0))
        top.setStretch(0, 1)
        self.setLayout(column(top, self.lines, spacing=2))
        self.lines.clicked.connect(self._go)
        self.lines.activated.connect(self._go)
        self.hide()

    def dismiss(self) -> None:
        self._state.jobs.cancel(_JOB)
        self.run = None
        self.hide()
        self.closed.emit()

    def show_history(self, run: Run, activity: Activity, path: str, address: str | None) -> None:
        """It opens at the call of that address."""

        def work(job: Job) -> Iterable[Line]:
            touches, patch = job.call(file_history, run, path, Table.load()), job.call(final_patch, run) or []
            return history_lines(activity, touches, [file for file in patch if path in (file.path, file.old_path)])

        self._open(run, f"History of {path}", work, "No call is seen to touch it.", address)

    def show_sources(self, run: Run, call: Call) -> None:
        title = f"Where the values of step {call.address} came from"
        nothing = "Its arguments hold no path, id, host or amount."
        self._open(run, title, lambda job: source_lines(job.call(sources_of, run, call)), nothing)

    def _open(
        self, run: Run, title: str, find: Callable[[Job], Iterable[Line]], nothing: str, address: str | None = None
    ) -> None:
        def work(job: Job) -> tuple[list[Line], int]:
            lines = list(job.paced(find(job)))
            return lines, max((len(line.cell.text) for line in job.paced(lines) if line.cell.is_code), default=0)

        def show(found: tuple[list[Line], int], nothing: str = nothing) -> None:
            width = QFontMetrics(font(12, monospace=True)).horizontalAdvance("0" * min(found[1], _WIDEST_LINE))
            self.lines.show_rows(found[0], [Column(title, _cell_of, width + 3 * PADDING, 1)], nothing)
            if at := address and next((at for at, line in enumerate(found[0]) if line.address == address), 0):
                self.lines.scrollTo(self.lines.model().index(int(at), 0), Grid.ScrollHint.PositionAtCenter)

        self.run = run
        self.title.show_text(title)
        self.lines.setAccessibleName(self.title.plain)
        show(([], 0), "Reading…")
        self.show()
        self._state.jobs.start("Reading the calls", work, show, key=_JOB, failed=lambda why: show(([], 0), why))

    def _go(self, index: QModelIndex) -> None:
        line: Line = self.lines.rows[index.row()]
        if line.address:
            self.call_wanted.emit(self.run, line.address)
        elif line.source and line.source.first:
            self.event_wanted.emit(self.run, line.source.first.position, line.source.value)


def _cell_of(line: Any) -> Cell:
    cell: Cell = line.cell
    return cell
