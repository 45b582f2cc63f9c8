"""Each fault gives a clear message, loses nothing, and leaves no process or spooled evidence behind."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from tests.support import LOOSE_RUN, call, seal, trajscope, write_run
from viewer.case.evidence import Evidence
from viewer.errors import Cancelled
from viewer.files.atomic import staged
from viewer.workers import Workers


@pytest.fixture(scope="module")
def slow_to_open(tmp_path_factory):
    """Small on disk, but large enough unpacked to need worker processes and the spool."""
    folder = tmp_path_factory.mktemp("slow")
    events = [event for number in range(6000) for event in call("cat", {"n": number}, "x" * 500)]
    for number in range(8):
        write_run(folder / f"runs/{number}", events)
    return Path(shutil.make_archive(folder / "runs", "zip", folder / "runs"))


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def workers_of(process):
    return wait_for(
        lambda: [c for c in psutil.Process(process.pid).children() if "resource_tracker" not in " ".join(c.cmdline())]
    )


def assert_gone(processes):
    def is_running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_for(lambda: not any(map(is_running, processes)))


def test_a_killed_worker_is_said(capped, slow_to_open):
    process = capped.start("verify", slow_to_open)
    workers = workers_of(process)
    workers[0].kill()
    code, _, err = capped.finish(process)
    assert (code, "worker process was killed" in err) == (2, True)
    assert_gone(workers)


@pytest.mark.parametrize("arguments", [("runs",), ()], ids=["command line", "window"])
def test_quitting_mid_load_leaves_nothing(capped, slow_to_open, arguments):
    process = capped.start(*arguments, slow_to_open)
    workers = workers_of(process)
    wait_for(lambda: list(capped.temporary.glob("*/*.jsonl")))
    process.terminate()
    assert capped.finish(process)[0] == 130
    assert_gone(workers)


def test_after_a_kill_the_workers_leave_and_the_next_start_clears_the_spool(capped, slow_to_open):
    process = capped.start("runs", slow_to_open)
    workers = workers_of(process)
    wait_for(lambda: list(capped.temporary.glob("*/*.jsonl")))
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert_gone(workers)
    assert list(capped.temporary.iterdir())
    assert capped("runs", LOOSE_RUN)[0] == 0


def test_a_spool_in_use_is_not_cleared():
    with Evidence() as first, Evidence():
        assert os.path.isdir(first.spool_folder)


def test_a_full_disk_while_sealing_leaves_no_partial_bundle(capped, tmp_path):
    run = write_run(tmp_path / "run", call("cat", output="x" * 50_000))
    code, _, err = capped("seal", run, "-o", tmp_path / "bundle", file_bytes=20_000)
    assert (code, "bundle: could not be written" in err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_full_disk_while_spooling_costs_only_that_input(capped, tmp_path):
    bundle = seal(tmp_path / "large.zip", write_run(tmp_path / "run", call("cat", output="x" * 50_000)))
    code, out, err = capped("runs", bundle, LOOSE_RUN, file_bytes=20_000)
    assert (code, "refund-0001" in out) == (0, True)
    assert "large.zip" in err
    assert "could not be copied" in err


def test_an_unreadable_file_is_named_and_the_rest_open():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_run(folder / "open")
        locked = write_run(folder / "locked") / "events.jsonl"
        # Root can read anything, so it acts as another user, once everything has been imported.
        trajscope("runs", folder, "--json")
        folder.chmod(0o755)
        locked.chmod(0)
        user = os.geteuid()
        os.seteuid(user or 65534)
        try:
            listed = trajscope("runs", folder, "--json").json
        finally:
            os.seteuid(user)
    assert [run["id"] for run in listed["runs"]] == ["open"]
    assert listed["problems"] == [{"file": str(locked), "line": None, "message": "permission denied"}]


def write_for_ever(destination):
    with staged(destination) as draft:
        draft.write_text("part of the evidence")
        time.sleep(600)


def test_a_cancelled_worker_removes_what_it_was_writing(tmp_path):
    with Workers(1) as workers, pytest.raises(Cancelled):
        workers.call(write_for_ever, tmp_path / "out", cancelled=lambda: bool(list(tmp_path.glob("*/draft"))))
    assert list(tmp_path.iterdir()) == []


def test_a_worker_that_is_interrupted_as_it_starts_prints_no_traceback():
    script = """
import os, signal
from viewer.workers import Workers

os.register_at_fork(after_in_child=lambda: signal.raise_signal(signal.SIGINT))
with Workers(2) as workers:
    print(workers.call(abs, -7))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.stdout, done.stderr) == ("7\n", "")


def test_stopping_workers_while_they_send_results_does_not_hang():
    script = """
import time
from viewer.workers import Workers

for pause in range(5):
    with Workers(2) as workers:
        next(workers.each(bytes, [(20_000_000,)] * 40))
        time.sleep(pause / 200)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
