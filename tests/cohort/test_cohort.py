import csv
import json
import subprocess
import sys
from xml.etree import ElementTree

import networkx as nx
import pytest

from tests.cohort.cohorts import write_member
from tests.support import ABSENT, calls, seal, trajscope, write_run
from viewer.cohort import agreement


@pytest.fixture(scope="module")
def two_models(tmp_path_factory):
    """On ten tasks `new` checks and succeeds, and `old` does not. Only `old` ran an eleventh."""
    folder = tmp_path_factory.mktemp("models")
    for task in range(10):
        for epoch in range(2):
            write_member(folder / f"new/n{task}-{epoch}", ["look", "check", f"send:{epoch}"], f"t{task}", "new")
            write_member(folder / f"old/o{9 - task}-{epoch}", ["look", "send:0"], f"t{task}", "old", succeeded=False)
    write_member(folder / "old/extra", ["look"], "lonely", "old")
    return folder


def cohort(*arguments):
    outcome = trajscope("cohort", *arguments, "--json")
    assert outcome.code == 0, outcome.err
    return outcome.json


def test_two_models_are_paired_by_task_and_set_beside_their_baselines(two_models):
    content = cohort(two_models)
    assert content["summary"] == "The two groups differ from each other more than each differs from itself."
    assert [
        (s["series"], s["pairs"], s["mean_prefix"], s["rejoin"], s["never_part"]) for s in content["agreement"]
    ] == [
        ("new against old", 40, 1, 20, 0),
        ("new against itself", 10, 2, 0, 0),
        ("old against itself", 10, 2, 0, 10),
    ]
    assert [(row["task"], row["group"]) for row in content["unpaired"]] == [("lonely", "old")]
    assert [(row["step"], row["together"], row["first_forks"]) for row in content["steps"][:2]] == [
        (0, 1, 0),
        (2, 0, 40),
    ]
    assert (content["success_gap"]["gap"], content["success_gap"]["tasks"]) == (1, 10)
    best = content["forks"][0]
    assert (best["tasks"], best["significant"], best["follows_groups"]) == (10, False, True)
    assert "no fork can be told from the groups" in content["ranking"]["summary"]
    assert "match rule action" in content["methods"]
    assert "shared a task id and task seed; the recorded environment was the same in 10 tasks" in content["methods"]


def test_load_order_changes_nothing(two_models):
    folders = sorted(two_models.glob("*/*"))
    assert cohort(*folders) == cohort(*folders[::-1])


def test_the_text_states_the_same_facts(two_models):
    text = trajscope("cohort", two_models, "--task", "t3", "--mask-argument", "q").out
    for words in (
        "new against old",
        "Unpaired, run by one group only: lonely",
        "follows the groups",
        "never calls check",
    ):
        assert words in text
    assert "after masking argument q" in text
    assert ["2", "2", "·", "·", "check"] in [line.split()[:5] for line in text.splitlines()]


def test_the_grid_lines_up_work_shared_after_a_fork(two_models):
    grid = cohort(two_models, "--task", "t0")["grid"]
    steps = [dict(zip(grid["runs"], column["steps"], strict=True)) for column in grid["columns"]]
    assert {"n0-0": 3, "n0-1": None, "o9-0": 2, "o9-1": 2} in steps


@pytest.mark.parametrize(
    ("options", "names"),
    [
        (["--by", "folder"], ["new", "old"]),
        (["--by", "agent-version"], ["refund-agent 2.1.0"]),
        (["--by", "models.main.parameters.temperature"], ["0.7"]),
        (["--group", "old", "--group", "new"], ["old", "new"]),
        (["--by", "none"], ["all runs"]),
    ],
)
def test_grouping(two_models, options, names):
    assert [group["group"] for group in cohort(two_models, *options)["groups"]] == names


def test_files_of_one_name_and_values_of_two_types_stay_apart(tmp_path):
    for name, version in (("a", "1"), ("b", 1), ("c", None), ("d", ABSENT)):
        seal(
            tmp_path / name / "runs.zip",
            write_member(tmp_path / "loose" / name, "x", changes={"agent.version": version}),
        )
    files = list(tmp_path.glob("*/runs.zip"))
    assert len(cohort(*files, "--by", "file")["groups"]) == 4
    content = cohort(*files, "--by", "agent.version")
    assert {group["group"] for group in content["groups"]} == {'"1"', "1", "null", "not recorded"}
    assert [series["series"] for series in content["agreement"]] == ["different groups"]
    assert "no baseline" in content["summary"]


@pytest.mark.parametrize(
    ("options", "words"),
    [(["--by", "colour"], "no run records colour"), (["--group", "x"], "new and old"), (["--task", "x"], "no task x")],
)
def test_a_wrong_name_is_explained(two_models, options, words):
    outcome = trajscope("cohort", two_models, *options)
    assert outcome.code == 2
    assert words in outcome.err


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ([("ab", True), ("a", False)], "too few runs"),
        ([("ab", True), ("a", True)], "No task has both"),
        ([("ab", None), ("a", None)], "cannot be ranked"),
        ([("a", True), ("a", False)], "never part"),
        ([("a", True)], "No two runs share a task"),
    ],
)
def test_thin_evidence_is_said_to_be_so(tmp_path, members, words):
    for number, (steps, succeeded) in enumerate(members):
        write_member(tmp_path / "runs" / str(number), steps, succeeded=succeeded)
    assert words in trajscope("cohort", tmp_path / "runs", "-o", tmp_path / "out").out


def test_ending_early_is_a_branch(tmp_path):
    write_member(tmp_path / "a", ["look", "cancel"])
    write_member(tmp_path / "b", ["look"], succeeded=False)
    [fork] = cohort(tmp_path)["forks"]
    assert (fork["branch"], fork["after_step"], fork["difference"]) == ("ends, omitting cancel", 1, -1)


def test_missing_evidence_is_neither_a_fork_nor_an_omission(tmp_path):
    write_run(tmp_path / "a", calls("xyz"))
    write_run(tmp_path / "b", calls("xyw"))
    write_run(tmp_path / "c", [*calls("x"), {"type": "gap", "what": "events"}], outcome={"status": "failure"})
    content = cohort(tmp_path)
    assert content["agreement"][0]["cut_short"] == 2
    assert [(row["step"], row["together"]) for row in content["steps"]] == [(0, 1), (3, 0)]
    assert content["forks"] == []


def test_runs_without_a_task_are_not_paired(tmp_path):
    for name in "ab":
        write_run(tmp_path / name, task=ABSENT)
    content = cohort(tmp_path)
    assert content["agreement"] == []
    assert "Not paired, for want of a recorded task: 2 runs." in content["warnings"]


def test_a_huge_task_is_sampled_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(agreement, "MOST_RUNS", 3)
    for number in range(5):
        write_member(tmp_path / str(number), "a")
    content = cohort(tmp_path)
    assert content["agreement"][0]["pairs"] == 3
    assert "runs of each group were paired" in content["warnings"][0]


@pytest.mark.parametrize(("rate", "reweighted"), [(0.1, 10 / 12), (1.0, None)])
def test_keeping_every_error_and_few_successes_is_warned_of(tmp_path, rate, reweighted):
    write_member(tmp_path / "a", "a", changes={"capture": {"reason": "success-sample", "sample_rate": rate}})
    for name in "bc":
        write_member(
            tmp_path / name, "b", succeeded=False, changes={"capture": {"reason": "error", "sample_rate": rate}}
        )
    content = cohort(tmp_path)
    assert content["groups"][0]["reweighted_rate"] == pytest.approx(reweighted)
    assert any("biased" in warning for warning in content["warnings"]) == bool(reweighted)


def test_exports_hold_hostile_text_as_text(tmp_path):
    hostile = '=HYPERLINK("x")<b>&\x00\ud800#panic()'
    for number, model in enumerate([hostile, hostile, "-1+2", "@x"]):
        steps = ["look", "+cmd<i>\x01" if number % 2 else "b"]
        write_member(tmp_path / "runs" / str(number), steps, "=task]]>", model, bool(number % 2))
    out = tmp_path / "out"
    assert trajscope("cohort", tmp_path / "runs", "--task", "=task]]>", "-o", out).code == 0
    cells = [cell for path in out.glob("*.csv") for row in csv.reader(path.read_text().splitlines()) for cell in row]
    assert {"'-1+2", "'@x", "'=task]]>"} <= set(cells)
    for cell in (cell for cell in cells if cell.startswith(tuple("=+-@"))):
        assert float(cell) < 0
    assert "+cmd<i>\\x01" in "".join(ElementTree.parse(out / "outcomes.svg").getroot().itertext())
    for name in ("together", "first-fork", "outcomes"):
        assert "match: action" in "".join(ElementTree.parse(out / f"{name}.svg").getroot().itertext())
        assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    graph = nx.read_graphml(out / "graph.graphml")
    assert nx.is_arborescence(graph)
    assert sorted((node["kind"], node["successes"]) for node in graph.nodes.values()) == [
        ("end", 0), ("end", 2), ("environment", 2), ("fork", 2)
    ]  # fmt: skip
    assert "match rule action" in (out / "methods.txt").read_text()


def test_nothing_is_exported_into_evidence(tmp_path):
    run = write_run(tmp_path / "a")
    outcome = trajscope("cohort", run, "-o", run / "out")
    assert (outcome.code, (run / "out").exists()) == (2, False)
    assert "never written to" in outcome.err


def test_the_command_and_its_figures_need_no_qt(two_models, tmp_path):
    script = "import sys; sys.modules['PySide6'] = sys.modules['pyqtgraph'] = None; from viewer.cli import main; main()"
    subprocess.run(
        [sys.executable, "-c", script, "cohort", two_models, "-o", tmp_path], check=True, capture_output=True
    )
    assert (tmp_path / "together.png").stat().st_size > 10_000


def test_exports_hold_no_credential_even_where_it_is_what_forks(tmp_path):
    keys = [f"sk-ant-api03-{letter * 8}0123456789abcdefghijklmnopqrstuvwxyz" for letter in "QZ"]
    for number in range(4):
        steps = ["look", f"login:{keys[number % 2]}"]
        write_member(tmp_path / f"runs/{number}", steps, task=f"https://bob:{keys[0]}@host", succeeded=bool(number % 2))
    assert trajscope("cohort", tmp_path / "runs", "-o", tmp_path / "out").code == 0
    written = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert [name for name, data in written.items() if b"QQQQQQ" in data or b"ZZZZZZ" in data] == []
    assert b"[redacted-1]" in written["forks.csv"]
    assert b"[redacted-2]" in written["forks.csv"]


def test_a_secret_that_stands_bare_before_the_place_that_shows_it_is_redacted_there_too(tmp_path):
    password = "tr0ub4dor-and-3-horses"
    for number in range(4):
        steps = ["look", "refund" if number % 2 else "escalate"]
        run = write_member(tmp_path / f"runs/{number}", steps, task=f"https://bob:{password}@host")
        stored = json.loads((run / "manifest.json").read_text())
        stored["models"]["main"]["requested"] = f"tuned {password}"
        (run / "manifest.json").write_text(json.dumps(stored))
    assert trajscope("cohort", tmp_path / "runs", "-o", tmp_path / "out").code == 0
    assert [path.name for path in (tmp_path / "out").iterdir() if password.encode() in path.read_bytes()] == []
