"""Real logs and hard cases, each against the values that it is known to hold."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.formats.logs import DAMAGED
from tests.support import trajscope

SHARED = Path(__file__).parents[3] / "shared"
CASES = SHARED / "cases/readers"


def listed_in(folder):
    path = folder / "expected.json"
    expected = json.loads(path.read_bytes()) if path.exists() else {}
    return [pytest.param(folder, name, values, id=name.replace("../", "")) for name, values in expected.items()]


def check_counts(folder, name, expected):
    outcome = trajscope("runs", folder / name, "--json")
    runs, problems = outcome.json["runs"], outcome.json["problems"]
    found = outcome.code, len(runs), sum(len(run["tools"]) for run in runs)
    assert found == (0, expected["runs"], expected["tool_calls"])
    assert bool(problems) == (name in DAMAGED), problems
    for run, wanted in zip(runs, expected["per_run"], strict=False):
        assert (run["tools"], run["model"]) == (wanted["tools"], wanted["model"])


@pytest.mark.parametrize(("folder", "name", "expected"), listed_in(SHARED / "corpus"))
def test_a_log_of_the_corpus_gives_its_runs_calls_and_model(folder, name, expected):
    check_counts(folder, name, expected)


@pytest.mark.parametrize(("folder", "name", "expected"), listed_in(SHARED / "more-logs"))
def test_a_further_log_gives_its_runs_calls_and_model(folder, name, expected):
    check_counts(folder, name, expected)


@pytest.mark.parametrize(("folder", "name", "case"), listed_in(CASES))
def test_a_hard_case_gives_its_values(tmp_path, folder, name, case):
    paths = [folder / path for path in case.get("open", [name])]
    outcome = trajscope("runs", *paths, "--json")
    if "refused_as" in case:
        check_refusal(shutil.copy(paths[0], tmp_path / "log"), case["refused_as"])
    elif "or_refused_as" in case and outcome.code == 2:
        check_refusal(paths[0], case["or_refused_as"])
    else:
        check_runs(outcome.json, case)
        for expression, count in case.get("filters", {}).items():
            assert len(trajscope("runs", *paths, "--filter", expression, "--json").json["runs"]) == count, expression
        if "trees" in case:
            assert len(trajscope("tree", *paths, "--json").json["trees"]) == case["trees"]
        if "diff" in case:
            check_diff(paths[0], dict(case["diff"]))


def check_refusal(path, words):
    outcome = trajscope("runs", path)
    assert outcome.code == 2
    assert re.search(words, outcome.err.replace(str(path), ""), re.IGNORECASE), outcome.err
    assert "bug" not in outcome.err


def check_runs(found, case):
    for key in ("runs", "problems"):
        assert len(found[key]) == case.get(key, len(found[key])), found["problems"]
    if "tool_calls" in case:
        shape = len if case.get("names") == "suggested" else list
        assert sorted(shape(run["tools"]) for run in found["runs"]) == sorted(map(shape, case["tool_calls"]))


def check_diff(folder, wanted):
    outcome = trajscope("diff", *(folder / name for name in wanted.pop("runs")), *wanted.pop("options", ()), "--json")
    found, codes = outcome.json, wanted.pop("exit", outcome.code)
    assert outcome.code in (codes if isinstance(codes, list) else [codes])
    if drift := wanted.pop("drift", None):
        assert any(item["category"] == drift or item["path"].startswith(drift) for item in found["drift"])
    found["fork_step"] = (found["fork"] or {}).get("step")
    assert {key: found[key] for key in wanted} == wanted
