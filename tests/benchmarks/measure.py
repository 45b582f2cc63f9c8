"""Runs a snippet in a fresh process, for its wall time and the peak memory of it and all its children."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

# Generated data is kept here between runs.
DATA = Path(os.environ.get("TRAJSCOPE_BENCHMARK_DATA") or Path(tempfile.gettempdir()) / "trajscope_benchmarks")
ROUNDS = 3


@dataclass
class Cost:
    seconds: float
    megabytes: float
    output: str


def family(pid):
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def run(*arguments, watch_memory=False):
    # With bytecode, as on a user's machine.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=output, env=environment)
        while watch_memory and process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in family(process.pid)))
            time.sleep(0.02)
        if process.wait():
            raise SystemExit(f"exit {process.returncode}: {arguments}")
        seconds = time.perf_counter() - started
        output.seek(0)
        return Cost(seconds, peak / 1e6, output.read())


def best(*arguments, rounds=ROUNDS):
    """The quickest of a few rounds. Memory is taken in a round of its own, since watching it costs time."""
    watched = run(*arguments, watch_memory=True)
    quickest = min((run(*arguments) for _ in range(rounds)), key=lambda cost: cost.seconds)
    return Cost(quickest.seconds, watched.megabytes, quickest.output)


def side_by_side(theirs, ours, rounds=ROUNDS):
    """As `best`, taking turns, so that a change in the machine's speed meets both alike."""
    peaks = [run(*arguments, watch_memory=True).megabytes for arguments in (theirs, ours)]
    turns = [(run(*theirs), run(*ours)) for _ in range(rounds)]
    quickest = (min(costs, key=lambda cost: cost.seconds) for costs in zip(*turns, strict=True))
    return [Cost(cost.seconds, peak, cost.output) for cost, peak in zip(quickest, peaks, strict=True)]


def verdict(is_met):
    return "met" if is_met else "MISSED"
