import os
import sys
import venv

import pytest

from tests.record.support import events_of, make_repository, manifest_of, python, verdicts, verified
from tests.support import trajscope

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell and signals")


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    monkeypatch.chdir(make_repository(tmp_path / "work"))
    return tmp_path / "work"


def record_script(work, out, text, *options, interpreter=(sys.executable,)):
    (work / "agent.py").write_text(text)
    return trajscope("record", "-o", out, *options, "--", *interpreter, "agent.py", "--password=hunter2")


def test_one_seed_gives_an_unchanged_script_the_same_draws(work, tmp_path, capfd):
    script = "import random, numpy as np\nprint(random.random(), np.random.rand(), list({'a', 'b', 'c', 'd'}))"
    printed = []
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        outcome = record_script(work, tmp_path / name, script, "--seed", seed)
        assert (outcome.code, f"root seed {seed} " in outcome.err) == (0, True)
        printed.append(capfd.readouterr().out)
    assert printed[0] == printed[1]
    assert all(a != c for a, c in zip(printed[0].split()[:2], printed[2].split()[:2], strict=True))
    manifest = manifest_of(tmp_path / "a")
    assert (list(manifest["generators"]), manifest["capture"]["boundaries"]) == (["random", "numpy.random"], [])
    assert (manifest["task"]["id"], manifest["outcome"], manifest["gaps"]) == ("agent.py", {"status": "success"}, [])
    assert "hunter2" not in str(manifest)
    assert verdicts(tmp_path / "a") == {"seeded": "admissible", "exact": "undetermined", "live": "undetermined"}


def test_a_python_without_trajscope_is_joined_and_left_as_it_was(work, tmp_path, out, monkeypatch):
    venv.create(tmp_path / "bare", symlinks=True)
    (work / "viewer.py").write_text("MINE = True\n")
    (tmp_path / "path").mkdir()
    (tmp_path / "path" / "sitecustomize.py").write_text("MINE = True\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "path"))
    script = f"""import os, sitecustomize, uuid, viewer
assert viewer.MINE and sitecustomize.MINE and os.environ["PYTHONPATH"] == {str(tmp_path / "path")!r}
uuid.uuid4()
raise ValueError("the end")
"""
    assert record_script(work, out, script, interpreter=[tmp_path / "bare/bin/python"]).code == 1
    manifest = manifest_of(out)
    assert manifest["outcome"] == {"status": "error", "message": "ValueError: the end"}
    assert manifest["environment"]["runtime"].items() >= {"packages": {}, "pythonhashseed": "0"}.items()
    assert [(event["site"], event["critical"]) for event in events_of(out, "entropy_bypass")] == [("agent.py:3", True)]
    assert verified(out)["verdict"] == "rejected"


def test_model_calls_are_seen_and_only_they_are_claimed(work, out):
    script = """import httpx2
reply = lambda request: httpx2.Response(200, json={"model": "gpt-4o-2024-08-06"})
httpx2.Client(transport=httpx2.MockTransport(reply)).post("http://mock.invalid/v1", json={"model": "gpt-4o"})
"""
    assert record_script(work, out, script).code == 0
    manifest = manifest_of(out)
    assert manifest["models"]["main"] == {"requested": "gpt-4o", "served": "gpt-4o-2024-08-06", "parameters": {}}
    assert manifest["capture"]["boundaries"] == ["model"]


def test_a_forked_workers_draws_are_not_passed_off_as_seeded(work, out):
    script = "import os, random\nif os.fork() == 0:\n    random.random()\nelse:\n    os.wait()\n"
    assert record_script(work, out, script).code == 0
    assert verdicts(out)["seeded"] == "undetermined"


def test_a_script_that_records_itself_gets_the_seed(work, out, again):
    script = f"from viewer.record import record\nwith record({str(again)!r}) as run:\n    run.random('a').random()\n"
    assert record_script(work, out, script, "--seed", "5").code == 0
    assert manifest_of(again)["capture"]["root_seed"] == "5"
    assert verdicts(out)["seeded"] == verdicts(again)["seeded"] == "admissible"


def test_strict_and_harmless(work, out, again):
    script = "import os\nos.urandom(1)\n"
    assert record_script(work, out, script, "--strict").code == 1
    assert manifest_of(out)["outcome"]["message"].startswith("UnseededEntropy")
    assert record_script(work, again, script, "--strict", "--harmless", "agent.py:2").code == 0


def test_a_killed_script_is_sealed_as_incomplete(work, out):
    assert record_script(work, out, "import os\nos.kill(os.getpid(), 9)").code == 137
    manifest = manifest_of(out)
    assert ([gap["why"] for gap in manifest["gaps"]], manifest["outcome"]["status"]) == (["incomplete"], "error")
    assert verified(out)["integrity"] == "intact"


def test_a_request_to_stop_is_passed_on_and_the_run_sealed(work, out):
    script = "import os, time; os.kill(os.getppid(), 15); time.sleep(60)"
    assert python(work, "-m", "viewer", "record", "-o", out, "--", sys.executable, "-c", script).returncode == 143
    assert verified(out)["integrity"] == "intact"


@pytest.mark.parametrize("command", [("sh", "-c", "exit $TRAJSCOPE_SEED"), (sys.executable, "-I", "-c", "exit(4)")])
def test_other_commands_get_manifest_and_outcome_with_the_rest_as_gaps(work, out, command):
    assert trajscope("record", "-o", out, "--seed", "4", "--task", "t", "--run-id", "r", "--", *command).code == 4
    manifest = manifest_of(out)
    assert (manifest["run_id"], manifest["outcome"]["status"]) == ("r", "failure")
    assert list(manifest["environment"]["runtime"]) == ["lockfile_sha256"]
    assert len(manifest["environment"]["repository"]["commit"]) == 40
    assert [gap["what"] for gap in manifest["gaps"]] == ["environment.runtime", "generators", "events"]
    assert "admissible" not in verdicts(out).values()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--", "no-such-command"), "no-such-command: is not a command"),
        (("--seed", "", "--", "touch", "ran"), "the seed is blank"),
        (("--key", "missing", "--", "touch", "ran"), "missing"),
        (("-o", "requirements.txt", "--", "touch", "ran"), "already exists"),
    ],
)
def test_what_cannot_be_recorded_is_not_run(work, out, arguments, message):
    outcome = trajscope("record", "-o", out, *arguments)
    assert (outcome.code, message in outcome.err) == (2, True)
    assert not out.exists() and not os.path.exists("ran")
