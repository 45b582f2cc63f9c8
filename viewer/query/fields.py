"""The fields of the filter language. The parser, completion, the Runs table and the manual all read this table."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from viewer.effects.effect import Kind, Status
from viewer.model.event import EVENT_MODELS
from viewer.model.run import Integrity, Run, Signer
from viewer.model.transcript import StepFlag
from viewer.query.paths import values_at

MANIFEST_PREFIX = "manifest."
FLAGS = {
    "error": StepFlag.ERROR,
    "refused": StepFlag.REFUSED,
    "altered": StepFlag.ALTERED,
    "gap": StepFlag.GAP,
    "cut": StepFlag.CUT,
    "unanswered": StepFlag.NO_RESULT,
    "bypass": StepFlag.BYPASS,
    "transition": StepFlag.TRANSITION,
    "subagent": StepFlag.NESTED,
}


class Scope(Enum):
    RUN = auto()
    MANIFEST = auto()
    FLAG = auto()
    # Found by reading the events.
    EVENT = auto()
    # Found by working out what the calls did.
    CALL = auto()
    # Given by the caller, because they come from layers above this one.
    VERIFIER = auto()
    NOTES = auto()


@dataclass(frozen=True)
class Field:
    name: str
    scope: Scope
    help: str = ""
    example: str = ""
    of_run: Callable[[Run], list[Any]] | None = None
    path: str = ""
    # For a field of events: their type, where it matters, and their keys that count.
    event_type: str | None = None
    event_keys: tuple[str, ...] = ()
    # The only values it can have.
    choices: tuple[str, ...] = ()
    suggestions: tuple[str, ...] = ()
    is_number: bool = False

    def values(self, run: Run) -> list[Any]:
        """For the scopes RUN and MANIFEST."""
        if self.of_run:
            return [value for value in self.of_run(run) if value is not None]
        return values_at(run.raw_manifest(), self.path)


def _run(name: str, help: str, example: str, of_run: Callable[[Run], list[Any]], **more: Any) -> Field:
    return Field(name, Scope.RUN, help, example, of_run, **more)


def _event(name: str, help: str, example: str, kind: str | None, *keys: str, **more: Any) -> Field:
    return Field(name, Scope.EVENT, help, example, event_type=kind, event_keys=keys, **more)


def _models(run: Run) -> list[Any]:
    manifest = run.raw_manifest()
    return [*values_at(manifest, "models.*.requested"), *values_at(manifest, "models.*.served")]


TEXT = _event("text", "Any text in the run. It is what plain words search", 'text:"rm -rf"', None)
_ALL = (
    _run("outcome", "The recorded status", "outcome:failure", lambda run: [run.summary.status]),
    _run("score", "The recorded score", "score<0.5", lambda run: [run.summary.score]),
    _run("task", "The task's name or id", "task:airline", lambda run: [run.summary.task_name, run.summary.task_id]),
    _run("model", "Any model, as requested or as served", "model:gpt-4o", _models),
    Field("agent", Scope.MANIFEST, "The agent's name", "agent:swe", path="agent.name"),
    _run("steps", "The number of steps", "steps>=10", lambda run: [run.step_count], is_number=True),
    _run("events", "The number of events", "events>1000", lambda run: [len(run.transcript)], is_number=True),
    Field("started", Scope.MANIFEST, "When the run began", "started>=2026-12-01", path="started"),
    _run("id", "The run's id", "id=refund-0001", lambda run: [run.id, run.recorded_id]),
    _run("label", "The name that lists show", 'label:"trial 3"', lambda run: [run.label]),
    _run("format", "The format it was read from", "format=tau2", lambda run: [run.format]),
    _run("file", "Where it was read from", "file:nightly", lambda run: [str(run.provenance.location)]),
    _run("seal", "As found on opening", "seal:broken", lambda run: [run.integrity.value], choices=tuple(Integrity)),
    _event("tool", "The name of any call, a sub-agent's too", "tool:bash", "action", "name"),
    _event("arguments", "The arguments of any call", "arguments:/rm\\s+-rf/", "action", "arguments"),
    _event("result", "The output or error of any call", "result:denied", "observation", "output", "error"),
    _event("message", "The text of any message", "message:sorry", "message", "text"),
    _event("type", "The type of any event", "type=retrieval", None, "type", suggestions=tuple(EVENT_MODELS)),
    TEXT,
    Field("effect", Scope.CALL, "The kind of any call's effect", "effect:delete", choices=tuple(Kind)),
    Field("touched", Scope.CALL, "A path or record that any call names", "touched:.env"),
    Field("changed", Scope.CALL, "One that a call did write or delete", "changed:tests/"),
    Field("host", Scope.CALL, "A host that any call names", "host:github.com"),
    Field("status", Scope.CALL, "How any call ended", "status:refused", choices=tuple(Status)),
    Field("has", Scope.FLAG, "A mark on any step or call", "has:error", choices=tuple(FLAGS)),
    Field(
        "verdict",
        Scope.VERIFIER,
        "The verifier's verdict",
        "verdict:rejected",
        choices=("admissible", "rejected", "undetermined"),
    ),
    Field("signer", Scope.VERIFIER, "Who signed it", "signer:trusted", choices=tuple(Signer)),
    Field("finding", Scope.VERIFIER, "The id of a rule that fails or cannot tell", "finding:entropy"),
    Field("tag", Scope.NOTES, "A tag in the open case", "tag:escalate"),
    Field("note", Scope.NOTES, "The text of a note in the open case", "note:overcharged"),
    Field("bookmark", Scope.NOTES, "A bookmark in the open case", "bookmark:*"),
)
FIELDS = {field.name: field for field in _ALL}


def field_named(name: str) -> Field | None:
    """A name with a dot is a manifest path."""
    if "." in name:
        return Field(name, Scope.MANIFEST, path=name.removeprefix(MANIFEST_PREFIX))
    return FIELDS.get(name.lower())


def name_of_path(path: str) -> str:
    return path if "." in path and not path.startswith(MANIFEST_PREFIX) else MANIFEST_PREFIX + path


def fields_as_markdown() -> str:
    """The table in the manual."""
    rows = ["| Field | Holds | Example |", "|---|---|---|"]
    for field in _ALL:
        choices = ": " + ", ".join(f"`{choice}`" for choice in field.choices) if field.choices else ""
        rows.append(f"| `{field.name}` | {field.help}{choices} | `{field.example}` |")
    return "\n".join(rows)
