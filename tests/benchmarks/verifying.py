"""What `trajscope seal` and `trajscope verify` cost, for one long run and for many short ones.

Run it as `python -m tests.benchmarks.verifying [EVENTS]`, on Linux or macOS.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import write_run

TEXT = "Order 1017 arrived nine days late. Please refund the shipping. " * 8
MANY_RUNS = 1000


def long_run(folder, size):
    """Steps of a model call, a draw, an action and its result."""
    source = random.Random(42)
    write_run(folder, [])
    with (folder / "events.jsonl").open("w") as file:
        for seq in range(0, size, 4):
            step = (
                {"type": "model_call", "model": "main", "input": [{"role": "user", "content": TEXT}], "output": TEXT},
                {"type": "random", "generator": "routing", "method": "random", "value": source.random()},
                {"type": "action", "id": seq, "name": "search", "arguments": {"page": seq}},
                {"type": "observation", "id": seq, "output": TEXT},
            )
            file.writelines(json.dumps({"seq": seq + at} | event) + "\n" for at, event in enumerate(step))
    return folder


def measure(title, *arguments):
    process = subprocess.Popen([sys.executable, "-m", "viewer", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{title} failed")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{title:<40}{usage.ru_utime + usage.ru_stime:6.1f} s of CPU{peak:7.0f} MB at most")


def main(size):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for number in range(MANY_RUNS):
            write_run(folder / "many" / f"run-{number}")
        inputs = {f"{MANY_RUNS:,} runs of 17 events": folder / "many"}
        inputs[f"1 run of {size:,} events"] = long_run(folder / "long", size)
        for title, path in inputs.items():
            measure(f"seal {title}", "seal", path, "-o", f"{path}-sealed")
            measure(f"verify {title}", "verify", f"{path}-sealed")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200_000)
