"""Turns evidence into the report's strings: redacted first, then shortened, and with no path of this machine.

Files are named from the bundle, run folder or log that holds them. An absolute path would change when the evidence
is moved, and would tell the reader how the examiner's disk is laid out.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum
from typing import Any

from viewer.compare.values import Difference, dotted, shown_sides
from viewer.files.location import Location
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.text import show_value
from viewer.text.redact import MARK, Redactor

# Fields of the report's data that hold trajscope's own digests and codes rather than evidence.
_OWN_FIELDS = frozenset({"sha256", "content_sha256", "fingerprint", "bundle_fingerprint", "key", "rule", "passed"})
_CUT = re.compile(r"((?<![0-9a-f])[0-9a-f]{16,63}|\[red[acted]*-?\d*)…$")


def source_of(run: Run) -> Location:
    return run.provenance.bundle or run.provenance.location


def source_name(source: Location) -> str:
    return str(source._replace(path=os.path.basename(source.path)))


def within(source: Location, file: str) -> str:
    """A file's name inside the source. A log is its own only file, and gets the empty name."""
    inside = file.removeprefix(str(source)) if file.startswith(str(source)) else os.path.basename(file)
    return inside.lstrip("!").replace(os.sep, "/").lstrip("/")


def tidied(text: str) -> str:
    """Without a digest or a redaction mark that shortening cut in two, and without quotes around a lone mark."""
    if text.startswith('"') and MARK.fullmatch(text[1:-1]):
        return text[1:-1]
    return _CUT.sub("…", text) if text.endswith("…") else text


class Wording:
    def __init__(self, redactor: Redactor, characters: int, paths: Iterable[str]) -> None:
        self.redactor = redactor
        self.characters = characters
        folders = sorted({os.path.dirname(path) for path in paths} - {"", os.sep}, key=len, reverse=True)
        self._folders = re.compile("|".join(re.escape(folder + os.sep) for folder in folders)) if folders else None

    def pathless(self, text: str) -> str:
        return self._folders.sub("", text) if self._folders else text

    def file_name(self, file: str) -> str:
        return (os.path.basename(file) if self.pathless(file) == file else self.pathless(file)).replace(os.sep, "/")

    def value(self, value: Any) -> str | None:
        return None if value is None else self.shown(value, self.characters)

    def shown(self, value: Any, characters: int) -> str:
        return tidied(show_value(self.redactor.value(value), characters))

    def difference(self, difference: Difference) -> Json:
        name = next((part for part in reversed(difference.parts) if isinstance(part, str)), "")
        redacted = replace(
            difference, a=self.redactor.value(difference.a, name), b=self.redactor.value(difference.b, name)
        )
        a, b = map(tidied, shown_sides(redacted, self.characters))
        return {"path": dotted(difference.parts), "change": difference.change, "a": a, "b": b}

    def finished(self, data: Any) -> Any:
        """The last pass over the report's data, so that no string can miss redaction by being forgotten."""
        done: dict[str, str] = {}

        def finish(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: item if key in _OWN_FIELDS else finish(item) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return [finish(item) for item in value]
            if not isinstance(value, str) or isinstance(value, Enum):
                return value
            if value not in done:
                done[value] = self.redactor.text(value)
            return done[value]

        # A secret first recognised late must also leave the strings before it.
        known = len(self.redactor.secrets)
        finished = finish(data)
        if len(self.redactor.secrets) == known:
            return finished
        done.clear()
        return finish(data)
