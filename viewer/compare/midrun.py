"""Drift within one run: what changed while it was going, and at which step."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from viewer.compare.events import events_of
from viewer.files.jsonforms import canonical
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.model.sections import Category
from viewer.model.transcript import StepFlag
from viewer.text import show_value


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


@lru_cache(maxsize=256)
def mid_run_drift(run: Run) -> tuple[MidRunDrift, ...]:
    """Recorded transitions, and each change of served model or fingerprint from one call to the next."""
    return tuple(sorted([*transitions(run), *_model_changes(run)], key=lambda change: change.step))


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


def _model_changes(run: Run) -> Iterator[MidRunDrift]:
    models = run.manifest().models or {}
    current: Json = {
        f"models.{name}.{field}": getattr(model, field)
        for name, model in models.items()
        for field in ("served", "fingerprint")
    }
    for _, step, event in events_of(run, ["model_call", "transition"]):
        if event["type"] == "transition":
            current[str(event.get("path"))] = event.get("after")
            continue
        name = event.get("model") or (next(iter(models)) if len(models) == 1 else "main")
        # A sub-agent may use another model without the agent's own having changed.
        if event.get("parent") is not None and str(name) not in models:
            continue
        for field in ("served", "fingerprint"):
            path, value = f"models.{name}.{field}", event.get(field)
            if value is not None:
                if current.get(path) not in (None, value):
                    yield MidRunDrift(step, Category.ALGORITHM, path, current[path], value)
                current[path] = value
