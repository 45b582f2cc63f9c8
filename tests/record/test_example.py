"""Follows the manual's walk-through."""

import runpy
import sys

from tests.record.support import compared, make_repository, manifest_of, verdicts, verified
from viewer.assets import asset


def test_record_replay_and_each_drift(tmp_path, monkeypatch):
    def agent(*arguments):
        monkeypatch.setattr(sys, "argv", ["triage_agent.py", *arguments])
        runpy.run_path("triage_agent.py", run_name="__main__")

    source = asset("examples", "triage_agent.py").read_text()
    monkeypatch.chdir(make_repository(tmp_path, **{"triage_agent.py": source}))
    agent("first")
    assert set(verdicts("first").values()) == {"admissible"}
    agent("again", "--replay", "first")
    same = compared("first", "again")
    assert (same["shared"], same["environment"], same["drift"]) == ("transcript", "same", [])
    assert manifest_of(tmp_path / "again")["replay_of"]["verdict"] == "admissible"
    for name, change, category, step, mode in (
        ("hotter", ("--temperature", "2"), "parameter", 3, "seeded"),
        ("twister", ("--generator", "MT19937"), "algorithm", 2, "seeded"),
        ("admin", ("--scope", "admin"), "environment", 3, "live"),
    ):
        agent(name, *change)
        found = compared("first", name)
        assert ({drift["category"] for drift in found["drift"]}, found["fork"]["step"]) == ({category}, step)
        assert verified("first", "--against", name, "--mode", mode)["verdict"] == "rejected"
    agent("live", "--replay", "first", "--live-from", "3", "--temperature", "2")
    assert compared("first", "live")["fork"]["step"] == 3
