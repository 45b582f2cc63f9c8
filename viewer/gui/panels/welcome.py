"""What the empty window says."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QWidget

from viewer.gui.kit.widgets import Label, button, column, row


def welcome(open_files: Callable[[], None], open_folder: Callable[[], None], open_demo: Callable[[], None]) -> QWidget:
    labels = (
        Label("Drop agent runs here", "headline"),
        Label(
            "Sealed bundles, run folders, zips, or other tools' logs: tau2-bench, SWE-agent, Inspect and more.", "muted"
        ),
        Label("Files are recognised by content, and are never changed, run or sent anywhere.", "muted"),
    )
    for label in labels:
        label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    buttons = (
        button("Open the demo", open_demo, "primary"),
        button("Open files…", open_files),
        button("Open a folder…", open_folder),
    )
    zone = QFrame()
    zone.setProperty("role", "dropzone")
    zone.setLayout(column(None, *labels, 14, row(None, *buttons, None), None, margins=(30, 30, 30, 30)))
    page = QWidget()
    page.setLayout(column(zone, margins=(36, 36, 36, 36)))
    return page
