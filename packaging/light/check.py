"""Works the light install that this Python belongs to, from outside the checkout, against the tests' mock model."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import chdir
from pathlib import Path

TESTS = Path(__file__).resolve().parents[2] / "tests"
LARGEST_MEGABYTES = 60
AGENT = ("--", sys.executable, "agent.py")


def trajscope(*arguments: str, exits: int = 0) -> subprocess.CompletedProcess[str]:
    program = Path(sysconfig.get_path("scripts"), "trajscope")
    done = subprocess.run([program, *arguments], capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL)
    assert done.returncode == exits, f"{arguments} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


def check_size() -> str:
    files = Path(sysconfig.get_path("purelib")).rglob("*")
    megabytes = sum(file.stat().st_size for file in files if file.is_file()) / 1e6
    assert megabytes < LARGEST_MEGABYTES, f"the light install takes {megabytes:.0f} MB"
    return f"{megabytes:.0f} MB"


def check_recording() -> None:
    shutil.copy(TESTS / "record/raw_agent.py", "agent.py")
    server = runpy.run_path(str(TESTS / "record/server.py"))["Server"]()
    os.environ.update(SERVER=server.url, no_proxy="*")
    trajscope("record", "-o", "first.trajbundle", *AGENT)
    trajscope("replay", "first.trajbundle", "-o", "again", "--run-tools", *AGENT)
    assert server.temperatures() == [0.2] * 3, "a replay asks the model nothing"
    what_if = ("--from-step", "3", "--set", "temperature=1.5")
    assert "refund 4000" in trajscope("replay", "first.trajbundle", "-o", "hot", "--run-tools", *what_if, *AGENT).stderr


def check_sealing() -> None:
    trajscope("keygen", "key")
    trajscope("seal", "first.trajbundle", "hot", "-o", "both.trajbundle", "--key", "key")
    answer = json.loads(trajscope("verify", "both.trajbundle", "--trust", "key.pub", "--json").stdout)
    assert [(run["integrity"], run["signer"]) for run in answer["runs"]] == [("intact", "trusted")] * 2, answer
    events = next(Path("hot").rglob("events.jsonl"))
    events.write_bytes(events.read_bytes().replace(b"4000", b"4001"))
    assert "the seal is broken" in trajscope("verify", "hot", exits=1).stdout


def check_what_is_left_out() -> None:
    for arguments in ((), ("diff", "first.trajbundle", "again"), ("first.trajbundle",)):
        assert "pip install" in trajscope(*arguments, exits=2).stderr


if __name__ == "__main__":
    size = check_size()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ.pop("PYTHONPATH", None)
        os.environ.update(TRAJSCOPE_HOME=os.path.join(scratch, "settings"), PYTHONUTF8="1")
        check_recording()
        check_sealing()
        check_what_is_left_out()
    print(f"The light install works, in {size}.")
