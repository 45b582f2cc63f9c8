"""Whether a model's name pins it, by a table that users can extend."""

import re
import tomllib
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

from viewer.assets import asset
from viewer.errors import TrajscopeError, cause_of
from viewer.files.settings import settings_folder
from viewer.model.identity import is_digest, is_full_commit
from viewer.model.manifest import Model
from viewer.model.strict import check_version

_ROUTING = re.compile(
    r"^(.*/|(openai|anthropic|bedrock|deepseek|google[-_]\w+):)?((us|us-gov|eu|jp|au|apac|global)\.)?(anthropic\.)?"
)
_ALIAS_ENDING = re.compile(r"[-:@]latest$|-0$")
_VERSION = re.compile(r"[-@]\d{3}[-\d]*(-v\d+(:\d+)?)?")
_DATED = re.compile(r"20\d\d-?\d\d-?\d\d")


class Pinning(StrEnum):
    PINNED = "pinned"
    FLOATING = "floating"
    UNKNOWN = "unknown"


def bare_name(name: str) -> str:
    """Without the prefixes that only route a request."""
    return _ROUTING.sub("", name.strip().lower())


def is_echo(served: object, requested: str | None, other: object) -> bool:
    """Whether `served` only repeats an alias that could stand for `other`, and so says nothing of what answered."""
    if not (isinstance(served, str) and isinstance(other, str)):
        return False
    name, snapshot = bare_name(served), bare_name(other)
    if name == snapshot or _is_snapshot(name) or name != bare_name(requested or served):
        return False
    # With no request on record, only the likeness of the names shows that it is an alias.
    stem = _ALIAS_ENDING.sub("", name)
    if requested is None:
        return snapshot.startswith(stem) and _VERSION.fullmatch(snapshot.removeprefix(stem)) is not None
    return snapshot.startswith(stem) or _is_snapshot(snapshot)


@lru_cache(maxsize=256)
def _is_snapshot(name: str) -> bool:
    status = PinningTable.load().of_name(name)[0]
    return status is Pinning.PINNED or (status is Pinning.UNKNOWN and _DATED.search(name) is not None)


@dataclass(frozen=True)
class PinningTable:
    rows: tuple[tuple[re.Pattern[str], Pinning, str], ...]

    @classmethod
    def load(cls) -> "PinningTable":
        files = (settings_folder() / "models.toml", asset("models.toml"))
        return cls(tuple(row for path in files if path.exists() for row in _rows(path)))

    def of_name(self, name: str) -> tuple[Pinning, str]:
        """The answer, and the reason for it."""
        for candidate in (name.strip().lower(), bare_name(name)):
            for pattern, status, reason in self.rows:
                if pattern.fullmatch(candidate):
                    return status, reason
        return Pinning.UNKNOWN, "the table of models does not list it"

    def of_model(self, model: Model) -> tuple[Pinning, str]:
        if is_digest(model.digest) or is_full_commit(model.revision):
            return Pinning.PINNED, "its digest or commit was recorded"
        if model.revision:
            return Pinning.FLOATING, f"its revision {model.revision} is a branch or tag"
        name = model.requested or model.served
        return self.of_name(name) if name else (Pinning.UNKNOWN, "its name was not recorded")


def _rows(path: Path) -> list[tuple[re.Pattern[str], Pinning, str]]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        check_version(table.get("format"), "trajscope.models/", 1)
        return [
            (
                re.compile(row["pattern"], re.IGNORECASE),
                Pinning(row["status"]),
                str(row.get("reason", f"{path.name} says so")),
            )
            for row in table.get("model", ())
        ]
    except KeyError as error:
        raise TrajscopeError(f"a [[model]] entry has no {error}", str(path)) from None
    except (OSError, ValueError, TypeError, re.error, TrajscopeError) as error:
        raise TrajscopeError(f"the table of models cannot be read: {cause_of(error)}", str(path)) from None
