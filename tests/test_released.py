"""What earlier releases stored, and what programs were written against, still holds."""

import dataclasses
import importlib
import inspect
import json
import shutil
import subprocess
import sys

import click
import pytest

from tests.formats.fixtures import write
from tests.formats.fixtures.tau_bench import tau_bench
from tests.support import trajscope
from viewer.case.casefile import Case, read_case, write_case
from viewer.case.evidence import Evidence
from viewer.cli.app import trajscope as commands
from viewer.store.calls import call_at
from viewer.store.events import read_events
from viewer.verify.rules import RULES


@pytest.fixture(scope="module")
def released(shared):
    return shared / "released/d975cb9"


def projected(now, then):
    """Later releases may add keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: projected(now.get(key), then[key]) for key in then}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(projected, now, then))
    return now


def test_bundles_give_the_same_answers(released):
    answers = json.loads((released / "answers.json").read_bytes())
    demo, signed = released / "demo.trajbundle", released / "signed.trajbundle"

    def verdicts(*arguments):
        runs = trajscope("verify", *arguments, "--json").json["runs"]
        return sorted([run[key] for key in ("id", "integrity", "signer", "verdict", "modes")] for run in runs)

    now = {
        "runs": sorted(trajscope("runs", demo, signed, "--json").json["runs"], key=lambda run: run["id"]),
        "tree": trajscope("tree", demo, "--json").json["trees"],
        "diff": trajscope("diff", f"{demo}#original", f"{demo}#hotter-model", "--json").json,
        "demo verdicts": verdicts(demo),
        "signed verdicts": verdicts(signed, "--trust", released / "signer.pub"),
    }
    assert projected(now, answers) == answers


def offered(name):
    """Today's options of a command, or parameters of a Python name."""
    if name == "rules":
        return {rule.id for rule in RULES}
    if "." not in name:
        context = click.Context(commands)
        return {"--help", *(flag for option in commands.get_command(context, name).params for flag in option.opts)}
    module, _, attribute = name.rpartition(".")
    owner = (
        importlib.import_module("viewer.record").Recorder if module == "Recorder" else importlib.import_module(module)
    )
    value = getattr(owner, attribute)
    fields = {field.name for field in dataclasses.fields(value)} if dataclasses.is_dataclass(value) else set()
    return fields | set(inspect.signature(value).parameters if callable(value) else ())


def test_the_surface_still_exists(released):
    surface = json.loads((released / "surface.json").read_bytes())
    assert {name: lost for name, parts in surface.items() if (lost := set(parts) - offered(name))} == {}


def test_the_program_still_records_and_replays(released, tmp_path):
    stored = released / "recorded.trajbundle"
    for output, more in (("again", []), ("replayed", ["--replay", tmp_path / "again"])):
        done = subprocess.run([sys.executable, "-B", released / "agent.py", tmp_path / output, *more], cwd=tmp_path)
        assert done.returncode == 0
        compared = trajscope("diff", stored, tmp_path / output, "--match", "result", "--json").json
        assert (compared["shared"], compared["fork"]) == ("transcript", None)


@pytest.mark.parametrize("with_key", [False, True])
def test_the_report_has_no_disagreement(released, with_key):
    trust = ["--trust", released / "signer.pub"] if with_key else []
    outcome = trajscope("recheck", released / "report.pdf", released / "signed.trajbundle", *trust, "--json")
    assert outcome.json["disagreements"] == []
    assert outcome.code in (0, 3) and outcome.json["agreed"] > 100


DESCRIBED = {
    "This is the call with step2 in it.": "step2",
    "The first command.": "exec_command",
    "The sub-agent counts the lines of prices.csv.": "wc -l prices.csv",
    "The weather call.": "weather",
}


def test_the_notes_are_on_their_calls_also_once_saved_again(released, tmp_path):
    case = shutil.copytree(released / "noted", tmp_path / "noted") / "noted.trajcase"
    case.parent.chmod(0o700)
    for _ in range(2):
        with Evidence() as evidence:
            placed = [(run, note) for run in evidence.open([str(case)]) for note in evidence.notes.of(run)]
            assert len(placed) == 5
            assert [problem for problem in evidence.problems if "changed" in problem.message] == []
            for run, note in placed:
                if note.kind == "note":
                    action = read_events(run.transcript, [call_at(run.transcript, note.address).action])[0]
                    assert DESCRIBED[note.text] in json.dumps(action)
            write_case(case, Case(evidence=evidence.described(), notes=list(evidence.notes.all)))
        assert all(run.sources for item in read_case(str(case)).evidence for run in item.runs)


def test_the_noted_report_disagrees_only_with_changed_bytes(released, tmp_path):
    stated = released / "noted/report.json"
    for evidence in ("logs", "noted.trajcase"):
        outcome = trajscope("recheck", stated, released / "noted" / evidence)
        assert outcome.code in (0, 3), outcome.out
    logs = shutil.copytree(released / "noted/logs", tmp_path / "logs", copy_function=shutil.copyfile)
    (logs / "subagent.jsonl").write_text((logs / "subagent.jsonl").read_text().replace("wc -l", "rm -f"))
    assert trajscope("recheck", stated, logs).code == 1


def test_a_log_whose_events_read_as_before_keeps_its_id(tmp_path):
    results = tau_bench()
    results[0]["info"]["task"]["actions"] = [{"name": "refund", "kwargs": {"amount": 5}}]
    (run,) = trajscope("runs", write(tmp_path / "tau.json", results), "--json").json["runs"]
    assert run["id"] == "tau-bench-d7d2a5a3e36a"
