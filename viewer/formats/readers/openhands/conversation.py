"""What both generations of OpenHands events add to: one conversation's calls, shell and closing facts."""

import re
from typing import Any

from viewer.formats.draft import Draft, optional_digest, prompt_task, section, stated
from viewer.formats.kit.benchmarks import WorkingFolder, exit_fields, total_of, totals
from viewer.formats.kit.model_calls import ModelCalls
from viewer.formats.node import Node
from viewer.formats.wire.chat import opening_of
from viewer.formats.wire.settings import sampling, settings
from viewer.model.manifest import Json

_SAMPLING = ("temperature", "top_p", "top_k", "seed", "max_output_tokens", "reasoning_effort")
_ENDINGS = ("finished", "error", "stuck", "rejected", "stopped")
# OpenHands calls these errors too, but they are how the agent's own work ended.
_AT_A_LIMIT = re.compile(r"max(?:imum)?[ _]?(?:iteration|budget)", re.IGNORECASE)
_STUCK = re.compile(r"stuck ?in ?(?:a )?loop", re.IGNORECASE)
# The exit code of a command that has not ended yet.
_RUNNING = -1


class Conversation:
    def __init__(self, draft: Draft, state: Node, model: Node | None = None) -> None:
        self.draft, self._state, self.calls = draft, state.lenient(), ModelCalls(draft)
        model = model or self._state["agent"]["llm"]
        self.requested = model.text_at("model")
        self.calls.declare(self.requested, sampling({key: model.get(key) for key in _SAMPLING}))
        self.folder = WorkingFolder(self._state["workspace"].text_at("working_dir"))
        self.actions: dict[str | None, Json] = {}
        self._reply: Any = None
        self._batch = ""
        self.started: str | None = None
        self.tools: Any = None
        self.version: str | None = None
        self.status: str | None = None
        # Why the conversation last stopped with an error.
        self.cause: str | None = None
        # Running totals, one for each model in use.
        self.metrics: list[Node] = []

    def is_new_reply(self, reply_id: Any) -> bool:
        is_new = reply_id is None or reply_id != self._reply
        if is_new:
            self._reply, self._batch = reply_id, f"b{len(self.draft.events)}"
        return is_new

    def add_call(
        self, event: Node, call_id: str | None, name: str | None, arguments: Any, remarks: tuple[str, ...] = ()
    ) -> Json | None:
        """`remarks` are the arguments that are the model's prose about the call, and not part of it."""
        if name is None:
            event.fault("is a tool call without a name")
            return None
        prose = {key: arguments[key] for key in remarks if key in arguments} if isinstance(arguments, dict) else {}
        if prose:
            arguments = {key: value for key, value in arguments.items() if key not in prose}
        call = {"id": call_id, "name": name, "arguments": arguments, "batch": self._batch, "cwd": self.folder.now}
        action = self.draft.add("action", event, time=event["timestamp"].time(), remarks=prose or None, **call)
        self.actions[call_id] = action
        return action

    def add_result(self, event: Node, call_id: str | None, output: Any, facts: Node, error: Any) -> None:
        """`facts` hold a shell's exit code and folder, if the tool was one."""
        code = facts["metadata"].get("exit_code") if facts.get("exit_code") is None else facts.get("exit_code")
        fields = exit_fields(None if code == _RUNNING else code, error)
        self.draft.add_result(event, output, id=call_id, time=event["timestamp"].time(), **fields)
        self.folder.after(self.actions.get(call_id, {}).get("arguments"), facts["metadata"].text_at("working_dir"))

    def refuse(self, call_id: str | None) -> None:
        if call_id in self.actions:
            self.actions[call_id]["accepted"] = False

    def manifest(self) -> Json:
        system, prompt = opening_of(self.draft)
        state = self._state
        configuration = section(max_iterations=state.get("max_iterations"), cwd=self.folder.start)
        return stated(
            {
                "run_id": state.name_at("id"),
                "started": self.started,
                "task": prompt_task(prompt, configuration=configuration),
                "environment": section(
                    policy=section(effective=section(confirmation=settings(state.get("confirmation_policy"))))
                ),
                "agent": section(
                    name="openhands",
                    version=self.version,
                    prompt_sha256=optional_digest(system),
                    tools=self.tools if isinstance(self.tools, list) and self.tools else None,
                ),
                "models": self.calls.models,
                "capture": section(
                    boundaries=["tool"], source=section(stats=settings(state.get("stats")), totals=self._totals())
                ),
                "outcome": self._outcome(),
            }
        )

    def _totals(self) -> Json | None:
        metrics = metrics_in(self._state["stats"]) or self.metrics
        return totals(
            total_of(one["accumulated_token_usage"]["prompt_tokens"] for one in metrics),
            total_of(one["accumulated_token_usage"]["completion_tokens"] for one in metrics),
            total_of(one["accumulated_cost"] for one in metrics),
        )

    def _outcome(self) -> Json | None:
        status = self.status or self._state.first("execution_status", "agent_status").text()
        if status != "error":
            return section(status=status if status in _ENDINGS else None)
        cause = self.cause or ""
        status = "stopped" if _AT_A_LIMIT.search(cause) else "stuck" if _STUCK.search(cause) else status
        return section(status=status, message=self.cause)


def metrics_in(stats: Node) -> list[Node]:
    by_model = stats.lenient().first("usage_to_metrics", "service_to_metrics")
    return [by_model[name] for name in by_model.without()]
