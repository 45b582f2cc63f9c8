"""Treat this tool as…: adds an entry to the user's own table of tools."""

from contextlib import suppress

from PySide6.QtWidgets import QComboBox, QFormLayout, QWidget

from viewer.effects.effect import Kind, Thing
from viewer.effects.table import treat_tool_as, users_file
from viewer.errors import TrajscopeError, cause_of
from viewer.gui.dialogs.base import Dialog
from viewer.gui.kit.widgets import Label
from viewer.gui.state import State
from viewer.present.call_table import CallRow
from viewer.store.digests import normal_arguments
from viewer.store.events import read_events
from viewer.text import one_line

_KINDS = {
    Kind.READ: "reads",
    Kind.SEARCH: "searches",
    Kind.WRITE: "writes or changes",
    Kind.DELETE: "deletes",
    Kind.RUN: "runs",
    Kind.TEST: "tests",
    Kind.INSTALL: "installs",
    Kind.NETWORK: "uses the network",
    Kind.DELEGATE: "hands over",
    Kind.SUBMIT: "submits an answer",
    Kind.NONE: "has no effect",
    "shell": "runs a shell command",
    "powershell": "runs a PowerShell command",
    "python": "runs Python",
    "sql": "runs SQL",
    "patch": "applies a patch",
}
_THINGS = {
    Thing.RECORD: "a record",
    Thing.FILE: "a file",
    Thing.FOLDER: "a folder",
    Thing.HOST: "a host",
    Thing.NAME: "a program, package or agent",
}
_WITH_A_CHOICE = (Kind.READ, Kind.SEARCH, Kind.WRITE, Kind.DELETE)
_MOST_ARGUMENTS = 50


def _argument_names(row: CallRow) -> list[str]:
    with suppress(TrajscopeError):
        (action,) = read_events(row.run.transcript, [row.call.place.action])
        if isinstance(arguments := normal_arguments(action.get("arguments")), dict):
            return list(arguments)[:_MOST_ARGUMENTS]
    return []


class TreatDialog(Dialog):
    def __init__(self, state: State, parent: QWidget, row: CallRow) -> None:
        super().__init__(parent, "Treat this tool as…", 480)
        self._state, self._tool, self._arguments = state, row.call.tool, _argument_names(row)
        self.kind, self.thing, self.target = QComboBox(), QComboBox(), QComboBox()
        form = QFormLayout()
        for box, name, items in (
            (self.kind, "What it does", list(_KINDS.values())),
            (self.thing, "To what", list(_THINGS.values())),
            (self.target, "Named by the argument", ["the usual one", *(one_line(a, 60) for a in self._arguments)]),
        ):
            box.addItems(items)
            box.setAccessibleName(name)
            form.addRow(name, box)
        self.kind.currentIndexChanged.connect(self._follow_kind)
        if row.effect.of is not Thing.NAME:
            self.thing.setCurrentText(_THINGS[row.effect.of])
        self.kind.setCurrentText(_KINDS.get(row.effect.kind, ""))
        kept = f"This holds for every run, and is kept in {users_file()}, where you can take it out again."
        self.lay_out(
            Label(one_line(self._tool, 200), "title"), form, Label(kept, "small"), confirm=("Save", self._save)
        )

    def _follow_kind(self) -> None:
        kind = list(_KINDS)[self.kind.currentIndex()]
        if kind not in _WITH_A_CHOICE:
            self.thing.setCurrentText(_THINGS[Thing.HOST if kind == Kind.NETWORK else Thing.NAME])
        elif not self.thing.isEnabled():
            self.thing.setCurrentIndex(0)
        self.thing.setEnabled(kind in _WITH_A_CHOICE)

    def _save(self) -> None:
        kind, thing = list(_KINDS)[self.kind.currentIndex()], list(_THINGS)[self.thing.currentIndex()]
        try:
            treat_tool_as(self._tool, kind, thing, [None, *self._arguments][self.target.currentIndex()])
        except (TrajscopeError, OSError) as error:
            self.complain(cause_of(error) if isinstance(error, OSError) else str(error))
            return
        self.accept()
        self._state.activities.check_table()
