"""How two aligned steps differ, field by field."""

from dataclasses import dataclass
from typing import Any

from viewer.compare.values import Difference, differences
from viewer.files.jsontext import dump_line, parse_embedded
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.store.digests import normal_arguments, payload
from viewer.store.events import read_step
from viewer.text import one_line


@dataclass
class StepContent:
    name: str
    # For a run without actions, the reply's text.
    arguments: Any
    # None where there is no result.
    result: Json | None

    def call_text(self, limit: int) -> str:
        if isinstance(self.arguments, str):
            return one_line(
                self.arguments if self.arguments.startswith(self.name) else f"{self.name} {self.arguments}", limit
            )
        return one_line(self.name + (f" {dump_line(self.arguments).decode()}" if self.arguments != {} else ""), limit)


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
