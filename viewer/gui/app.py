"""Starts the window."""

import signal
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import TracebackType

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QMessageBox

from viewer import __version__
from viewer.assets import asset
from viewer.errors import TrajscopeError
from viewer.gui.dialogs.messages import show_error
from viewer.gui.kit.bugs import describe_bug
from viewer.gui.window import Window
from viewer.workers.collector import tune_for_window

# A job's thread hands the interpreter back this often, so that the window keeps painting.
_SWITCH_SECONDS = 0.00005


def tune_interpreter() -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)
    tune_for_window()


def report_errors_in(window: Window) -> None:
    """An error in a handler becomes a dialog, and the window carries on."""

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        message, details = (str(error), "") if isinstance(error, TrajscopeError) else describe_bug(error)
        if details:
            traceback.print_exception(kind, error, trace)
        # An error while painting would otherwise open one dialog after another.
        if not any(box.isVisible() for box in window.findChildren(QMessageBox)):
            show_error(window, "That", message, details)

    sys.excepthook = hook


@contextmanager
def main_window() -> Iterator[Window]:
    """Destroyed on the way out: left to the interpreter's exit, a plot calls Python code that is gone, and crashes."""
    window, hook = Window(), sys.excepthook
    try:
        yield window
    finally:
        sys.excepthook = hook
        window.state.close()
        window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def run_window(
    paths: Sequence[str], demo: bool = False, format: str | None = None, outcomes: Sequence[str] = ()
) -> int:
    tune_interpreter()
    application = QApplication.instance() or QApplication(["trajscope"])
    application.setApplicationName("trajscope")
    application.setApplicationVersion(__version__)
    QApplication.setDesktopFileName("trajscope")
    QApplication.setWindowIcon(QIcon(str(asset("icon.svg"))))
    with main_window() as window:
        window.state.evidence.format = format
        report_errors_in(window)
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: application.exit(130))
        # Python handles signals only while it is running, so it is woken now and then.
        heartbeat = QTimer(window, interval=250)
        heartbeat.timeout.connect(lambda: None)
        heartbeat.start()
        window.show()
        QTimer.singleShot(0, window.casework.offer_recovery)
        if demo:
            window.state.open_demo()
        if outcomes:
            window.state.opening.open_grades(outcomes)
        if paths:
            window.state.open_paths(paths)
        return application.exec()
