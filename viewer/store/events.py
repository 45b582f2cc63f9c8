"""Reads events back through the index, refusing bytes that changed since they were indexed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import IO, Any
from zlib import crc32

from viewer.errors import TrajscopeError, cause_of
from viewer.files.storage import open_regular
from viewer.model.manifest import Json
from viewer.model.transcript import Transcript
from viewer.store.lines import parse_event

CHANGED = "changed on disk since it was opened; open it again"


@contextmanager
def _opened(transcript: Transcript) -> Iterator[IO[bytes]]:
    try:
        with open_regular(transcript.file) as file:
            yield file
    except OSError as error:
        raise TrajscopeError(f"can no longer be read: {cause_of(error)}", transcript.file) from None


def read_all(transcript: Transcript) -> bytes:
    if not transcript.size:
        return b""
    with _opened(transcript) as file:
        file.seek(transcript.start)
        data = file.read(transcript.size)
    if sha256(data).hexdigest() != transcript.sha256:
        raise TrajscopeError(CHANGED, transcript.file)
    return data


def read_events(transcript: Transcript, positions: Iterable[int]) -> list[Json]:
    positions = list(positions)
    if not positions:
        return []
    events = []
    with _opened(transcript) as file:
        for position in positions:
            file.seek(transcript.start + transcript.offsets[position])
            line = file.read(transcript.lengths[position])
            if crc32(line) != transcript.checksums[position]:
                raise TrajscopeError(CHANGED, transcript.file, transcript.lines[position])
            events.append(parse_event(line, transcript.lines[position], []))
    return events


def continued_input(seq: int, shared: int, rest: list[Any]) -> Json:
    """A model input that starts with the first `shared` messages of the input of the event `seq`."""
    return {"$continues": seq, "shared": shared, "then": rest}


def resolved_input(transcript: Transcript, position: int) -> Any:
    """A model call's whole input, also where it is stored as a continuation of an earlier one."""
    value: Any = read_events(transcript, [position])[0].get("input")
    links: list[Json] = []
    while _is_continued(value) and 0 <= value["$continues"] < position:
        links.append(value)
        position = value["$continues"]
        value = read_events(transcript, [position])[0].get("input")
    if not isinstance(value, list):
        return links[0] if links else value
    for link in reversed(links):
        value[link["shared"] :] = link["then"]
    return value


def _is_continued(value: Any) -> bool:
    kinds = (("$continues", int), ("shared", int), ("then", list))
    return isinstance(value, dict) and all(type(value.get(key)) is kind for key, kind in kinds)


def read_step(transcript: Transcript, step: int) -> tuple[Json, Json | None]:
    """A step's action (or reply) and its result."""
    action, *result = read_events(transcript, step_events(transcript, step))
    return action, result[0] if result else None


def step_events(transcript: Transcript, step: int) -> list[int]:
    """The positions of a step's action (or reply) and its result."""
    steps = transcript.steps
    return [at for at in dict.fromkeys((steps.action_event[step - 1], steps.result_event[step - 1])) if at >= 0]
