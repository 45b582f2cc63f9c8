"""Edits the masks that hide noise from matching."""

from dataclasses import replace

from PySide6.QtWidgets import QCheckBox, QPlainTextEdit, QWidget

from viewer.errors import TrajscopeError
from viewer.graph.masks import Mask, MaskKind
from viewer.gui.dialogs.base import Dialog
from viewer.gui.kit.theme import font
from viewer.gui.kit.widgets import Label, heading, row
from viewer.gui.state import State
from viewer.model.matching import PRESETS

_HINTS = {
    MaskKind.REGEX: ("Regular expressions, one a line", r"req_[0-9a-f]+"),
    MaskKind.ARGUMENT: ("Argument paths, one a line", "items[*].id"),
    MaskKind.RESULT: ("Paths into JSON results, one a line", "job.started"),
    MaskKind.RESULT: ("Paths in results that are JSON, one a line", "created_at"),
}


class MasksDialog(Dialog):
    def __init__(self, state: State, parent: QWidget) -> None:
        super().__init__(parent, "Masks")
        self._state = state
        masks = state.matching.masks
        self.presets = {name: QCheckBox(name) for name in PRESETS}
        for name, box in self.presets.items():
            box.setChecked(Mask(MaskKind.PRESET, name) in masks)
        self.lines = {
            kind: QPlainTextEdit("\n".join(mask.text for mask in masks if mask.kind is kind)) for kind in _HINTS
        }
        for kind, edit in self.lines.items():
            edit.setAccessibleName(_HINTS[kind][0])
            edit.setPlaceholderText(_HINTS[kind][1])
            edit.setFont(font(12, monospace=True))
            edit.setTabChangesFocus(True)
            edit.setFixedHeight(72)
        self.lay_out(
            Label("Masked text does not count when steps are matched. It is still shown everywhere.", "muted"),
            heading("Presets"),
            row(*self.presets.values(), None, spacing=16),
            *(member for kind, edit in self.lines.items() for member in (heading(_HINTS[kind][0]), edit)),
            confirm=("Apply", self._apply),
        )

    def _apply(self) -> None:
        try:
            masks = [Mask(MaskKind.PRESET, name) for name, box in self.presets.items() if box.isChecked()]
            masks += [
                Mask(kind, line)
                for kind, edit in self.lines.items()
                for line in edit.toPlainText().split("\n")
                if line.strip()
            ]
        except TrajscopeError as error:
            self.complain(str(error))
            return
        self._state.set_matching(replace(self._state.matching, masks=tuple(masks)))
        self.accept()
