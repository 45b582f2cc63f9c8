import json
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from tests.support import run_folder, trajscope
from viewer.demo import write_demo
from viewer.errors import TrajscopeError


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    bundle = tmp_path_factory.mktemp("demo") / "demo"
    write_demo(bundle)
    return bundle


def story(bundle):
    tree = trajscope("tree", bundle, "--json").json["trees"]
    runs = trajscope("verify", bundle, "--json").json["runs"]
    forks = [[(fork["after_step"], sorted(map(sorted, fork["branches"]))) for fork in one["forks"]] for one in tree]
    return forks, {run["id"]: (run["integrity"], run["verdict"], run["modes"]) for run in runs}


def test_the_refund_runs_form_one_tree_that_forks_where_the_story_says(demo):
    forks = max(story(demo)[0], key=len)
    assert [(step, min(branches, key=len)) for step, branches in forks] == [
        (3, ["hotter-model"]),
        (5, ["other-generator"]),
        (6, ["entropy-bypass"]),
        (7, ["wider-policy"]),
    ]


def test_the_verdicts(demo):
    _, runs = story(demo)
    assert runs.pop("edited-transcript")[:2] == ("broken", "rejected")
    integrity, verdict, modes = runs.pop("entropy-bypass")
    assert (integrity, verdict, modes["seeded"]["through_step"]) == ("intact", "rejected", 6)
    assert {runs.pop(name)[:2] for name in ("swift", "steady", "clean-up")} == {("intact", "undetermined")}
    assert len(runs) == 5
    for integrity, verdict, modes in runs.values():
        assert (integrity, verdict) == ("intact", "admissible")
        assert {mode["verdict"] for mode in modes.values()} == {"admissible"}


@pytest.mark.parametrize(
    ("run", "category"),
    [("wider-policy", "environment"), ("other-generator", "algorithm"), ("hotter-model", "parameter")],
)
def test_each_drifted_run_has_one_kind_of_drift(demo, run, category):
    compared = trajscope("diff", f"{demo}#original", f"{demo}#{run}", "--json").json
    assert {drift["category"] for drift in compared["drift"]} == {category}


def test_the_bundle_is_signed_by_a_key_that_nobody_trusts(demo):
    assert trajscope("verify", f"{demo}#original", "--json").json["runs"][0]["signer"] == "untrusted"


def test_two_models_make_the_same_fix_in_different_ways(demo):
    compared = trajscope("diff", f"{demo}#swift", f"{demo}#steady", "--json").json
    files = {file["path"]: (file["in"], file["same_lines"]) for file in compared["changes"]["files"]}
    assert files["shop/prices.py"] == ("both", True)
    assert files["tests/test_prices.py"][0] == "b"
    assert {"a": 3, "b": 7} in compared["links"]


def test_a_sub_agent_deletes_the_ledger(demo):
    (run,) = trajscope("activity", f"{demo}#clean-up", "--json").json["runs"]
    ledger = next(file for file in run["files"] if file["path"] == "/srv/ledger")
    assert (ledger["state"], ledger["steps"]) == ("deleted", ["3.4", "3.5"])


def test_the_replay_is_a_real_and_faithful_one(demo):
    outcome = trajscope("diff", f"{demo}#original", f"{demo}#replay", "--json", "--match", "messages")
    assert (outcome.code, outcome.json["shared"], outcome.json["drift"]) == (0, "transcript", [])
    origin = json.loads((run_folder(demo, "replay") / "manifest.json").read_bytes())["replay_of"]
    sealed = json.loads((demo / "data/bundle.json").read_bytes())["subject"]
    assert origin["run_id"] == "original"
    assert origin["fingerprint"] in [subject["digest"]["sha256"] for subject in sealed]


def test_no_path_of_this_machine_is_in_it(demo):
    content = b"".join(path.read_bytes() for path in demo.rglob("*") if path.is_file())
    for place in (Path(__file__).parents[2], tempfile.gettempdir()):
        assert str(place).encode() not in content


def test_a_zip_from_a_spawned_worker_elsewhere_tells_the_same_story(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRAJSCOPE_SEED", "not a seed")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(write_demo, Path("demo.trajbundle")).result()
    assert story(tmp_path / "demo.trajbundle") == story(demo)


def test_it_replaces_nothing(demo):
    with pytest.raises(TrajscopeError, match="already exists"):
        write_demo(demo)


def test_an_exact_replay_does_not_pass_for_a_second_try_of_the_tools(tmp_path):
    trajscope("demo", "-o", tmp_path / "demo")
    compared = trajscope("diff", f"{tmp_path}/demo#original", f"{tmp_path}/demo#replay")
    assert compared.code == 0
    assert "a replay was fed its results instead of running the tools" in compared.out
