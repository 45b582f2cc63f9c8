import json
import sqlite3
from contextlib import closing

import pytest

from tests.formats.fixtures.opencode import SCHEMA, database, export, insert, session, tool
from tests.formats.logs import CALLS, PROMPT, of_type, only_run, opened, write
from tests.support import seal, trajscope


def as_folder(folder, exported, is_early=False):
    name = exported["info"]["id"]
    write(folder / ("info" if is_early else "session/project") / f"{name}.json", exported["info"])
    for message in exported["messages"]:
        key = message["info"]["id"]
        write(folder / "message" / name / f"{key}.json", message["info"])
        for part in message["parts"]:
            write(folder / "part" / (name if is_early else "") / key / f"{part['id']}.json", part)
    return folder


def as_version_2():
    rows = [("user", {"text": PROMPT})]
    for name, arguments, output in CALLS:
        state = {"status": "completed", "input": arguments, "content": [{"type": "text", "text": output}]}
        rows += [
            (
                "assistant",
                {"model": {"id": "m"}, "content": [{"type": "tool", "id": "c", "name": name, "state": state}]},
            )
        ]
    values = ", ".join(
        f"('n{seq}', 's', '{kind}', {seq}, 2e12, '{json.dumps(data)}')" for seq, (kind, data) in enumerate(rows)
    )
    return database(
        script=f"""CREATE TABLE session_v2 AS SELECT * FROM session;
        CREATE TABLE session_message (id, session_id, type, seq, time_created, data);
        INSERT INTO session_message VALUES {values}"""
    )


def as_printed():
    parts = [part for message in export()["messages"][1:] for part in message["parts"]]
    kinds = {"tool": "tool_use", "step-start": "step_start", "text": "text"}
    return [{"type": kinds[part["type"]], "sessionID": "s", "part": part} for part in parts]


@pytest.mark.parametrize(
    "layout",
    [
        lambda folder: write(folder / "opencode.db", database()),
        lambda folder: write(folder / "opencode.db", as_version_2()),
        lambda folder: as_folder(folder, export()),
        lambda folder: as_folder(folder, export(), is_early=True),
        lambda folder: write(folder / "out.jsonl", as_printed()),
        lambda folder: write(folder / "messages.json", export()["messages"]),
    ],
)
def test_each_layout_gives_the_same_steps_and_can_be_sealed(tmp_path, layout):
    expected = only_run(write(tmp_path / "export.json", export()))[0].transcript.steps
    run, _, problems = only_run(path := layout(tmp_path / "other"))
    steps = run.transcript.steps
    assert (run.id, problems) == ("s", [])
    assert (steps.action_digests, steps.result_digests) == (expected.action_digests, expected.result_digests)
    assert only_run(seal(tmp_path / "out.zip", path))[0].content_sha256 == run.content_sha256


def test_exit_codes_refusals_and_an_api_error(tmp_path):
    refusal = "Error: The user rejected permission to use this specific tool call."
    exported = session([tool("bash", {}, output="", metadata={"exit": 1})], [tool("edit", {}, error=refusal)], [])
    exported["messages"][-1]["info"]["error"] = {"name": "APIError", "data": {"message": "429"}}
    run, events, _ = only_run(write(tmp_path / "a.json", exported))
    assert (of_type(events, "observation")[0]["exit_code"], of_type(events, "action")[1]["accepted"]) == (1, False)
    assert json.loads(run.manifest_json)["outcome"] == {"status": "error", "message": "429"}


def test_a_child_session_is_a_sub_agent_and_a_missing_one_a_gap(tmp_path):
    main = session(*([tool("task", {}, output="ok", metadata={"sessionId": name})] for name in ("child", "gone")))
    child = session([tool("read", {}, output="text")], name="child", parentID="s")
    _, events, problems = only_run(write(tmp_path / "opencode.db", database(child, main)))
    assert [(one["name"], "parent" in one) for one in of_type(events, "action")] == [
        *(("task", False), ("read", True), ("task", False))
    ]
    assert ([one["what"] for one in of_type(events, "gap")], problems) == (["subagent"], [])


@pytest.fixture
def live(tmp_path):
    """A database as a running OpenCode has it: everything is still in the write-ahead log."""
    with closing(sqlite3.connect(tmp_path / "running.db")) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = 0;" + SCHEMA)
        insert(connection, export())
        insert(connection, session(name="later"))
        for ending in ("", "-wal"):
            write(tmp_path / "live" / f"opencode.db{ending}", (tmp_path / f"running.db{ending}").read_bytes())
    return tmp_path / "live"


def test_rows_in_the_write_ahead_log_are_read_and_nothing_is_changed(tmp_path, live):
    before = {path: path.read_bytes() for path in live.iterdir()}
    for path in (live, live / "opencode.db", seal(tmp_path / "out.zip", live)):
        runs, problems = opened(path)
        assert (sorted(run.id for run, _ in runs), problems) == (["later", "s"], [])
    assert {path: path.read_bytes() for path in live.iterdir()} == before


def test_a_cut_write_ahead_log_is_reported(live):
    wal = live / "opencode.db-wal"
    wal.write_bytes(wal.read_bytes()[:-100])
    _, events, (problem,) = only_run(live / "opencode.db")
    assert (problem.file, events[-1]["type"]) == (str(wal), "gap")


@pytest.mark.parametrize(
    "data",
    [
        database()[:-512],
        database()[:-9],
        database(script="UPDATE part SET data = '{' WHERE id = 's-m1-p1'"),
        database(script="DELETE FROM message WHERE id = 's-m1'"),
        database(script="DROP TABLE message"),
    ],
    ids=["page lost", "page cut", "bad JSON", "message lost", "table lost"],
)
def test_a_damaged_database_never_passes_for_whole(tmp_path, data):
    runs, problems = opened(write(tmp_path / "opencode.db", data))
    assert problems
    assert not any("bug" in problem.message for problem in problems)
    assert all(of_type(events, "gap") for _, events in runs)


def test_rows_of_an_unknown_table_are_reported_with_their_session(tmp_path):
    script = """
        CREATE TABLE todo (session_id, content); INSERT INTO todo VALUES ('s', 'known');
        CREATE TABLE "sh""ell" (session_id, data); INSERT INTO "sh""ell" VALUES ('s', '{}'), ('s', '{}');
        CREATE TABLE seen (session_id, time); INSERT INTO seen VALUES ('other', 1);
        CREATE TABLE archive (session_id, data); INSERT INTO archive VALUES ('deleted', '{}');
    """
    runs, problems = opened(write(tmp_path / "o.db", database(export(), session(name="other"), script=script)))
    assert {run.id: len(of_type(events, "gap")) for run, events in runs} == {"s": 1, "other": 0}
    assert sorted(problem.message for problem in problems) == [
        "1 record of type archive was not read",
        "1 record of type seen was not read",
        '2 records of type sh"ell were not read',
    ]


@pytest.mark.parametrize("token", ["'tok-1'", "NULL"])
def test_sealing_a_database_warns_of_the_logins_in_it(tmp_path, token):
    script = f"CREATE TABLE account (email, access_token); INSERT INTO account VALUES ('a@b.c', {token})"
    path = write(tmp_path / "logs/opencode.db", database(script=script))
    outcome = trajscope("seal", path, "-o", tmp_path / "out.zip", "--json")
    assert (outcome.code, "logins or tokens are in opencode.db" in outcome.err) == (0, token != "NULL")
    assert b"tok-1" not in only_run(path)[0].manifest_json
