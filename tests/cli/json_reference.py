"""Writes the manual's JSON reference from what the commands print: `python -m tests.cli.json_reference`."""

import json
import os
import tempfile
import textwrap
from pathlib import Path

from tests.formats.fixtures import write
from tests.formats.fixtures.tau2 import tau2
from tests.json_shapes import PAGE, add_shape, spelt
from tests.support import SAMPLES, call, trajscope, write_run
from viewer.compare.drift import EnvironmentMatch
from viewer.compare.pair import Sameness, Shared

INTRODUCTION = """\
# JSON

With `--json` the output is strict JSON, in which NaN and the infinities are strings. Later releases may add keys, but
will not rename or remove one, or change its meaning. `null` is "none" or "cannot tell". A command that could not run
prints an object too, in which only `problems` can be relied on; a mistake in the usage prints none.

`python -m tests.cli.json_reference` writes this page from what the commands print. `[{…}]` is a list of objects, and
`*` stands for a name. Every command has `problems`, and `outcomes` if grades were given:"""
COMMON = ("problems", "outcomes")
DIFF_KEYS = {
    "summary": "the lead sentence; `details` follow it",
    "matched_by": "the rule in force, after any fallback",
    "shared": ", ".join(Shared),
    "environment": ", ".join(EnvironmentMatch),
    "prefix": "steps before the fork",
    "sameness": ", ".join(Sameness),
    "cannot_tell": "values that prove nothing",
    "all_listed": "false if those two lists were cut",
    "links": "steps with the same effect",
    "changes": "what each run left changed",
    "expected": "the log's expected actions",
    "shown_differently": "the first input that differed",
    "candidate_drift": "paths that could explain the fork",
    "same_actions": "did equal actions get equal results?",
}


def examples(folder):
    """Commands that between them print every key."""
    demo, signed, handover = folder / "demo", SAMPLES / "sealed-v1", SAMPLES / "handover-v1.zip"
    trajscope("demo", "-o", demo)
    trajscope("report", demo, "-o", folder / "report.json")
    trajscope("trust", "add", signed / "countersigner.pub")
    (folder / "grades.csv").write_text("run,resolved\nswift,false\nnobody,true\n")
    graded = ("--outcomes", folder / "grades.csv")
    expecting = tau2(trials=2)
    expecting["tasks"][0]["evaluation_criteria"] = {"actions": [{"name": "refund", "arguments": {"amount": 1}}]}
    write(folder / "tau2.json", expecting)
    for name, served in (("steady", "m-1"), ("moving", "m-2")):
        asked = [{"type": "model_call", "model": "main", "served": one, "input": name} for one in ("m-1", served)]
        write_run(folder / name, [*asked, *call("look", output="[redacted]"), *call(name)])
    for number in range(24):
        is_good = number % 3 > 0
        changes = {"task.id": f"t{number // 8}", "models.main.requested": "ab"[number % 2]}
        outcome = {"status": "success" if is_good else "failure"}
        write_run(folder / "many" / f"r{number}", call("refund" if is_good else "delete"), changes, outcome=outcome)
    return [
        ("runs", demo, *graded),
        ("activity", demo),
        ("tree", demo, "--mask-preset", "uuids"),
        ("tree", demo, "--match", "change"),
        ("diff", f"{demo}#original", f"{demo}#hotter-model", "--mask-preset", "uuids"),
        ("diff", f"{demo}#swift", f"{demo}#steady", "--match", "effect"),
        ("diff", f"{folder}/tau2.json#s0", f"{folder}/tau2.json#s1"),
        ("diff", folder / "steady", folder / "moving"),
        ("cohort", folder / "many", demo, "--task", "t0", "--mask-preset", "uuids"),
        ("cohort", folder / "many"),
        ("verify", demo, signed / "incident.trajbundle", handover, "--expect", "0" * 64),
        ("recheck", folder / "report.json", f"{demo}#original"),
        ("recheck", handover),
        ("recheck", SAMPLES / "report-v1.json", signed / "incident.trajbundle"),
        ("seal", folder / "steady", "-o", folder / "sealed"),
        ("handover", SAMPLES / "case-v2/chat.trajcase", "-o", folder / "handed.zip"),
        ("trust", "list"),
        ("rules",),
        ("formats",),
        ("formats", "--found"),
    ]


def lines_of(shape, remarks):
    """Plain keys share a line; one with a shape or a remark has its own."""
    plain = [key for key, inner in shape.items() if not inner and key not in remarks]
    rows = [", ".join(plain)] if plain else []
    rows += [
        key + spelt(inner) + (f"   # {remarks[key]}" if key in remarks else "")
        for key, inner in shape.items()
        if key not in plain
    ]
    return "\n".join(["```text", *(textwrap.fill(row, 100, subsequent_indent="    ") for row in rows), "```"])


def page(folder):
    shapes = {}
    (folder / "sessions").mkdir()
    for command, *arguments in examples(folder):
        printed = trajscope(command, *arguments, "--json", env={"CODEX_HOME": str(folder)}).out
        add_shape(shapes.setdefault(command, {}), json.loads(printed), (command,))
    assert DIFF_KEYS.keys() <= shapes["diff"].keys()
    parts = [INTRODUCTION, lines_of({key: shapes["runs"][key] for key in COMMON}, {})]
    for command, shape in shapes.items():
        own = {key: inner for key, inner in shape.items() if key not in COMMON}
        parts += [f"## {command}", lines_of(own, DIFF_KEYS if command == "diff" else {})]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TRAJSCOPE_HOME"] = f"{scratch}/settings"
        PAGE.write_text(page(Path(scratch)), "utf-8")
