"""Linking two coding runs of 10,000 steps, effects included: `python -m tests.benchmarks.linking [STEPS]`."""

import sys
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from tests.benchmarks.measure import verdict
from tests.compare.agents import shell
from tests.support import write_run
from viewer.case.evidence import Evidence
from viewer.graph.deeds import deeds_of
from viewer.graph.links import links_between
from viewer.workers.collector import tune_for_command

GOAL_SECONDS = 2
COMMANDS = (
    "cat {file}",
    "sed -n '{n},{m}p' {file}",
    "grep -n name_{n} {file}",
    "grep -rn name_{n} .",
    "sed -i 's/name_{n}/name_{m}/' {file}",
    "pytest tests/test_{n}.py",
    "python -c 'from shop import name_{n}, name_{m}; name_{n}(name_{m}, basket=None)'",
    "ls",
)


def commands(steps, seed):
    random = Random(seed)
    for _ in range(steps):
        n = random.randrange(1, 400)
        yield random.choice(COMMANDS).format(file=f"src/module_{random.randrange(200)}.py", n=n, m=n + 40)


def main(steps=10_000):
    tune_for_command()
    with TemporaryDirectory() as folder, Evidence() as evidence:
        paths = [write_run(Path(folder, f"run-{seed}"), shell(*commands(steps, seed))) for seed in (1, 2)]
        runs = [evidence.open_one(str(path)) for path in paths]
        started = time.process_time()
        changes = sum(len(deeds_of(run).changes) for run in runs)
        read = time.process_time()
        links = links_between(*runs)
        ended = time.process_time()
    print(f"effects and {changes:,} changes: {read - started:.2f} s of CPU")
    print(f"{len(links):,} links: {ended - read:.2f} s more, {verdict(ended - read < GOAL_SECONDS)}")
    print(f"in all {ended - started:.2f} s, {verdict(ended - started < GOAL_SECONDS)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
