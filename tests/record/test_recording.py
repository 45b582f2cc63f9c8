import asyncio
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import bagit
import pytest

import viewer.record
from tests.record.support import (
    content_of,
    events_of,
    folder_of,
    git,
    make_repository,
    manifest_of,
    obstacles,
    python,
    recording,
    verdicts,
    verified,
)
from tests.support import trajscope
from viewer.record import RecordingError, record

PINNED = "gpt-4o-2024-08-06"


def add(a: int, b: int = 1):
    return a + b


def test_the_public_names():
    assert viewer.record.__all__ == [
        *("Diverged", "NotAdmissible", "Recorder", "RecordingError", "UnseededEntropy", "record", "replay")
    ]
    assert {name for name in dir(viewer.record.Recorder) if name[0] != "_"} == {
        *("tool", "client", "model", "clock", "retrieval", "external", "policy", "check", "random", "numpy"),
        *("message", "artifact", "transition", "gap", "outcome", "flag", "harmless", "batch"),
        *("run_id", "seed", "fingerprint"),
    }


def test_a_run_through_every_boundary_is_admissible_in_every_mode(out):
    def complete(messages, model, temperature=0.7):
        messages.append("changed by the call")
        return {"model": PINNED, "system_fingerprint": "fp_1", "usage": {"input_tokens": 3}}

    with recording(out, keep="bodies") as run:
        run.message("user", "hello")
        run.model(complete)(["hello"], PINNED)
        assert run.tool(add)(2, b=3) == 5
        run.clock(lambda: 12.5)()
        run.random("routing", parameters={"limit": 0.5}).random()
        run.retrieval(lambda query: ["d1"], index="handbook", version="v3")("late")
        run.external(lambda: {"balance": 9}, service="ledger")()
        run.policy(lambda amount: amount < 10, operation="refund")(50)
        run.check(lambda: True, name="build")()
        run.artifact("patch.diff", "--- a")
        run.transition("environment.flags.x", False, True)
        run.outcome("success", score=1)
    assert verdicts(out) == dict.fromkeys(("seeded", "exact", "live"), "admissible")
    assert verified(out, "--expect", run.fingerprint)["verdict"] == "admissible"
    bagit.Bag(str(out)).validate()
    manifest = manifest_of(out)
    assert manifest["models"]["main"] == {
        "requested": PINNED,
        "served": PINNED,
        "fingerprint": "fp_1",
        "parameters": {"temperature": 0.7},
    }
    assert manifest["agent"]["tools"] == {"add": {"a": "int", "b": "int"}}
    assert (manifest["outcome"], manifest["gaps"]) == ({"status": "success", "score": 1}, [])
    assert events_of(out, "model_call")[0]["input"] == {"messages": ["hello"], "model": PINNED}
    assert events_of(out, "action")[0]["arguments"] == {"a": 2, "b": 3}
    assert events_of(out, "policy_decision")[0]["allowed"] is False
    assert (folder_of(out) / "artifacts" / sha256(b"--- a").hexdigest()).read_bytes() == b"--- a"


def test_a_process_that_failed_is_a_failed_check(out):
    with recording(out) as run:
        run.check(lambda: subprocess.CompletedProcess(["pytest"], 1, "1 failed"), name="tests")()
    (check,) = events_of(out, "check")
    assert (check["passed"], check.get("truncated")) == (False, None)


def test_only_the_boundaries_that_were_wrapped_are_claimed(out):
    with recording(out, boundaries=None) as run:
        run.tool(add)(1)
    assert manifest_of(out)["capture"]["boundaries"] == ["tool", "random"]
    assert verdicts(out) == {"seeded": "admissible", "exact": "undetermined", "live": "undetermined"}


def test_the_manifest_is_captured_from_the_working_tree(tmp_path, monkeypatch):
    inner = make_repository(tmp_path / "inner")
    repository = make_repository(tmp_path / "work", **{"a.py": "1\n", "b.py": "2\n"})
    git(repository, "submodule", "add", str(inner), "vendored")
    git(repository, "commit", "-qm", "Submodule")
    (repository / "a.py").write_text("staged text\n")
    git(repository, "add", "a.py")
    (repository / "b.py").write_text("unstaged text\n")
    (repository / "notes.txt").write_text("notes")
    monkeypatch.chdir(repository)
    for name, keep in (("first.zip", ()), ("second", ()), ("third", "patches")):
        with record(name, keep=keep) as run:
            run.tool(add)(1)
    environment = manifest_of(repository / "second")["environment"]
    found, runtime = environment["repository"], environment["runtime"]
    assert found["commit"] == git(repository, "rev-parse", "HEAD")
    assert found["untracked"] == {"notes.txt": sha256(b"notes").hexdigest()}
    assert found["submodules"] == {"vendored": git(inner, "rev-parse", "HEAD")}
    assert runtime["lockfile_sha256"] == sha256(b"numpy==2.0\n").hexdigest()
    assert runtime["packages"]["pytest"] == pytest.__version__
    assert runtime["pythonhashseed"] == os.environ.get("PYTHONHASHSEED", "random")
    assert b"staged text" not in content_of(repository / "second")
    kept = folder_of(repository / "third") / "artifacts"
    assert b"+staged text" in (kept / found["staged_patch_sha256"]).read_bytes()
    assert b"+unstaged text" in (kept / found["unstaged_patch_sha256"]).read_bytes()
    assert manifest_of(repository / "third")["environment"] == environment


def test_what_cannot_be_resolved_is_a_declared_gap(tmp_path, out, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with record(out, folder=tmp_path, boundaries="all") as run:
        run.tool(add)(1)
    gaps = [gap["what"] for gap in manifest_of(out)["gaps"]]
    assert gaps == ["environment.repository", "environment.runtime.lockfile_sha256"]
    assert verdicts(out)["exact"] == "undetermined"


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (ValueError("no"), {"status": "error", "message": "ValueError: no"}),
        (KeyboardInterrupt(), {"status": "error", "message": "KeyboardInterrupt"}),
        (SystemExit(0), {"status": "completed"}),
    ],
)
def test_a_run_is_sealed_when_the_agent_raises(out, error, outcome):
    def fail():
        raise error

    with pytest.raises(type(error)), recording(out) as run:
        run.tool(fail)()
    assert verified(out)["verdict"] == "admissible"
    assert manifest_of(out)["outcome"] == outcome
    assert events_of(out, "observation")[0]["error"].startswith(type(error).__name__)


def test_a_signed_zip_written_after_the_agent_changed_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trajscope("keygen", "key")
    with recording("run.trajbundle", key="key") as run:
        run.tool(add)(1)
        os.chdir(tmp_path.parent)
    assert zipfile.is_zipfile(tmp_path / "run.trajbundle")
    assert verified(tmp_path / "run.trajbundle", "--trust", tmp_path / "key.pub")["signer"] == "trusted"
    assert sorted(os.listdir(tmp_path)) == ["key", "key.pub", "run.trajbundle"]


def test_threads_and_tasks_lose_no_event(out):
    async def double(number):
        await asyncio.sleep(0)
        return number * 2

    async def gather(tool):
        return await asyncio.gather(*map(tool, range(20)))

    with recording(out) as run, ThreadPoolExecutor(8) as pool:
        tool, generator = run.tool(add), run.random("shared")
        list(pool.map(lambda number: tool(number, generator.randrange(9)), range(300)))
        assert asyncio.run(gather(run.tool(double))) == list(range(0, 40, 2))
    results = {event["id"]: event["output"] for event in events_of(out, "observation")}
    actions = events_of(out, "action")
    assert len(actions) == 320
    assert all(results[action["id"]] == sum(action["arguments"].values()) for action in actions[:300])
    assert obstacles(out, "exact") == []
    assert all("is shared by" in message for message in obstacles(out, "seeded"))


def test_a_tool_called_by_a_tool_nests_and_a_batch_is_marked(out):
    with recording(out) as run:
        inner = run.tool(add)
        run.tool(lambda: inner(1), name="delegate")()
        with run.batch():
            inner(2), inner(3)
        inner(4)
    assert trajscope("runs", out, "--json").json["runs"][0]["tools"] == ["delegate", "add", "add", "add"]
    assert [event.get("batch") for event in events_of(out, "action")] == [None, None, 2, 2, None]


def test_awkward_values_never_break_the_agent_and_are_not_passed_off_as_kept(out):
    loop = []
    loop.append(loop)
    with recording(out) as run:
        echo = run.tool(lambda value: value, name="echo")
        for value in ("\ud800\u2028", float("nan"), {(1, 2): 3}, 2**200, object(), loop, 10**5000):
            assert echo(value) is value
    assert [bool(event.get("truncated")) for event in events_of(out, "observation")] == [False] * 4 + [True] * 3
    assert verified(out)["modes"]["exact"] == {"verdict": "rejected", "through_step": 4}


def test_credentials_headers_and_environment_values_stay_out(out, again, monkeypatch):
    def agent(run):
        monkeypatch.setenv("LATE_SERVICE_TOKEN", 'late"secret-value')
        call = run.tool(lambda **_: "fine", name="call")
        call(api_key="key-value", nested={"Authorization": "auth-value"}, headers={"x": "header-value"}, max_tokens=5)
        call(schema={"password": {"type": "string"}}, headers=["column"])
        run.tool(lambda: "uses db-secret-value and " + os.environ["LATE_SERVICE_TOKEN"], name="leak")()
        run.artifact("log", "db-secret-value")
        run.external(lambda: "body-value", service="crm")()

    monkeypatch.setenv("DATABASE_URL", "postgres://app:db-secret-value@db/app")
    with recording(out) as run:
        agent(run)
    assert b"-value" not in content_of(out)
    first, second, _ = (event["arguments"] for event in events_of(out, "action"))
    assert (first["api_key"], first["max_tokens"]) == ("[redacted]", 5)
    assert second == {"schema": {"password": {"type": "string"}}, "headers": ["column"]}
    assert events_of(out, "external_read")[0]["content_sha256"] == sha256(b"body-value").hexdigest()
    assert verified(out)["modes"]["exact"] == {"verdict": "rejected", "through_step": 2}
    with recording(again, keep=("secrets", "bodies")) as run:
        agent(run)
    assert verdicts(again)["exact"] == "admissible"


def test_sampling_keeps_errors_failures_flags_and_a_share_of_successes(tmp_path):
    def reason(name, share, act=lambda run: run.outcome("success")):
        with recording(tmp_path / name, run_id=name, sample=share) as run:
            act(run)
        assert (run.fingerprint is not None) == (tmp_path / name).exists()
        return manifest_of(tmp_path / name)["capture"]["reason"] if run.fingerprint else None

    assert reason("failed", 0, lambda run: run.outcome("failure")) == "failure"
    assert reason("flagged", 0, lambda run: run.flag("odd")) == "flagged"
    assert reason("bypassed", 0, lambda run: os.urandom(1)) == "flagged"
    assert reason("dropped", 0) is None
    with pytest.raises(ZeroDivisionError):
        reason("raised", 0, lambda run: 1 / 0)
    assert manifest_of(tmp_path / "raised")["capture"].items() >= {"reason": "error", "sample_rate": 0}.items()
    kept = [reason(f"success-{number}", 0.25) for number in range(24)]
    assert set(kept) == {"success-sample", None}
    assert 2 <= kept.count("success-sample") <= 11


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample": 2}, "share from 0 to 1"),
        ({"keep": ["everything"]}, "keep cannot hold"),
        ({"boundaries": ["tools"]}, "boundaries cannot hold"),
        ({"key": "missing.key"}, "missing.key"),
        ({"folder": "missing"}, "is not a folder"),
        ({"run_id": " "}, "not blank"),
        ({"task": {"id": ["a"]}}, "task.id should be text"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(out, options, message):
    with pytest.raises(RecordingError, match=message), recording(out, **options):
        pytest.fail("the agent ran")
    assert not out.exists()


def test_misuse_is_named(out):
    with pytest.raises(TypeError, match="unknown option sead"):
        record(out, sead=1)
    with pytest.raises(RecordingError, match="has not begun"):
        record(out).tool(add)
    with recording(out) as run:
        tool = run.tool(add)
    before = content_of(out)
    assert tool(1) == 2
    with pytest.raises(RecordingError, match="already exists"), recording(out):
        pass
    assert content_of(out) == before


CRASHING = """
import os, resource, signal, sys
from viewer.record import record
with record("run.trajbundle", folder=None, quiet=True) as run:
    tool = run.tool(lambda number: "x" * 300, name="work")
    if sys.argv[1] == "full":
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
    for number in range(50):
        tool(number)
    if sys.argv[1] == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if sys.argv[1] == "fork":
        if os.fork() == 0:
            os._exit(len(tool(0)) - 300)
        assert os.wait()[1] == 0
    print("the agent finished")
"""
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def left_behind(folder):
    listed = trajscope("runs", folder, "--json").json
    assert (listed["problems"], manifest_of(folder)["outcome"]) == ([], {"status": "incomplete"})
    run = verified(folder)
    assert (run["integrity"], run["verdict"]) == ("unsealed", "undetermined")
    return listed["runs"][0]["steps"]


@posix_only
def test_after_kill_9_every_event_opens_as_an_incomplete_run(tmp_path):
    assert python(tmp_path, "-c", CRASHING, "kill").returncode == -9
    assert left_behind(tmp_path / "run.trajbundle") == 50


@posix_only
def test_when_no_more_can_be_written_the_agent_finishes_and_the_earlier_events_open(tmp_path):
    done = python(tmp_path, "-c", CRASHING, "full")
    assert (done.returncode, done.stdout) == (1, "the agent finished\n")
    assert "could not be sealed (file too large)" in done.stderr
    assert 5 < left_behind(tmp_path / "run.trajbundle") < 15


@posix_only
def test_a_forked_child_cannot_garble_the_run_and_leaves_a_gap(tmp_path):
    assert python(tmp_path, "-c", CRASHING, "fork").returncode == 0
    assert any("forked process" in message for message in obstacles(tmp_path / "run.trajbundle", "seeded"))
    assert trajscope("runs", tmp_path / "run.trajbundle", "--json").json["runs"][0]["steps"] == 50
