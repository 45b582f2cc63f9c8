"""OpenHands conversations: the events of 0.x or of the 1.x SDK, in one file or a file each."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from viewer.files.jsontext import parse_embedded
from viewer.formats.draft import Draft, optional_digest, prompt_task, section, stated
from viewer.formats.kit.model_calls import ModelCalls, reply_facts
from viewer.formats.reader import Folder, FolderLog, Folders, Reader
from viewer.formats.source import Log, Node, Source
from viewer.formats.wire.chat import add_message, add_text, opening_of, read_message, result_content
from viewer.formats.wire.settings import sampling, settings
from viewer.model.manifest import Json

EVENT_FILE = re.compile(r"(?:event-)?(\d{1,9})(?:-[\w-]+)?\.json")
STATE_FILE = "base_state.json"
_SAMPLING = ("temperature", "top_p", "top_k", "seed", "max_output_tokens", "reasoning_effort")
# The model's own remarks about a call, which are prose and not part of the action.
_PROSE = ("security_risk", "summary")
_ENDINGS = {"finished": "finished", "error": "error", "stuck": "error", "rejected": "rejected", "stopped": "stopped"}


def is_event(entry: Node) -> bool:
    if not entry.has("id", "source", "timestamp"):
        return False
    return entry.has("kind") or entry.has("action", "args") or entry.has("observation")


def _is_wrapper(entry: Node) -> bool:
    """An evaluation's output line, or a page of events from the server."""
    return any(map(is_event, _events_in(entry).each()[:20]))


def _events_in(entry: Node) -> Node:
    return entry.first("history", "events", "items", "trajectory")


def recognises(source: Source) -> bool:
    return source.holds(lambda entry: is_event(entry) or _is_wrapper(entry))


def read(source: Source) -> Iterator[Draft]:
    if not source.holds(_is_wrapper):
        draft = Draft(source, source.location.stem)
        yield _Conversation(draft, source.document().holding(None)).read(source.entries())
        return
    for entry in source.matching(_is_wrapper):
        instance = entry["instance_id"].name()
        draft = Draft(source, " · ".join(filter(None, (source.location.stem, instance))), entry)
        _Conversation(draft, entry.holding(None), entry["metadata"].lenient()["llm_config"]).read(_events_in(entry))
        draft.manifest |= stated({"task": section(id=instance)})
        if entry["error"].value:
            draft.manifest["outcome"] = {"status": "error", "message": str(entry["error"].value)}
        yield draft


def _find_conversations(folder: Folder) -> Iterator[FolderLog]:
    by_folder: dict[str, list[str]] = {}
    for name in folder.names:
        path, _, base = name.rpartition("/")
        is_events = (path.rpartition("/")[2] or folder.root.name) == "events" or base.startswith("event-")
        if is_events and EVENT_FILE.fullmatch(base):
            by_folder.setdefault(path, []).append(name)
    for path, files in by_folder.items():
        if any(one and len(one.entries()) == 1 and one.holds(is_event) for one in map(folder.peek, files[:3])):
            above = path.removesuffix("events") if path.rpartition("/")[2] == "events" else None
            prefix = above if above is not None else path + "/" if path else ""
            if prefix + STATE_FILE in folder.names:
                files.append(prefix + STATE_FILE)
            yield FolderLog(prefix, [name[len(prefix) :] for name in files])


def read_folder(log: Log, names: Collection[str]) -> Iterator[Draft]:
    matches = {name: EVENT_FILE.fullmatch(name.rpartition("/")[2]) for name in names}
    numbered = sorted((int(match[1]), name) for name, match in matches.items() if match)
    first = log.open(log.root / (STATE_FILE if STATE_FILE in names else numbered[0][1]))
    draft = Draft(first, log.location.stem)

    def events() -> Iterator[Node]:
        expected = 0
        for number, name in numbered:
            source = first if log.root / name == first.location else log.open(log.root / name)
            if number > expected:
                source.document().fault(f"is event {number}, but the file of event {expected} is missing")
            expected = number + 1
            draft.uses(source)
            yield from source.entries()
            draft.show_losses(source)

    state = first.document() if STATE_FILE in names else first.document().holding(None)
    yield _Conversation(draft, state).read(events())


class _Conversation:
    def __init__(self, draft: Draft, state: Node, model: Node | None = None) -> None:
        self._draft, self._state, self._calls = draft, state.lenient(), ModelCalls(draft)
        model = model or self._state["agent"]["llm"]
        self._requested = model["model"].text()
        self._calls.declare(self._requested, sampling({key: model[key].value for key in _SAMPLING}))
        self._reply: Any = None
        self._batch = ""
        self._tool_calls: set[str | None] = set()
        self._facts: Json = {}

    def read(self, events: Node | list[Node] | Iterator[Node]) -> Draft:
        for event in events:
            time = event["timestamp"].time()
            self._facts.setdefault("started", time)
            if event.has("kind"):
                self._add_sdk_event(event, time)
            elif event.has("action"):
                self._add_action(event, time)
            elif event.has("observation"):
                self._add_observation(event, time)
        self._draft.manifest = self._manifest()
        return self._draft

    def _is_new_reply(self, reply_id: Any) -> bool:
        is_new = reply_id is None or reply_id != self._reply
        if is_new:
            self._reply, self._batch = reply_id, f"b{len(self._draft.events)}"
        return is_new

    def _add_call(self, event: Node, time: str | None, call_id: str | None, name: Node, arguments: Any) -> None:
        if name.text() is None:
            event.fault("is a tool call without a name")
            return
        prose = {key: arguments[key] for key in _PROSE if key in arguments} if isinstance(arguments, dict) else {}
        if prose:
            arguments = {key: value for key, value in arguments.items() if key not in prose}
        self._tool_calls.add(call_id)
        action = {"id": call_id, "name": name.value, "arguments": arguments, "batch": self._batch}
        self._draft.add("action", event, time=time, remarks=prose or None, **action)

    def _add_action(self, event: Node, time: str | None) -> None:
        kind, arguments, metadata = event["action"].text(), event["args"], event["tool_call_metadata"]
        if metadata:
            response = metadata["model_response"]
            reply = next(iter(response["choices"].each()), response["choices"])["message"]
            said = read_message(reply.lenient())
            if self._is_new_reply(response["id"].value):
                if response:
                    self._calls.add(event, self._requested, time=time, output=reply.value, **reply_facts(response))
                add_text(self._draft, event, "agent", said.text or arguments["thought"].value, time=time)
            asked = (call.arguments for call in said.calls if call.id == metadata["tool_call_id"].value)
            given = next(asked, arguments.without("thought"))
            self._add_call(event, time, event["id"].name(), metadata["function_name"], given)
        elif kind in ("message", "system"):
            role = "system" if kind == "system" else event["source"].text()
            add_text(self._draft, event, role, arguments["content"].value, time=time)
            self._facts |= stated({"tools": arguments["tools"].value, "version": arguments["openhands_version"].name()})
        elif kind not in (None, "null", "change_agent_state"):
            # Not a model's tool call: the user's own command, or something the controller did.
            actor = event["source"].value
            self._draft.add("other_action", event, time=time, actor=actor, name=kind, arguments=arguments.value)

    def _add_observation(self, event: Node, time: str | None) -> None:
        kind, cause, extras = event["observation"].text(), event["cause"].name(), event["extras"].lenient()
        if kind == "agent_state_changed":
            self._facts["state"] = extras["agent_state"].text()
        elif cause is not None and (cause in self._tool_calls or event["tool_call_metadata"]):
            code = extras["metadata"]["exit_code"].value if extras.has("metadata") else extras["exit_code"].value
            error = kind in ("error", "user_rejected") or None
            self._draft.add_result(event, event["content"].value, id=cause, time=time, exit_code=code, error=error)
        elif kind != "null":
            add_text(self._draft, event, "environment", event["content"].value, time=time)

    def _add_sdk_event(self, event: Node, time: str | None) -> None:
        kind, call_id = event["kind"].text(), event["tool_call_id"].name()
        if kind == "ActionEvent":
            self._is_new_reply(event["llm_response_id"].value)
            add_text(self._draft, event, "reasoning", event["reasoning_content"].value, time=time)
            thought = read_message(event.holding({"role": "agent", "content": event["thought"].value})).text
            add_text(self._draft, event, "agent", thought, time=time)
            call = event["tool_call"].lenient()
            given = parse_embedded((call["function"] or call)["arguments"].value)
            arguments = event["action"].without("kind") if given is None else given
            self._add_call(event, time, call_id, event["tool_name"], arguments)
        elif kind == "ObservationEvent":
            seen = event["observation"].lenient()
            content = seen.first("content", "output")
            output = result_content(content.value) if content else seen.without("kind")
            code, error = seen["exit_code"].value, seen["is_error"].value or None
            code = seen["metadata"]["exit_code"].value if code is None else code
            self._draft.add_result(event, output, id=call_id, time=time, exit_code=code, error=error)
        elif kind in ("AgentErrorEvent", "UserRejectObservation") and call_id:
            cause = event.first("error", "rejection_reason").value or True
            self._draft.add_result(event, None, id=call_id, time=time, error=cause)
        elif kind == "MessageEvent":
            add_message(self._draft, event["llm_message"], time=time)
        elif kind == "SystemPromptEvent":
            add_text(self._draft, event, "system", result_content(event["system_prompt"].value), time=time)
            self._facts["tools"] = event["tools"].value
        elif kind == "ConversationStateUpdateEvent":
            if event["key"].value == "execution_status":
                self._facts["state"] = event["value"].text()
        elif kind in ("Condensation", "ConversationErrorEvent"):
            text = event.first("summary", "detail").value
            self._draft.add("compaction" if kind == "Condensation" else "error", event, time=time, message=text)

    def _manifest(self) -> Json:
        system, prompt = opening_of(self._draft)
        state, facts = self._state, self._facts
        ending = facts.get("state") or state.first("execution_status", "agent_status").text()
        tools = facts.get("tools")
        return stated(
            {
                "run_id": state["id"].name(),
                "started": facts.get("started"),
                "task": prompt_task(prompt, configuration=section(max_iterations=state["max_iterations"].value)),
                "environment": section(
                    policy=section(effective=section(confirmation=settings(state["confirmation_policy"].value)))
                ),
                "agent": section(
                    name="openhands",
                    version=facts.get("version"),
                    prompt_sha256=optional_digest(system),
                    tools=tools if isinstance(tools, list) and tools else None,
                ),
                "models": self._calls.models,
                "capture": section(boundaries=["tool"], source=section(stats=settings(state["stats"].value))),
                "outcome": section(status=_ENDINGS.get(ending or "")),
            }
        )


READER = Reader(
    "openhands", "OpenHands conversation", recognises, read, folders=Folders(_find_conversations, read_folder)
)
