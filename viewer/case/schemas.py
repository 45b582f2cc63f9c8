"""JSON Schemas for the stored formats, generated from the models that read them."""

from collections.abc import Callable

from pydantic import BaseModel

from viewer.case.casefile import Case
from viewer.model.event import EVENT_MODELS, Event
from viewer.model.manifest import Json, Manifest

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def _of(model: type[BaseModel]) -> Json:
    return _DIALECT | model.model_json_schema()


def _event() -> Json:
    """Every event has the common fields. A known type adds its own, and an unknown one is allowed."""
    return _of(Event) | {
        "allOf": [
            {"if": {"properties": {"type": {"const": name}}}, "then": model.model_json_schema()}
            for name, model in EVENT_MODELS.items()
        ]
    }


SCHEMAS: dict[str, Callable[[], Json]] = {"manifest": lambda: _of(Manifest), "event": _event, "case": lambda: _of(Case)}
