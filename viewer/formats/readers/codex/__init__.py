"""Codex: rollouts with their sub-agents and forks, and what `codex exec --json` prints."""

from collections.abc import Iterator

from viewer.formats.draft import Draft
from viewer.formats.node import Node
from viewer.formats.reader import Reader
from viewer.formats.readers.codex.family import is_early_header
from viewer.formats.readers.codex.printed import is_printed_line, read_printed
from viewer.formats.readers.codex.rollout import read_rollout
from viewer.formats.source import Source


def _is_rollout_line(entry: Node) -> bool:
    return entry.has("payload") and entry.get("type") in ("session_meta", "turn_context", "response_item")


def recognises(source: Source) -> bool:
    if source.holds(lambda entry: _is_rollout_line(entry) or is_printed_line(entry)):
        return True
    head = source.head()
    return len(head) > 1 and is_early_header(head[0])


def read(source: Source) -> Iterator[Draft]:
    if source.holds(_is_rollout_line) or not source.holds(is_printed_line):
        yield read_rollout(source)
    else:
        yield from read_printed(source)


READER = Reader("codex", "Codex rollout, or the output of codex exec --json", recognises, read, version="2")
