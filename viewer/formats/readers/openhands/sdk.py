"""The events of the OpenHands 1.x SDK, each of which names its `kind`."""

from viewer.files.jsontext import parse_embedded
from viewer.formats.draft import stated
from viewer.formats.node import Node
from viewer.formats.readers.openhands.conversation import Conversation, metrics_in
from viewer.formats.wire.chat import add_message, add_text, read_message, result_content
from viewer.model.manifest import Json

_BOOKKEEPING = (
    *("CondensationRequest", "LLMCompletionLogEvent", "SecurityAnalysisEvent", "StreamingDeltaEvent", "TokenEvent"),
    "ConversationStateUpdateEvent",
)
_ANSWERS = ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation")
_NOTICES = {
    "Condensation": "compaction",
    "CondensationSummaryEvent": "compaction",
    "ConversationErrorEvent": "error",
    "ServerErrorEvent": "error",
    "AgentErrorEvent": "error",
    "PauseEvent": "interrupt",
    "InterruptEvent": "interrupt",
}
_ROOT = "__root__"


class SdkEvents:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation, self._draft = conversation, conversation.draft
        # For each event, the nearest one at or above it that is not bookkeeping.
        self._anchors: dict[str | None, str | None] = {_ROOT: None}
        self._leaf: str | None = None
        # An ACP agent's calls are written again as they progress. By id: the action, and the result once there is one.
        self._acp_calls: dict[str | None, Json] = {}
        self._acp_results: dict[str | None, Json] = {}

    def add(self, event: Node) -> None:
        conversation, draft = self._conversation, self._draft
        kind, call_id, time = event.text_at("kind"), event.name_at("tool_call_id"), event["timestamp"].time()
        self._follow_branch(event, kind, time)
        if kind == "ActionEvent":
            self._add_action(event, call_id, time)
        elif kind == "ACPToolCallEvent":
            self._add_acp_call(event, call_id, time)
        elif kind == "ObservationEvent":
            seen = event["observation"].lenient()
            content = seen.first("content", "output")
            output = result_content(content.value) if content else seen.without("kind")
            conversation.add_result(event, call_id, output, seen, seen.get("is_error") or seen.get("error"))
        elif kind in _ANSWERS and call_id:
            cause = event.get_first("error", "rejection_reason") or True
            draft.add_result(event, None, id=call_id, time=time, error=cause)
            if kind == "UserRejectObservation":
                conversation.refuse(call_id)
        elif kind == "MessageEvent":
            add_message(draft, event["llm_message"], time=time)
        elif kind == "SystemPromptEvent":
            add_text(draft, event, "system", result_content(event.get("system_prompt")), time=time)
            conversation.tools = event.get("tools")
        elif kind == "HookExecutionEvent":
            self._add_hook(event, time)
        elif kind == "ConversationStateUpdateEvent":
            key, value = event.text_at("key"), event["value"].lenient()
            self._note_state(value if key == "full_state" else value.holding({key: value.value}))
        elif kind in _NOTICES:
            draft.add(_NOTICES[kind], event, time=time, message=event.get_first("summary", "detail", "error"))
            if kind == "ConversationErrorEvent":
                conversation.status = "error"
                conversation.cause = ": ".join(filter(None, (event.text_at("code"), event.text_at("detail"))))
        elif kind not in _BOOKKEEPING:
            draft.unread(event, kind)

    def _follow_branch(self, event: Node, kind: str | None, time: str | None) -> None:
        """Branches stay in recorded order, with a rewind where one leaves from an earlier event."""
        own, parent = event.name_at("id"), event.name_at("parent_id")
        if parent is not None and parent not in self._anchors:
            event.fault(f"has a parent that is not in the log ({parent})")
        above = self._leaf if parent is None else self._anchors.get(parent, self._leaf)
        if kind in _BOOKKEEPING:
            self._anchors[own] = above
            return
        if above != self._leaf and kind not in _ANSWERS:
            self._draft.add("rewind", event, time=time, note="The conversation went on from an earlier event.")
        self._anchors[own] = self._leaf = own

    def _add_action(self, event: Node, call_id: str | None, time: str | None) -> None:
        self._conversation.is_new_reply(event.get("llm_response_id"))
        add_text(self._draft, event, "reasoning", event.get("reasoning_content"), time=time)
        thought = read_message(event.holding({"role": "agent", "content": event.get("thought")})).text
        add_text(self._draft, event, "agent", thought, time=time)
        call, action = event["tool_call"].lenient(), event["action"].lenient()
        given = parse_embedded((call["function"] or call).get("arguments"))
        # The SDK asks the model for a summary of every call, and passes it on only to a tool that has such a parameter.
        is_own = action.has("summary") or action["data"].has("summary")
        remarks = ("security_risk",) if is_own else ("security_risk", "summary")
        arguments = event["action"].without("kind") if given is None else given
        self._conversation.add_call(event, call_id, event.text_at("tool_name"), arguments, remarks)

    def _add_acp_call(self, event: Node, call_id: str | None, time: str | None) -> None:
        name = event.text_at("tool_kind")
        name = event.text_at("title") or name if name in (None, "other") else name
        arguments = event.get("raw_input") or {"title": event.get("title")}
        if call_id in self._acp_calls:
            self._acp_calls[call_id] |= stated({"name": name, "arguments": event.get("raw_input") or None})
        else:
            self._conversation.is_new_reply(None)
            if (action := self._conversation.add_call(event, call_id, name, arguments)) is None:
                return
            self._acp_calls[call_id] = action
            self._draft.mark_new(action)
        error = event.get("status") == "failed" or event.get("is_error") is True or None
        output = result_content(event.get_first("raw_output", "content"))
        if call_id in self._acp_results:
            self._acp_results[call_id].pop("error", None)
            self._acp_results[call_id] |= stated({"output": output, "error": error})
        elif error or event.get("status") == "completed":
            self._draft.add_result(event, output, id=call_id, time=time, error=error)
            self._acp_results[call_id] = self._draft.events[-1]

    def _add_hook(self, event: Node, time: str | None) -> None:
        self._draft.add(
            "policy_decision",
            event,
            time=time,
            operation=event.text_at("tool_name") or event.text_at("hook_event_type"),
            allowed=event.get("blocked") is not True,
            approver=event.get("hook_command"),
            explanation=event.get_first("reason", "error"),
        )

    def _note_state(self, state: Node) -> None:
        conversation = self._conversation
        conversation.status = state.first("execution_status", "agent_status").text() or conversation.status
        conversation.metrics = metrics_in(state["stats"]) or conversation.metrics
        if conversation.folder.now is None:
            conversation.folder.after("", state["workspace"].text_at("working_dir"))
