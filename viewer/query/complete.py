"""Suggests how the word at the cursor could go on: field names, manifest paths, and the values in the open runs."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from viewer.model.run import Run
from viewer.query.fields import FIELDS, Field, Scope, field_named, name_of_path
from viewer.query.paths import manifest_paths
from viewer.query.search import Supplied
from viewer.query.syntax import FIELD_NAME, OPERATOR, quoted
from viewer.query.terms import as_text
from viewer.text import one_line

_VALUE = re.compile(rf'(?:^|[\s(])({FIELD_NAME})(?:{OPERATOR})("[^"]*|[^\s"()]*)$')
_WORD = re.compile(r"(?:^|[\s(])([\w.*-]*)$")
# It runs between two keystrokes, so it looks only at so many manifests and steps.
_MANIFEST_BYTES = 600_000
_STEPS = 100_000
_MOST = 50
_LONGEST = 80


class Suggestion(NamedTuple):
    # It replaces the text from here to the cursor.
    start: int
    text: str
    help: str = ""


class Completer:
    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = runs
        self._values: dict[str, list[str]] = {}

    @cached_property
    def _sample(self) -> Sequence[Run]:
        return self._runs[:: 1 + sum(len(run.manifest_json) for run in self._runs) // _MANIFEST_BYTES]

    @cached_property
    def _paths(self) -> list[str]:
        names = map(name_of_path, manifest_paths(self._sample))
        return sorted(name for name in names if re.fullmatch(FIELD_NAME, name))

    def suggest(self, before_cursor: str, supplied: Callable[[], Supplied] = dict) -> list[Suggestion]:
        if (found := _VALUE.search(before_cursor)) and (field := field_named(found[1])):
            typed = found[2].removeprefix('"').lower()
            values = [value for value in self._values_of(field, supplied) if typed in value.lower()]
            values.sort(key=lambda value: not value.lower().startswith(typed))
            return [Suggestion(found.start(2), quoted(value) + " ") for value in values[:_MOST]]
        found = _WORD.search(before_cursor)
        if not found or before_cursor.count('"') % 2:
            return []
        typed, start = found[1].lower(), found.start(1)
        fields = [Suggestion(start, f"{name}:", one.help) for name, one in FIELDS.items() if name.startswith(typed)]
        paths = [path for path in self._paths if f".{typed}" in f".{path.lower()}"] if len(typed) > 2 else []
        return [*fields, *(Suggestion(start, f"{path}:", "In the manifest") for path in paths)][:_MOST]

    def _values_of(self, field: Field, supplied: Callable[[], Supplied]) -> Sequence[str]:
        if field.choices or field.suggestions:
            return [str(choice) for choice in field.choices or field.suggestions]
        if field.scope in (Scope.VERIFIER, Scope.NOTES):
            return _commonest(Counter(value for given in supplied().get(field.name, {}).values() for value, _ in given))
        if field.name not in self._values:
            seen: Counter[str] = Counter()
            if field.name == "tool":
                for run in self._runs:
                    seen.update(run.tools[: _STEPS // len(self._runs) + 1])
            elif field.scope not in (Scope.EVENT, Scope.CALL) and not field.is_number:
                runs = self._runs if field.scope is Scope.RUN and field.name != "model" else self._sample
                seen.update(as_text(value) for run in runs for value in field.values(run))
            self._values[field.name] = _commonest(seen)
        return self._values[field.name]


def _commonest(seen: Counter[str]) -> list[str]:
    """Those that can be typed on one line."""
    return [value for value, _ in seen.most_common(2000) if value and one_line(value, _LONGEST) == value]
