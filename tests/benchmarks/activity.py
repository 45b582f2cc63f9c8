"""`activity` against `runs` on a folder of real logs: `python -m tests.benchmarks.activity FOLDER`."""

import sys

from tests.benchmarks.measure import side_by_side
from tests.benchmarks.sessions import times

if __name__ == "__main__":
    runs, activity = side_by_side(*(("-m", "viewer", name, sys.argv[1], "--json") for name in ("runs", "activity")))
    ratio = activity.seconds / runs.seconds
    print(f"activity: {activity.seconds:.2f} s against {runs.seconds:.2f} s: {times(ratio, 3)}")
