"""Shows that an install is whole, by working the real window: demo, verifier, tabs, effects and manual."""

import json
import sys
import time
from collections.abc import Iterator

from PySide6.QtCore import QCoreApplication
from PySide6.QtGui import QFontInfo, QIcon
from PySide6.QtWidgets import QApplication

from viewer.assets import asset
from viewer.errors import TrajscopeError
from viewer.files.settings import settings_folder
from viewer.gui.app import main_window
from viewer.gui.dialogs.manual import Manual
from viewer.gui.kit.theme import SANS, font
from viewer.gui.tabs import TABS
from viewer.gui.window import Window
from viewer.text import count
from viewer.verify.finding import Verdict

_PATIENCE_SECONDS = 120
# Only the table of tools says that `terminal` is a shell, and only the parser finds the files in this line.
_SHELL_CALL = {"name": "terminal", "arguments": json.dumps({"command": "cd src && sed s/a/b/ <old.py | tee new.py"})}
_SHELL_LOG = [
    {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": _SHELL_CALL}]},
    {"role": "tool", "tool_call_id": "1", "content": "b"},
]
_SHELL_FILES = {"src/old.py": "read", "src/new.py": "changed"}


def self_test() -> Iterator[str]:
    """A line for each part that works. The first that does not raises."""
    application = QApplication.instance() or QApplication(["trajscope"])
    with main_window() as window:
        yield from _work_through(window, application)


def _work_through(window: Window, application: QCoreApplication) -> Iterator[str]:
    state, failures = window.state, list[str]()
    state.jobs.failed.connect(lambda title, message, details: failures.append(f"{title}: {details or message}"))
    sys.excepthook = lambda _, error, __: failures.append(repr(error))

    def settle() -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        application.processEvents()
        while state.jobs.running and time.monotonic() < deadline:
            time.sleep(0.01)
            application.processEvents()
        window.grab()
        if failures or state.jobs.running:
            raise TrajscopeError(f"the self-test failed: {next(iter(failures), 'work did not finish')}")

    def require(is_met: object, what: str) -> str:
        if not is_met:
            raise TrajscopeError(f"the self-test failed: {what}")
        return what

    window.show()
    state.open_demo()
    settle()
    yield require(state.runs, f"worker processes opened the demo: {count(len(state.runs), 'run')}")
    window.commands["verify-all"].trigger()
    settle()
    verdicts = {result.verdict for run in state.runs if (result := state.verdicts.whole(run))}
    yield require(
        {Verdict.ADMISSIBLE, Verdict.REJECTED} <= verdicts, "the verifier admits some runs and rejects others"
    )
    state.select_runs(state.runs[:2])
    for name in TABS:
        window.show_tab(name)
        settle()
    yield f"every tab draws: {', '.join(TABS)}"
    log = settings_folder() / "shell.json"
    log.write_text(json.dumps(_SHELL_LOG), encoding="utf-8")
    state.opening.open_paths([str(log)])
    settle()
    logged = [run for run in state.runs if run.provenance.reader]
    state.activities.want(logged, window)
    settle()
    files = {file.path: file.state for did in map(state.activities.of, logged) if did for file in did.files}
    yield require(_SHELL_FILES.items() <= files.items(), "a log's shell command is read for its effects")
    yield require(pages := Manual(window).contents.count(), f"the manual has {count(pages, 'page')}")
    has_icon = not QIcon(str(asset("icon.svg"))).pixmap(32).isNull()
    yield require(has_icon and QFontInfo(font()).family().startswith(SANS[0]), "the icon and fonts are there")
