"""OpenCode: an export, what `run --format json` prints, its database, and the folder of JSON files before that."""

from collections.abc import Collection, Iterator

from viewer.formats.draft import Draft
from viewer.formats.kit.database import declares, is_database
from viewer.formats.reader import Folders, Reader, Score
from viewer.formats.readers.opencode import stores
from viewer.formats.readers.opencode.messages import read_sessions
from viewer.formats.source import Log, Source


def recognises(source: Source) -> bool:
    return declares(source, rb"part|session_message") or source.holds(stores.is_record)


def read(source: Source) -> Iterator[Draft]:
    if not is_database("", source.data):
        yield from read_sessions(stores.in_json(source))
        return
    database = stores.open_database(source)
    yield from map(database.described, read_sessions(stores.in_database(database)))
    database.report_unjoined()


def read_folder(log: Log, members: Collection[str]) -> Iterator[Draft]:
    return read_sessions(stores.in_folder(log, members))


READER = Reader(
    "opencode",
    "OpenCode export, database or storage folder",
    recognises,
    read,
    folders=Folders(stores.find_folders, read_folder),
    takes_bytes=is_database,
    at_most=Score.MARKED,
)
