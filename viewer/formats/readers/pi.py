"""pi and OpenClaw: a session's lines, what `pi --mode json` prints, and OpenClaw's database of the same entries."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from viewer.files.compression import decompress
from viewer.formats.draft import Draft, section
from viewer.formats.kit.database import Database, declares, is_database, read_database
from viewer.formats.kit.model_calls import renamed_counts
from viewer.formats.kit.sessions import (
    CWD,
    DEEPEST_SUBAGENT,
    REWOUND,
    Session,
    each_session,
    exit_code_in,
    read_call,
)
from viewer.formats.node import Node, record_type
from viewer.formats.reader import Reader, Score
from viewer.formats.source import Source
from viewer.formats.wire.chat import read_content, result_content
from viewer.model.manifest import Json

_BOOKKEEPING = frozenset(
    {
        # A `custom` entry is an extension's own state, even where it looks like a call.
        *("custom", "label", "session_info", "model_change", "active_tools_change", "leaf", "title", "title_change"),
        # Printed events, which repeat what `message_end` holds.
        *("agent_start", "agent_end", "agent_settled", "turn_start", "turn_end", "message_start", "message_update"),
        *("tool_execution_start", "tool_execution_update", "tool_execution_end", "queue_update", "compaction_start"),
        *("auto_compaction_start", "auto_retry_start", "auto_retry_end", "usage"),
    }
)
_COMPACTIONS = ("compaction", "compaction_end", "auto_compaction_end", "compactionSummary", "context_edit", "reset")
_NOTICES = ("custom_message", "message/custom", "message/hookMessage", "branch_summary", "message/branchSummary")
_TOKENS = {"input": "input", "output": "output", "cacheRead": "cache_read_tokens", "cacheWrite": "cache_write_tokens"}
# OpenClaw writes copies of what it delivered as replies of these models.
_NOT_MODELS = ("delivery-mirror", "gateway-injected")
_SHELLS = ("bash", "exec", "process", "powershell")
_EXIT_CODE = re.compile(r"(?:Command|Process) exited with code (-?\d{1,10})[.)]?\s*\Z")
_REFUSED = re.compile(r"Tool (?:execution was|call) blocked|Blocked by user|[Ee]xec denied")
_TABLE = "transcript_events"
_INDEXES = re.compile(r"session_windows|transcript_event_identities|session_transcript_(?:active|index|fts)\w*")


def _is_ours(entry: Node) -> bool:
    if entry.get("type") == "session":
        return entry.has("id", "cwd") or entry.has("id", "timestamp")
    message = entry["message"]
    return entry.get("type") == "message" and (message.get("role") == "toolResult" or message.has("api", "stopReason"))


def _type(entry: Node) -> str | None:
    kind = record_type(entry)
    if kind not in ("message", "message_end"):
        return kind
    message = entry.get("message")
    return f"message/{message.get('role') if isinstance(message, dict) else None}"


class _Entries:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._thinking: str | None = None
        # For each entry, how many messages the file has up to it.
        self._reach: dict[str | None, int] = {}
        self._messages = 0

    def read(self, entries: Iterable[Node]) -> Draft:
        session = self._session
        for entry in session.draft.each(entries, _BOOKKEEPING, _type):
            if isinstance(entry.value, dict):
                kind = _type(entry) or ""
                message = entry["message"] if kind.startswith("message/") else entry
                session.at(entry.get("timestamp") if entry.has("timestamp") else message.get("timestamp"))
                self._add(kind, message, self._has_gone_back(entry, kind))
        return session.finish()

    def _has_gone_back(self, entry: Node, kind: str) -> bool:
        """Entries form a tree, and a branch begins at a message that does not follow the last one."""
        reach = self._reach.get(entry.name_at("parentId") or "", self._messages)
        has_gone_back = kind.startswith("message/") and reach < self._messages
        if kind.startswith("message/"):
            reach = self._messages = self._messages + 1
        self._reach[entry.name_at("id")] = reach
        return has_gone_back

    def _add(self, kind: str, record: Node, has_gone_back: bool = False) -> None:
        session = self._session
        if has_gone_back and kind == "message/user":
            session.add("rewind", record, note=REWOUND)
        if kind == "message/assistant":
            self._add_reply(record)
        elif kind == "message/toolResult":
            self._add_result(record)
        elif kind == "message/user":
            session.prompt(record, read_content(record, record.get("content"), "user").text)
        elif kind == "message/system":
            session.say(record, "system", read_content(record, record.get("content"), "user").text)
        elif kind == "message/bashExecution":
            ran = {"command": record.get("command"), "output": record.get("output")}
            session.add("user_command", record, **ran, exit_code=record.get("exitCode"))
        elif kind in _NOTICES:
            session.say(record, "notice", read_content(record, record.get_first("content", "summary"), "user").text)
        elif kind.removeprefix("message/") in _COMPACTIONS:
            session.add("compaction", record, summary=record.get("summary"))
        elif kind in ("session", "thinking_level_change"):
            session.id = session.id or (record.name_at("id") if kind == "session" else None)
            session.note(record, CWD, record.text_at("cwd"))
            self._thinking = record.text_at("thinkingLevel") or self._thinking
            session.draft.used()
        elif kind == "custom" and str(record.get("customType")).startswith(("openclaw", "model-snapshot")):
            session.agent = "openclaw"

    def _add_reply(self, message: Node) -> None:
        session, blocks = self._session, message["content"].each()
        calls = [block for block in blocks if isinstance(block.value, dict) and block.get("type") == "toolCall"]
        said = read_content(message, [block.value for block in blocks if block not in calls] or None, "assistant")
        for at in calls:
            said.calls += read_call(at, "id", "name", at.get_first("arguments", "input"))
        if (model := message.text_at("model")) in _NOT_MODELS:
            session.agent, said.role = "openclaw", "notice"
        else:
            usage = renamed_counts(message["usage"], _TOKENS)
            effort = None if session.parent else section(effort=message.text_at("thinkingLevel") or self._thinking)
            session.model_call(said, model, effort, served=message.text_at("responseModel"), usage=usage)
        session.reply(said)
        if (reason := message.get("stopReason")) in ("error", "aborted"):
            session.fail(message, message.get("errorMessage"), "error" if reason == "error" else "stopped")

    def _add_result(self, message: Node) -> None:
        session, details = self._session, message["details"].lenient()
        call_id, output = message.name_at("toolCallId"), result_content(message.get("content"))
        call = session.open_call(call_id) or {}
        if call and session.depth < DEEPEST_SUBAGENT:
            if details:
                self._add_subagents(details, call)
            if message.has("nestedCalls"):
                self._add_nested_calls(message["nestedCalls"], call)
        # OpenClaw tells of a failure in the details, with `isError` still false.
        has_failed = message.get("isError") or details.get("status") in ("error", "failed", "forbidden", "blocked")
        exit_code = details.get("exitCode")
        if exit_code is None and has_failed and call.get("name") in _SHELLS:
            exit_code = exit_code_in(output, _EXIT_CODE)
        is_refused = details.get("status") in ("forbidden", "blocked")
        is_refused |= bool(has_failed and exit_code is None and _REFUSED.match(str(details.get("error") or output)))
        session.result(message, call_id, output, has_failed, exit_code, is_refused)

    def _add_nested_calls(self, nested: Node, outer: Json) -> None:
        """The calls that a tool made itself, as from a script. Only whether they failed is kept of their results."""
        session = self._session
        with session.under(outer.get("id")):
            for at in nested["calls"]:
                for call in read_call(at, "id", "name", at.get("arguments")):
                    session.call(call, truncated=not at.has("arguments") or None)
                    if at.get("status") in ("ok", "error"):
                        error = at.get("error") or at.get("status") == "error"
                        session.result(at, call.id, None, error, has_succeeded=True, truncated=True)
            if nested.get("complete") is False:
                note = "Not all of the calls that this tool made were kept whole."
                session.add("gap", nested, what="events", why="not retained", note=note)

    def _add_subagents(self, details: Node, call: Json) -> None:
        """pi's sub-agent extension keeps their messages in the result. OpenClaw's are sessions of their own."""
        session = self._session
        if details.has("childSessionKey"):
            session.lacks_subagent(details, call.get("id"))
        for agent in (agent for agent in details["results"] if agent.has("agent", "messages")):
            with session.under(call.get("id")), session.under(session.subagent(agent, agent.text_at("agent"))):
                for message in session.draft.each(agent["messages"], parent=session.parent):
                    session.at(message.get("timestamp"))
                    self._add(f"message/{message.get('role')}", message)


def _stored(database: Database, rows: list[Json]) -> Iterator[Node]:
    for row in sorted(rows, key=lambda row: row["seq"] if type(row.get("seq")) is int else 0):
        packed = row.get("event_zstd")
        is_packed = isinstance(packed, bytes) and packed.startswith(b"\x28\xb5\x2f\xfd")
        text = decompress(packed)[0] if packed and is_packed else row.get("event_json")
        if entry := database.parsed(_TABLE, f"{row.get('session_id')}/{row.get('seq')}", text):
            yield entry


def read(source: Source) -> Iterator[Draft]:
    if not is_database("", source.data):
        for entries in each_session(source.stream(), lambda entry: entry.get("type") == "session" and entry.get("id")):
            yield _Entries(Session(source, "pi")).read(entries)
        return
    database = read_database(source, [_TABLE], _INDEXES)
    rows = sorted(database.tables.get(_TABLE, ()), key=lambda row: str(row.get("session_id")))
    for name, own in groupby(rows, key=lambda row: str(row.get("session_id"))):
        session = Session(source, "openclaw")
        session.id = session.draft.label = name
        draft = _Entries(session).read(_stored(database, list(own)))
        database.join(draft, name)
        yield database.described(draft)
    database.report_unjoined()


def recognises(source: Source) -> bool:
    return declares(source, _TABLE.encode()) or source.holds(_is_ours)


READER = Reader("pi", "pi or OpenClaw session", recognises, read, takes_bytes=is_database, at_most=Score.MARKED)
