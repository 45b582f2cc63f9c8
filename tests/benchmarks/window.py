"""The window under load. Run it as `xvfb-run -s "-screen 0 1600x900x24" python -m tests.benchmarks.window`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from tests.benchmarks.generate import bundle
from tests.benchmarks.measure import DATA, verdict


class Watch:
    """Runs the event loop, and notes the longest time it went without turning."""

    def __init__(self, application, window):
        self.application, self.window, self.state = application, window, window.state

    def until(self, condition):
        from PySide6.QtCore import QEventLoop, QTimer

        loop, ticks = QEventLoop(), [time.perf_counter()]

        def tick():
            ticks.append(time.perf_counter())
            if condition():
                loop.quit()

        timer = QTimer(interval=5)
        timer.timeout.connect(tick)
        timer.start()
        loop.exec()
        timer.stop()
        return max(after - before for before, after in pairwise(ticks)) * 1000

    def stall(self, what, start, quiet_ticks=40):
        from PySide6.QtCore import QTimer

        started, idle_ticks = time.perf_counter(), []

        def is_done():
            idle_ticks[:] = [] if self.state.jobs.running else [*idle_ticks, time.perf_counter()]
            return len(idle_ticks) > quiet_ticks

        QTimer.singleShot(0, start)
        longest = self.until(is_done)
        took = idle_ticks[0] - started
        if what:
            print(f"{what}: {took:.1f} s, longest stall {longest:.0f} ms ({verdict(longest <= 100)})", flush=True)
        return took

    def milliseconds(self, action):
        started = time.perf_counter()
        action()
        self.application.processEvents()
        return (time.perf_counter() - started) * 1000


def frames(watch):
    from PySide6.QtCore import QPointF

    graph = watch.window.graph()
    watch.stall("", lambda: (graph.show_overview(True), graph.unfold_everything(True)))
    canvas, times = graph.canvas, []
    steps = sum(run.step_count for run in watch.state.runs)

    painted = []
    canvas.scene().sigPrepareForPaint.connect(lambda: painted.append(1))

    def frame(move):
        """From the move until it has been painted."""
        started = time.perf_counter()
        painted.clear()
        move()
        while not painted:
            watch.application.processEvents()
        times.append((time.perf_counter() - started) * 1000)

    canvas.camera.fit()
    while canvas.camera.zoom < 1.5:
        frame(lambda: canvas.camera.zoom_by(1.12))
        for _ in range(3):
            view = canvas.camera.viewRect()
            frame(lambda view=view: canvas.camera.centre_on(view.center() + QPointF(view.width(), view.height()) / 150))
    slow = statistics.quantiles(times, n=20)[-1]
    print(f"pan and zoom over {steps:,} steps ({len(canvas.index.scene.marks):,} marks, {len(times)} frames): ", end="")
    print(f"median {statistics.median(times):.0f} ms, 95th percentile {slow:.0f} ms ({verdict(slow <= 33)})")


def selecting(watch):
    from viewer.present.selection import Selection

    marks = [mark for mark in watch.window.graph().canvas.index.scene.marks if mark.node.shape != "environment"]
    times = [watch.milliseconds(lambda m=mark: watch.state.select(Selection.of_nodes([m.node]))) for mark in marks[:30]]
    print(f"select a node, {len(times)} times: median {statistics.median(times):.0f} ms, ", end="")
    print(f"slowest {max(times):.0f} ms ({verdict(max(times) <= 50)})")


def comparing(watch):
    state = watch.state
    watch.stall("", lambda: watch.window.show_tab("Compare"))
    times = []
    for tree in state.trees[:5]:
        started = time.perf_counter()
        state.select_runs(tree.runs[:2])
        watch.until(lambda: not state.jobs.running)
        watch.application.processEvents()
        times.append((time.perf_counter() - started) * 1000)
    print(f"compare two 100-step runs, slowest of 5: {max(times):.0f} ms ({verdict(max(times) <= 200)})")


def searching(watch, path, text):
    started = time.perf_counter()
    subprocess.run(["grep", "-rciF", text, path], stdout=subprocess.DEVNULL, check=True)
    grep = time.perf_counter() - started
    took = watch.stall(f"search for {text}", lambda: watch.state.search.start(text))
    print(f"  against {grep:.1f} s for grep -c ({verdict(took <= max(3 * grep, 3))})")


def million(watch, scratch):
    from viewer.gui.dialogs.export import ExportDialog

    window, state, path = watch.window, watch.state, bundle(DATA, 10_000, 25)
    started, drawn = time.perf_counter(), []

    def note_first_tree():
        if not drawn and window._graph and window._graph.canvas.index.scene.marks:
            drawn.append(time.perf_counter() - started)

    state.jobs.changed.connect(note_first_tree)
    watch.stall("load 1,000,000 events", lambda: state.open_paths([str(path)]))
    print(f"first tree on screen: {drawn[0]:.2f} s ({verdict(drawn[0] <= 2)})")
    selecting(watch)
    searching(watch, path, "module_499.py")
    searching(watch, path, "refund")
    watch.stall("", lambda: state.search.start(""))
    watch.stall(
        "verify 1,000 runs", lambda: state.verdicts.verify([(run, run.step_count) for run in state.runs[:1000]])
    )

    def export():
        window.commands["export"].trigger()
        dialog = window.findChild(ExportDialog)
        dialog.output.setText(str(scratch / "report.pdf"))
        dialog.confirm.click()

    watch.stall("", lambda: state.select_runs(state.tree.runs[:2]))
    watch.stall("export", export)


def at_worst(watch, scratch):
    """The million again, with an unsaved note, the Runs table in sight, and everything worked on at once."""
    from PySide6.QtWidgets import QFileDialog

    from tests.support import LOOSE_RUN
    from viewer.case.notes import Note

    window, state, path = watch.window, watch.state, str(bundle(DATA, 10_000, 25))
    watch.stall("", lambda: state.open_paths([str(LOOSE_RUN)]))
    state.change_notes(add=(Note.on(state.runs[0], None, "note", "Unsaved.", "reviewer"),))
    watch.stall("", lambda: window.show_tab("Runs"))
    watch.stall("load", lambda: state.open_paths([path]))
    watch.stall("verify 10,000 runs", lambda: state.verdicts.verify_whole(state.runs))
    watch.stall("filter by verdict and text", lambda: state.search.start("verdict:admissible refund"))
    watch.stall("", lambda: state.search.start(""))
    watch.stall("", lambda: window.show_tab("Cohort"))
    QFileDialog.getExistingDirectory = lambda *_: str(scratch / "cohort")
    watch.stall("export the cohort", window.commands["export-cohort"].trigger)
    watch.stall("", lambda: window.show_tab("Runs"))
    watch.stall("select 10,000 runs", lambda: state.select_runs(state.runs))
    # Long enough to see the verdicts freed.
    watch.stall("remove every other one", lambda: state.remove_runs(state.runs[::2]), quiet_ticks=600)
    watch.stall("", lambda: state.open_paths([path]))
    watch.stall("select them again", lambda: state.select_runs(state.runs))
    watch.stall("remove 10,000 runs", lambda: state.remove_runs(state.runs), quiet_ticks=600)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TRAJSCOPE_HOME"] = scratch
        from PySide6.QtWidgets import QApplication

        from viewer.gui.app import main_window, tune_interpreter

        tune_interpreter()
        application = QApplication([])
        with main_window() as window:
            window.resize(1600, 900)
            window.show()
            watch = Watch(application, window)
            if sys.argv[1:] == ["worst"]:
                at_worst(watch, Path(scratch))
                return
            if sys.argv[1:] != ["frames"]:
                million(watch, Path(scratch))
                watch.stall("", lambda: window.state.remove_runs(window.state.runs))
            watch.stall("", lambda: window.state.open_paths([str(bundle(DATA, 5000, 100))]))
            frames(watch)
            comparing(watch)


if __name__ == "__main__":
    main()
