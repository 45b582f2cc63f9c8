"""Drift within one run: what changed while it was going, and at which step."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from viewer.compare.events import events_of, events_with
from viewer.files.jsonforms import canonical
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.model.sections import Category
from viewer.model.transcript import StepFlag
from viewer.text import show_value
from viewer.verify.pinning import is_echo


@dataclass(frozen=True)
class MidRunDrift:
    # One past the last step for a change at the run's end.
    step: int
    category: Category
    path: str
    before: Any
    after: Any

    def __str__(self) -> str:
        return f"{self.path} changed from {show_value(self.before, 60)} to {show_value(self.after, 60)}"


def mid_run_drift(run: Run) -> tuple[MidRunDrift, ...]:
    """Recorded transitions, and each change of served model or fingerprint from one call to the next."""
    return _changes(run)[0]


def echoes(run: Run) -> tuple[MidRunDrift, ...]:
    """Where the served model goes between a snapshot and the alias that was asked for, which may be no change."""
    return _changes(run)[1]


@lru_cache(maxsize=256)
def _changes(run: Run) -> tuple[tuple[MidRunDrift, ...], tuple[MidRunDrift, ...]]:
    found = list(_model_changes(run))
    certain = [*transitions(run), *(change for change, is_alias in found if not is_alias)]
    return tuple(sorted(certain, key=lambda change: change.step)), tuple(c for c, is_alias in found if is_alias)


def transitions(run: Run) -> list[MidRunDrift]:
    if not any(flags & StepFlag.TRANSITION for flags in set(run.transcript.steps.flags)):
        return []
    found = []
    for _, step, event in events_of(run, ["transition"]):
        path = event["path"] if isinstance(event.get("path"), str) else "environment"
        found.append(MidRunDrift(step, _category(path), path, event.get("before"), event.get("after")))
    return found


def changes_key(changes: "list[MidRunDrift] | tuple[MidRunDrift, ...]") -> bytes:
    """Equal for two runs that went through the same changes, at whatever steps."""
    return canonical([[change.path, change.before, change.after] for change in changes])


def _category(path: str) -> Category:
    section, *rest = path.split(".")
    if section in ("models", "generators") and {"parameters", "seed", "seed_type"}.intersection(rest[1:2]):
        return Category.PARAMETER
    return Category.ALGORITHM if section in ("agent", "models", "generators") else Category.ENVIRONMENT


def _model_changes(run: Run) -> Iterator[tuple[MidRunDrift, bool]]:
    """Each with whether one of its two names only echoes the request."""
    models = run.manifest().models or {}
    current: Json = {
        f"models.{name}.{field}": getattr(model, field)
        for name, model in models.items()
        for field in ("served", "fingerprint")
    }
    for _, step, event in events_with(run, [b'"served"', b'"fingerprint"', b'"transition"']):
        if event["type"] == "transition":
            current[str(event.get("path"))] = event.get("after")
        if event["type"] != "model_call":
            continue
        name = event.get("model") or (next(iter(models)) if len(models) == 1 else "main")
        # A sub-agent may use another model without the agent's own having changed.
        if event.get("parent") is not None and str(name) not in models:
            continue
        for field in ("served", "fingerprint"):
            path, value = f"models.{name}.{field}", event.get(field)
            before = current.get(path)
            if value is None or value == before:
                continue
            requested = models[str(name)].requested if str(name) in models else None
            is_echoed = field == "served" and is_echo(value, requested, before)
            if before is not None:
                is_alias = is_echoed or (field == "served" and is_echo(before, requested, value))
                yield MidRunDrift(step, Category.ALGORITHM, path, before, value), is_alias
            # The last snapshot stands, so that an echo between two of them does not hide the change.
            if not is_echoed:
                current[path] = value
