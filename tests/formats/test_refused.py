"""Formats that are not read are named, with a way to one that is."""

import sqlite3
from contextlib import closing

import pytest

from tests.formats import logs
from tests.formats.logs import opened, write
from tests.support import trajscope


def database(*tables):
    with closing(sqlite3.connect(":memory:")) as connection:
        for table in tables:
            connection.execute(f'CREATE TABLE "{table}" (id)')
        return connection.serialize()


def iflow():
    lines = logs.claude_code(sessionId="session-1")
    lines[1]["message"]["id"] = "response-1"
    return lines


UNREAD = {
    "Amp": {"v": 5, "id": "T-1", "messages": logs.anthropic_messages()},
    "iFlow": iflow(),
    "Droid": [{"type": "session_start", "id": "s"}, {"type": "message", "message": logs.anthropic_messages()[0]}],
    "droid exec": [
        {"type": "system", "subtype": "init", "session_id": "s", "cwd": "/shop", "tools": []},
        {"type": "tool_call", "session_id": "s", "toolName": "Execute", "parameters": {}},
    ],
    "Aider": b"\r\n# aider chat started at 2026-09-21 14:13:00\r\n",
    "Goose": database("sessions", "messages", "schema_version"),
    "LangGraph": database("checkpoints", "writes"),
    "Google ADK": {"events": [{"author": "user", "invocation_id": "i", "content": {"role": "user", "parts": []}}]},
    "ShareGPT": [{"conversations": [{"from": "human", "value": "Hi"}]}],
    "Parquet": b"PAR1\x15\x00PAR1",
    "MCP": [{"jsonrpc": "2.0", "id": 1, "method": "tools/call"}],
}


@pytest.mark.parametrize("name", UNREAD)
def test_it_is_refused_by_name_alone_or_in_a_folder(tmp_path, name):
    path = write(tmp_path / "logs/any", UNREAD[name])
    assert trajscope("runs", path).code == 2
    logs.write_log(path.parent, "tau.json")
    runs, (problem,) = opened(path.parent)
    assert (len(runs), problem.file, problem.unreadable) == (1, str(path), True)
    assert name in problem.message
    assert "does not read; " in problem.message


def test_naming_a_format_reads_it_all_the_same(tmp_path):
    assert len(opened(write(tmp_path / "t.json", UNREAD["Amp"]), format="messages")[0]) == 1


def test_another_database_is_skipped_in_a_folder_and_named_alone(tmp_path):
    path = write(tmp_path / "cache.db", database("cookies"))
    assert "skipped" in opened(tmp_path)[1][0].message
    assert "SQLite" in opened(path)[1][0].message
