"""Reads a SQLite file with its write-ahead log. SQLite writes beside what it opens, so it gets a private copy."""

import re
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from viewer.errors import TrajscopeError, cause_of
from viewer.files.compression import plain_name
from viewer.files.jsontext import NotJson, parse
from viewer.files.location import Location
from viewer.files.splitting import Damage
from viewer.formats.draft import Draft
from viewer.formats.node import Node
from viewer.formats.source import Source
from viewer.model.manifest import STORED_LOGINS, Json
from viewer.text.credentials import is_sure_name

_WAL_MAGIC = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
_LOGIN_TABLE = re.compile(r"credential|secret|auth_profile_store")
_CONTENT_COLUMN = re.compile(r"data|payload|content|json|blob|archive|tool|input|output|arg|command")
_WAL_HEADER, _FRAME_HEADER = 32, 24


def is_database(_name: str, head: bytes) -> bool:
    return head.startswith(b"SQLite format 3\0")


def _wal_of(source: Source) -> Location | None:
    return source.log.find(source.location.parent, plain_name(source.location.name) + "-wal")


def declares(source: Source, table: bytes) -> bool:
    """Whether a database has a table that the pattern names. A new one may have it only in its write-ahead log."""
    if not is_database("", source.data):
        return False
    pattern = re.compile(rb'CREATE TABLE (?:\w+ NOT EXISTS )?["`]?(?:%s)["`]?\s*\([^;]{0,400}?session_id' % table)
    if pattern.search(source.data):
        return True
    wal = _wal_of(source)
    return bool(wal and pattern.search(source.log.open(wal, is_json=False).data))


class _UnreadRow(NamedTuple):
    table: str
    number: int
    could_act: bool


class Database(NamedTuple):
    source: Source
    wal: Source | None
    # The rows of each table that was asked for and is there.
    tables: dict[str, list[Json]]
    # By session, the rows of tables that the reader does not know. `join` takes them out.
    unread: dict[str, list[_UnreadRow]]
    # The tables that hold passwords or tokens.
    logins: list[str]

    def join(self, draft: Draft, session: str | None) -> None:
        """Adds to a run what the database has of one of its sessions besides the transcript."""
        if self.wal:
            draft.uses(self.wal)
        for row in self.unread.pop(str(session), ()):
            draft.unread(self.node(row.table, row.number, None), row.table, row.could_act)

    def described(self, draft: Draft) -> Draft:
        """For a finished draft."""
        if self.logins:
            draft.manifest.setdefault("capture", {}).setdefault("source", {})[STORED_LOGINS] = self.logins
        return draft

    def report_unjoined(self) -> None:
        """Such as those of a session that was deleted and archived."""
        for row in (row for rows in self.unread.values() for row in rows if row.could_act):
            self.source.log.count_unread(self.node(row.table, row.number, None), row.table)
            self.source.log.unplaced.add((self.source.location, row.table))

    def node(self, table: str, key: Any, value: Any) -> Node:
        return Node(self.source, value, None, f"/{table}/{key}")

    def parsed(self, table: str, key: Any, text: Any) -> Node:
        """The JSON in a column, which is absent if it is damaged."""
        data = text if isinstance(text, bytes) else str(text).encode()
        duplicates: list[str] = []
        try:
            node = self.node(table, key, parse(data, duplicates))
        except NotJson:
            (node := self.node(table, key, None)).fault("is not valid JSON")
        for name in duplicates:
            node.fault(f'gives the key "{name}" twice; the last value is shown')
        return node


def read_database(source: Source, wanted: Collection[str], bookkeeping: re.Pattern[str]) -> Database:
    """Whatever cannot be read is added to the losses of its file. `bookkeeping` names tables that need no reading."""
    import sqlite3
    import tempfile

    location = _wal_of(source)
    wal = source.log.open(location, is_json=False) if location else None
    database = Database(source, wal, {}, {}, [])
    try:
        with tempfile.TemporaryDirectory(prefix="trajscope-") as folder:
            Path(folder, "copy").write_bytes(source.data)
            Path(folder, "copy-wal").write_bytes(wal.data if wal else b"")
            with closing(sqlite3.connect(Path(folder, "copy"))) as connection:
                connection.text_factory = lambda data: data.decode(errors="backslashreplace")
                # With a writable schema, SQLite reads what there is of a file that was cut short.
                connection.executescript("PRAGMA trusted_schema=0; PRAGMA writable_schema=1; PRAGMA synchronous=0")
                # Not views or virtual tables, which would run the file's own code.
                names = connection.execute("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%'").fetchall()
                for name in (name for name in wanted if (name,) in names):
                    rows = database.tables[name] = []
                    try:
                        cursor = connection.execute(f'SELECT * FROM "{name}"')
                        columns = [column[0] for column in cursor.description]
                        rows.extend(dict(zip(columns, row, strict=True)) for row in cursor)
                    except (sqlite3.DatabaseError, UnicodeError) as error:
                        _lose(source, f"the table {name} could not be read to its end ({error})")
                for name in (str(name) for (name,) in names if name not in wanted):
                    with suppress(sqlite3.DatabaseError, UnicodeError):
                        _survey(connection, name, database, is_known=bool(bookkeeping.fullmatch(name)))
                if wal and wal.data and _has_frames_after(wal.data, _frames_taken(connection)):
                    _lose(wal, "ends in changes that are damaged or were not committed, and were not read")
    except (sqlite3.Error, UnicodeError) as error:
        raise TrajscopeError(f"is a damaged SQLite database ({error})", str(source.location)) from None
    except OSError as error:
        raise TrajscopeError(f"could not be copied for reading: {cause_of(error)}", str(source.location)) from None
    if _is_cut(source.data) and not source.records.lost:
        _lose(source, "the database ends within a page")
    return database


def _survey(connection: Any, table: str, database: Database, is_known: bool) -> None:
    """Looks at a table that is not read for credentials, and for rows that belong to a session."""

    def quoted(name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def select(what: str, condition: str) -> Any:
        return connection.execute(f"SELECT {what} FROM {quoted(table)} WHERE {condition}")

    columns = [column[0] for column in select("*", "0").description]
    secrets = [name for name in columns if is_sure_name(name) or _LOGIN_TABLE.search(table)]
    if any(select("1", f"length({quoted(name)}) > 0").fetchone() for name in secrets):
        database.logins.append(table)
    if "session_id" in columns and not is_known:
        could_act = any(map(_CONTENT_COLUMN.search, columns))
        for number, (session,) in enumerate(select("session_id", "1"), 1):
            database.unread.setdefault(str(session), []).append(_UnreadRow(table, number, could_act))


def _lose(source: Source, message: str) -> None:
    source.records.lost.append(Damage(None, message))
    source.report_damage()


def _is_cut(data: bytes) -> bool:
    size = int.from_bytes(data[16:18])
    return bool(len(data) % (size if size > 1 else 2**16))


def _frames_taken(connection: Any) -> int:
    return max(0, int(connection.execute("PRAGMA wal_checkpoint").fetchone()[1]))


def _has_frames_after(wal: bytes, taken: int) -> bool:
    """SQLite stops at a bad frame without a word. Frames left from an earlier round have another salt."""
    if not wal.startswith(_WAL_MAGIC):
        return True
    size = _FRAME_HEADER + int.from_bytes(wal[8:12])
    starts = range(_WAL_HEADER + taken * size, len(wal), size)
    return any(wal[16:24].startswith(wal[start + 8 : start + 16]) for start in starts)
