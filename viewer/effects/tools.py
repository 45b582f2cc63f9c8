"""The effects of a tool call that is not a command line: by the table, else by MCP hints, else by its name's verb."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from warnings import catch_warnings

from viewer.effects import paths
from viewer.effects.effect import Edit, Effect, Kind, Manner, Thing, not_understood
from viewer.effects.patches import patch_effects, read_patch
from viewer.effects.sql import sql_effects
from viewer.effects.table import Table, Tool, bare_name, plain
from viewer.effects.verbs import kind_of_name, kind_of_verb, words_of
from viewer.effects.workspace import Workspace
from viewer.model.manifest import Json

_NAMES_A_RECORD = re.compile(r".*(?:id|ids|number|key|name|email|table|ticker)")
_FOLDER_OF_PATTERN = re.compile(r"([\w./-]+)/\*")
_URL = re.compile(r"https?://[^\s\"'<>]+")
_PATCH_VERBS = {"create": "Add", "add": "Add", "update": "Update", "delete": "Delete"}
_LONGEST_REPR = 100_000
_LONGEST_NAME = 120
_MOST_TARGETS = 200


class Arguments:
    def __init__(self, value: Any, table: Table) -> None:
        self._table = table
        if isinstance(value, str) and value.startswith("{'") and len(value) <= _LONGEST_REPR:
            # LangChain logs a tool's arguments as Python prints them.
            with (
                suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
                catch_warnings(action="ignore"),
            ):
                value = {str(key): item for key, item in dict(ast.literal_eval(value)).items()}
        self.whole = value if isinstance(value, str) else None
        self.fields: Json = {plain(key): item for key, item in value.items()} if isinstance(value, dict) else {}
        # Hosted calls and some wrappers keep the arguments a level down.
        for wrapper in ("input", "arguments", "action", "operation"):
            if isinstance(inner := self.fields.get(wrapper), dict):
                self.fields = {plain(key): item for key, item in inner.items()} | self.fields

    def value(self, role: str, names: Iterable[str] = ()) -> Any:
        for name in names or self._table.arguments.get(role, ()):
            if name in self.fields and type(value := self.fields[name]) in (str, list, int):
                return value
        return None

    def text(self, role: str, names: Iterable[str] = ()) -> str | None:
        value = self.value(role, names)
        return value if isinstance(value, str) else None

    def texts(self, role: str, names: Iterable[str] = ()) -> list[str]:
        value = self.value(role, names)
        items = value[:_MOST_TARGETS] if isinstance(value, list) else [value]
        return [str(item) for item in items if (isinstance(item, str) and item) or type(item) is int]

    def within(self, *names: str) -> list["Arguments"]:
        items = self.value("", names)
        return (
            [Arguments(item, self._table) for item in items if isinstance(item, dict)]
            if isinstance(items, list)
            else []
        )


def guessed_tool(name: str, arguments: Arguments, hints: Json) -> Tool | None:
    kind = kind_of_name(bare_name(name))
    if hints.get("readOnlyHint") is True:
        kind = kind if kind in (Kind.SEARCH, Kind.NETWORK) else Kind.READ
    elif hints.get("destructiveHint") is True:
        kind = Kind.DELETE if kind is Kind.DELETE else Kind.WRITE
    elif hints.get("readOnlyHint") is False and kind in (None, Kind.READ, Kind.SEARCH, Kind.NONE):
        kind = Kind.WRITE
    if kind in (None, Kind.READ) and any("://" in url for url in arguments.texts("", ("url", "urls"))):
        kind = Kind.NETWORK
    if kind is None:
        return None
    if kind in (Kind.READ, Kind.SEARCH, Kind.WRITE, Kind.DELETE):
        return Tool(kind, Thing.FILE if arguments.text("file") else Thing.RECORD)
    return Tool(kind, Thing.HOST if kind is Kind.NETWORK else Thing.NAME)


def tool_effects(name: str, tool: Tool, arguments: Arguments, place: Workspace) -> list[Effect]:
    if tool.kind == "patch":
        return _patch(tool, arguments, place)
    if tool.kind == "sql":
        return sql_effects(arguments.text("query", tool.target) or arguments.whole or "")
    if tool.kind == "editor":
        return _editor(arguments, place)
    kind = Kind(tool.kind)
    if tool.fixed or kind is Kind.NONE:
        return [Effect(kind, tool.fixed)]
    if kind is Kind.OTHER:
        return [not_understood("the table of tools says so", name)]
    if tool.of is Thing.HOST:
        return _reached(tool, arguments)
    if tool.of in (Thing.FILE, Thing.FOLDER):
        return _on_files(kind, tool, arguments, place)
    if tool.of is Thing.RECORD:
        return [Effect(kind, target, of=Thing.RECORD) for target in _records(name, tool, arguments)]
    named = arguments.text("agent" if kind is Kind.DELEGATE else "", tool.target)
    return [Effect(kind, (named or bare_name(name))[:_LONGEST_NAME])]


def _records(name: str, tool: Tool, arguments: Arguments) -> list[str]:
    """By its id, preferring the one that the tool is named after; failing that, by the noun in the tool's name."""
    nouns = [word for word in words_of(bare_name(name)) if not kind_of_verb(word)]
    keys = [key for key in arguments.fields if key in nouns or _NAMES_A_RECORD.fullmatch(key[:_LONGEST_NAME])]
    keys.sort(key=lambda key: (not key.endswith("id"), not key.startswith(tuple(nouns))))
    found = arguments.texts("", tool.target or keys)
    return [text[:_LONGEST_NAME] for text in found] or [" ".join(nouns) or bare_name(name)]


def _reached(tool: Tool, arguments: Arguments) -> list[Effect]:
    urls = arguments.texts("host", tool.target) or _URL.findall(
        arguments.text("", ("prompt",)) or arguments.whole or ""
    )
    sends = any(arguments.fields.get(key) for key in ("body", "data", "json", "payload", "files"))
    hosts = dict.fromkeys(filter(None, map(paths.host_of, urls[:_MOST_TARGETS])))
    effects = [Effect(Kind.NETWORK, host, True, Thing.HOST, Manner.SEND if sends else None) for host in hosts]
    return effects or [Effect(Kind.NETWORK, "the web", note="the call names no host")]


def _on_files(kind: Kind, tool: Tool, arguments: Arguments, place: Workspace) -> list[Effect]:
    targets = arguments.texts(tool.of, tool.target)
    if kind is Kind.WRITE and tool.of is Thing.FILE:
        pieces = arguments.within("edits", "replacements") or [arguments]
        if not targets and pieces != [arguments]:
            return [_written(piece.text("file") or "", [piece], place) for piece in pieces]
        return [_written(target, pieces, place) for target in targets or [""]]
    manner = Manner.TOUCH if kind is Kind.WRITE else None
    fallback = _searched_folder(arguments) if kind is Kind.SEARCH else ""
    return [place.at(kind, target, not paths.is_pattern(target), tool.of, manner) for target in targets or [fallback]]


def _searched_folder(arguments: Arguments) -> str:
    """Where a search names no folder, a pattern of file names may begin with one."""
    pattern = arguments.text("", ("pattern", "globpattern")) or ""
    found = _FOLDER_OF_PATTERN.match(pattern[:_LONGEST_NAME])
    return found[1] if found else "."


def _written(path: str, pieces: list[Arguments], place: Workspace) -> Effect:
    first = pieces[0]
    content, is_insert = first.text("content"), first.fields.get("insertline") is not None
    if first.text("old") == "" and len(pieces) == 1:
        content = first.text("new")
    elif first.text("old") is not None or first.text("new") is not None or is_insert:
        content = None
    if content is not None:
        is_append = first.fields.get("append") is True or first.fields.get("mode") in ("a", "append")
        return place.at(Kind.WRITE, path, manner=Manner.APPEND if is_append else Manner.WHOLE, edits=(Edit(content),))
    texts = ((piece.text("new"), piece.text("old")) for piece in pieces)
    edits = tuple(Edit(new or "", old) for new, old in texts if new is not None or old is not None)
    return place.at(Kind.WRITE, path, manner=Manner.EDIT, edits=edits)


def _editor(arguments: Arguments, place: Workspace) -> list[Effect]:
    command, path = arguments.text("", ("command",)), arguments.text("file") or ""
    if command == "view":
        is_folder = place.target(path) == "." or place.is_folder(path)
        return [place.at(Kind.SEARCH, path, of=Thing.FOLDER) if is_folder else place.at(Kind.READ, path)]
    if command == "undo_edit":
        return [place.at(Kind.WRITE, path, False, manner=Manner.EDIT, note="it undoes the last edit")]
    if command in ("create", "str_replace", "insert"):
        return [_written(path, [arguments], place)]
    return [not_understood("the editor's command is not known", (command or "")[:_LONGEST_NAME])]


def _patch(tool: Tool, arguments: Arguments, place: Workspace) -> list[Effect]:
    if changes := arguments.within("changes"):
        return [effect for change in changes for effect in _patch(tool, change, place)]
    text = arguments.text("patch", tool.target) or arguments.whole or ""
    verb = _PATCH_VERBS.get((arguments.text("", ("type", "kind")) or "").removesuffix("_file"))
    if verb and (path := arguments.text("file")):
        text = f"*** {verb} File: {path}\n{text}"
    return patch_effects(read_patch(text), place)
