"""What recording costs for each event, against a plain `json.dumps` and flushed write of the same events.

Run it as `python -m tests.benchmarks.recording`. It exits with 1 if any kind of event costs over three times as much.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from viewer.record import record

CALLS, ROUNDS, TARGET = 10_000, 7, 3.0
TEXT = "Order 1017 arrived nine days late. Please refund the shipping. " * 6


def search(query, limit):
    return {"text": TEXT, "score": 0.93, "ids": [12, 31, 77]}


def complete(messages, model, temperature):
    return {"model": model, "text": TEXT, "usage": {"input_tokens": 310, "output_tokens": 90}}


def tool_calls(run):
    tool = run.tool(search)
    return lambda: tool(TEXT, 3)


def model_calls(run):
    model, messages = run.model(complete), [{"role": "user", "content": TEXT}] * 8
    return lambda: model(messages, "gpt-4o-2024-08-06", 0.7)


def messages(run):
    return lambda: run.message("user", TEXT)


def draws(run):
    return run.random("routing").random


def clock_readings(run):
    return run.clock(time.time)


def one_round(prepare, folder):
    """Seconds of CPU for each event: while recording, on entering and sealing, and for the plain write."""
    before = time.process_time()
    with record(folder / "run", seed=1, folder=None, quiet=True) as run:
        call = prepare(run)
        start = time.process_time()
        for _ in range(CALLS):
            call()
        recording = time.process_time() - start
    around = time.process_time() - before - recording
    lines = next((folder / "run").glob("data/runs/*/events.jsonl")).read_bytes().splitlines()
    events = list(map(json.loads, lines))
    with open(folder / "plain.jsonl", "w", encoding="utf-8") as file:
        start = time.process_time()
        for event in events:
            file.write(json.dumps(event) + "\n")
            file.flush()
        plain = time.process_time() - start
    return recording / len(events), around / len(events), plain / len(events), sum(map(len, lines)) / len(events)


def main():
    print(f"{'event':16}{'bytes':>7}{'plain µs':>10}{'record µs':>11}{'ratio':>7}{'seal µs':>9}")
    ratios = []
    for prepare in (tool_calls, model_calls, messages, draws, clock_readings):
        rounds = []
        for _ in range(ROUNDS):
            with tempfile.TemporaryDirectory() as folder:
                rounds.append(one_round(prepare, Path(folder)))
        recording, around, plain, size = map(min, zip(*rounds, strict=True))
        ratios.append(recording / plain)
        print(
            f"{prepare.__name__:16}{size:7.0f}{plain * 1e6:10.1f}{recording * 1e6:11.1f}"
            f"{ratios[-1]:7.2f}{around * 1e6:9.1f}"
        )
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
