"""What the graph's signs mean. It lists only those that can appear."""

from PySide6.QtWidgets import QWidget

from viewer.gui.canvas.look import Look
from viewer.gui.colouring import Colouring
from viewer.gui.kit.widgets import Label, Member, badge, column, holding, row
from viewer.present.legends import DRIFT_BADGES, screen_legend
from viewer.text import one_line


def _entry(text: str, tone: str = "") -> Label:
    return Label(text, "small", tone, wrap=False)


def legend(look: Look, flags: int) -> QWidget:
    drift: list[Member] = [part for kind, words in DRIFT_BADGES.items() for part in (badge(kind), _entry(words), 8)]
    rows: list[Member] = [
        row(*drift, None, spacing=6),
        Label("     ".join(sign.replace(" ", "\xa0") for sign in screen_legend(flags)), "small"),
    ]
    if look.verdicts or look.colouring is Colouring.VERDICT:
        verdicts = (
            _entry("━ ✓ admissible", "good"),
            _entry("┅ ? undetermined", "doubt"),
            _entry("╍ ✕ rejected", "bad"),
        )
        rows.append(row(*verdicts, None, spacing=16))
    if look.colouring is Colouring.AGENT:
        entries = [_entry(f"━ {one_line(name, 24)}") for name in look.agents]
        for entry, colour in zip(entries, look.agents.values(), strict=True):
            entry.setStyleSheet(f"color: {colour}")
        rows.append(row(*entries, None, spacing=16))
    widget = holding(column(None, *rows, spacing=4))
    widget.setMinimumWidth(1)
    return widget
