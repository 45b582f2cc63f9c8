"""What scripts do to a command line: unset variables, closed pipes, and outputs in the wrong place."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import LOOSE_RUN, SAMPLES, reference_events, run_folder, seal, trajscope, write_run
from viewer.case.casefile import Case, CaseTarget, CaseView, write_case
from viewer.case.evidence import Evidence
from viewer.cli import window
from viewer.cli.options import chosen_format


@pytest.fixture
def bundle(tmp_path):
    return seal(tmp_path / "bundle", write_run(tmp_path / "run"))


def unmet(bundle, *options):
    [run] = trajscope("verify", bundle, "--json", *options).json["runs"]
    return run, [(found["result"], found["message"]) for found in run["findings"] if found["result"] != "pass"]


@pytest.mark.parametrize(
    "words",
    [
        ["verify", ""],
        ["verify", SAMPLES / "sealed-v1", "--against", ""],
        ["verify", SAMPLES / "sealed-v1", "--algorithm", " "],
        ["diff", LOOSE_RUN, ""],
        ["seal", LOOSE_RUN, "-o", ""],
        ["keygen", ""],
    ],
)
def test_an_empty_value_is_refused(words):
    outcome = trajscope(*words)
    assert outcome.code == 2 and "it is empty" in outcome.err


def test_a_key_cannot_be_named_after_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = trajscope("keygen", ".")
    assert outcome.code == 2 and "already exists" in outcome.err


def test_a_closed_pipe_does_not_read_as_rejected(bundle):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "viewer", "verify", bundle]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    "words", [["verify", "--against", "absent"], ["tree", "--mask", "("], ["runs", "--filter", "("]]
)
def test_a_command_that_cannot_run_still_prints_one_object(words):
    outcome = trajscope(*words, LOOSE_RUN, "--json")
    assert outcome.code == 2 and outcome.json["problems"][0]["message"] in outcome.err


def test_the_format_may_come_first(monkeypatch):
    opened = []
    monkeypatch.setattr(window, "open_window", lambda paths: opened.append((paths, chosen_format())))
    trajscope("--format", "otel", "a.json")
    trajscope("a.json", "--format", "otel")
    assert opened == [(("a.json",), "otel")] * 2
    assert "there is no format nonesuch" in trajscope("--format", "nonesuch", "runs", LOOSE_RUN).err


@pytest.mark.parametrize("command", [["keygen"], ["demo", "-o"], ["seal", LOOSE_RUN, "-o"], ["record", "-o"]])
def test_nothing_is_written_into_a_bundle_that_is_not_open(command, bundle):
    place = bundle / "data" / "new"
    outcome = trajscope(*command, place, *([sys.executable, "-V"] if "record" in command else []))
    assert outcome.code == 2 and "never written to" in outcome.err and not place.exists()


def save_case(path, bundle, **view):
    with Evidence() as evidence:
        evidence.open([str(bundle)])
        write_case(path, Case(view=CaseView(**view), evidence=evidence.described()))
    return path


def test_a_report_replaces_neither_its_target_nor_its_case(bundle, tmp_path):
    target, case = tmp_path / "run" / "manifest.json", save_case(tmp_path / "case.json", bundle)
    for words in ([bundle, "--against", target, "-o", target], [case, "-o", case]):
        outcome = trajscope("report", *words)
        assert outcome.code == 2 and "never written to" in outcome.err


def test_a_filter_verifies_as_the_case_does(tmp_path):
    floating = write_run(
        tmp_path / "run", changes={"models.main.requested": "gpt-4o", "capture.boundaries": ["model", "tool"]}
    )
    bundle = seal(tmp_path / "bundle", floating)
    other = json.loads((floating / "manifest.json").read_bytes()) | {"task": {"id": "another"}}
    for verdict, view in (
        ("admissible", {}),
        ("rejected", {"mode": "live"}),
        ("undetermined", {"mode": "exact"}),
        ("admissible", {"mode": "exact", "profile": "light"}),
        ("rejected", {"target": CaseTarget(name="other", manifest=other)}),
    ):
        case = save_case(tmp_path / "a.trajcase", bundle, **view)
        assert len(trajscope("runs", case, "--filter", f"verdict:{verdict}", "--json").json["runs"]) == 1, view


def test_lone_surrogates_in_ids_and_field_names_are_kept(tmp_path):
    events = [event | {"\ud800": 1} for event in reference_events()]
    runs = [write_run(tmp_path / f"{at}", events, {"task.\ud800": 1}, run_id=f"a{chr(0xD800 + at)}") for at in (0, 1)]
    result = trajscope("verify", seal(tmp_path / "bundle", *runs), "--json").json
    assert sorted((run["id"], run["verdict"]) for run in result["runs"]) == [
        ("a\ud800", "admissible"),
        ("a\ud801", "admissible"),
    ]
    assert result["problems"] == []


def test_a_file_managers_name_excuses_neither_a_link_nor_a_folder(bundle):
    link = run_folder(bundle, "run") / ".DS_Store"
    link.symlink_to("manifest.json")
    assert unmet(bundle)[0]["integrity"] == "broken"
    link.unlink()
    (bundle / "data" / "__MACOSX").mkdir()
    (bundle / "data" / "__MACOSX" / "._runs").write_bytes(b"\0")
    assert unmet(bundle)[0]["integrity"] == "intact"
    (bundle / "data" / "__MACOSX" / "events.jsonl").write_bytes(b"{}")
    assert unmet(bundle)[0]["integrity"] == "broken"


def test_a_missing_tag_file_is_reported_once(bundle):
    (bundle / "bagit.txt").unlink()
    assert unmet(bundle)[1].count(("fail", "bagit.txt is missing.")) == 1


@pytest.mark.parametrize("path", ["environment.region", "environment.runtime.gpu"])
def test_live_is_not_admitted_in_an_environment_that_differs_in_an_unknown_field(path, tmp_path):
    recorded, other = (write_run(tmp_path / name, changes={path: name}) for name in "ab")
    bundle = seal(tmp_path / "bundle", recorded)
    assert unmet(bundle, "--mode", "live", "--against", recorded)[0]["verdict"] == "admissible"
    run, findings = unmet(bundle, "--mode", "live", "--against", other)
    assert run["verdict"] == "undetermined" and ("unknown", f"The target differs in {path}.") in findings


def test_names_in_a_tasks_identity_are_warned_of(tmp_path):
    run = write_run(tmp_path / "run", changes={"task.engine_build": "latest", "task.rules_sha256": "v2"})
    assert set(unmet(run)[1]) >= {
        ("warn", "task.engine_build is a name that can move, not an identity."),
        ("warn", "task.rules_sha256 is not a SHA-256."),
    }
