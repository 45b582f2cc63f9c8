"""Colours, fonts and the style sheet, in light and dark. Nothing is told by colour alone."""

from dataclasses import asdict, dataclass
from functools import cache
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

from viewer.assets import asset
from viewer.graph.scene import CATEGORY_COLOURS

# The opacity of runs that the filter leaves out.
FADED = 0.3
SANS = ["Noto Sans", "DejaVu Sans", "WenQuanYi Micro Hei"]
MONO = ["DejaVu Sans Mono", "WenQuanYi Micro Hei"]


@dataclass(frozen=True)
class Theme:
    name: str
    background: str
    surface: str
    border: str
    text: str
    muted: str
    accent: str
    selection: str
    lane: str
    good: str
    good_fill: str
    bad: str
    bad_fill: str
    doubt: str
    doubt_fill: str
    environment: str
    environment_fill: str

    def tone(self, tone: str) -> tuple[str, str]:
        """The line and fill colours for "good", "bad", "doubt" or "plain"."""
        if tone == "plain":
            return self.muted, self.surface
        return getattr(self, tone), getattr(self, f"{tone}_fill")


LIGHT = Theme(
    *("light", "#ffffff", "#f6f8fa", "#d8dde4", "#1c2430", "#5f6b7f", "#0b7a70", "#e1f2ef", "#8491a5"),
    *("#15803d", "#e6f6ec", "#c42b2f", "#fdecee", "#80660f", "#fdf7e2", "#c2570c", "#fff5ee"),
)
DARK = Theme(
    *("dark", "#171b22", "#20262f", "#363e4b", "#e4e8ee", "#9aa6b8", "#45cdbd", "#1c3b3b", "#6d7a8e"),
    *("#5fd08a", "#193326", "#ff8b8e", "#402126", "#e5c560", "#38311a", "#f0934e", "#35261b"),
)
THEME_CHOICES = ("system", "light", "dark")

_TONES: dict[object, str] = {
    **dict.fromkeys(("admissible", "pass", True), "good"),
    **dict.fromkeys(("rejected", "fail", False), "bad"),
    **dict.fromkeys(("undetermined", "unknown", "warn"), "doubt"),
}


def tone_of(answer: str | bool | None) -> str:
    """For a verdict, a finding's result, or whether a run succeeded."""
    return "plain" if answer is None else _TONES.get(answer, "plain")


def theme_named(choice: str) -> Theme:
    if choice == "system":
        return DARK if QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark else LIGHT
    return DARK if choice == "dark" else LIGHT


@cache
def _load_fonts() -> None:
    for path in sorted(asset("fonts").glob("*.tt[fc]")):
        QFontDatabase.addApplicationFont(str(path))


@cache
def font(size: int = 13, bold: bool = False, monospace: bool = False) -> QFont:
    _load_fonts()
    made = QFont(MONO if monospace else SANS)
    made.setPixelSize(size)
    made.setBold(bold)
    return made


def apply_theme(theme: Theme) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if application.property("theme") == theme.name:
        return
    if application.property("theme") is None:
        application.setStyle("Fusion")
        application.setFont(font())
    application.setProperty("theme", theme.name)
    application.setPalette(_palette(theme))
    colours = asdict(theme) | {f"badge_{category}": colour for category, colour in CATEGORY_COLOURS.items()}
    application.setStyleSheet(Template(asset("window.qss").read_text(encoding="utf-8")).substitute(colours))


def _palette(theme: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.surface), QColor(theme.background))
    roles = {
        theme.background: (role.Window, role.Base, role.ToolTipBase),
        theme.surface: (role.AlternateBase, role.Button),
        theme.text: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText),
        theme.muted: (role.PlaceholderText,),
        theme.selection: (role.Highlight,),
        theme.accent: (role.Link, role.Accent),
    }
    for colour, members in roles.items():
        for member in members:
            palette.setColor(member, QColor(colour))
    for member in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, member, QColor(theme.lane))
    return palette
