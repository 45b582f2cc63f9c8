"""Where the replay would happen: here, another run, or a file."""

import json
import platform
import shutil
import subprocess
from hashlib import sha256
from importlib import metadata

import pytest

from tests.seal import tampering as t
from tests.support import manifest, seal, trajscope, write_run


def objections(run, mode):
    return {
        f["rule"]: f["result"] for f in run["findings"] if mode in f["modes"] and f["result"] in ("fail", "unknown")
    }


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def recorded_here(tmp_path, monkeypatch):
    """A bundle whose run was made in a fresh repository, which is the working folder."""
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    (tmp_path / "repository").mkdir()
    monkeypatch.chdir(tmp_path / "repository")
    (tmp_path / "repository/uv.lock").write_bytes(b"locked\n")
    for arguments in (["init"], ["add", "uv.lock"], ["commit", "-m", "Start"]):
        git(*arguments)
    changes = {
        "environment.repository.commit": git("rev-parse", "HEAD"),
        "environment.runtime.python": platform.python_version(),
        "environment.runtime.lockfile_sha256": sha256(b"locked\n").hexdigest(),
        "environment.runtime.packages": [f"NumPy=={metadata.version('numpy')}"],
    }
    return seal(tmp_path / "bundle", write_run(tmp_path / "a", changes=changes))


def test_here_is_admissible_where_the_run_was_made_and_says_what_it_assumed(recorded_here):
    outcome = trajscope("verify", recorded_here, "--against", "here", "--json")
    (run,) = outcome.json["runs"]
    assert outcome.json["target"] == "here"
    assert {mode["verdict"] for mode in run["modes"].values()} == {"admissible"}, objections(run, "live")
    assert any("assumed to be as recorded" in found["message"] for found in run["findings"])


CHANGES_HERE = {
    "new-commit": lambda folder: git("commit", "--allow-empty", "-m", "Later"),
    "edited-file": lambda folder: (folder / "uv.lock").write_bytes(b"unlocked\n"),
    "untracked-file": lambda folder: (folder / "random.py").write_bytes(b""),
}


@pytest.mark.parametrize("change", CHANGES_HERE)
def test_here_with_other_code_rejects_exact_but_not_seeded(change, recorded_here, tmp_path):
    CHANGES_HERE[change](tmp_path / "repository")
    run = t.verified(recorded_here, "--against", "here")["a"]
    assert (objections(run, "seeded"), objections(run, "exact")) == ({}, {"code.target": "fail"})


def test_here_outside_a_repository_cannot_tell(recorded_here, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert objections(t.verified(recorded_here, "--against", "here")["a"], "exact") == {"code.target": "unknown"}


def test_here_uses_the_installed_version_of_a_generator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generator = {"algorithm": "PCG64", "implementation": "numpy.random.Generator", "seed": "1", "parameters": {}}
    for name, version, expected in (("a", "1.17.0", "undetermined"), ("b", metadata.version("numpy"), "admissible")):
        run = write_run(
            tmp_path / name, [{"type": "clock", "value": 1}], generators={"g": generator | {"version": version}}
        )
        assert t.verified(run, "--against", "here")[name]["modes"]["seeded"]["verdict"] == expected


def test_a_run_in_the_same_bundle_is_a_target(tmp_path):
    other = write_run(tmp_path / "b", changes={"generators.routing.parameters.review_probability": 0.5})
    bundle = seal(tmp_path / "bundle", write_run(tmp_path / "a"), other)
    outcome = trajscope("verify", bundle, "--against", f"{bundle}#b", "--json")
    runs = {run["id"]: run for run in outcome.json["runs"]}
    (finding,) = (found for found in runs["a"]["findings"] if found["result"] == "fail")
    assert (outcome.json["target"], runs["b"]["verdict"]) == ("run b", "admissible")
    assert (finding["rule"], finding["expected"], finding["found"]) == ("generator.parameters", 0.1, 0.5)


def test_a_flat_environment_manifest_states_code_but_no_generator(tmp_path):
    environment = manifest()["environment"]
    flat = {"run_id": "ci", "repository": environment["repository"], "runtime": environment["runtime"]}
    (tmp_path / "flat.json").write_text(json.dumps(flat))
    modes = t.verified(write_run(tmp_path / "a"), "--against", tmp_path / "flat.json")["a"]["modes"]
    assert [mode["verdict"] for mode in modes.values()] == ["undetermined", "admissible", "undetermined"]


def test_the_default_target_and_a_changed_algorithm_are_named(tmp_path):
    run = write_run(tmp_path / "a")
    assert trajscope("verify", run, "--json").json["target"] == "as recorded; no other environment was checked"
    outcome = trajscope("verify", run, "--algorithm", "pcg64", "--json")
    assert outcome.json["target"] == "as recorded, with the algorithm PCG64"
    assert objections(outcome.json["runs"][0], "seeded") == {"generator.algorithm": "fail"}


@pytest.mark.parametrize("file", ["", "manifest.json"])
def test_a_key_given_twice_in_the_target_leaves_the_verdict_open(file, tmp_path):
    target = write_run(tmp_path / "b")
    t.replace(target / "manifest.json", b'"seed": "42"', b'"seed": "43", "seed": "42"')
    run = t.verified(write_run(tmp_path / "a"), "--against", target / file)["a"]
    assert objections(run, "seeded") == {"record.readable": "unknown"}


def test_a_target_that_cannot_serve_stops_the_command(tmp_path):
    bundle = t.two_runs(tmp_path)
    t.edit_lines(bundle, lambda old: old[1:])
    for target, cause in ((tmp_path / "absent", "no such file"), (bundle, "name one"), (f"{bundle}#a", "is broken")):
        outcome = trajscope("verify", tmp_path / "b", "--against", target)
        assert (outcome.code, cause in outcome.err) == (2, True), outcome.err
