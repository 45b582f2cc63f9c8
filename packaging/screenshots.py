"""Makes the manual's pictures from the real window, on the demo. It needs no display.

Given the paths of logs, it makes the README's picture of those instead.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication

from viewer.gui.app import main_window
from viewer.gui.window import Window

IMAGES = Path(__file__).parents[1] / "resources/docs/images"


def settle(window: Window) -> None:
    for _ in range(10):
        time.sleep(0.02)
        QApplication.processEvents()
        while window.state.jobs.running:
            time.sleep(0.02)
            QApplication.processEvents()


def do(window: Window, *commands: str) -> None:
    for command in commands:
        window.commands[command].trigger()
        settle(window)


def select(window: Window, *ids: str) -> None:
    window.state.select_runs([run for run in window.state.runs if run.id in ids])
    settle(window)


def save(window: Window, name: str) -> None:
    window.grab().save(str(IMAGES / f"{name}.png"))


def picture_the_demo(window: Window) -> None:
    do(window, "demo", "verify-all")
    select(window, "original")
    do(window, "tab-graph", "next-fork", "verify")
    save(window, "window")
    select(window, "clean-up")
    do(window, "tab-activity")
    save(window, "activity")
    select(window, "swift", "steady")
    do(window, "compare")
    save(window, "compare")


def picture_logs(window: Window, paths: list[str]) -> None:
    window.state.opening.open_paths(paths)
    settle(window)
    do(window, "wide")
    save(window, "agents")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as settings:
        os.environ |= {"TRAJSCOPE_HOME": settings, "QT_QPA_PLATFORM": "offscreen"}
        application = QApplication([])
        with main_window() as window:
            window.resize(1600, 900)
            window.show()
            do(window, "theme-light")
            if sys.argv[1:]:
                picture_logs(window, sys.argv[1:])
            else:
                picture_the_demo(window)
