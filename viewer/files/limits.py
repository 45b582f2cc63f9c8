"""Every size limit, in one place. TRAJSCOPE_MAX_<NAME> in the environment raises one, for worker processes too."""

import os
from dataclasses import dataclass, fields
from functools import cache

from viewer.errors import TrajscopeError


@dataclass(frozen=True)
class Limits:
    file_bytes: int = 4 * 2**30
    # One native event.
    line_bytes: int = 2**30
    json_depth: int = 200
    archive_entries: int = 2_000_000
    archive_depth: int = 3
    # Unpacked size over packed size. Logs reach about 100; entries under `expansion_free_bytes` are exempt.
    expansion_ratio: int = 500
    expansion_free_bytes: int = 256 * 2**20
    # Random values re-drawn for one run while checking it against its seeds.
    redrawn_values: int = 5_000_000


def _variable(name: str) -> str:
    return f"TRAJSCOPE_MAX_{name.upper()}"


@cache
def limits() -> Limits:
    raised = {}
    for field in fields(Limits):
        text = os.environ.get(_variable(field.name))
        if text is None:
            continue
        if not text.isdecimal():
            raise TrajscopeError(f"{_variable(field.name)} must be a whole number, not {text!r}")
        raised[field.name] = int(text)
    return Limits(**raised)


def over_limit(name: str, what: str) -> str:
    """The message for passing the limit `name`."""
    return f"{what} is over the limit of {getattr(limits(), name):,}; set {_variable(name)} to raise it"
