"""Indexes a long transcript a stretch at a time, as it goes into the spool, so that it is never held whole."""

from array import array
from hashlib import sha256

from viewer.files.jsonforms import dump_line
from viewer.files.limits import limits
from viewer.model.manifest import Json
from viewer.store.blocks import BlockHasher
from viewer.store.content import ContentHash
from viewer.store.digests import Digester
from viewer.store.index import Indexed, index_built, index_events
from viewer.store.quick_index import take_drafted
from viewer.store.spool import Spool
from viewer.store.steps import StepBuilder


class StreamedTranscript:
    def __init__(self, spool: Spool) -> None:
        # Other runs may be written meanwhile, and a transcript must lie in one piece.
        self._spool, self._file = spool.another(), ""
        self._builder, self._content = StepBuilder((), Digester()), ContentHash()
        self._lengths = array("I")
        self._hash, self._blocks = sha256(), BlockHasher()
        self._is_sound = True

    def add(self, events: list[Json]) -> None:
        taken = take_drafted(events, self._builder, self._content, len(self._lengths)) if self._is_sound else None
        if taken and max(taken[1], default=0) <= limits().line_bytes:
            data, lengths = taken
            self._lengths += lengths
        else:
            self._is_sound = False
            data = b"".join(dump_line(event) + b"\n" for event in events)
        self._hash.update(data)
        self._blocks.update(data)
        self._file, _ = self._spool.add(data)

    def finish(self) -> Indexed:
        if self._is_sound:
            indexed = index_built(self._builder, self._lengths, self._content)
        else:
            with open(self._file, "rb") as file:
                indexed = index_events(file.read())
        transcript = indexed.transcript
        transcript.file, transcript.sha256 = self._file, self._hash.hexdigest()
        transcript.block_hashes = self._blocks.digests()
        return indexed
