"""Finding the logs of agents on this computer."""

import os
import sys

import pytest

from tests.formats import logs
from tests.formats.logs import write
from tests.support import trajscope

USUAL = {
    "Claude Code": ".claude/projects/-shop/s.jsonl",
    "Codex": ".codex/sessions/2026/09/21/rollout-a.jsonl",
    "Copilot CLI": ".copilot/session-state/s/events.jsonl",
    "Copilot in VS Code": ".vscode-server/data/User/workspaceStorage/w/chatSessions/s.jsonl",
    "Gemini CLI": ".gemini/tmp/shop/chats/session-1.json",
    "Qwen Code": ".qwen/projects/-shop/chats/s.jsonl",
    "OpenCode": ".local/share/opencode/opencode.db",
    "Cursor": ".cursor/projects/shop/agent-transcripts/s/s.jsonl",
    "pi": ".pi/agent/sessions/--shop--/s.jsonl",
    "OpenClaw": ".openclaw/agents/main/sessions/s.jsonl",
}


def move_home(monkeypatch, folder):
    for name in list(os.environ):
        if name.startswith(
            ("XDG_", "CLAUDE_", "CODEX_", "COPILOT_", "GEMINI_", "QWEN_", "PI_", "OPENCLAW_", "VSCODE_")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("USERPROFILE" if sys.platform == "win32" else "HOME", str(folder))
    return folder


@pytest.fixture
def home(tmp_path, monkeypatch):
    return move_home(monkeypatch, tmp_path / "home")


def found():
    return {one["agent"]: one for one in trajscope("formats", "--found", "--json").json["found"]}


def test_each_agent_is_found_in_its_usual_place_without_reading_a_log(home):
    for path in USUAL.values():
        write(home / path, b"not a log")
    write(home / ".claude/projects/-shop/s/subagents/agent-a.jsonl", b"")
    assert {agent: (one["logs"], one["bytes"]) for agent, one in found().items()} == dict.fromkeys(USUAL, (1, 9))
    assert all(agent in trajscope("formats", "--found").out for agent in USUAL)


def test_what_lies_beside_the_logs_is_not_offered(home):
    write(home / ".local/share/opencode/auth.json", {})
    database = write(home / USUAL["OpenCode"], b"")
    assert found()["OpenCode"]["paths"] == [str(database)]


def test_a_folder_that_was_moved_is_found_and_opens(home, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "moved"))
    write(tmp_path / "moved/sessions/2026/rollout-a.jsonl", logs.codex())
    assert logs.only_run(*found()["Codex"]["paths"])[0].format == "codex"


def test_finding_nothing_is_said(home):
    outcome = trajscope("formats", "--found")
    assert (outcome.code, found()) == (0, {})
    assert "No agent" in outcome.out
