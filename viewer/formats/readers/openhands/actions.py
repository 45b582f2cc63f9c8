"""The events of OpenHands 0.x: actions, and the observations that they cause."""

from viewer.formats.kit.model_calls import reply_facts
from viewer.formats.node import Node
from viewer.formats.readers.openhands.conversation import Conversation
from viewer.formats.wire.chat import add_text, read_message

_ACTIONS = (
    *("start", "read", "write", "edit", "run", "run_ipython", "browse", "browse_interactive", "call_tool_mcp"),
    *("delegate", "think", "finish", "reject", "pause", "resume", "stop", "push", "send_pr", "recall", "summarize"),
    *("condensation", "condensation_request", "task_tracking", "add_task", "modify_task", "loop_recovery"),
)
_OBSERVATIONS = (
    *("read", "write", "edit", "browse", "run", "run_ipython", "chat", "delegate", "message", "error", "success"),
    *("think", "user_rejected", "condense", "recall", "mcp", "download", "task_tracking", "loop_detection"),
)


def add_action(conversation: Conversation, event: Node) -> None:
    draft, time = conversation.draft, event["timestamp"].time()
    kind, arguments = event.text_at("action"), event["args"]
    if event.has("llm_metrics"):
        conversation.metrics = [event["llm_metrics"].lenient()]
    if event["tool_call_metadata"]:
        _add_tool_call(conversation, event, time)
    elif kind in ("message", "system"):
        role = "system" if kind == "system" else event.text_at("source")
        add_text(draft, event, role, arguments.get("content"), time=time)
        conversation.tools = arguments.get("tools") or conversation.tools
        conversation.version = arguments.name_at("openhands_version") or conversation.version
    elif kind in _ACTIONS:
        # Not a model's tool call: the user's own command, or something the controller did.
        draft.add("other_action", event, time=time, actor=event.get("source"), name=kind, arguments=arguments.value)
    elif kind not in ("null", "change_agent_state"):
        draft.unread(event, kind)


def _add_tool_call(conversation: Conversation, event: Node, time: str | None) -> None:
    arguments, metadata, call_id = event["args"], event["tool_call_metadata"], event.name_at("id")
    response = metadata["model_response"]
    reply = next(iter(response["choices"].each()), response["choices"])["message"]
    said = read_message(reply.lenient())
    if conversation.is_new_reply(response.get("id")):
        if response:
            facts = reply_facts(response)
            conversation.calls.add(event, conversation.requested, time=time, output=reply.value, **facts)
        add_text(conversation.draft, event, "agent", said.text or arguments.get("thought"), time=time)
    asked = (call.arguments for call in said.calls if call.id == metadata.get("tool_call_id"))
    given = next(asked, arguments.without("thought"))
    conversation.add_call(event, call_id, metadata.text_at("function_name"), given, remarks=("security_risk",))
    if arguments.get("confirmation_state") == "rejected":
        conversation.refuse(call_id)


def add_observation(conversation: Conversation, event: Node) -> None:
    kind, cause, extras = event.text_at("observation"), event.name_at("cause"), event["extras"].lenient()
    content = event.get("content")
    if kind == "agent_state_changed":
        conversation.status, conversation.cause = extras.text_at("agent_state"), extras.text_at("reason") or None
    elif cause is not None and (cause in conversation.actions or event["tool_call_metadata"]):
        # The file editor fails in ordinary text.
        editor_failed = kind in ("read", "edit") and isinstance(content, str) and content.startswith("ERROR:")
        has_failed = kind in ("error", "user_rejected") or editor_failed or extras.get("error") is True
        conversation.add_result(event, cause, content, extras, has_failed)
        if kind == "user_rejected":
            conversation.refuse(cause)
    elif kind in _OBSERVATIONS:
        add_text(conversation.draft, event, "environment", content, time=event["timestamp"].time())
    elif kind != "null":
        conversation.draft.unread(event, kind)
