"""Start-up, a large Inspect log, and aligning long runs. Run it under Xvfb as `python -m tests.benchmarks.commands`."""

import json
import os
import random
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.generate import as_lines, bundle, prose
from tests.benchmarks.measure import DATA, best, run, side_by_side, verdict
from tests.support import batch, manifest, write_run

EMPTY_WINDOW = """
import os
from PySide6.QtWidgets import QApplication, QMainWindow
application, window = QApplication([]), QMainWindow()
window.resize(1600, 900)
window.show()
application.processEvents()
window.repaint()
os._exit(0)
"""
# The real command, ended as soon as what is being timed has been painted.
WINDOW = """
import os, sys
from PySide6.QtCore import QTimer
from viewer.cli import main
from viewer.gui.window import Window

def leave_once_drawn(window):
    if not sys.argv[1:] or (window.state.trees and window.graph().canvas.index.scene.marks):
        window.repaint()
        window.state.evidence.close()
        os._exit(0)
    QTimer.singleShot(10, lambda: leave_once_drawn(window))

show = Window.show
Window.show = lambda window: (show(window), QTimer.singleShot(0, lambda: leave_once_drawn(window)))
main()
"""
READ_WITH_INSPECT = (
    "import sys; from inspect_ai.log import read_eval_log; assert len(read_eval_log(sys.argv[1]).samples) == 1000"
)


def inspect_log():
    """1,000 samples of ten tool calls each, written by inspect-ai itself with its mock model."""
    folder = DATA / "inspect"
    if not list(folder.glob("*.eval")):
        from inspect_ai import Task, eval
        from inspect_ai.dataset import Sample
        from inspect_ai.model import ModelOutput, ModelUsage, get_model
        from inspect_ai.solver import generate, use_tools
        from inspect_ai.tool import tool

        rng = random.Random(0)

        @tool
        def look_up():
            async def execute(query: str):
                """Looks something up.

                Args:
                    query: What to look for.
                """
                return prose(rng, 70)

            return execute

        def reply(messages, *_):
            is_done = sum(message.role == "tool" for message in messages) == 10
            output = (
                ModelOutput.from_content("mock", "Done.")
                if is_done
                else ModelOutput.for_tool_call("mock", "look_up", {"query": prose(rng, 12)})
            )
            output.usage = ModelUsage(input_tokens=100, output_tokens=20, total_tokens=120)
            return output

        task = Task(
            [Sample(f"Question {number}: {prose(rng, 40)}") for number in range(1000)],
            solver=[use_tools(look_up()), generate()],
        )
        eval(
            task,
            model=get_model("mockllm/model", custom_outputs=reply),
            log_dir=str(folder),
            display="none",
            log_realtime=False,
        )
    return next(folder.glob("*.eval"))


def long_pair(steps=340_000):
    """The second run has one step in a hundred changed, dropped or doubled."""
    folder, rng = DATA / "long", random.Random(0)
    if not folder.exists():
        first = [rng.randrange(200) for _ in range(steps)]
        second = [
            new for old in first for new in ([old] if rng.random() > 0.01 else rng.choice(([], [-1], [old, old])))
        ]
        for name, numbers in (("a", first), ("b", second)):
            (folder / name).mkdir(parents=True)
            (folder / name / "manifest.json").write_text(json.dumps(manifest(run_id=name)))
            action = {"type": "action", "id": "c", "name": "step"}
            result = {"type": "observation", "id": "c", "output": "ok"}
            (folder / name / "events.jsonl").write_bytes(
                as_lines(e for n in numbers for e in (action | {"arguments": {"n": n}}, result))
            )
    return folder / "a", folder / "b"


ALIGN = """
import sys, time
from viewer.case.evidence import Evidence
from viewer.compare.pair import compare
from viewer.graph.match import Matching
with Evidence() as evidence:
    a, b = evidence.open(sys.argv[1:])
    started = time.perf_counter()
    rows = compare(a, b, Matching()).alignment
    took = time.perf_counter() - started
    print(sum(row.same for row in rows), a.step_count, took)
"""
# The real command, whose exit code says whether the runs differ.
DIFF = """
import contextlib, sys
from viewer.cli import main
sys.argv.insert(1, "diff")
with contextlib.suppress(SystemExit):
    main()
"""


def start_up():
    helped = best("-m", "viewer", "--help", rounds=7).seconds
    print(f"--help: {helped:.2f} s ({verdict(helped <= 0.3)})")
    empty, ours = (cost.seconds for cost in side_by_side(("-c", EMPTY_WINDOW), ("-c", WINDOW), rounds=15))
    print(f"first window: {ours:.2f} s against {empty:.2f} s: {ours / empty:.1f}x ({verdict(ours <= 3 * empty)})")


def first_tree():
    drawn = best("-c", WINDOW, bundle(DATA, 10_000, 25)).seconds
    print(f"a million events, from the command to the first tree on screen: {drawn:.2f} s ({verdict(drawn <= 2)})")


def inspect():
    log = inspect_log()
    theirs, ours = side_by_side(("-c", READ_WITH_INSPECT, log), ("-m", "viewer", "tree", log, "--json"))
    speed, memory = theirs.seconds / ours.seconds, ours.megabytes / theirs.megabytes
    print(
        f"Inspect log: {ours.seconds:.2f} s against {theirs.seconds:.2f} s: {speed:.1f}x faster ({verdict(speed >= 4)})"
    )
    print(f"  {ours.megabytes:.0f} MB against {theirs.megabytes:.0f} MB ({verdict(memory <= 0.5)})")
    drawn = best("-c", WINDOW, log).seconds
    print(f"  first tree on screen: {drawn:.2f} s ({verdict(drawn <= 2.5)})")


def align():
    cost = run("-c", ALIGN, *long_pair(), watch_memory=True)
    same, steps, seconds = map(float, cost.output.split())
    is_met = cost.seconds <= 10 and cost.megabytes <= 1000
    print(f"{same:,.0f} of {steps:,.0f} steps aligned in {seconds:.1f} s")
    print(f"  with opening them: {cost.seconds:.1f} s and {cost.megabytes:.0f} MB ({verdict(is_met)})")
    whole = run("-c", DIFF, *long_pair()).seconds
    print(f"  the whole diff: {whole:.1f} s, {whole / cost.seconds:.1f}x that ({verdict(whole <= 1.5 * cost.seconds)})")


def batches():
    """One batch of calls, made in two orders."""
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for size in (500, 5000):
            names = [f"tool{number}" for number in range(size)]
            orders = {"a": names, "b": random.Random(0).sample(names, size)}
            runs = [write_run(Path(folder, f"{side}{size}"), batch(order)) for side, order in orders.items()]
            seconds[size] = best("-c", DIFF, *runs).seconds
    ratio = seconds[5000] / seconds[500]
    print(f"a batch of 500 calls: {seconds[500]:.2f} s; of 5,000: {seconds[5000]:.2f} s ({verdict(ratio <= 12)})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as settings:
        os.environ["TRAJSCOPE_HOME"] = settings
        for part in (start_up, first_tree, inspect, align, batches):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part()
