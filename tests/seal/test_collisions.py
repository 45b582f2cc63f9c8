import os
import subprocess
import sys
import threading

import pytest

from tests.support import LOOSE_RUN, seal, trajscope
from viewer.errors import TrajscopeError
from viewer.files import atomic
from viewer.load.sealing import sign_path
from viewer.seal.keys import generate_key, load_private_key

HANGS = """
import pathlib, sys
from viewer.files.atomic import staged
with staged(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    print(flush=True)
    input()
"""


@pytest.mark.parametrize("name", ["bundle", "bundle.zip"])
def test_four_signers_at_once_leave_four_signatures(tmp_path, name):
    bundle = seal(tmp_path / "out" / name, LOOSE_RUN)
    for number in range(4):
        generate_key(tmp_path / str(number), "ed25519", None)
    signers = [
        threading.Thread(target=sign_path, args=(str(bundle), load_private_key(tmp_path / str(number))))
        for number in range(4)
    ]
    for act in (threading.Thread.start, threading.Thread.join):
        list(map(act, signers))
    found = trajscope("verify", bundle, "--json").json["runs"][0]["authenticity"]["signatures"]
    assert [signature["role"] for signature in found] == ["sealed", *["countersigned"] * 3]
    assert os.listdir(bundle.parent) == [name]


def test_the_next_write_clears_up_after_a_killed_writer_but_not_a_live_one(tmp_path):
    command = [sys.executable, "-c", HANGS, tmp_path / "killed"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        atomic.write_atomically(tmp_path / "first", b"")
        assert len(os.listdir(tmp_path)) == 2
        writer.kill()
    seal(tmp_path / "second", LOOSE_RUN)
    assert sorted(os.listdir(tmp_path)) == ["first", "second"]


@pytest.mark.parametrize("refusals", [2, 99])
def test_a_file_that_is_open_on_windows_is_waited_for_and_never_damaged(tmp_path, monkeypatch, refusals):
    replace, tries = os.replace, iter(range(99))

    def refusing(*paths):
        if next(tries) < refusals:
            raise PermissionError(13, "Access is denied")
        replace(*paths)

    (tmp_path / "file").write_bytes(b"old")
    monkeypatch.setattr(os, "replace", refusing)
    monkeypatch.setattr(atomic.time, "sleep", lambda _: None)
    if refusals > 2:
        with pytest.raises(TrajscopeError, match="another program has it open"):
            atomic.write_atomically(tmp_path / "file", b"new")
    else:
        atomic.write_atomically(tmp_path / "file", b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old" if refusals > 2 else b"new"]
