"""Field-level differences between two JSON values, found with deepdiff."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from hashlib import sha256
from typing import Any

from viewer.files.jsonforms import normal_numbers
from viewer.text import code_line, show_value

Path = tuple[str | int, ...]
ABSENT = "(not recorded)"


class Change(StrEnum):
    CHANGED = "changed"
    ONLY_A = "only_a"
    ONLY_B = "only_b"


@dataclass(frozen=True)
class Difference:
    parts: Path
    change: Change
    a: Any
    b: Any

    @property
    def path(self) -> str:
        return dotted(self.parts)


def dotted(parts: Path) -> str:
    return re.sub(r"^\.", "", "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts))


def value_at(value: Any, parts: Path) -> Any:
    for part in parts:
        value = value[part]
    return value


def _comparable(value: Any) -> Any:
    # deepdiff runs difflib over text with several lines, which is slow and unused here.
    if isinstance(value, str) and "\n" in value:
        return "\0" + sha256(value.encode("utf-8", "surrogatepass")).hexdigest()
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    return [_comparable(item) for item in value] if isinstance(value, list) else value


def differences(a: Any, b: Any) -> list[Difference]:
    """Ordered by path. 1 equals 1.0 and NaN equals NaN; null, absent, true and 1 all differ."""
    from deepdiff import DeepDiff

    found = DeepDiff(
        _comparable(normal_numbers(a)),
        _comparable(normal_numbers(b)),
        view="tree",
        # The defaults drop keys that start with two underscores, and give up on objects that share few keys.
        ignore_private_variables=False,
        threshold_to_diff_deeper=0,
        ignore_nan_inequality=True,
        zip_ordered_iterables=True,
    )
    return sorted(
        _plain(found, a, b), key=lambda difference: [(isinstance(part, str), part) for part in difference.parts]
    )


def _plain(found: Any, a: Any, b: Any) -> Iterator[Difference]:
    for kind, levels in found.items():
        for level in levels:
            parts = tuple(level.path(output_format="list"))
            if kind.endswith("_removed"):
                yield Difference(parts, Change.ONLY_A, value_at(a, parts), None)
            elif kind.endswith("_added"):
                yield Difference(parts, Change.ONLY_B, None, value_at(b, parts))
            else:
                yield Difference(parts, Change.CHANGED, value_at(a, parts), value_at(b, parts))


def shown_sides(difference: Difference, limit: int) -> tuple[str, str]:
    """Both values on one line each. Long texts that begin alike are shown from shortly before where they differ."""
    a, b = difference.a, difference.b
    if isinstance(a, str) and isinstance(b, str) and max(len(a), len(b)) > limit:
        start = len(os.path.commonprefix([a, b])) - limit // 4
        if start > limit // 4:
            return code_line("…" + a[start:], limit), code_line("…" + b[start:], limit)
    return (
        ABSENT if difference.change is Change.ONLY_B else show_value(a, limit),
        ABSENT if difference.change is Change.ONLY_A else show_value(b, limit),
    )
