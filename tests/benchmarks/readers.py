"""Other agents' logs against the goals for Claude Code's: `python -m tests.benchmarks.readers [time|memory] [LOG]...`.

The logs are the tests' fixtures, made long. They have fewer fields than real ones, so their floor is lower.
"""

import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.measure import run, side_by_side
from tests.benchmarks.opening import FLOOR
from tests.benchmarks.sessions import WORDS, times
from tests.formats.logs import LOGS, write

NAMES = (
    *("codex.jsonl", "copilot.jsonl", "cursor-printed.jsonl", "gemini.jsonl", "pi.jsonl", "qwen.jsonl"),
    *("converse.json", "mlflow.json", "opencode.json", "vscode.json"),
)
# The logs share an id, which would be reported for each.
QUIETLY = "import os, sys; from viewer.cli import main; sys.stderr = open(os.devnull, 'w'); main()"


def write_log(path, name, calls, seed):
    """About 4 kB a call, as in `sessions`."""
    draw = random.Random(seed)
    outputs = [" ".join(draw.choices(WORDS, k=850)) for _ in range(50)]
    made = [("look", {"command": f"sed -n {number}p shop.py"}, draw.choice(outputs)) for number in range(calls)]
    return write(path, LOGS[name].build(made))


def time(folder, name):
    for number in range(150):
        write_log(folder / f"{number}-{name}", name, 300, number)
    floor, ours = side_by_side(("-c", FLOOR, folder), ("-c", QUIETLY, "runs", folder, "--json"), rounds=2)
    ratio = ours.seconds / floor.seconds
    return f"150 logs of 300 calls: {ours.seconds:.2f} s against {floor.seconds:.2f} s: {times(ratio, 4)}"


def memory(folder, name):
    size = write_log(folder / name, name, 45_000, 0).stat().st_size / 1e6
    cost = run("-m", "viewer", "runs", folder / name, "--json", watch_memory=True)
    ratio = cost.megabytes / size
    return f"45,000 calls in {cost.seconds:.1f} s: {cost.megabytes:.0f} MB for {size:.0f} MB: {times(ratio, 3)}"


def main(arguments):
    for name in [name for name in arguments if name in LOGS] or NAMES:
        for part in [part for part in (time, memory) if part.__name__ in arguments] or (time, memory):
            with TemporaryDirectory() as folder:
                print(f"{name:22}{part(Path(folder), name)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
