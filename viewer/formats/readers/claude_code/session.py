"""Makes events of a session's lines, and a manifest of what they say about it."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from viewer.formats.draft import Draft, section, stated
from viewer.formats.kit.model_calls import ModelCalls, token_usage
from viewer.formats.node import Node
from viewer.formats.readers.claude_code.blocks import LOCAL_MODEL, block_node, plain_block
from viewer.formats.readers.claude_code.prompts import Queue, Task
from viewer.formats.readers.claude_code.results import add_result, is_preview
from viewer.formats.readers.claude_code.subagents import Subagents
from viewer.formats.readers.claude_code.threads import TURNS, Thread, kind_of
from viewer.formats.source import Source
from viewer.formats.wire.chat import Call, Result, Said, add_text, add_words, read_message, result_content
from viewer.model.manifest import Json
from viewer.text.times import time_text

_DEEPEST_SUBAGENT = 30
_BOOKKEEPING = frozenset(
    {
        # Titles, links and the state of the interface.
        *("summary", "custom-title", "ai-title", "task-summary", "last-prompt", "tag", "pr-link", "frame-link"),
        *("agent-name", "agent-color", "agent-setting", "mode", "permission-mode", "worktree-state", "relocated"),
        *("bridge-session", "atis-latch", "isolation-latch", "cost-state", "speculation-accept", "dev-mods"),
        *("artifact-comment-monitor", "artifact-autoreact-ledger", "history-suppression", "observer-ref"),
        # What undoing, attributing and trimming the context need.
        *("file-history-snapshot", "file-history-delta", "attribution-snapshot", "content-replacement"),
        *("fork-context-ref", "marble-origami-commit", "marble-origami-snapshot"),
        # Signs of life, and pieces of what other lines hold whole. A workflow's journal has `started`.
        *("progress", "started", "stream_event", "tool_progress", "tool_use_summary", "rate_limit_event"),
        *("auth_status", "prompt_suggestion", "keep_alive", "control_request", "control_response"),
    }
)
# The `system` lines that hold no words, and tell of hooks, tasks, timing or the connection.
_QUIET_SUBTYPES = re.compile(
    r"(?:hook|task|memory|session|api|model_refusal|permission|plugin|control_request|bridge)_\w+|\w+_changed"
    r"|turn_duration|stop_hook_summary|agents_killed|microcompact_boundary|files_persisted|elicitation_complete|status"
    r"|thinking(?:_tokens)?|notification|informational|local_command(?:_output)?|mirror_error|worker_shutting_down"
)
# By the keys of a session's lines and of printed ones.
_FACTS = {
    "sessionId": "session",
    "session_id": "session",
    "agentId": "agent",
    "timestamp": "started",
    "cwd": "cwd",
}
_SETTINGS = {
    "version": "agent.version",
    "claude_code_version": "agent.version",
    "gitBranch": "environment.repository.branch",
    "permissionMode": "environment.policy.effective.permission_mode",
}


@dataclass
class _Speaker:
    """One agent, as its thread is read."""

    parent: str | None
    depth: int
    # One reply is split over several lines, each repeating its usage.
    replies: dict[Any, Json] = field(default_factory=dict)
    # The lines that a prompt has followed.
    prompted_after: set[str] = field(default_factory=set)
    # The model and effort of the last reply, if they are the run's usual ones for that model, and the model's name.
    usual: tuple[Any, Any] | None = None
    model: str | None = None
    usage: Any = None


class Session:
    def __init__(self, draft: Draft, source: Source, subagents: Subagents, denied: Container[str | None]) -> None:
        self._draft, self._source, self._subagents, self._denied = draft, source, subagents, denied
        self._calls, self._task, self._queue = ModelCalls(draft), Task(), Queue(draft)
        self._first: Json = {"name": "claude-code"}
        self._unseen_facts = dict(_FACTS)
        self._settings: list[Any] = []
        self._outcome: Json | None = None
        self._has_turn = False
        # A printed session names the model that was asked for, which the next reply's model then stands for.
        self._requested: str | None = None
        self._requested_for: dict[str | None, str] = {}

    def read(self, main: Thread) -> None:
        self._add_thread(main, _Speaker(None, 0))
        self._queue.show_unsent()
        for thread in self._subagents.unclaimed():
            self._add_named_agent(thread, None, 1)
        self._draft.manifest = self._manifest()

    def _add_named_agent(self, thread: Thread, parent: str | None, depth: int) -> None:
        if opening := thread.opening():
            agent = f"agent-{len(self._draft.events)}"
            self._draft.add("subagent", opening, id=agent, name=thread.agent, parent=parent)
            parent = agent
        self._add_thread(thread, _Speaker(parent, depth))

    def _add_thread(self, thread: Thread, speaker: _Speaker) -> None:
        draft, parent = self._draft, speaker.parent
        for line in draft.each(thread, _BOOKKEEPING, kind_of, parent):
            if not isinstance(line.value, dict):
                continue
            kind, place = kind_of(line), {"time": time_text(line.value.get("timestamp")), "parent": parent}
            if not speaker.depth:
                self._note_settings(line, place)
            if kind in TURNS and (block := plain_block(line.value, kind)):
                self._add_plain_turn(line, block, speaker, place)
            elif kind == "assistant":
                self._add_reply(line, speaker, place)
            elif kind == "user":
                self._add_user_turn(line, speaker, place)
            elif kind == "system":
                self._add_system(line, place)
            elif kind == "attachment" and line.lenient()["attachment"].get("type") == "queued_command":
                self._queue.attach(line, **place)
            elif kind == "attachment":
                draft.add("attachment", line, content=line.get("attachment"), **place)
            elif kind == "queue-operation":
                self._queue.operate(line, place["time"])
            elif kind == "conversation_reset":
                draft.add("compaction", line, **place)
            elif kind == "result":
                self._add_ending(line, place)

    def _add_plain_turn(self, line: Node, block: Json, speaker: _Speaker, place: Json) -> None:
        """What `_add_reply` or `_add_user_turn` would make of it."""
        draft, kind, time, parent = self._draft, block["type"], place["time"], speaker.parent
        self._has_turn = True
        if kind == "tool_result":
            at, call_id, output = block_node(line, block), block["tool_use_id"], block.get("content")
            if type(output) is str and not (block.get("is_error") or call_id in self._denied or is_preview(output)):
                draft.add_result(at, output, id=call_id, time=time, parent=parent)
            else:
                result = Result(at, call_id, None, result_content(output), block.get("is_error") or None)
                add_result(draft, self._source, line, result, call_id in self._denied, place)
            return
        message = line["message"]
        seq = self._model_call(line, message, speaker, place)["seq"]
        if not speaker.depth:
            self._task.answered()
            self._outcome = None
        if kind == "tool_use":
            call = Call(block_node(line, block), block["id"], block["name"], block["input"])
            self._add_calls(line, [call], speaker, f"b{seq}", time)
        else:
            role = "agent" if kind == "text" else "reasoning"
            draft.add("message", message, role=role, text=block[kind], time=time, parent=parent)

    def _said(self, line: Node, role: str) -> Said:
        message = line["message"]
        said = read_message(message, role)
        said.role = said.role or role
        self._has_turn = True
        if message.value is not None:
            self._draft.used()
        return said

    def _add_reply(self, line: Node, speaker: _Speaker, place: Json) -> None:
        draft, said = self._draft, self._said(line, "agent")
        is_local = said.at.get("model") == LOCAL_MODEL
        seq = len(draft.events) if is_local else self._model_call(line, said.at, speaker, place)["seq"]
        if not speaker.depth:
            has_failed = line.get("isApiErrorMessage") or (is_local and line.get("error"))
            if has_failed or not is_local:
                self._task.answered()
                self._outcome = {"status": "error", "message": str(said.text)} if has_failed else None
        self._add_content(line, said, speaker, f"b{seq}", place)

    def _model_call(self, line: Node, message: Node, speaker: _Speaker, place: Json) -> Json:
        fields = message.value if type(message.value) is dict else message.object() or {}
        key = fields["id"] if type(fields.get("id")) is str else message.name_at("id")
        if key is None or (reply := speaker.replies.get(key)) is None:
            if not speaker.depth and self._draft.settle():
                speaker.replies.clear()
            reply = speaker.replies[key] = self._new_model_call(line, message.text_at("model"), speaker, place)
        content, usage = fields.get("content"), fields.get("usage")
        reply["output"] += content if isinstance(content, list) else [] if content is None else [content]
        if ("usage" not in reply or usage != speaker.usage) and (counts := token_usage(usage)):
            reply["usage"], speaker.usage = counts, usage
        return reply

    def _new_model_call(self, line: Node, served: str | None, speaker: _Speaker, place: Json) -> Json:
        effort = line.value.get("effort")
        if speaker.usual == (served, effort):
            return self._draft.add("model_call", line, model=speaker.model, served=served, output=[], **place)
        if self._requested and not speaker.depth:
            self._requested_for[served], self._requested = self._requested, None
        event = self._calls.add(
            line, self._requested_for.get(served), section(effort=effort), served=served, output=[], **place
        )
        speaker.usual, speaker.model = None if "parameters" in event else (served, effort), event["model"]
        return event

    def _add_user_turn(self, line: Node, speaker: _Speaker, place: Json) -> None:
        said = self._said(line, "user")
        if said.parts and not said.results and not (line.get("isMeta") or line.get("isCompactSummary")):
            if follows := line.name_at("parentUuid"):
                if follows in speaker.prompted_after:
                    note = "The user went back to an earlier point; the model no longer saw what came after it."
                    self._draft.add("rewind", line, note=note, **place)
                speaker.prompted_after.add(follows)
            if not speaker.depth:
                self._task.hear(said.parts)
                self._queue.sent(said.text)
        self._add_content(line, said, speaker, None, place)

    def _add_content(self, line: Node, said: Said, speaker: _Speaker, batch: str | None, place: Json) -> None:
        draft = self._draft
        for result in said.results:
            add_result(draft, self._source, line, result, result.id in self._denied, place)
        add_words(draft, said, **place)
        if said.calls:
            self._add_calls(line, said.calls, speaker, batch, place["time"])

    def _add_calls(self, line: Node, calls: list[Call], speaker: _Speaker, batch: str | None, time: str | None) -> None:
        # A sub-agent within the session's own file was written when it ended, all under the folder of that moment.
        cwd = None if speaker.depth and line.source is self._source else line.text_at("cwd") or None
        started, under = [], speaker.parent
        for call in calls:
            at, call_id, name, arguments, *_ = call
            action = self._draft.add(
                "action", at, id=call_id, name=name, arguments=arguments, batch=batch, cwd=cwd, time=time, parent=under
            )
            started.append((call, action.get("id")))
        for call, parent in started if self._subagents.are_expected and speaker.depth < _DEEPEST_SUBAGENT else ():
            if call.id is not None:
                self._add_subagents(call, str(parent), speaker.depth + 1)

    def _add_subagents(self, call: Call, parent: str, depth: int) -> None:
        threads = self._subagents.started_by(call)
        for thread in threads:
            if len(threads) == 1 and not thread.workflow:
                self._add_thread(thread, _Speaker(parent, depth))
            else:
                self._add_named_agent(thread, parent, depth)
        if not threads and (agent := self._subagents.missing(call)):
            note = f"The transcript of sub-agent {agent} is not among the opened files."
            self._draft.add("gap", call.at, what="subagent", why="not retained", note=note, parent=parent)

    def _note_settings(self, line: Node, place: Json) -> None:
        fields = line.value
        for key in () if fields.keys().isdisjoint(self._unseen_facts) else list(self._unseen_facts):
            if fields.get(key):
                fact = self._unseen_facts.pop(key)
                self._first.setdefault(fact, line[key].time() if fact == "started" else line.name_at(key))
        settings, before = list(map(fields.get, _SETTINGS)), self._settings
        self._settings = settings
        for key, path in _SETTINGS.items() if settings != before else ():
            if fields.get(key) not in (None, ""):
                self._first.setdefault(path, line.name_at(key))
                self._calls.note(line, path, fields[key], **place)

    def _add_system(self, line: Node, place: Json) -> None:
        subtype = line.get("subtype")
        if subtype == "compact_boundary":
            self._draft.add("compaction", line, details=line.get_first("compactMetadata", "compact_metadata"), **place)
        elif subtype == "init":
            self._requested = line.text_at("model")
            self._calls.declare(self._requested)
            # Amp prints the same layout.
            if not (line.has("claude_code_version") or line.has("apiKeySource")):
                self._first["name"] = None
            self._first.setdefault("tools", [{"name": tool.text()} for tool in line["tools"]] or None)
        elif line["error"]:
            error = line["error"].lenient()
            self._draft.add("error", line, message=error.get("message") or error.text() or "API error", **place)
        elif not line.get("content") and subtype and not _QUIET_SUBTYPES.fullmatch(str(subtype)):
            self._draft.unread(line, f"system/{subtype}", parent=place["parent"])
        else:
            add_text(self._draft, line, "notice", line.get("content"), **place)
            if subtype == "local_command" and place["parent"] is None:
                self._task.hear([line.get("content") or ""])
        self._draft.used()

    def _add_ending(self, line: Node, place: Json) -> None:
        """A workflow's journal has lines of this type too, which only repeat what its agents answered."""
        self._draft.used()
        if not line.has("subtype"):
            return
        subtype, text = str(line.get("subtype")), line.get("result")
        if not self._has_turn:
            note = "Only the result was printed. With --output-format stream-json --verbose the calls are too."
            self._draft.add("gap", line, what="events", why="not retained", note=note)
            add_text(self._draft, line, "agent", text, **place)
        if subtype.startswith("error_max"):
            self._outcome = {"status": "stopped", "message": subtype}
        elif subtype != "success" or line.get("is_error"):
            errors = "; ".join(str(error.value) for error in line["errors"].each())
            self._outcome = {"status": "error", "message": errors or str(text or subtype)}
        else:
            self._outcome = {"status": "finished"}
        self._first["source"] = section(usage=line.get("usage"), cost_usd=line.get("total_cost_usd"))

    def _manifest(self) -> Json:
        first = self._first
        agent, cwd = first.get("agent") if self._draft.may_be_part else None, first.get("cwd")
        return stated(
            {
                "run_id": "/".join(filter(None, (first.get("session"), agent))) or None,
                "started": first.get("started"),
                "task": self._task.section(cwd, configuration=section(cwd=cwd)),
                "environment": section(
                    repository=section(branch=first.get(_SETTINGS["gitBranch"])),
                    policy=section(effective=section(permission_mode=first.get(_SETTINGS["permissionMode"]))),
                ),
                "agent": section(name=first["name"], version=first.get("agent.version"), tools=first.get("tools")),
                "models": self._calls.models,
                "capture": section(boundaries=["tool"], source=first.get("source")),
                "outcome": self._outcome,
            }
        )
