"""Colours, fonts and the style sheet, in light and dark. Nothing is told by colour alone."""

from dataclasses import asdict
from functools import cache
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

from viewer.assets import asset
from viewer.graph.scene import CATEGORY_COLOURS
from viewer.present.palette import DARK as DARK
from viewer.present.palette import LIGHT as LIGHT
from viewer.present.palette import Theme as Theme
from viewer.present.palette import tone_of as tone_of

# The opacity of runs that the filter leaves out.
FADED = 0.3
SANS = ["Noto Sans", "DejaVu Sans", "WenQuanYi Micro Hei"]
MONO = ["DejaVu Sans Mono", "WenQuanYi Micro Hei"]
THEME_CHOICES = ("system", "light", "dark")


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
    colours["arrow"] = asset("arrow.svg").as_posix()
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
