"""Generated evidence for the benchmarks: seeded, and about 500 bytes an event."""

import json
import random
from pathlib import Path

from tests.support import manifest
from viewer.seal.writer import RunFiles, write_bundle

TOOLS = ("bash", "read_file", "edit_file", "search", "run_tests", "browse", "plan", "ask_user")
SENTENCE = "the order was late so refund shipping after checking policy and ledger balance for this customer"
VOCABULARY = SENTENCE.split()
RUNS_A_TASK = 10


def prose(rng, words):
    return " ".join(rng.choices(VOCABULARY, k=words))


def step_events(rng, number):
    """A reply, the model call behind it, an action and its result."""
    arguments = {"path": f"src/module_{rng.randrange(500)}.py", "line": rng.randrange(900), "text": prose(rng, 52)}
    usage = {"input_tokens": rng.randrange(9000), "output_tokens": rng.randrange(900)}
    return [
        {
            "type": "model_call",
            "model": "main",
            "input": [{"role": "user", "content": prose(rng, 36)}],
            "output": prose(rng, 16),
            "usage": usage,
        },
        {"type": "message", "role": "agent", "text": prose(rng, 66)},
        {"type": "action", "id": f"c{number}", "name": rng.choice(TOOLS), "arguments": arguments},
        {"type": "observation", "id": f"c{number}", "output": prose(rng, 66)},
    ]


def as_lines(events):
    stamped = ({"seq": seq, "time": "2026-12-01T09:00:00Z"} | event for seq, event in enumerate(events))
    return "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in stamped).encode()


def runs(count, steps):
    """Ten runs a task. Each follows its task's script up to a random step, and then goes its own way."""
    for number in range(count):
        task = number // RUNS_A_TASK
        script, own = random.Random(f"task {task}"), random.Random(f"run {number}")
        parts_at = own.randrange(steps + 1)
        events = [event for step in range(steps) for event in step_events(script if step < parts_at else own, step)]
        changes = {
            "run_id": f"run-{number}",
            "task.id": f"task-{task}",
            "models.main.parameters.temperature": own.choice((0.2, 0.7)),
            "outcome.status": own.choice(("success", "failure")),
        }
        yield RunFiles(f"run-{number}", json.dumps(manifest(changes), indent=2).encode(), as_lines(events), {}, {})


def bundle(folder, count, steps):
    """Made once for each size, and kept in `folder`."""
    path = Path(folder) / f"{count}x{steps}"
    if not path.exists():
        write_bundle(path, runs(count, steps))
    return path
