"""The list of a run's steps beside the transcript."""

from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableView

from viewer.case.notes import Note
from viewer.effects.effect import Kind, Thing
from viewer.graph.doings import is_worth_reading
from viewer.gui.following import Index, RowTable
from viewer.gui.kit.widgets import tooltip
from viewer.gui.state import State
from viewer.model.run import Run
from viewer.model.transcript import StepFlag
from viewer.present.describe import flags_sentence
from viewer.present.legends import FLAG_SIGNS, NOTE_SIGNS
from viewer.text import one_line

_WRONG = StepFlag.ERROR | StepFlag.REFUSED | StepFlag.ALTERED
_DOUBTFUL = StepFlag.GAP | StepFlag.CUT | StepFlag.NO_RESULT | StepFlag.BYPASS | StepFlag.TRANSITION


def step_heading(run: Run, step: int) -> tuple[str, str]:
    steps = run.transcript.steps
    remark = flags_sentence(steps.flags[step - 1])
    if step > len(steps):
        return "End of the run" if len(steps) else "No steps", remark
    is_batched = steps.batch[step - 1] != step or (step < len(steps) and steps.batch[step] == step)
    return f"Step {step:,}", " ".join(filter(None, ("Issued in a batch." * is_batched, remark)))


class _Steps(QAbstractListModel):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.run: Run | None = None
        self.notes: dict[int, list[Note]] = {}

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return self.run.step_count + 1 if self.run and not parent.isValid() else 0

    def want_effects(self) -> None:
        self._state.activities.want([self.run] if self.run and is_worth_reading([self.run]) else [], self)

    def _name(self, run: Run, step: int) -> str:
        """By its effect once that is known, or a coding run is a column of "bash"."""
        activity = self._state.activities.of(run)
        call = activity.by_address.get(str(step)) if activity else None
        if activity and call and (call.is_command or activity.leading(call)[0].of is not Thing.RECORD):
            return activity.label(call).removeprefix(f"{Kind.DELEGATE} ")
        return one_line(run.transcript.steps.names[step - 1], 60)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if self.run is None:
            return None
        steps, at = self.run.transcript.steps, index.row()
        flags = steps.flags[at]
        if role == Qt.ItemDataRole.DisplayRole:
            mark = "✕ " if flags & _WRONG else "! " if flags & _DOUBTFUL else ""
            mark = f"{FLAG_SIGNS[StepFlag.ALTERED].on_screen} " if flags & StepFlag.ALTERED else mark
            mark += "".join(dict.fromkeys(f"{NOTE_SIGNS[note.kind]} " for note in self.notes.get(at + 1, ())))
            return f"{at + 1}  {mark}{self._name(self.run, at + 1)}" if at < len(steps) else f"{mark}End"
        if role == Qt.ItemDataRole.ForegroundRole and flags & (_WRONG | _DOUBTFUL):
            return QColor(self._state.theme.bad if flags & _WRONG else self._state.theme.doubt)
        if role == Qt.ItemDataRole.ToolTipRole:
            notes = (one_line(note.text, 200) for note in self.notes.get(at + 1, ()))
            return tooltip("\n".join(filter(None, (self.data(index), flags_sentence(flags), *notes))))
        return None


class Outline(RowTable):
    """A table, because a list view lays out every one of its rows."""

    chosen = Signal(int)

    def __init__(self, state: State) -> None:
        steps = _Steps(state)
        super().__init__(steps, "Outline of the steps")
        self._steps = steps
        self._is_following = False
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.selectionModel().currentChanged.connect(self._choose)
        self.clicked.connect(self._choose)
        state.activities.changed.connect(self.viewport().update)

    def _choose(self, index: QModelIndex) -> None:
        if not self._is_following and index.isValid():
            self.chosen.emit(index.row() + 1)

    def show_run(self, run: Run | None) -> None:
        self._steps.beginResetModel()
        self._steps.run = run
        self._steps.endResetModel()
        self._steps.want_effects()

    def show_notes(self, notes: list[Note]) -> None:
        self._steps.notes = {}
        for note in notes:
            self._steps.notes.setdefault(note.step or 0, []).append(note)
        self.viewport().update()

    def follow(self, step: int) -> None:
        self._is_following = True
        self.setCurrentIndex(self._steps.index(step - 1))
        self._is_following = False
