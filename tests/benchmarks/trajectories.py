"""`runs --json` on 500 SWE-bench trajectories: `python -m tests.benchmarks.trajectories FOLDER`.

FOLDER holds real mini-swe-agent trajectories, gzipped or not. They are repeated under new instance ids to make 500.
"""

import json
import resource
import sys
from itertools import cycle
from pathlib import Path

from tests.benchmarks.measure import DATA, ROUNDS, run, verdict
from tests.benchmarks.opening import FLOOR
from viewer.files.location import Location
from viewer.files.storage import Storage

RUNS = 500


def unpacked(folder):
    samples = sorted(folder.resolve().rglob("*.traj.json*"))
    if not samples:
        raise SystemExit(f"{folder} holds no trajectories")
    target = DATA / f"trajectories-{folder.resolve().name}"
    target.mkdir(parents=True, exist_ok=True)
    with Storage() as storage:
        for number, sample in zip(range(RUNS), cycle(samples)):
            if not (path := target / f"{number:03}.traj.json").exists():
                log = json.loads(storage.content(Location(str(sample))).plain)
                path.write_text(json.dumps(log | {"instance_id": f"task-{number}"}, indent=2))
    return target


def timed(*arguments):
    """Wall and CPU seconds, the workers' included."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds = run(*arguments).seconds
    return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(folder):
    logs = unpacked(folder)
    turns = [(timed("-c", FLOOR, logs), timed("-m", "viewer", "runs", logs, "--json")) for _ in range(ROUNDS + 1)]
    for clock, title in enumerate(("wall", "CPU")):
        floor, ours = (min(turn[side][clock] for turn in turns) for side in (0, 1))
        goal = f" ({verdict(ours <= 3 * floor)})" if title == "wall" else ""
        print(f"{title:4} {ours:.2f} s against {floor:.2f} s: {ours / floor:.2f}x{goal}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
