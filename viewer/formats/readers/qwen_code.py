"""Qwen Code: Gemini's message parts in the envelope of Claude Code's lines, and what it prints as JSON."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from viewer.files.compression import plain_name
from viewer.formats.draft import Draft
from viewer.formats.kit.gemini_tools import add_response
from viewer.formats.kit.sessions import (
    BRANCH,
    CWD,
    DEEPEST_SUBAGENT,
    MODE,
    REWOUND,
    VERSION,
    Session,
    each_session,
    files_in,
    read_call,
)
from viewer.formats.node import Node, record_type
from viewer.formats.reader import Reader, Score
from viewer.formats.source import GLANCE, Source
from viewer.formats.wire.chat import Call, Said, read_message
from viewer.model.manifest import Json

_BOOKKEEPING = frozenset(
    f"system/{subtype}"
    for subtype in (
        *("ui_telemetry", "attribution_snapshot", "file_history_snapshot", "memory_catalog_snapshot", "custom_title"),
        *("parent_session", "session_source", "session_execution_engine", "session_model", "session_approval_mode"),
        *("session_workflow_mode", "session_artifact_event", "session_artifact_snapshot", "session_sources_snapshot"),
        *("agent_bootstrap", "agent_launch_prompt", "agent_retry", "agent_session_ready", "user_text_elements"),
        *("generated_ui_state", "branch_checkpoint", "goal_state", "goal_turn_end", "turn_result", "turn_attempt"),
        *("at_command", "slash_command", "omni_recall", "background_task_completed"),
    )
)
_STARTS = ("system/init", "system/session_start")
_PRINTED_BOOKKEEPING = ("stream_event", "control_request", "control_response", "control_cancel_request")
_TYPED = (None, "mid_turn_user_message")
_DELEGATING = ("agent", "task")


def _is_line(entry: Node) -> bool:
    return entry.has("uuid", "sessionId", "type") and (entry["message"].has("parts") or entry.has("systemPayload"))


def _type(line: Node) -> str | None:
    kind = record_type(line)
    return f"system/{line.get('subtype')}" if kind == "system" else kind


def _opening(source: Source) -> object:
    return next((read_message(line["message"]).text for line in source.head() if line.get("type") == "user"), None)


class _Lines:
    def __init__(self, source: Source, first: Node) -> None:
        self.session = session = Session(source, "qwen-code")
        session.draft.may_be_part = bool(first.get("isSidechain"))
        agent = first.name_at("agentId") if session.draft.may_be_part else None
        session.id = "/".join(filter(None, (first.name_at("sessionId"), agent))) or None
        # The sub-agents that no call has claimed yet, each with its call's id if that is known.
        self._left: dict[Source, str | None] = {}
        self._followed: set[str | None] = set()
        files = {plain_name(file.name): file for file in files_in(source, "..", "subagents", session.id or "")}
        for name in (name for name in files if name.endswith(".jsonl")):
            own, meta = session.take_in(files[name]), files.get(name.removesuffix("jsonl") + "meta.json")
            self._left[own] = session.take_in(meta).document().name_at("toolUseId") if meta else None

    def read(self, lines: Iterable[Node]) -> Draft:
        session = self.session
        self._add_thread(lines)
        while self._left:
            del self._left[own := next(iter(self._left))]
            with session.under(session.subagent(own.document(), own.document().lenient().text_at("agentName"))):
                self._add_thread(own.stream())
        return session.finish()

    def _add_thread(self, lines: Iterable[Node]) -> None:
        session = self.session
        for line in session.draft.each(lines, _BOOKKEEPING, _type, session.parent):
            if not isinstance(line.value, dict):
                continue
            session.at(line.get("timestamp"))
            for path, key in ((CWD, "cwd"), (VERSION, "version"), (BRANCH, "gitBranch")):
                session.note(line, path, line.text_at(key))
            if line.has("executionContext"):
                session.note(line, MODE, line["executionContext"].text_at("approvalMode"))
            kind = _type(line)
            if kind == "assistant" and line.has("message"):
                self._add_reply(line)
            elif kind in ("user", "tool_result") and line.has("message"):
                self._add_user_turn(line)
            elif kind and kind.startswith("system/"):
                self._add_system(line, line["systemPayload"].lenient())

    def _add_system(self, line: Node, payload: Node) -> None:
        session, subtype = self.session, line.get("subtype")
        if subtype == "chat_compression":
            session.add("compaction", line, details=payload.get("info"))
        elif subtype == "rewind":
            session.add("rewind", line, note=REWOUND)
        elif subtype == "slash_command" and payload.get("phase") == "invocation":
            session.say(line, "notice", payload.get("rawCommand"))
        elif str(payload["uiEvent"].get("event.name")).endswith(".api_error"):
            session.fail(line, payload["uiEvent"].get_first("error_message", "error"))

    def _add_reply(self, line: Node) -> None:
        session, said = self.session, read_message(line["message"], "agent")
        said.role = "agent"
        said.calls = [call for call in said.calls if not self._is_repeated(call)]
        session.model_call(said, line.text_at("model"), usage=line.get("usageMetadata"))
        for call, action in zip(said.calls, session.reply(said), strict=True):
            if self._left and session.depth < DEEPEST_SUBAGENT:
                self._add_subagent(call, action)

    def _is_repeated(self, call: Call) -> bool:
        waiting = self.session.open_call(call.id) if call.id else None
        return waiting is not None and (waiting["name"], waiting.get("arguments")) == (call.name, call.arguments)

    def _add_subagent(self, call: Call, action: Json) -> None:
        found = [own for own, call_id in self._left.items() if call_id and call_id == call.id]
        if not found and call.name in _DELEGATING and (prompt := call.at.holding(call.arguments).get("prompt")):
            found = [own for own, call_id in self._left.items() if not call_id and _opening(own) == prompt]
        for own in found[:1]:
            del self._left[own]
            self._followed.add(action.get("id"))
            with self.session.under(action.get("id")):
                self._add_thread(own.stream())

    def _add_user_turn(self, line: Node) -> None:
        session, state = self.session, line["toolCallResult"].lenient()
        parts = line["message"]["parts"]
        responses = [part for part in parts.each() if part.has("functionResponse")]
        for part in responses:
            call_id = part["functionResponse"].name_at("id") or state.name_at("callId")
            call_id = call_id if session.open_call(call_id) or not session.open_call(None) else None
            is_own = len(responses) == 1 or state.name_at("callId") == call_id
            call = session.open_call(call_id) or {}
            if call.get("name") in _DELEGATING and call.get("id") not in self._followed:
                self._add_summary(state if is_own else state.holding(None), call.get("id"))
            given = parts if len(responses) == 1 else part
            add_response(session, part, call_id, given, state if is_own else state.holding(None))
        if responses:
            return
        if line.get("type") == "tool_result" and state.has("callId"):
            add_response(session, line, state.name_at("callId"), parts, state)
        elif line.get("type") == "user" and line.get("subtype") in _TYPED:
            session.prompt(line, read_message(line["message"]).text, line["systemPayload"].get("displayText"))
        else:
            session.say(line, "notice", read_message(line["message"]).text)

    def _add_summary(self, state: Node, parent: str | None) -> None:
        """Without the sub-agent's own file, its calls may be in what the user was shown of it."""
        session, shown = self.session, state["resultDisplay"]
        if not shown.has("toolCalls") and (shown.has("subagentName") or state.get("status") != "error"):
            session.lacks_subagent(state, parent)
        with session.under(parent):
            for at in shown["toolCalls"]:
                for call in read_call(at, "callId", "name", at.get("args")):
                    session.call(call, truncated=not at.has("args") or None)
                    if at.get("status") in ("success", "failed"):
                        error = at.get("error") or at.get("status") == "failed"
                        state = at.holding({"status": "error" if error else None, "error": error})
                        add_response(session, at, call.id, at.first("responseParts", "result", "resultDisplay"), state)


class _Printed:
    """Its lines are laid out as Claude Code's are, but its results are worded as Gemini CLI's."""

    def __init__(self, source: Source) -> None:
        self._session = Session(source, "qwen-code")
        self._actions: dict[str | None, Json] = {}

    def read(self, lines: Iterable[Node]) -> Draft:
        session = self._session
        for line in session.draft.each(lines, _PRINTED_BOOKKEEPING, _type):
            kind, above = _type(line), line.lenient().name_at("parent_tool_use_id")
            session.parent = self._actions[above]["id"] if above and above in self._actions else above
            if kind in _STARTS:
                session.id = session.id or line.name_at("session_id")
                session.models.declare(line.text_at("model"))
                for path, key in ((CWD, "cwd"), (VERSION, "qwen_code_version"), (MODE, "permission_mode")):
                    session.note(line, path, line.text_at(key))
                session.draft.used()
            elif kind in ("assistant", "user") and line.has("message"):
                self._add_turn(read_message(line["message"]), is_reply=kind == "assistant")
            elif kind == "result":
                self._add_ending(line)
        return session.finish()

    def _add_turn(self, said: Said, is_reply: bool) -> None:
        session = self._session
        if is_reply:
            said.role = "agent"
            session.model_call(said, None, served=said.at.text_at("model"), usage=said.at.get("usage"))
            self._actions |= {call.id: action for call, action in zip(said.calls, session.reply(said), strict=True)}
            return
        for result in said.results:
            state = result.at.holding({"status": "error" if result.error else None})
            add_response(session, result.at, result.id, result.at.holding(result.output), state)
        session.prompt(said.at, said.text)

    def _add_ending(self, line: Node) -> None:
        session = self._session
        session.draft.used()
        for denial in line.lenient()["permission_denials"]:
            self._actions.get(denial.name_at("tool_use_id"), {})["accepted"] = False
        if line.get("is_error"):
            is_at_limit = str(line.get("subtype")).startswith("error_max")
            cause = line.lenient()["error"].get("message") or line.get("subtype")
            session.fail(line, cause, "stopped" if is_at_limit else "error")
        elif session.parent is None:
            session.outcome = {"status": "finished"}


def _is_printed(entry: Node) -> bool:
    return _type(entry) in _STARTS and entry.has("session_id", "qwen_code_version")


def recognises(source: Source) -> Score:
    return Score.DISTINCT.when(source.holds(lambda entry: _is_line(entry) or _is_printed(entry)))


def read(source: Source) -> Iterator[Draft]:
    if not source.holds(_is_line) and source.holds(_is_printed):
        for lines in each_session(source.stream(), lambda line: _type(line) in _STARTS and line.get("session_id")):
            yield _Printed(source).read(lines)
        return
    for lines in each_session(source.stream(), lambda line: line.get("sessionId")):
        opening = list(islice(lines, GLANCE))
        first = next((line for line in opening if line.has("sessionId")), opening[0])
        yield _Lines(source, first.lenient()).read(chain(opening, lines))


READER = Reader("qwen-code", "Qwen Code session, or its JSON output", recognises, read)
