import pytest

from tests.effects.support import bash, did, run_of, spelt, tool
from tests.support import SAMPLES, trajscope
from viewer.effects.effect import Thing
from viewer.effects.table import treat_tool_as

PATCH = "*** Begin Patch\n*** Add File: n\n+x\n*** Update File: a\n*** Move to: b\n*** Delete File: d\n*** End Patch"


def test_what_tools_do(tmp_path):
    calls = {
        "read a.py": tool("Read", {"file_path": "/repo/a.py"}),
        "read b.py": tool("execute_tool read_file", '{"filePath": "b.py"}'),
        "read? c.py": tool("mcp__files__read_file", {"path": "c.py"}),
        "search .": tool("Grep", {"pattern": "x"}),
        "write e.py": tool("str_replace_editor", {"command": "create", "path": "/repo/e.py", "file_text": ""}),
        "write n; write b; delete a; delete d": tool("apply_patch", PATCH),
        "write?": tool("write_file", {"text": "x"}),
        "network example.org": tool("WebFetch", {"url": "https://example.org/a"}),
        "delegate Look around": tool("Task", {"description": "Look around"}),
        "delegate a person": tool("transfer_to_human_agents", {}),
        "write R1": tool("cancel_reservation", {"user_id": "u", "reservation_id": "R1"}),
        "delete? 7": tool("purgeOldTicket", {"ticket_id": 7}),
        "read? t": tool("run_sql", "{'query': 'select * from t'}"),
        "none": tool("think", {"thought": "rm -rf /"}),
        "other? zap": tool("zap", {}),
    }
    assert [spelt(call) for call in did(tmp_path, *calls.values())["calls"]] == list(calls)


def test_recorded_hints_come_before_the_verb(tmp_path):
    tools = [
        {"name": "get_and_burn", "annotations": {"destructiveHint": True}},
        {"name": "update_preview", "annotations": {"readOnlyHint": True}},
    ]
    calls = tool("get_and_burn", {"id": "a"}), tool("update_preview", {"id": "b"})
    run = did(tmp_path, *calls, changes={"agent.tools": tools})
    assert list(map(spelt, run["calls"])) == ["write? a", "read? b"]


def test_typed_commands_act_on_the_open_file(tmp_path):
    calls = (
        tool("open", "open src/a.py 10", "[File: /repo/src/a.py (20 lines total)]"),
        tool("edit", "edit 1:1\nrm -rf x\nend_of_edit", "Your proposed edit has introduced new syntax error(s)."),
        tool("edit", "edit 'a' 'b'", "Text replaced."),
        tool("rm", "rm t.py"),
    )
    effects = list(map(spelt, did(tmp_path, *calls)["calls"]))
    assert effects == ["read src/a.py", "!write src/a.py", "write src/a.py", "delete t.py"]


@pytest.mark.parametrize(
    ("call", "status"),
    [
        (bash("ls", exit_code=2), "failed"),
        (tool("bash", {"command": "ls"}, "Exit code: 1\nOutput:"), "failed"),
        (tool("refund", {}, {"isError": True, "content": []}), "failed"),
        (tool("refund", {}, "Error: no such order"), "failed"),
        (tool("refund", {}, "No error: all is well"), "done"),
        (tool("Read", {"path": "log"}, "Error: the disk was full"), "done"),
        (tool("Read", {"path": "log"}, "Exit code: 1"), "done"),
        (bash("cat log", "Error: x"), "done"),
        (tool("refund", {}, accepted=False), "refused"),
        (
            tool("Bash", {"command": "ls"}, "The user doesn't want to proceed with this tool use.", error=True),
            "refused",
        ),
        (bash("cat a", "cat: a: Permission denied", 1), "failed"),
        (tool("refund", {}, "half of", truncated=True), "cut"),
        (tool("refund", {}, None, truncated=True, error=False), "done"),
        (tool("refund", {})[:1], "unknown"),
        (tool("refund", {}, "__REDACTED__"), "unknown"),
    ],
)
def test_how_calls_end(tmp_path, call, status):
    assert did(tmp_path, call)["calls"][0]["status"] == status


def test_the_users_table_is_used_and_said_to_be(tmp_path, own_settings):
    run = run_of(tmp_path, tool("zap", {"victim": "/repo/a"}), tool("sh2", {"line": "rm b"}))
    treat_tool_as("zap", "delete", Thing.FILE, "victim")
    treat_tool_as("sh2", "shell", Thing.NAME, "line")
    found = trajscope("activity", run, "--json").json["runs"][0]
    assert list(map(spelt, found["calls"])) == ["delete a", "delete b"]
    assert found["user_table"] == ["sh2", "zap"]
    assert "The effects of sh2 and zap come from your own table" in trajscope("activity", run).out
    assert "your own table" in trajscope("activity", run, "--csv").err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[tool]\n", "line 1"),
        ('[[tool]]\nnames = ["a"]\n', "has no 'kind'"),
        ('[[tool]]\nnames = ["a"]\nkind = "smash"\n', "kind is smash"),
        ('format = "trajscope.effects/9"\n', "newer"),
    ],
)
def test_a_faulty_table_is_named_with_its_cause(tmp_path, own_settings, text, cause):
    (own_settings / "effects.toml").write_text(text)
    outcome = trajscope("activity", run_of(tmp_path, "ls"))
    assert outcome.code == 2
    assert "effects.toml" in outcome.err
    assert cause in outcome.err


def test_a_pattern_of_file_names_says_which_folder_is_searched(tmp_path):
    run = did(tmp_path, tool("Glob", {"pattern": "src/app/**/*.ts"}), tool("Grep", {"pattern": "and/or"}))
    assert [spelt(call) for call in run["calls"]] == ["search src/app", "search ."]


def test_a_table_of_version_1_still_holds(tmp_path, own_settings):
    (own_settings / "effects.toml").write_bytes((SAMPLES / "effects-v1.toml").read_bytes())
    calls = did(tmp_path, tool("zap", {"victim": "/repo/a"}), tool("sh2", {"line": "rm b"}))["calls"]
    assert list(map(spelt, calls)) == ["delete a", "delete b"]
