"""The pydantic base for evidence: no coercion, and unknown fields kept."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import PydanticCustomError

from viewer.errors import TooNew
from viewer.text import show_value


class Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="allow", frozen=True, defer_build=True)


def _not_empty(text: str) -> str:
    if not text:
        raise PydanticCustomError("string_too_short", "is empty")
    return text


# Not `min_length`: pydantic's own checks of text refuse a lone surrogate.
Id = Annotated[str, AfterValidator(_not_empty), Field(json_schema_extra={"minLength": 1})]

_WANTED = {
    "string_too_short": "text that is not empty",
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "an object",
    "model_type": "an object",
}

_VERSION = re.compile(r"(\d{1,9})(\..*)?")

Path = tuple[str | int, ...]


def has_unspellable_key(error: ValidationError) -> bool:
    """pydantic cannot hold an unknown field whose name has a lone surrogate."""
    return any(detail["type"] == "string_unicode" for detail in error.errors(include_url=False))


def with_keys_escaped(value: Any) -> Any:
    """For the typed view only: what is shown and compared keeps its keys as they are."""
    if isinstance(value, dict):
        return {
            key.encode("utf-8", "backslashreplace").decode(): with_keys_escaped(item) for key, item in value.items()
        }
    return list(map(with_keys_escaped, value)) if isinstance(value, list) else value


def type_faults(error: ValidationError, data: Any) -> dict[Path, str]:
    """One sentence for each wrong field, by its path in `data`."""
    wanted: dict[Path, list[str]] = {}
    found: dict[Path, Any] = {}
    faults: dict[Path, str] = {}
    for detail in error.errors(include_url=False):
        path, value = _follow(data, detail["loc"])
        if detail["type"] == "missing":
            missing = (*path, detail["loc"][-1])
            faults[missing] = f"{_dotted(missing)} is missing"
        else:
            wanted.setdefault(path, []).append(_WANTED.get(detail["type"], "another value"))
            found[path] = value
    for path, kinds in wanted.items():
        expected = " or ".join(dict.fromkeys(kinds))
        faults[path] = f"{_dotted(path)} should be {expected}, not {show_value(found[path], 40)}"
    return faults


def _follow(data: Any, location: Path) -> tuple[Path, Any]:
    # pydantic puts the names of union members into locations; only real keys are followed.
    path: list[str | int] = []
    for part in location:
        in_list = isinstance(data, list) and isinstance(part, int)
        if in_list or (isinstance(data, dict) and part in data):
            path.append(part)
            data = data[part]
    return tuple(path), data


def _dotted(path: Path) -> str:
    return ".".join(map(str, path)) or "the value"


def check_version(stated: Any, family: str, newest: int) -> None:
    """Refuses `<family><N>` when N is past the newest version this release reads."""
    is_ours = isinstance(stated, str) and stated != f"{family}{newest}" and stated.startswith(family)
    match = _VERSION.fullmatch(stated, len(family)) if is_ours else None
    if match and int(match[1]) > newest:
        raise TooNew(f"the format {stated} is newer than this trajscope reads ({family}{newest}); upgrade trajscope")
