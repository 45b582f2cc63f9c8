"""Dotted paths into a manifest. `*` stands for any key, a list stands for its items, and keys may hold dots."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from viewer.model.run import Run

_DEEPEST_LISTED = 6
_INDEX = re.compile(r"\[(\d+|\*)\]")


def values_at(value: Any, path: str) -> list[Any]:
    """What is recorded there. A null is not."""
    return list(_walk(value, _INDEX.sub(r".\1", path)))


def _walk(value: Any, path: str) -> Iterator[Any]:
    first, _, rest = path.partition(".")
    if isinstance(value, list):
        is_index = first.isdecimal() and len(first) < 10
        for item in value[int(first) : int(first) + 1] if is_index else value:
            yield from _walk(item, rest if is_index or first == "*" else path)
    elif not path:
        yield from () if value is None else (value,)
    elif isinstance(value, dict):
        for key, item in value.items():
            if first == "*":
                yield from _walk(item, rest)
            elif path == key or path.startswith(key + "."):
                yield from _walk(item, path[len(key) + 1 :])


def manifest_paths(runs: Iterable[Run]) -> Counter[str]:
    """Every path to a value, with the number of runs that record it."""
    return Counter(path for run in runs for path in set(_leaves(run.raw_manifest(), "", _DEEPEST_LISTED)))


def _leaves(value: Any, path: str, depth: int) -> Iterator[str]:
    if isinstance(value, dict) and value and depth:
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}" if path else key, depth - 1)
    elif value is not None:
        yield path
