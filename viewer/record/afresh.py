"""Finds where a request differs from the recorded one, leaving aside ids and times that are made afresh each run."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from viewer.record.fresh_text import FreshText
from viewer.record.values import Json

# These label a request for the provider's accounts and caches. The model never sees them.
_LABELS = ("metadata", "user", "safety_identifier", "prompt_cache_key", "labels", "requestMetadata")
_RESULT_IDS = ("tool_call_id", "tool_use_id", "call_id", "toolUseId")
_IDS = ("id", *_RESULT_IDS)
# Outside these, an `id` names something that the provider keeps, such as a prompt or a container.
_HISTORIES = ("messages", "input", "contents")
# Within them and below these, it is the tool's own data.
_DATA = ("input", "args", "arguments", "response", "json", "output", "result", "source")
_ID_LENGTH = 8
ABSENT = "(absent)"


class Difference(NamedTuple):
    path: str
    recorded: Any
    found: Any


class Afresh:
    def __init__(self, recorded_from: float, recorded_until: float) -> None:
        self.text = FreshText(recorded_from, recorded_until)

    def difference(self, recorded: Json, found: Json) -> Difference | None:
        """The first one between two requests' bodies."""
        if recorded == found:
            return None
        a, b = ({name: value for name, value in body.items() if name not in _LABELS} for body in (recorded, found))
        first = next(self._differences(a, b, "", {}, False), None)
        # Parallel tools may finish in any order.
        if first and not next(self._differences(_results_sorted(a), _results_sorted(b), "", {}, False), None):
            return None
        return first

    def _differences(self, a: Any, b: Any, path: str, renamed: dict[str, str], is_data: bool) -> Iterator[Difference]:
        if isinstance(a, dict) and isinstance(b, dict):
            is_data = is_data or a.get("type") == "item_reference"
            for key in {**a, **b}:
                old, new, inner = a.get(key, ABSENT), b.get(key, ABSENT), f"{path}.{key}" if path else key
                if key in _IDS and not is_data and isinstance(old, str) and isinstance(new, str):
                    # The same id must stand for the same call throughout.
                    if renamed.setdefault(old, new) != new:
                        yield Difference(inner, old, new)
                else:
                    is_below = is_data or (key in _DATA if path else key not in _HISTORIES)
                    yield from self._differences(old, new, inner, renamed, is_below)
        elif isinstance(a, list) and isinstance(b, list):
            for at in range(max(len(a), len(b))):
                old, new = (items[at] if at < len(items) else ABSENT for items in (a, b))
                yield from self._differences(old, new, f"{path}[{at}]", renamed, is_data)
        elif a != b and not (type(a) is type(b) and self._is_fresh_text(str(a), str(b), renamed)):
            yield Difference(path, a, b)

    def _is_fresh_text(self, a: str, b: str, renamed: dict[str, str]) -> bool:
        for old, new in renamed.items():
            a = a.replace(old, new) if old != new and len(old) >= _ID_LENGTH else a
        return self.text.agree(a, b)


def _result_id(item: Any) -> str | None:
    fields = item.get("toolResult", item.get("functionResponse", item)) if isinstance(item, dict) else None
    if not isinstance(fields, dict) or str(fields.get("type")).endswith("_call"):
        return None
    names = _RESULT_IDS if fields is item else (*_IDS, "name")
    return next((str(fields[name]) for name in names if name in fields), None)


def _results_sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _results_sorted(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    runs = groupby(map(_results_sorted, value), key=lambda item: _result_id(item) is None)
    return [item for _, run in runs for item in sorted(run, key=lambda item: _result_id(item) or "")]
