"""Tab goes through the controls as they are laid out.

Qt goes by the order in which they were made, and leaps from a pane to its focus proxy, over the controls between.
"""

from collections.abc import Iterator
from functools import cmp_to_key

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget


def _reading_order(a: QWidget, b: QWidget) -> int:
    are_level = a.y() <= b.geometry().bottom() and b.y() <= a.geometry().bottom()
    return a.x() - b.x() if are_level else a.y() - b.y()


def _in_order(widget: QWidget) -> Iterator[QWidget]:
    yield widget
    children = widget.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
    usable = (c for c in children if c.isVisible() and c.isEnabled() and not c.isWindow() and not c.size().isEmpty())
    for child in sorted(usable, key=cmp_to_key(_reading_order)):
        yield from _in_order(child)


def move_focus(window: QWidget, is_forward: bool) -> bool:
    """False where Qt only asks because the control with the focus is going away."""
    current = window.focusWidget()
    if not (current and current.isVisible() and current.isEnabled()):
        return False
    widgets = list(_in_order(window))[:: 1 if is_forward else -1]
    start = widgets.index(current) + 1 if current in widgets else 0
    for widget in widgets[start:] + widgets[:start]:
        if widget.focusPolicy().value & Qt.FocusPolicy.TabFocus.value and not widget.focusProxy():
            widget.setFocus(Qt.FocusReason.TabFocusReason if is_forward else Qt.FocusReason.BacktabFocusReason)
            return True
    return False
