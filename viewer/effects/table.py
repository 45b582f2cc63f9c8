"""The table of known tools: the one that ships, and the user's own before it."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from viewer.assets import asset
from viewer.effects.effect import Kind, Thing
from viewer.errors import TrajscopeError, cause_of
from viewer.files.atomic import write_atomically
from viewer.files.settings import settings_folder
from viewer.model.manifest import Json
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


@lru_cache(maxsize=1024)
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
    results: dict[str, re.Pattern[str]] = field(default_factory=dict)

    @staticmethod
    def load() -> "Table":
        """Reads the user's file afresh, so that a change to it counts at once."""
        if table := _in_force.get():
            return table
        path = users_file()
        try:
            return _table(path, path.read_bytes() if path.exists() else None)
        except OSError as error:
            raise TrajscopeError(f"the table of tools cannot be read: {cause_of(error)}", str(path)) from None

    @staticmethod
    def with_entries(entries: list[Json]) -> "Table":
        """The table that ships, with these in place of the user's."""
        table = _shipped()
        try:
            _add_tools(table, entries, is_users=True)
        except KeyError as error:
            raise TrajscopeError(f"an entry in the table of tools has no {error}") from None
        except (ValueError, TypeError, AttributeError) as error:
            raise TrajscopeError(f"an entry in the table of tools is wrong: {error}") from None
        return table

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Meanwhile `load` gives this table, in this thread."""
        token = _in_force.set(self)
        try:
            yield
        finally:
            _in_force.reset(token)

    def users_entry(self, name: str) -> Json:
        """The entry that decides this tool, in the form that `with_entries` takes."""
        tool, is_certain = self.tool(name)
        stated = asdict(tool) if tool else {}
        stated.pop("is_users", None)
        return (
            {"names": [name if is_certain else bare_name(name)]} | stated | {"target": list(stated.get("target", ()))}
        )

    def tool(self, name: str) -> tuple[Tool | None, bool]:
        """Its entry, and whether that is certain: another server's tool of the same name may do something else."""
        if name in self.tools:
            return self.tools[name], True
        own = name[found.end() :] if (found := _DECORATION.match(name)) else name
        for spelling in (own, plain(own)):
            if spelling in self.tools:
                return self.tools[spelling], True
        return self.tools.get(plain(bare_name(name))), False

    def says(self, verdict: str, text: str) -> bool:
        return self.results[verdict].match(text) is not None


_in_force: ContextVar[Table | None] = ContextVar("table", default=None)


def users_file() -> Path:
    return settings_folder() / FILE_NAME


def _parsed(data: bytes) -> Json:
    stated = tomllib.loads(data.decode("utf-8-sig"))
    check_version(stated.get("format"), _FAMILY, _VERSION)
    return stated


def _shipped() -> Table:
    stated = _parsed(asset(FILE_NAME).read_bytes())
    table = Table(
        arguments={role: tuple(map(plain, names)) for role, names in stated["arguments"].items()},
        results={verdict: re.compile("|".join(texts), re.I | re.S) for verdict, texts in stated["results"].items()},
    )
    _add_tools(table, stated["tool"], is_users=False)
    return table


@lru_cache(maxsize=4)
def _table(path: Path, users: bytes | None) -> Table:
    try:
        return Table.with_entries([] if users is None else _parsed(users).get("tool", []))
    except (ValueError, TrajscopeError) as error:
        raise TrajscopeError(f"the table of tools cannot be read: {cause_of(error)}", str(path)) from None


def _texts(value: Any) -> tuple[str, ...]:
    texts = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(f"{value} should be text, or a list of texts")
    return tuple(texts)


def _one_of(value: Any, choices: tuple[str, ...], what: str) -> str:
    if str(value).lower() not in choices:
        raise ValueError(f"{what} is {value}, and should be one of {listed(choices, len(choices))}")
    return str(value).lower()


def _add_tools(table: Table, entries: list[Json], is_users: bool) -> None:
    for row in entries:
        kind = _one_of(row["kind"], KINDS, "kind")
        usual = Thing.HOST if kind == Kind.NETWORK else Thing.RECORD if is_users else Thing.NAME
        of = Thing(_one_of(row.get("of", usual), tuple(Thing), "of"))
        target = tuple(map(plain, _texts(row.get("target", []))))
        tool = Tool(kind, of, target, str(row.get("fixed", "")), bool(row.get("keeps_folder")), is_users)
        for name in _texts(row.get("name") or row["names"]):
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
