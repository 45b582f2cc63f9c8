"""GitHub Copilot CLI: a session's `events.jsonl`. The SDK and the VS Code extension write the same events."""

import re
from collections.abc import Iterable, Iterator

from viewer.files.jsonforms import canonical
from viewer.files.jsontext import parse_embedded
from viewer.formats.draft import Draft, section
from viewer.formats.kit.sessions import (
    BRANCH,
    COMMIT,
    CWD,
    MODE,
    REWOUND,
    VERSION,
    Session,
    call_name,
    each_session,
    exit_code_in,
)
from viewer.formats.node import Node, record_type
from viewer.formats.reader import Reader, Score
from viewer.formats.source import Source
from viewer.formats.wire.chat import Call, read_content
from viewer.model.manifest import Json

# By the word before the first dot. They are signs of life, settings, or pieces of what other events hold whole.
_BOOKKEEPING = {
    "session": """idle title_changed remote_steerable_changed usage_info usage_checkpoint quota_observation
        compaction_start auto_mode_resolved auto_tier_recommendation auto_tier_switch_failed model_deselected
        mode_changed mode_notice_delivered session_limits_changed plan_changed todos_changed workspace_file_changed
        schedule_created schedule_cancelled schedule_rearmed autopilot_objective_changed autopilot_stopped handoff
        indexed_search completion_receipt permission_recovery binary_asset custom_notification tools_updated
        fusion_route_started fusion_route_failed fusion_resolved fusion_completed background_tasks_changed
        managed_settings_resolved managed_settings_enforced skills_loaded custom_agents_updated extensions_loaded
        mcp_servers_loaded mcp_server_status_changed canvas.opened canvas.closed canvas.recorded canvas.removed
        usage_record""",
    "assistant": """turn_start turn_end turn_retry intent idle usage message_start message_delta reasoning_delta
        streaming_delta tool_call_delta fusion_phase_completed fusion_phase_failed""",
    "model": """call_start call_finished call_final_result call_failure turn_started turn_ended turn_failed message
        response messages_snapshot model_call_started model_call_success model_call_failure tool_execution telemetry
        captured_assignment_context""",
    "tool": "execution_partial_result execution_progress shell_output",
    "tool_search": "activated",
    "skill": "invoked_ref context_delivered context_delivered_ref",
    "subagent": "configured completed selected deselected",
    "hook": "start end progress",
    "permission": """carriedForward messageAuthorization messageAuthorizationRead messageAuthorizationDegraded
        assentDetected contextualAuthorization""",
    "sandbox": "decision",
    "instruction": "update",
    "human_response": "recorded",
    "pending_messages": "modified",
    "workflow": "run_started run_updated run_settled",
    **dict.fromkeys(("user_input", "elicitation", "external_tool", "exit_plan_mode"), "requested completed"),
}
_KNOWN = frozenset(f"{group}.{name}" for group, names in _BOOKKEEPING.items() for name in names.split())
_MARKS = ("session.start", "session.resume", "user.message", "assistant.message", "tool.execution_start")
_NOTICES = {
    "system.message": ("system", "content"),
    "system.notification": ("notice", "content"),
    "session.info": ("notice", "message"),
    "session.warning": ("notice", "message"),
    "session.task_complete": ("notice", "summary"),
    "skill.invoked": ("notice", "content"),
    "assistant.reasoning": ("reasoning", "content"),
}
_COMPACTIONS = ("session.compaction_complete", "session.truncation", "session.context_cleared")
_SHELLS = re.compile(r"(?:read_|write_)?(?:bash|powershell)|(?:local_)?shell")
_EXIT_CODE = re.compile(r"<[^<>\n]*with exit code (-?\d{1,10})>\s*\Z")


def _is_event(entry: Node) -> bool:
    return entry.get("type") in _MARKS and isinstance(entry.get("data"), dict)


def _session_id(line: Node) -> object:
    return line.get("type") == "session.start" and not line.has("agentId") and line["data"].get("sessionId")


def _call_id(holder: Node, key: str = "toolCallId") -> str | None:
    """The editor adds a suffix to an id in some events and not in others."""
    return (name.partition("__vscode-")[0] or None) if (name := holder.name_at(key)) else None


def _read_call(at: Node, name_key: str) -> Call | None:
    tool = call_name(at, at, name_key)
    return None if tool is None else Call(at, _call_id(at), tool, parse_embedded(at.get("arguments")))


def _stated_exit_code(data: Node, result: Node) -> object:
    states = (data.lenient()["shellExecution"], *result["contents"])
    return next((state.get("exitCode") for state in states if state.has("exitCode")), None)


class _Events:
    def __init__(self, source: Source) -> None:
        self.session = Session(source, "copilot-cli")
        self._chosen: str | None = None
        self._effort: str | None = None
        # The parent of each sub-agent's events, by its own id and by its call's.
        self._parents: dict[str | None, str] = {}
        # The parent of each call that is still open, since not every event of a call names its agent.
        self._makers: dict[str | None, str | None] = {}
        # Calls that began before the reply that asks for them was written.
        self._early: set[str | None] = set()
        self._asked: dict[str | None, str | None] = {}
        self._denied: set[str | None] = set()
        self._has_results = True

    def read(self, lines: Iterable[Node]) -> Draft:
        session = self.session
        for line in session.draft.each(lines, _KNOWN):
            if isinstance(line.value, dict):
                session.at(line.get("timestamp"))
                data = line["data"]
                session.parent = self._parent(line, data.lenient())
                self._add(line, record_type(line) or "", data)
        return session.finish(self._has_results)

    def _parent(self, line: Node, data: Node) -> str | None:
        names = list(filter(None, (line.name_at("agentId"), _call_id(data, "parentToolCallId"))))
        call = _call_id(data)
        if call and str(line.get("type")).startswith("subagent."):
            names.append(call)
        if not names:
            return self._makers.get(call)
        parent = next((self._parents[name] for name in reversed(names) if name in self._parents), None)
        if parent is None:
            self.session.parent = None
            parent = self.session.subagent(line, data.text_at("agentName") or names[0])
        self._parents |= dict.fromkeys(names, parent)
        return parent

    def _add(self, line: Node, kind: str, data: Node) -> None:
        session = self.session
        if kind == "assistant.message":
            self._add_reply(data)
        elif kind in ("tool.execution_start", "tool.user_requested"):
            if call := _read_call(data, "toolName"):
                self._start(call, kind == "tool.user_requested")
        elif kind == "tool.execution_complete":
            self._add_result(data)
        elif kind == "user.message":
            self._add_prompt(data)
        elif kind in _NOTICES:
            session.say(data, _NOTICES[kind][0], data.get(_NOTICES[kind][1]))
        elif kind in _COMPACTIONS:
            session.add("compaction", line, details=data.value)
        elif kind == "session.snapshot_rewind":
            session.add("rewind", line, note=REWOUND)
        elif kind in ("session.error", "subagent.failed"):
            session.fail(line, data.get_first("message", "error"))
        elif kind in ("abort", "agent.interrupted"):
            session.fail(line, data.get("reason"), "stopped")
        elif kind == "result":
            # The last line that `copilot -p` prints.
            session.id = session.id or line.name_at("sessionId")
            session.outcome = session.outcome or {"status": "error" if line.get("exitCode") else "finished"}
        elif not self._note(kind, data):
            return
        session.draft.used()

    def _note(self, kind: str, data: Node) -> bool:
        """Takes in an event that changes only what later ones mean. False if it is of no such type."""
        session = self.session
        if kind in ("session.start", "session.resume", "session.model_change"):
            session.id = session.id or data.name_at("sessionId")
            session.agent = "copilot-vscode" if data.has("vscodeVersion") else session.agent
            session.note(data, VERSION, data.name_at("copilotVersion"))
            self._note_context(data["context"])
            if session.parent is None and (model := data.first("newModel", "selectedModel").text()):
                self._chosen, self._effort = model, data.text_at("reasoningEffort")
        elif kind == "session.context_changed":
            self._note_context(data)
        elif kind == "session.permissions_changed":
            session.note(data, MODE, "allow all" if data.get("allowAllPermissions") else "ask")
        elif kind == "permission.requested":
            self._asked[data.name_at("requestId")] = _call_id(data["permissionRequest"])
        elif kind == "permission.completed":
            asked = self._asked.pop(data.name_at("requestId"), None)
            if str(data["result"].get("kind")).startswith(("denied", "reject")):
                self._deny(_call_id(data) or asked)
        elif kind == "session.shutdown":
            if data.get("shutdownType") == "error":
                session.fail(data, data.get("errorReason"))
        else:
            return kind == "subagent.started"
        return True

    def _note_context(self, context: Node) -> None:
        for path, key in ((CWD, "cwd"), (BRANCH, "branch"), (COMMIT, "headCommit")):
            self.session.note(context, path, context.text_at(key))

    def _deny(self, call_id: str | None) -> None:
        self._denied.add(call_id)
        if call_id and (action := self.session.draft.open_call(call_id, self._makers.get(call_id))):
            action["accepted"] = False

    def _add_prompt(self, data: Node) -> None:
        if str(data.get("source")).startswith(("skill", "system")) or data.get("isAutopilotContinuation"):
            self.session.say(data, "notice", data.get("content"))
        else:
            self.session.prompt(data, data.get("content"))
        for attachment in data["attachments"]:
            self.session.add("attachment", attachment, content=attachment.value)

    def _add_reply(self, data: Node) -> None:
        session, said = self.session, read_content(data, data.get("content"), "assistant")
        said.reasoning += filter(None, [data.text_at("reasoningText")])
        said.hosted += data["serverTools"].each() if data.has("serverTools") else ()
        for request in data["toolRequests"]:
            if (call_id := _call_id(request)) in self._early:
                self._early.remove(call_id)
            elif call := _read_call(request, "name"):
                said.calls.append(call)
        served = data.text_at("model")
        # "auto" names no model, and a sub-agent has a model of its own.
        requested = None if served and (self._chosen == "auto" or session.parent) else self._chosen
        effort = None if session.parent else section(effort=self._effort)
        session.model_call(said, requested, effort, served=served, usage=data.object())
        for call, action in zip(said.calls, session.reply(said), strict=True):
            self._remember(call, action)

    def _start(self, call: Call, is_users: bool) -> None:
        if (action := self.session.open_call(call.id)) is None:
            self._early.add(call.id)
            self._remember(call, self.session.call(call, requestor="user" if is_users else None))
            return
        # A hook can change a call before it runs.
        asked, ran = action.get("arguments"), call.arguments
        if type(asked) is type(ran) is dict and asked != ran and canonical(asked) != canonical(ran):
            action |= {"arguments": ran, "proposed": asked}

    def _remember(self, call: Call, action: Json) -> None:
        if call.id:
            self._parents[call.id], self._makers[call.id] = action["id"], self.session.parent

    def _add_result(self, data: Node) -> None:
        call_id, result, error = _call_id(data), data["result"].lenient(), data["error"].lenient()
        output = result.get("content") if result.has("content") else result.value
        message = error.text_at("message") or error.text()
        is_lacking = output is None and not message
        self._has_results &= not is_lacking
        # Older versions name the model only here.
        if self.session.parent is None and not self.session.models.is_any_known:
            self.session.models.declare(None, served=data.text_at("model"))
        exit_code = _stated_exit_code(data, result) if data.has("shellExecution") or result.has("contents") else None
        if exit_code is None and _SHELLS.fullmatch((self.session.open_call(call_id) or {}).get("name", "")):
            exit_code = exit_code_in(output or message, _EXIT_CODE)
        self.session.result(
            data,
            call_id,
            message if output is None else output,
            message or data.get("success") is False,
            exit_code,
            error.get("code") in ("denied", "rejected") or (call_id in self._denied and not data.get("success")),
            has_succeeded=is_lacking and data.get("success") is True,
            truncated=is_lacking or None,
        )
        self._denied.discard(call_id)
        self._makers.pop(call_id, None)


def read(source: Source) -> Iterator[Draft]:
    for lines in each_session(source.stream(), _session_id):
        draft = _Events(source).read(lines)
        if source.location.stem == "events":
            draft.label = source.location.parent.name
        yield draft


READER = Reader(
    "copilot-cli", "GitHub Copilot CLI session", lambda source: source.holds(_is_event), read, at_most=Score.MARKED
)
