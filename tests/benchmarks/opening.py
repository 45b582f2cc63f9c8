"""Opening a million sealed events, and how that scales. Run it as `python -m tests.benchmarks.opening`.

With `--against CHECKOUT`, it is timed beside an earlier release.
"""

import runpy
import sys

from tests.benchmarks.generate import bundle
from tests.benchmarks.measure import DATA, best, side_by_side, verdict

FLOOR = """
import hashlib, os, sys, orjson
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        with open(os.path.join(folder, name), "rb") as file:
            data = file.read()
        hashlib.sha256(data).digest()
        if name.endswith(".jsonl"):
            for line in data.splitlines():
                orjson.loads(line)
        elif name.endswith(".json"):
            orjson.loads(data)
"""
# As `trajscope tree` does it, without the printing.
OPEN = """
import sys
from viewer.workers.collector import tune_for_command
tune_for_command()
from viewer.case.evidence import Evidence
from viewer.graph.match import Matching
with Evidence() as evidence:
    runs = evidence.open(sys.argv[1:])
    from viewer.graph.merge import build_trees
    trees = build_trees(runs, Matching())
    assert all(run.integrity == "intact" for run in runs) and not evidence.problems
    print(sum(len(run.transcript) for run in runs), "events,", len(runs), "runs,", len(trees), "trees")
"""


def against(checkout, million):
    """Side by side with another checkout, each opening the events as its own benchmark does."""
    own = runpy.run_path(f"{checkout}/tests/benchmarks/opening.py")["OPEN"]
    theirs, ours = side_by_side(("-c", f"import sys; sys.path[0] = {checkout!r}{own}", million), ("-c", OPEN, million))
    ratio = ours.seconds / theirs.seconds
    print(f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s there: {ratio:.2f}x ({verdict(ratio <= 1.1)})")


def main():
    million = bundle(DATA, 10_000, 25)
    if "--against" in sys.argv:
        against(sys.argv[-1], million)
        return
    floor, ours = side_by_side(("-c", FLOOR, million), ("-c", OPEN, million))
    ratio = ours.seconds / floor.seconds
    print(ours.output.strip())
    print(f"{ours.seconds:.2f} s against {floor.seconds:.2f} s: {ratio:.2f}x ({verdict(ratio <= 2)})")
    print(f"peak memory of all processes: {ours.megabytes:.0f} MB ({verdict(ours.megabytes <= 500)})")
    if "--quick" in sys.argv:
        return
    small = best("-c", OPEN, bundle(DATA, 1000, 25))
    print(f"100,000 events: {small.seconds:.2f} s")
    for what, cost in (("runs", ours), ("steps", best("-c", OPEN, bundle(DATA, 1000, 250)))):
        growth = cost.seconds / small.seconds
        print(f"ten times the {what}: {cost.seconds:.2f} s, {growth:.1f}x ({verdict(growth <= 12)})")


if __name__ == "__main__":
    main()
