"""Makes the manual's pictures from the real window, on the demo. It needs no display."""

import os
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication

from viewer.gui.app import main_window
from viewer.gui.window import Window

IMAGES = Path(__file__).parents[1] / "resources/docs/images"


def take_pictures(application: QApplication, window: Window) -> None:
    def settle() -> None:
        for _ in range(10):
            time.sleep(0.02)
            application.processEvents()
            while window.state.jobs.running:
                time.sleep(0.02)
                application.processEvents()

    window.resize(1600, 900)
    window.show()
    for command in ("theme-light", "demo", "verify-all", "next-fork", "verify"):
        window.commands[command].trigger()
        settle()
    IMAGES.mkdir(exist_ok=True)
    window.grab().save(str(IMAGES / "window.png"))
    window.commands["compare"].trigger()
    settle()
    window.grab().save(str(IMAGES / "compare.png"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as settings:
        os.environ |= {"TRAJSCOPE_HOME": settings, "QT_QPA_PLATFORM": "offscreen"}
        application = QApplication([])
        with main_window() as window:
            take_pictures(application, window)
