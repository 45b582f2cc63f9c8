"""What `trajscope record` stored in version 1 of its format still replays."""

import sys
from pathlib import Path

from tests.record import raw_agent
from tests.record.support import make_repository
from tests.support import SAMPLES, trajscope


def test_it_is_fed_back_with_no_request_and_gives_the_same_steps(tmp_path, again, server, monkeypatch):
    monkeypatch.chdir(make_repository(tmp_path / "shop", **{"agent.py": Path(raw_agent.__file__).read_text()}))
    monkeypatch.setenv("SERVER", server.url)
    origin = SAMPLES / "traffic-v1.trajbundle"
    # The commit and packages are not those of the recording.
    options = ("--run-tools", "--accept", "rejected")
    outcome = trajscope("replay", origin, "-o", again, *options, "--", sys.executable, "agent.py")
    assert (outcome.code, server.seen) == (0, []), outcome.err
    compared = trajscope("diff", origin, again, "--json").json
    assert (compared["shared"], compared["prefix"]) == ("transcript", 3)
