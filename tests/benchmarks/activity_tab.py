"""The Activity tab and the waterfall on 100,000 calls. Under Xvfb: `python -m tests.benchmarks.activity_tab`."""

import json
import os
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from tests.benchmarks.window import Watch

CALLS = 100_000
COMMANDS = (
    "cat src/m{0}.py",
    "grep -rn name{0} src",
    "sed -i 's/a/b/' src/m{0}.py",
    "python -m pytest tests/test_m{0}.py",
    "echo {0} >> notes.txt",
    "curl https://h{0}.example/",
    "ls src",
)


def write_session(folder):
    """One call in ten is a sub-agent's, and one in thirteen fails."""
    folder.mkdir()
    manifest = {"run_id": folder.name, "task": {"id": "long", "configuration": {"cwd": "/w"}}}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with open(folder / "events.jsonl", "w") as file:
        for at in range(CALLS):
            shared = {"id": at, "time": 1_796_000_000 + at} | (
                {"parent": at - at % 1000} if 0 < at % 1000 <= 100 else {}
            )
            command = COMMANDS[at % len(COMMANDS)].format(at % 5000)
            action = {"type": "action", "name": "bash", "arguments": {"command": command}}
            result = {"type": "observation", "output": "ok", "error": at % 13 == 0, "time": shared["time"] + 0.5}
            for seq, event in enumerate((action, result), 2 * at):
                file.write(json.dumps({"seq": seq} | shared | event) + "\n")
    return folder


class CpuWatch(Watch):
    """Also gives the window thread's longest turn in processor time, which other load on the machine leaves alone."""

    def until(self, condition):
        turns = [time.thread_time()]
        longest = super().until(lambda: turns.append(time.thread_time()) or condition())
        print(f"[{max(b - a for a, b in pairwise(turns)) * 1000:3.0f} ms of processor] ", end="")
        return longest


def main(application, window, folder):
    from viewer.present.call_table import View

    window.resize(1600, 900)
    window.show()
    watch, state = CpuWatch(application, window), window.state
    path = write_session(folder / "long")
    watch.stall(f"open {CALLS:,} calls on the Activity tab", lambda: state.open_paths([str(path)]))
    tab = window.tabs.tab("Activity")
    assert tab.isVisible() and len(tab.grid.rows) == CALLS
    watch.stall("scroll to the end", tab.grid.scrollToBottom)
    watch.stall("select a sub-agent's call", lambda: state.select_runs(state.runs, "45001.3"))
    for view in reversed(View):
        watch.stall(f"view: {view}", tab.views.buttons[view].click)
    watch.stall("a marker's steps", lambda: tab.markers.selectRow(0))
    watch.stall("select an append", lambda: (tab.views.show_view(View.ALL), tab.grid.selectRow(CALLS - 1)))
    watch.stall("the history of a file with 14,000 writes", tab.show_history)
    watch.stall("the source of its values", tab.show_sources)
    watch.stall("the waterfall", lambda: window.show_tab("Timeline"))


if __name__ == "__main__":
    from PySide6.QtWidgets import QApplication

    from viewer.gui.app import main_window, tune_interpreter

    tune_interpreter()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TRAJSCOPE_HOME"] = scratch
        application = QApplication([])
        with main_window() as window:
            main(application, window, Path(scratch))
