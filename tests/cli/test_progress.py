"""A long load says how far it is, on a terminal only."""

import os
import sys
import time

import pytest

from tests.support import LOOSE_RUN
from viewer.cli import progress
from viewer.cli.opening import opened
from viewer.load import loading

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


def shown_on(ends, monkeypatch, seconds):
    """What opening a run writes to standard error, if reading it takes that long."""
    load_units = loading.load_units
    monkeypatch.setattr(loading, "load_units", lambda *given: time.sleep(seconds) or load_units(*given))
    with open(ends[0], "rb", buffering=0) as screen, open(ends[1], "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        patch.setenv("TERM", "xterm")
        with opened() as session:
            assert session.runs([str(LOOSE_RUN)])
        print("end", file=stream, flush=True)
        shown = b""
        while b"end" not in shown:
            shown += screen.read(4096)
    return shown.decode().partition("end")[0]


def test_a_slow_load_ticks_within_one_file_and_wipes_its_line(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.02)
    _, *lines, wiped, rest = shown_on(os.openpty(), monkeypatch, 0.2).split("\r")
    assert len([line for line in lines if "%" not in line]) > 1
    assert lines[-1].startswith("Opening... 100%, 1 run, ")
    assert (wiped, rest) == (" " * max(map(len, lines)), "")


@pytest.mark.parametrize(("ends", "quiet"), [("pipe", 0.02), ("openpty", 600)])
def test_a_pipe_and_a_quick_load_get_nothing(monkeypatch, ends, quiet):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", quiet)
    assert shown_on(getattr(os, ends)(), monkeypatch, 0.05) == ""
