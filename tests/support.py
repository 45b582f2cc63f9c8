"""Factories with good defaults, and a way to run the real command line."""

import json
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from tests.json_shapes import undocumented
from viewer.cli.app import trajscope as command_group

SAMPLES = Path(__file__).parent / "samples"
LOOSE_RUN = SAMPLES / "loose-run"
AWKWARD_RUN = SAMPLES / "awkward-run"
ABSENT = object()


@dataclass
class Outcome:
    code: int
    out: str
    err: str
    command: str = ""

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not strict JSON")

        printed = json.loads(self.out, parse_constant=refuse)
        assert not undocumented(self.command, printed), "Give these keys an example in tests/cli/json_reference.py."
        return printed


def trajscope(*arguments, **options):
    result = CliRunner().invoke(command_group, list(map(str, arguments)), catch_exceptions=False, **options)
    return Outcome(result.exit_code, result.stdout, result.stderr, str(arguments[0]) if arguments else "")


def manifest(changes=None, **top_level):
    """The reference manifest, admissible in every mode. `changes` maps dotted paths to values, or to ABSENT."""
    value = json.loads((LOOSE_RUN / "manifest.json").read_bytes())
    for path, new in {**(changes or {}), **top_level}.items():
        *parents, last = path.split(".")
        section = value
        for name in parents:
            section = section.setdefault(name, {})
        if new is ABSENT:
            section.pop(last, None)
        else:
            section[last] = new
    return value


def reference_events():
    """The events that go with `manifest()`: four steps."""
    return [json.loads(line) for line in (LOOSE_RUN / "events.jsonl").read_bytes().splitlines()]


def call(name, arguments=None, output="ok", **fields):
    """One step's two events."""
    return [
        {"type": "action", "id": "c", "name": name, "arguments": arguments or {}, **fields},
        {"type": "observation", "id": "c", "output": output},
    ]


def calls(names):
    return [event for name in names for event in call(name)]


def batch(names, label="b"):
    actions = [{"type": "action", "id": f"{label}{at}", "batch": label, "name": name} for at, name in enumerate(names)]
    return [*actions, *({"type": "observation", "id": action["id"], "output": "ok"} for action in actions)]


def write_run(folder, events=None, changes=None, renumber=True, **top_level):
    """A loose run, whose id is the folder's name unless one is given."""
    folder.mkdir(parents=True)
    events = reference_events() if events is None else events
    if renumber:
        events = [{"seq": seq} | event | {"seq": seq} for seq, event in enumerate(events)]
    (folder / "manifest.json").write_text(
        json.dumps(manifest(changes, **{"run_id": folder.name} | top_level), indent=2)
    )
    (folder / "events.jsonl").write_bytes(b"".join(json.dumps(event).encode() + b"\n" for event in events))
    return folder


def seal(destination, *inputs):
    outcome = trajscope("seal", *inputs, "-o", destination)
    assert outcome.code == 0, outcome.err
    return destination


def run_folder(bundle, run_id):
    """Where a run lies in a bundle folder."""
    seals = bundle.glob("data/runs/*/seal.json")
    return next(path.parent for path in seals if json.loads(path.read_bytes())["predicate"]["run_id"] == run_id)
