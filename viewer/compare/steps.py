"""How two aligned steps differ, field by field."""

from dataclasses import dataclass
from typing import Any

from viewer.compare.events import events_in_step
from viewer.compare.values import Change, Difference, differences
from viewer.compare.words import as_text
from viewer.files.jsonforms import dump_line
from viewer.files.jsontext import parse_embedded
from viewer.model.event import AGENT_ROLES
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.store.digests import normal_arguments, payload
from viewer.store.events import read_step
from viewer.text import code_line, json_line, one_line, show_value

_BESIDE_A_COMMAND = frozenset({"command", "cmd", "description", "timeout", "workdir"})


@dataclass
class StepContent:
    name: str
    # For a run without actions, the reply's text.
    arguments: Any
    # None where there is no result.
    result: Json | None

    @property
    def command(self) -> str | None:
        """The command line, where that is all there is to the call."""
        fields = self.arguments if isinstance(self.arguments, dict) else {}
        command = fields.get("command", fields.get("cmd"))
        return command if isinstance(command, str) and _BESIDE_A_COMMAND.issuperset(fields) else None

    def code_text(self) -> str:
        """The whole call as it would be typed: text keeps its lines, and nothing is quoted or escaped."""
        if self.command is not None:
            return self.command
        if not isinstance(self.arguments, dict):
            text = as_text(self.arguments)
            return text if text.startswith(self.name) else f"{self.name} {text}"
        fields = ((key, _plain(value)) for key, value in self.arguments.items())
        return "\n".join(
            [self.name, *(f"{key}:\n{text}" if "\n" in text else f"{key}: {text}" for key, text in fields)]
        )

    def line_text(self, limit: int) -> str:
        """The same on one line, with each text cut at its first line."""
        if self.command is not None or isinstance(self.arguments, str):
            return one_line(_first_line(self.code_text()), limit)
        if not isinstance(self.arguments, dict):
            return self.call_text(limit)
        fields = (
            f"{key}: {_first_line(value) if isinstance(value, str) else show_value(value, limit)}"
            for key, value in self.arguments.items()
        )
        return one_line(f"{self.name}  {', '.join(fields)}".strip(), limit)

    def call_text(self, limit: int) -> str:
        if isinstance(self.arguments, str):
            return code_line(self.code_text(), limit)
        arguments = json_line(dump_line(self.arguments).decode(), limit) if self.arguments != {} else ""
        return one_line(f"{self.name} {arguments}".strip(), limit)


def _plain(value: Any) -> str:
    """A list of objects takes a line for each."""
    if isinstance(value, list) and len(value) > 1 and all(isinstance(item, dict) for item in value):
        return "\n".join(f"  {json_line(dump_line(item).decode())}" for item in value)
    return value if isinstance(value, str) else json_line(dump_line(value).decode())


def _first_line(text: str) -> str:
    first, _, rest = text.strip().partition("\n")
    return f"{first} …" if rest else first


def step_content(run: Run, step: int) -> StepContent:
    action, result = read_step(run.transcript, step)
    if run.transcript.steps.are_replies:
        return StepContent("reply", action.get("text"), None)
    fields = None if result is None else {key: parse_embedded(value) for key, value in payload(result).items()}
    return StepContent(action["name"], normal_arguments(action.get("arguments")), fields)


def step_differences(a: StepContent, b: StepContent) -> list[Difference]:
    """In the arguments if the calls differ, else in the results. Calls to different tools have nothing to pair."""
    if a.name != b.name:
        return []
    found = differences({"arguments": a.arguments}, {"arguments": b.arguments})
    if found or a.result is None or b.result is None:
        return found
    return differences({"result": a.result}, {"result": b.result})


def result_differences(a: Run, x: int, b: Run, y: int) -> list[Difference]:
    """Also where only the layout of JSON text, a refusal or a sub-agent's work differs."""
    sides = []
    for run, step in ((a, x), (b, y)):
        action, result = read_step(run.transcript, step)
        sides.append(payload(result or {}) | ({"accepted": False} if action.get("accepted") is False else {}))
    parsed = [{"result": {key: parse_embedded(value) for key, value in side.items()}} for side in sides]
    found = differences(*parsed) or differences(*({"result": side} for side in sides))
    return found or differences(*(_delegated(events_in_step(run, step)) for run, step in ((a, x), (b, y))))


def _delegated(events: list[Json]) -> Json:
    kinds = ("action", "observation")
    inner = [payload(event) for event in events if event.get("parent") is not None and event["type"] in kinds]
    return {"sub-agent": inner} if inner else {}


def all_differences(a: Run, x: int, b: Run, y: int) -> list[Difference]:
    """Everything that differs between two steps, in the order it happened. One past the last step is the end."""
    found = differences(*(_around(events_in_step(run, step)) for run, step in ((a, x), (b, y))))
    before = [item for item in found if item.parts[0] in ("messages", "prompts")]
    own: list[Difference] = []
    if x <= a.step_count and y <= b.step_count:
        left, right = step_content(a, x), step_content(b, y)
        if left.name != right.name:
            own.append(Difference(("tool",), Change.CHANGED, left.name, right.name))
        if a.transcript.steps.are_replies and b.transcript.steps.are_replies:
            before = [item for item in before if item.parts[:2] != ("messages", "agent")]
            own += differences({"reply": left.arguments}, {"reply": right.arguments})
        else:
            own += differences({"arguments": left.arguments}, {"arguments": right.arguments})
            own += result_differences(a, x, b, y)
    return [*own, *before, *(item for item in found if item.parts[0] not in ("messages", "prompts"))]


def _around(events: list[Json]) -> Json:
    """A step's other events by kind, so that an extra message of one role does not shift the rest."""
    found: Json = {"messages": {}}
    for event in events:
        kind = event["type"]
        if event.get("parent") is not None or kind in ("action", "observation"):
            continue
        if kind == "message":
            role = "agent" if event.get("role") in AGENT_ROLES else str(event.get("role"))
            found["messages"].setdefault(role, []).append(event.get("text"))
        elif kind != "model_call":
            found.setdefault(f"{kind} events", []).append(payload(event))
        elif event.get("input") is not None:
            found.setdefault("prompts", []).append(event["input"])
    return found
