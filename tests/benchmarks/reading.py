"""Time to open generated logs in one process: `python -m tests.benchmarks.reading`."""

import tempfile
import time
from pathlib import Path

from tests.formats import logs
from tests.support import calls, write_run
from viewer.load.discover import discover
from viewer.load.joining import join
from viewer.load.units import load_units


def measure(title, path):
    size = sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
    with tempfile.TemporaryDirectory() as spool:
        start = time.process_time()
        loaded = load_units(discover([str(path)]).units, spool)
        seconds = time.process_time() - start
    loaded.runs += join(loaded.pieces)[0].runs
    events = sum(len(run.transcript) for run in loaded.runs)
    print(f"{title:22} {size / 1e6:6.1f} MB {len(loaded.runs):5} runs {events:7} events {seconds:6.2f} s CPU")


def main(folder):
    for number in range(1000):
        write_run(folder / "loose" / f"run-{number}", calls(["look"] * 50))
    measure("loose runs", folder / "loose")
    many = [("look", {"page": page}, "x" * 1000) for page in range(10_000)]
    for name in ("claude.jsonl", "codex.jsonl", "flat.jsonl", "langsmith.jsonl", "temporal.json", "openai.json"):
        measure(name, logs.write_log(folder, name, many))
    path = logs.write(folder / "tau.json", logs.tau_bench(many[:20], trials=1000))
    measure("tau.json", path)
    measure("tau.json, cut off", logs.write(path, path.read_bytes()[:-500]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
