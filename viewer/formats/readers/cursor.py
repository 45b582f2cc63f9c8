"""Cursor: an agent transcript, mostly without ids, results or times, and what `--output-format stream-json` prints."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from viewer.files.compression import plain_name
from viewer.files.jsontext import parse_embedded
from viewer.files.location import Location
from viewer.formats.draft import Draft
from viewer.formats.kit.sessions import CWD, DEEPEST_SUBAGENT, MODE, Session, call_name, each_session, files_in
from viewer.formats.node import Node, record_type
from viewer.formats.reader import Reader, Score
from viewer.formats.source import Source
from viewer.formats.wire.chat import Call, Said, read_message

_BOOKKEEPING = ("turn_ended", "thinking", "interaction_query", "connection", "retry", "metadata")
_DELEGATING = ("Task", "Subagent")
_REFUSALS = frozenset({"rejected", "permissionDenied", "writePermissionDenied"})
_QUERY = re.compile(r"<user_query>(.*?)(?:</user_query>|\Z)", re.DOTALL)
# They differ each time that the same call is made.
_VOLATILE = ("toolCallId", "conversationId", "requestId")


def _is_turn(entry: Node) -> bool:
    if entry.get("role") not in ("user", "assistant") or entry.has("content"):
        return False
    return entry["message"].has("content") and not entry.has("uuid") and not entry["message"].has("role")


def _is_printed(entry: Node) -> bool:
    if entry.get("type") == "system":
        return entry.has("session_id", "apiKeySource", "cwd") and not entry.has("tools") and not entry.has("uuid")
    return entry.get("type") == "tool_call" and entry.has("session_id", "call_id", "tool_call")


def _typed(text: object) -> str | None:
    return query[1].strip() if isinstance(text, str) and (query := _QUERY.search(text)) else None


def _name_and_arguments(line: Node, key: str, body: Node) -> tuple[str | None, Any]:
    if key == "function":
        return call_name(line, body, "name"), parse_embedded(body.get("arguments"))
    arguments = body["args"]
    if key == "mcpToolCall" and arguments.has("toolName"):
        server = arguments.first("serverIdentifier", "providerIdentifier").text()
        return f"mcp__{server or ''}__{arguments.get('toolName')}", parse_embedded(arguments.get("args"))
    return key.removesuffix("ToolCall"), arguments.without(*_VOLATILE)


def _subagent_files(source: Source) -> list[Location]:
    """A `subagents` folder beside a transcript is its own only if no other transcript could claim it."""
    own, files = source.location, files_in(source, source.location.stem, "subagents")
    if beside := files_in(source, "subagents"):
        rivals = [file for file in files_in(source) if ".jsonl" in file.name and file != own]
        files += beside if own.parent.name == own.stem or not rivals else []
    return [file for file in files if plain_name(file.name).endswith(".jsonl")]


class _Transcript:
    def __init__(self, source: Source) -> None:
        self._session = session = Session(source, "cursor")
        session.draft.may_be_part = source.location.parent.name == "subagents"
        # The sub-agents that no call has claimed yet, each with its first prompt.
        self._left = {own: self._opening(own) for own in map(session.take_in, _subagent_files(source))}
        self._has_subagents = bool(self._left)
        # The printed calls that are running together.
        self._running: set[str | None] = set()
        self._batch: str | None = None

    @staticmethod
    def _opening(source: Source) -> str:
        text = next((read_message(line["message"]).text for line in source.head() if _is_turn(line)), "")
        return _typed(text) or str(text).strip()

    def read(self, lines: Iterable[Node]) -> Draft:
        session = self._session
        self._add_thread(lines)
        while self._left:
            del self._left[own := next(iter(self._left))]
            with session.under(session.subagent(own.document(), own.location.stem)):
                self._add_thread(own.stream())
        return session.finish(has_results=session.id is not None)

    def _add_thread(self, lines: Iterable[Node]) -> None:
        session = self._session
        for line in session.draft.each(lines, _BOOKKEEPING, parent=session.parent):
            if not isinstance(line.value, dict):
                continue
            kind = line.get("role") or record_type(line)
            session.at(line.get("timestamp" if line.has("timestamp") else "timestamp_ms"))
            if kind in ("user", "assistant", "tool", "system") and line.has("message"):
                self._add_turn(read_message(line["message"], "agent" if kind == "assistant" else None), kind)
            elif kind == "tool_call":
                self._add_printed_call(line)
            elif kind == "system" and line.get("subtype") == "init":
                session.id = session.id or line.name_at("session_id")
                session.models.declare(line.text_at("model"))
                session.note(line, CWD, line.text_at("cwd"))
                session.note(line, MODE, line.text_at("permissionMode"))
                session.draft.used()
            elif kind == "turn_ended" and line.get("status") in ("error", "aborted"):
                session.fail(line, line.get("error"), "error" if line.get("status") == "error" else "stopped")
            elif kind == "result" and line.get("is_error"):
                session.fail(line, line.get("result"))
            elif kind == "result":
                session.outcome = {"status": "finished"}
                session.draft.used()

    def _add_turn(self, said: Said, role: str) -> None:
        session = self._session
        for result in said.results:
            # A result may have an id that its call lacks.
            is_unnamed = not session.open_call(result.id) and session.open_call(None)
            session.result(result.at, None if is_unnamed else result.id, result.output, result.error)
        if role == "user":
            session.prompt(said.at, said.text, _typed(said.text))
        elif role != "assistant":
            session.say(said.at, role, said.text)
        else:
            said.role = "agent"
            if served := said.at.text_at("model"):
                session.model_call(said, None, served=served, usage=said.at.get("usage"))
            session.outcome = session.outcome if session.parent else None
            for call, action in zip(said.calls, session.reply(said), strict=True):
                if call.name in _DELEGATING:
                    self._add_subagent(call, action.setdefault("id", f"call#{action['seq']}"))

    def _add_subagent(self, call: Call, parent: str) -> None:
        prompt = str(call.at.holding(call.arguments).get("prompt")).strip()
        own = next((own for own, opening in self._left.items() if opening == prompt), None)
        if own is not None and self._session.depth < DEEPEST_SUBAGENT:
            del self._left[own]
            with self._session.under(parent):
                self._add_thread(own.stream())
        elif not self._has_subagents:
            self._session.lacks_subagent(call.at, parent)

    def _add_printed_call(self, line: Node) -> None:
        # The provider's own id may follow on a second line.
        session, call_id = self._session, (line.name_at("call_id") or "").partition("\n")[0] or None
        named = line["tool_call"]
        key = next((key for key in named.without() if key.endswith("ToolCall") or key == "function"), None)
        if key is None:
            return
        body = named[key]
        if not session.open_call(call_id):
            if not self._running:
                session.draft.settle()
                self._batch = f"b{len(session.draft.events)}"
            name, arguments = _name_and_arguments(line, key, body)
            if name is not None:
                action = session.call(Call(line, call_id, name, arguments), batch=self._batch)
                self._running.add(call_id)
                if name == "task":
                    session.lacks_subagent(line, action.get("id"))
        session.draft.used()
        if line.get("subtype") == "completed":
            self._running.discard(call_id)
            result = body["result"].lenient()
            ends = [key for key, value in result.without().items() if isinstance(value, dict)]
            end = result[ends[0]] if ends else result
            output = end.without("executionTime", "localExecutionTimeMs") or end.value
            has_failed = bool(ends) and "success" not in ends
            session.result(line, call_id, output, has_failed, end.get("exitCode"), not _REFUSALS.isdisjoint(ends))


def recognises(source: Source) -> Score:
    # What it prints is close to what Claude Code prints.
    return Score.DISTINCT if source.holds(_is_printed) else Score.MARKED.when(source.holds(_is_turn))


def read(source: Source) -> Iterator[Draft]:
    for lines in each_session(source.stream(), lambda line: line.get("subtype") == "init" and line.get("session_id")):
        yield _Transcript(source).read(lines)


READER = Reader("cursor", "Cursor agent transcript, or its stream-json output", recognises, read)
