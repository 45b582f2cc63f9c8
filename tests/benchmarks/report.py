"""Times `trajscope report` from start to exit. Run it with `python -m tests.benchmarks.report` (Linux or macOS)."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pypdf import PdfReader

from tests.report.papers import DATE, long_pair
from tests.support import LOOSE_RUN, write_run

REPEATS = 5


def once(arguments):
    """Seconds, and the peak of the larger of the two processes in megabytes."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "viewer", "report", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        drifted = write_run(folder / "drifted", changes={"environment.repository.commit": "f" * 40})
        long = long_pair(folder / "long")
        for name, arguments in (
            ("two runs", [LOOSE_RUN, drifted]),
            ("two runs of 2,000 steps", [long]),
            ("two runs of 1,000 steps, --full", [long_pair(folder / "half", 1000), "--full"]),
            ("two runs of 2,000 steps, --full", [long, "--full"]),
        ):
            output = folder / "report.pdf"
            seconds, peaks = zip(
                *(once([*arguments, "-o", output, "--date", DATE]) for _ in range(REPEATS)), strict=True
            )
            pages = len(PdfReader(output).pages)
            print(f"{name}: {pages} pages, median {statistics.median(seconds):.1f} s, peak {max(peaks):.0f} MB")


if __name__ == "__main__":
    main()
