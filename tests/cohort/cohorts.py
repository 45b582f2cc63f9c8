"""Made-up cohorts whose truth is known."""

import random
from dataclasses import replace

from tests.support import call, write_run


def write_member(folder, steps, task="t", model="m", succeeded=True, changes=None):
    """Each step is a tool name, or a name with an argument as "name:argument"."""
    events = [event for step in steps for event in call(step.partition(":")[0], {"q": step.partition(":")[2]})]
    outcome = {} if succeeded is None else {"status": "success" if succeeded else "failure"}
    fields = {"task.id": task, "models.main.requested": model, "models.main.served": model, "outcome": outcome}
    return write_run(folder, events, fields | {"capture": {}} | (changes or {}))


def wandering(chance: random.Random):
    """Six steps, each of which may be varied or left out."""
    steps = (f"{tool}:{chance.choice('aaab')}" for tool in ("look", "read", "plan", "edit", "check", "send"))
    return [step for step in steps if chance.random() < 0.85]


def with_outcome(run, succeeded):
    return replace(run, summary=replace(run.summary, status="success" if succeeded else "failure"))
