"""Sorts a manifest's fields into the three drift categories, in a form where equal meaning is equal value."""

import re
from enum import StrEnum
from typing import Any

from viewer.files.jsonforms import normal_numbers
from viewer.model.manifest import Json


class Category(StrEnum):
    ENVIRONMENT = "environment"
    ALGORITHM = "algorithm"
    PARAMETER = "parameter"

    @property
    def letter(self) -> str:
        return self.value[0].upper()


# Lists of things by name: with an entry missing, one has really changed. A task's configuration is no such list, since
# each version of a harness writes down other settings, and one that is missing may well have been in force.
LISTINGS = frozenset(
    {"packages", "tools", "templates", "untracked", "generated", "submodules", "flags", "services", "indexes"}
)
_NOT_DRIFT = frozenset({"format", "run_id", "started", "replay_of", "capture", "gaps", "outcome"})
_PARAMETER_FIELDS = {"models": ("parameters",), "generators": ("parameters", "seed", "seed_type")}
_PUNCTUATION = re.compile("[^A-Z0-9]")
_LONG_TWISTER = re.compile("^(MT(19937)?)?MERSENNETWISTER((MT)?19937)?")
_NUMBERED_ALGORITHMS = {"1": "MT19937", "2": "PCG64", "3": "PHILOX_4X32", "4": "OS_URANDOM"}
_ALGORITHM_SPELLINGS = {
    "MT19937": "MT19937",
    "MT19937AR": "MT19937",
    "MT1993732": "MT19937",
    "MT1993764": "MT19937-64",
    "PCG64": "PCG64",
    "PCG64XSLRR": "PCG64",
    "PCGXSLRR12864": "PCG64",
    "PCG64XSLRR12864": "PCG64",
    "PCG64DXSM": "PCG64DXSM",
    "PHILOX4X32": "PHILOX_4X32",
    "PHILOX4X3210": "PHILOX_4X32",
    "PHILOX4X64": "PHILOX_4X64",
    "PHILOX4X6410": "PHILOX_4X64",
    "SFC64": "SFC64",
    "LCG": "LCG32",
    "LCG32": "LCG32",
    "OSURANDOM": "OS_URANDOM",
}


def algorithm_name(spelling: str | int) -> str:
    """One name for each generator algorithm, however it was spelt."""
    text = str(spelling).strip()
    squeezed = _LONG_TWISTER.sub("MT19937", _PUNCTUATION.sub("", text.upper()))
    return _NUMBERED_ALGORITHMS.get(text) or _ALGORITHM_SPELLINGS.get(squeezed, text.upper())


def drift_sections(manifest: Json) -> dict[Category, Json]:
    """Three manifest-shaped objects. Unknown top-level fields count as environment."""
    return split_sections(normal_numbers(manifest))


def split_sections(manifest: Json) -> dict[Category, Json]:
    """The same, with numbers left as they are."""
    sections: dict[Category, Json] = {Category.ENVIRONMENT: {}, Category.ALGORITHM: {}, Category.PARAMETER: {}}
    for name, value in manifest.items():
        if name in _NOT_DRIFT:
            continue
        if name in _PARAMETER_FIELDS and isinstance(value, dict):
            _split_members(name, value, sections)
        elif name in ("agent", *_PARAMETER_FIELDS):
            sections[Category.ALGORITHM][name] = _keyed_by_name(value, "tools")
        elif name == "task" and isinstance(value, dict):
            sections[Category.ENVIRONMENT][name] = {key: item for key, item in value.items() if key != "name"}
        elif name == "environment" and isinstance(value, dict) and "runtime" in value:
            sections[Category.ENVIRONMENT][name] = value | {"runtime": _keyed_by_name(value["runtime"], "packages")}
        else:
            sections[Category.ENVIRONMENT][name] = value
    return sections


def _split_members(section: str, members: Json, sections: dict[Category, Json]) -> None:
    algorithm = sections[Category.ALGORITHM][section] = {}
    for name, member in members.items():
        if not isinstance(member, dict):
            algorithm[name] = member
            continue
        rest = algorithm[name] = dict(member)
        if section == "generators" and isinstance(spelling := normal_numbers(rest.get("algorithm")), str | int):
            rest["algorithm"] = algorithm_name(spelling)
        if parameters := {key: rest.pop(key) for key in _PARAMETER_FIELDS[section] if key in rest}:
            sections[Category.PARAMETER].setdefault(section, {})[name] = parameters


def _keyed_by_name(section: Any, field: str) -> Any:
    """Turns a list of packages or tools into an object, so that one insertion is one difference."""
    items = section.get(field) if isinstance(section, dict) else None
    if not isinstance(items, list):
        return section
    keyed = dict(pair for pair in map(_named, items) if pair)
    return section | {field: keyed} if len(keyed) == len(items) else section


def _named(item: Any) -> tuple[str, Any] | None:
    if isinstance(item, str):
        name, _, version = item.partition("==")
        return name.strip(), version.strip()
    if isinstance(item, dict) and isinstance(item.get("function"), dict):
        item = item["function"]
    if not isinstance(item, dict) or not isinstance(item.get("name"), str):
        return None
    rest = {key: value for key, value in item.items() if key != "name"}
    return item["name"], rest["version"] if list(rest) == ["version"] else rest
