"""Finds the sessions, messages and parts in each of the places where OpenCode has kept them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from viewer.files.compression import plain_name
from viewer.files.splitting import as_utf8
from viewer.formats.kit.database import Database, read_database
from viewer.formats.node import Node
from viewer.formats.reader import Folder, FolderLog
from viewer.formats.source import Log, Source
from viewer.model.manifest import Json
from viewer.text.times import nanoseconds

_MESSAGE_FILE = re.compile(r"(.*/|)message/[^/]+/[^/]+\.json")
_MEMBER = re.compile(r"(?:session/[^/]+|info|message/[^/]+|part(?:/[^/]+){1,2})/[^/.][^/]*\.json")
# Tables of to-do lists, links, queued prompts and context, which the messages repeat where they matter.
_BOOKKEEPING = re.compile(r"todo|permission|session_(?:share|input|inbox|pending|context_epoch)|instruction_\w+")
_PRINTED = ("step_start", "step_finish", "tool_use", "text", "reasoning")


class Message(NamedTuple):
    # Absent if only its parts were found.
    info: Node
    parts: list[Node]


class Stored(NamedTuple):
    id: str | None
    parent: str | None
    info: Node
    # Called once, as the run is read, so that a fault in a message is that run's.
    messages: Callable[[], Iterable[Message]]
    database: Database | None = None
    # The value that holds the whole session, in a file of several.
    within: Node | None = None


def _is_message(entry: Node) -> bool:
    return entry["info"].has("role") and isinstance(entry.get("parts"), list)


def _is_export(entry: Node) -> bool:
    info = entry["info"]
    if not info.has("id") or not isinstance(entry.get("messages"), list):
        return False
    is_session = info.has("directory") or info.has("projectID") or info["time"].has("created")
    return is_session or any(map(_is_message, entry["messages"].each()[:5]))


def _is_printed(entry: Node) -> bool:
    kind = entry.get("type")
    return entry.has("sessionID") and (
        entry.has("part") if kind in _PRINTED else kind == "error" and entry.has("error")
    )


def is_record(entry: Node) -> bool:
    return _is_export(entry) or _is_printed(entry) or (_is_message(entry) and entry["info"].has("sessionID"))


def _message(entry: Node) -> Message:
    """Before version 0.2 and from version 2, a message has no `info` around its fields."""
    if entry.has("info"):
        return Message(entry["info"], list(entry["parts"]))
    return Message(entry, list(entry.lenient()["parts"]))


def in_json(source: Source) -> Iterator[Stored]:
    loose: dict[str | None, list[Node]] = defaultdict(list)
    entries = source.matching(is_record)
    for entry in entries:
        if _is_export(entry.lenient()):
            info, messages = entry["info"], partial(map, _message, entry["messages"])
            within = entry if len(entries) > 1 else None
            yield Stored(info.name_at("id"), info.name_at("parentID"), info, messages, within=within)
        else:
            loose[(entry if entry.has("sessionID") else entry["info"]).name_at("sessionID")].append(entry)
    for name, own in loose.items():
        yield Stored(name, None, own[0].holding(None), partial(_loose_messages, own))


def _loose_messages(entries: list[Node]) -> Iterable[Message]:
    """The server's list of a session's messages, or the printed parts of its replies."""
    messages: dict[object, Message] = {}
    for entry in entries:
        if entry.has("info"):
            messages[id(entry)] = _message(entry)
            continue
        info = entry.holding({"role": "assistant", "time": {"created": entry.get("timestamp")}} | entry.without("type"))
        key = entry["part"].name_at("messageID") or id(entry)
        messages.setdefault(key, Message(info, [])).parts.extend(entry["part"].each())
    return messages.values()


def _by(rows: Iterable[Json], column: str) -> dict[str, list[Json]]:
    groups = defaultdict(list)
    for row in rows:
        groups[str(row.get(column))].append(row)
    return groups


def _age(row: Json) -> tuple[int, int, str]:
    return (
        row["seq"] if type(row.get("seq")) is int else 0,
        nanoseconds(row.get("time_created")) or 0,
        str(row.get("id")),
    )


def open_database(source: Source) -> Database:
    return read_database(source, ("session", "session_v2", "message", "part", "session_message"), _BOOKKEEPING)


def in_database(database: Database) -> Iterator[Stored]:
    tables = defaultdict(list, database.tables)
    sessions = {str(row.get("id")): (table, row) for table in ("session", "session_v2") for row in tables[table]}
    messages, parts, newer = (_by(tables[table], "session_id") for table in ("message", "part", "session_message"))
    for name in (*messages, *parts, *newer):
        sessions.setdefault(name, ("session", {"id": name}))
    for name, (table, row) in sorted(sessions.items(), key=lambda item: _age(item[1][1])):
        # Version 2 copies a session into its own tables, and leaves the old rows behind.
        is_newer = any(one.get("type") in ("user", "assistant") for one in newer[name])
        if not messages[name] or (is_newer and table == "session_v2"):
            rows = partial(_newer_rows, database, newer[name], parts[name], messages[name])
        else:
            rows = partial(_older_rows, database, messages[name], parts[name])
        fields = {key: value for key, value in row.items() if not isinstance(value, bytes)}
        info = database.node(table, name, fields | {"time": {"created": fields.get("time_created")}})
        yield Stored(name, info.name_at("parent_id"), info, rows, database)


def _older_rows(database: Database, messages: list[Json], parts: list[Json]) -> Iterator[Message]:
    parts_of = _by(sorted(parts, key=lambda row: str(row.get("id"))), "message_id")

    def parsed(rows: list[Json]) -> list[Node]:
        return list(filter(None, (database.parsed("part", row.get("id"), row.get("data")) for row in rows)))

    for row in sorted(messages, key=_age):
        info = database.parsed("message", row.get("id"), row.get("data"))
        yield Message(info, parsed(parts_of.pop(str(row.get("id")), [])))
    for name, rows in parts_of.items():
        yield Message(database.node("message", name, None), parsed(rows))


def _newer_rows(database: Database, rows: list[Json], parts: list[Json], older: list[Json]) -> Iterator[Message]:
    for row in sorted(rows, key=_age):
        info = database.parsed("session_message", row.get("id"), row.get("data"))
        if (fields := info.object()) is not None:
            fields.setdefault("type", str(row.get("type")))
            yield Message(info, [])
    # Version 1 may have gone on with a session after it was copied.
    copied, since = {row.get("id") for row in rows}, max((_age(row)[1] for row in rows), default=0)
    done = {row.get("id") for row in older if row.get("id") in copied or _age(row)[1] <= since}
    later = [row for row in older if row.get("id") not in done]
    yield from _older_rows(database, later, [row for row in parts if row.get("message_id") not in done])


def find_folders(folder: Folder) -> Iterator[FolderLog]:
    prefixes: set[str] = set()
    for name in (name for name in folder.names if "message/" in name):
        match = _MESSAGE_FILE.fullmatch(plain_name(name))
        if match and match[1] not in prefixes and b'"sessionID"' in as_utf8(folder.head(name, 2**16)):
            prefixes.add(match[1])
    for prefix in sorted(prefixes):
        below = (name[len(prefix) :] for name in folder.names if name.startswith(prefix))
        yield FolderLog(prefix, [name for name in below if _MEMBER.fullmatch(plain_name(name))])


def in_folder(log: Log, members: Collection[str]) -> Iterator[Stored]:
    """Files lie in a folder that is named for the session or message that they belong to."""
    files: dict[str, dict[str, list[str]]] = {kind: defaultdict(list) for kind in ("session", "message", "part")}
    for name in sorted(members):
        files.get(name.split("/")[0], files["session"])[name.split("/")[-2]].append(name)

    def opened(name: str) -> Node:
        return log.open(log.root / name).document()

    def key(node: Node) -> str:
        return node.lenient().name_at("id") or node.source.location.stem

    infos = {key(info): info for names in files["session"].values() for info in map(opened, names)}
    messages = {session: list(map(opened, names)) for session, names in files["message"].items()}
    parts = {key(info): files["part"].pop(key(info), []) for own in messages.values() for info in own}
    orphans: dict[str, list[Message]] = defaultdict(list)
    for nodes in (list(map(opened, names)) for names in files["part"].values()):
        session = nodes[0].lenient().name_at("sessionID") or "unknown"
        orphans[session].append(Message(nodes[0].holding(None), nodes))

    def messages_of(session: str) -> Iterator[Message]:
        for info in sorted(messages.get(session, ()), key=lambda one: (_created(one), key(one))):
            yield Message(info, [*info.lenient()["parts"], *map(opened, parts[key(info)])])
        yield from orphans[session]

    for name in dict.fromkeys((*sorted(infos, key=lambda name: _created(infos[name])), *messages, *orphans)):
        info = infos[name] if name in infos else (messages.get(name) or orphans[name][0].parts)[0].holding(None)
        yield Stored(name, info.lenient().name_at("parentID"), info, partial(messages_of, name))


def _created(info: Node) -> int:
    return nanoseconds(info.lenient()["time"].get("created")) or 0
