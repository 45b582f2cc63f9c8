"""The table of known tools: the one that ships, and the user's own before it."""

import json
import re
import tomllib
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from viewer.assets import asset
from viewer.effects.effect import Kind, Thing
from viewer.errors import TrajscopeError, cause_of
from viewer.files.atomic import write_atomically
from viewer.files.settings import settings_folder
from viewer.model.strict import check_version
from viewer.text import listed

FILE_NAME = "effects.toml"
LANGUAGES = ("shell", "powershell", "patch", "editor", "python", "sql")
KINDS = (*map(str, Kind), *LANGUAGES)
_FAMILY = "trajscope.effects/"
_VERSION = 1
# What tracing libraries put before a tool's name.
_DECORATION = re.compile(r"(?:execute_tool |running tool: |functions\.|default_api[:.]|copilot_|tool[:.] ?)", re.I)
_SERVER = re.compile(r"mcp_.*__|[\w-]+[/.]")
_SEPARATORS = re.compile(r"[-_ ]")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return _SEPARATORS.sub("", name).lower()


def bare_name(name: str) -> str:
    """Without what a tracing library or an MCP server's name adds."""
    for prefix in (_DECORATION, _SERVER):
        name = name[found.end() :] if (found := prefix.match(name)) else name
    return name


@dataclass(frozen=True)
class Tool:
    kind: str
    of: Thing = Thing.NAME
    # The arguments that may hold the target, if not the usual ones.
    target: tuple[str, ...] = ()
    # The target, where it is the same for every call.
    fixed: str = ""
    # A `cd` lasts into the next call.
    keeps_folder: bool = False
    is_users: bool = False


@dataclass
class Table:
    tools: dict[str, Tool] = field(default_factory=dict)
    arguments: dict[str, tuple[str, ...]] = field(default_factory=dict)
    results: dict[str, list[re.Pattern[str]]] = field(default_factory=dict)

    @staticmethod
    def load() -> "Table":
        """Reads the user's file afresh, so that a change to it counts at once."""
        path = users_file()
        try:
            return _table(path, path.read_bytes() if path.exists() else None)
        except OSError as error:
            raise TrajscopeError(f"the table of tools cannot be read: {cause_of(error)}", str(path)) from None

    def tool(self, name: str) -> tuple[Tool | None, bool]:
        """Its entry, and whether that is certain: another server's tool of the same name may do something else."""
        own = name[found.end() :] if (found := _DECORATION.match(name)) else name
        for spelling in (name, own, plain(own)):
            if spelling in self.tools:
                return self.tools[spelling], True
        return self.tools.get(plain(bare_name(name))), False

    def says(self, verdict: str, text: str) -> bool:
        return any(pattern.match(text) for pattern in self.results.get(verdict, ()))


def users_file() -> Path:
    return settings_folder() / FILE_NAME


@lru_cache(maxsize=4)
def _table(path: Path, users: bytes | None) -> Table:
    table = Table()
    _add(table, asset(FILE_NAME).read_bytes(), is_users=False)
    try:
        if users is not None:
            _add(table, users, is_users=True)
    except KeyError as error:
        raise TrajscopeError(f"a [[tool]] entry has no {error}", str(path)) from None
    except (ValueError, TypeError, AttributeError, re.error, TrajscopeError) as error:
        raise TrajscopeError(f"the table of tools cannot be read: {cause_of(error)}", str(path)) from None
    return table


def _texts(value: Any) -> tuple[str, ...]:
    texts = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(f"{value} should be text, or a list of texts")
    return tuple(texts)


def _one_of(value: Any, choices: tuple[str, ...], what: str) -> str:
    if str(value).lower() not in choices:
        raise ValueError(f"{what} is {value}, and should be one of {listed(choices, len(choices))}")
    return str(value).lower()


def _add(table: Table, data: bytes, is_users: bool) -> None:
    stated = tomllib.loads(data.decode("utf-8-sig"))
    check_version(stated.get("format"), _FAMILY, _VERSION)
    for verdict, patterns in stated.get("results", {}).items():
        table.results.setdefault(verdict, []).extend(re.compile(text, re.I | re.S) for text in _texts(patterns))
    for role, names in stated.get("arguments", {}).items():
        table.arguments[role] = (*map(plain, _texts(names)), *table.arguments.get(role, ()))
    for row in stated.get("tool", ()):
        kind = _one_of(row["kind"], KINDS, "kind")
        usual = Thing.HOST if kind == Kind.NETWORK else Thing.RECORD if is_users else Thing.NAME
        of = Thing(_one_of(row.get("of", usual), tuple(Thing), "of"))
        target = tuple(map(plain, _texts(row.get("target", []))))
        tool = Tool(kind, of, target, str(row.get("fixed", "")), bool(row.get("keeps_folder")), is_users)
        for name in _texts(row["names"] if "names" in row or "name" not in row else row["name"]):
            table.tools[name] = tool
            # `bash` and `Bash` are different tools, so a spelling that is listed keeps its own entry.
            if is_users or plain(name) not in table.tools:
                table.tools[plain(name)] = tool


def treat_tool_as(name: str, kind: str, of: Thing, target: str | None = None) -> None:
    """Adds an entry to the user's table. A later entry wins, so the rest of their file stays as they wrote it."""
    path = users_file()
    Table.load()
    before = path.read_bytes() if path.exists() else f'format = "{_FAMILY}{_VERSION}"\n'.encode()
    entry = {"names": [name], "kind": kind, "of": of} | ({"target": [target]} if target else {})
    lines = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in entry.items())
    after = before + f"\n[[tool]]\n{lines}".encode("utf-8", "replace")
    _table(path, after)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, after)
