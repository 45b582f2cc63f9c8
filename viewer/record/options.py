"""What a caller can say about a recording, and the checks on it."""

import os
from collections.abc import Collection, Mapping
from typing import Any, Literal, TypedDict

from viewer.capture.generators import whole_number
from viewer.record.errors import RecordingError

SEED_VARIABLE = "TRAJSCOPE_SEED"
BOUNDARIES = ("model", "tool", "clock", "random", "retrieval", "external")
KEEPABLE = ("patches", "bodies", "entropy", "secrets")

StrPath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """Described in the manual's page on recording."""

    run_id: str
    seed: int | str | None
    seed_globals: bool
    task: str | Mapping[str, Any]
    agent: str | Mapping[str, Any]
    policy: Mapping[str, Any]
    indexes: Mapping[str, Any]
    environment: Mapping[str, Any]
    generators: Mapping[str, Mapping[str, Any]]
    folder: StrPath | None
    boundaries: Literal["all"] | Collection[str]
    keep: Collection[str]
    harmless: Collection[str]
    strict: bool
    sample: float
    key: StrPath | None
    quiet: bool


def checked(options: Options) -> Options:
    """A copy with each collection as a tuple. A lone string counts as a collection of one."""
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"unknown option {unknown[0]}; the options are {', '.join(Options.__annotations__)}")
    result = options.copy()
    result["keep"] = _names("keep", options.get("keep", ()), KEEPABLE)
    result["harmless"] = _names("harmless", options.get("harmless", ()))
    if (boundaries := options.get("boundaries")) is not None:
        result["boundaries"] = BOUNDARIES if boundaries == "all" else _names("boundaries", boundaries, BOUNDARIES)
    share = options.get("sample", 1)
    if not isinstance(share, int | float) or not 0 <= share <= 1:
        raise RecordingError(f"sample should be a share from 0 to 1, not {share!r}")
    if "run_id" in options and not (isinstance(options["run_id"], str) and options["run_id"].strip()):
        raise RecordingError("run_id should be text that is not blank")
    return result


def _names(option: str, given: Collection[str], allowed: tuple[str, ...] = ()) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) else tuple(given)
    for name in names:
        if allowed and name not in allowed:
            raise RecordingError(f"{option} cannot hold {name!r}; choose from {', '.join(allowed)}")
    return names


def root_seed(given: int | str | None) -> int:
    """The one given, else the environment's, else a new one. A seed that cannot be read is never replaced."""
    where = "the seed"
    if given is None:
        given, where = os.environ.get(SEED_VARIABLE), SEED_VARIABLE
    if given is None:
        return int.from_bytes(os.urandom(4))
    if not str(given).strip():
        raise RecordingError(f"{where} is blank; give a whole number, or leave it unset to get a new one")
    try:
        return whole_number(str(given))
    except ValueError:
        raise RecordingError(f"{where} should be a whole number, not {given!r}") from None
