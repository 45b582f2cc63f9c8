"""Gemini CLI: a session as one document or as lines, and what `--output-format stream-json` prints.

A message is written again whenever it grows, and its last line counts. Checkpoints and patches trim the history for
the model's sake, so they never replace what a message's own line recorded.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from viewer.files.jsonforms import comparable
from viewer.formats.draft import Draft
from viewer.formats.kit.gemini_tools import add_response
from viewer.formats.kit.model_calls import renamed_counts
from viewer.formats.kit.sessions import CWD, DEEPEST_SUBAGENT, REWOUND, Session, each_session, read_call
from viewer.formats.node import Node, record_type
from viewer.formats.reader import Reader, Score
from viewer.formats.source import Source
from viewer.formats.wire.chat import Call, Said, read_content

_TOKENS = {"input": "input", "output": "output", "cached": "cached_tokens", "thoughts": "reasoning_tokens"}
_CONTEXT = ("<session_context>", "<hook_context>", "<state_snapshot>", "This is the Gemini CLI. We are setting up")
_FOLDER = re.compile(r"(?:\*\*Workspace Directories:\*\*\s+-|currently working in the directory:) (.+)")
_ENDED = ("success", "error", "cancelled")


def _is_header(entry: Node) -> bool:
    return entry.has("sessionId") and (entry.has("projectHash") or entry.has("startTime", "messages"))


def _is_session(entry: Node) -> bool:
    is_reply = entry.get("type") == "gemini" and entry.has("id", "timestamp")
    messages = entry["messages"]
    first = islice(messages, 9) if isinstance(messages.value, list) else [messages]
    return is_reply or _is_header(entry) or any(part.get("type") == "gemini" for part in first)


def _is_printed(entry: Node) -> bool:
    if entry.get("type") == "init":
        return entry.has("session_id", "model", "timestamp")
    return entry.get("type") == "tool_use" and entry.has("tool_name", "tool_id", "timestamp")


def _type(record: Node) -> str | None:
    return record_type(record) or next((key for key in record.without() if key.startswith("$")), None)


class _Thread:
    """The messages of one agent."""

    def __init__(self, session: Session, source: Source, opened: set[str]) -> None:
        self._session, self._source, self._opened = session, source, opened
        self._id: str | None = None
        # The row of each message's last line.
        self._last: dict[str | None, int] = {}
        self._seen: set[str] = set()
        self._calls: set[int] = set()
        self._call_ids: set[str | None] = set()

    def read(self, records: Iterable[Node], start: int = 0) -> int:
        """The records are the file's from a row on. Gives the row after them."""
        session, draft, end = self._session, self._session.draft, start
        for record in records:
            if record.has("id", "type") and (key := record.lenient().name_at("id")):
                self._last[key] = end
            end += 1
        for record in draft.each(map(self._source.stream().__getitem__, range(start, end)), (), _type, session.parent):
            if record.has("$rewindTo"):
                session.add("rewind", record, note=REWOUND)
            elif record.has("$patch"):
                self._add_patch(record["$patch"])
            elif record.has("$set") or record.has("messages") or _is_header(record):
                header = record["$set"] if record.has("$set") else record
                self._note(header)
                for message in draft.each(header["messages"], parent=session.parent):
                    # In one document every message is written once.
                    self._add_once(message, record.has("$set"))
            else:
                self._add_once(record, True)
        return end

    def _note(self, header: Node) -> None:
        session = self._session
        self._id = self._id or header.name_at("sessionId")
        if session.parent is None:
            session.id = self._id
            session.draft.may_be_part |= header.get("kind") == "subagent"
        session.at(header.get("startTime"))
        session.draft.used()

    def _add_once(self, message: Node, recurs: bool) -> None:
        key = message.lenient().name_at("id")
        if recurs and key in self._seen:
            self._session.draft.used()
        elif isinstance(message.value, dict):
            self._seen.update(filter(None, [key]))
            self._add(self._source.stream()[self._last[key]] if key in self._last else message)

    def _add_patch(self, patch: Node) -> None:
        for update in (patch, *patch["updates"]):
            for call in update["toolCalls"]:
                if call.has("result") and self._session.open_call(call.name_at("id")):
                    add_response(self._session, call, call.name_at("id"), call["result"], call)
        if patch.get("removeIds"):
            self._session.add("compaction", patch, details={"removed": patch.get("removeIds")})
        self._session.draft.used()

    def _add(self, message: Node) -> None:
        session, kind = self._session, message.get("type")
        session.at(message.get("timestamp"))
        if kind in ("gemini", "model"):
            self._add_reply(message)
        elif kind == "user":
            self._add_user_turn(message)
        elif kind in ("info", "warning"):
            session.say(message, "notice", read_content(message, message.get("content"), "user").text)
        elif kind == "error":
            session.fail(message, read_content(message, message.get("content"), "user").text)

    def _add_user_turn(self, message: Node) -> None:
        session, said = self._session, read_content(message, message.get("content"), "user")
        for part in message["content"].each():
            call_id = part.lenient()["functionResponse"].name_at("id")
            # Nearly always the call's own record has given the result already.
            is_due = session.open_call(call_id) or (call_id and call_id not in self._call_ids)
            if part.has("functionResponse") and is_due:
                add_response(session, part, call_id, part, part.holding(None))
        if isinstance(said.text, str) and said.text.lstrip().startswith(_CONTEXT):
            if folder := _FOLDER.search(said.text):
                session.note(message, CWD, folder[1].strip())
            session.say(message, "notice", said.text)
        elif said.results:
            session.draft.used()
        else:
            session.prompt(message, said.text, read_content(message, message.get("displayContent"), "user").text)

    def _is_new(self, call: Call) -> bool:
        key = hash((call.id, call.name, comparable(call.arguments)))
        is_new = call.id is None or key not in self._calls
        self._calls.add(key)
        self._call_ids.add(call.id)
        return is_new

    def _add_reply(self, message: Node) -> None:
        session, said = self._session, read_content(message, message.get("content"), "assistant")
        for thought in message.lenient()["thoughts"]:
            words = (thought.text(), thought.text_at("subject"), thought.text_at("description"))
            said.reasoning += filter(None, [": ".join(filter(None, words))])
        recorded = [call for at in message["toolCalls"] for call in read_call(at, "id", "name", at.get("args"))]
        recorded = list(filter(self._is_new, recorded))
        listed = {call.id or call.name for call in recorded}
        inline = [call for call in said.calls if (call.id or call.name) not in listed and call.id not in self._call_ids]
        said.calls = [*recorded, *filter(self._is_new, inline)]
        usage = renamed_counts(message["tokens"], _TOKENS)
        session.model_call(said, message.text_at("model"), usage=usage)
        for call, action in zip(recorded, session.reply(said), strict=False):
            if agent := call.at.name_at("agentId"):
                self._add_subagent(call, agent, action.get("id"))
            if call.at.has("result") or call.at.get("status") in _ENDED:
                session.at(call.at.get("timestamp"))
                add_response(session, call.at, call.id, call.at["result"], call.at)

    def _add_subagent(self, call: Call, agent: str, parent: str | None) -> None:
        session, source = self._session, self._source
        if agent in self._opened:
            return
        self._opened.add(agent)
        paths = (f"{self._id}/{agent}.jsonl", f"{self._id}/{agent}.json", f"{agent}.jsonl")
        found = next(filter(None, (source.log.find(source.location.parent, path) for path in paths)), None)
        if found is None or session.depth >= DEEPEST_SUBAGENT:
            session.lacks_subagent(call.at, parent)
            return
        with session.under(parent):
            _Thread(session, own := session.take_in(found), self._opened).read(own.stream())


def _read_printed(session: Session, lines: Iterable[Node]) -> None:
    said: Said | None = None
    for line in session.draft.each(lines):
        kind = record_type(line)
        is_words = kind == "message" and line.get("role") == "assistant"
        # A reply is printed in pieces, and its calls one by one.
        if said and kind != "tool_use" and (said.calls or not is_words):
            session.reply(said)
            said = None
        if said is None and kind:
            session.at(line.get("timestamp"))
        if is_words or kind == "tool_use":
            said = said or Said(line, "agent")
            if is_words:
                said.parts = ["".join([*said.parts, line.text_at("content") or ""])]
            else:
                said.calls += read_call(line, "tool_id", "tool_name", line.get("parameters"))
            session.draft.used()
        elif kind == "init":
            session.id = session.id or line.name_at("session_id")
            session.models.declare(line.text_at("model"))
            session.draft.used()
        elif kind == "message":
            session.prompt(line, line.get("content"))
        elif kind == "tool_result":
            add_response(session, line, line.name_at("tool_id"), line["output"], line)
        elif kind == "error":
            session.add("error", line, message=line.get("message"))
        elif kind == "result" and line.get("status") == "success":
            session.outcome = {"status": "finished"}
            session.draft.used()
        elif kind == "result":
            session.fail(line, line["error"].get("message"))
    if said:
        session.reply(said)


def _session_id(record: Node) -> object:
    return record.get("session_id") if record.get("type") == "init" else record.get("sessionId")


def read(source: Source) -> Iterator[Draft]:
    is_printed = not source.holds(_is_session) and source.holds(_is_printed)
    start = 0
    for own in each_session(source.stream(), _session_id):
        session = Session(source, "gemini-cli")
        if is_printed:
            _read_printed(session, own)
        else:
            start = _Thread(session, source, set()).read(own, start)
        yield session.finish()


def recognises(source: Source) -> bool:
    return source.holds(lambda entry: _is_session(entry) or _is_printed(entry))


READER = Reader("gemini-cli", "Gemini CLI session, or its stream-json output", recognises, read, at_most=Score.MARKED)
