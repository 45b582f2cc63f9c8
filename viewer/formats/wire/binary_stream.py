"""Amazon's binary event stream, in which Bedrock streams its replies."""

import base64
import json
import struct
import zlib
from typing import Any

_PRELUDE = struct.Struct(">III")
_CHECKSUM_BYTES = 4
_EVENT_TYPE = b"\x0b:event-type\x07"


def is_binary_stream(body: Any) -> bool:
    if not isinstance(body, bytes) or len(body) < _PRELUDE.size:
        return False
    return bool(_PRELUDE.unpack_from(body)[2] == zlib.crc32(body[:8]))


def binary_chunks(data: bytes) -> tuple[list[Any], bool]:
    """Converse's events as `{type: payload}`, or else the model's own, and whether all could be read."""
    chunks: list[Any] = []
    start = 0
    try:
        while start < len(data):
            size, header_size, _ = _PRELUDE.unpack_from(data, start)
            frame, payload_at = data[start : start + size], _PRELUDE.size + header_size
            if size < payload_at or zlib.crc32(frame[:-_CHECKSUM_BYTES]) != int.from_bytes(frame[-_CHECKSUM_BYTES:]):
                return chunks, False
            named = frame[:payload_at].partition(_EVENT_TYPE)[2]
            kind = named[2 : 2 + int.from_bytes(named[:2])].decode() or "error"
            payload = json.loads(frame[payload_at:-_CHECKSUM_BYTES])
            chunks.append(json.loads(base64.b64decode(payload["bytes"])) if kind == "chunk" else {kind: payload})
            start += size
    except (struct.error, LookupError, TypeError, ValueError):
        return chunks, False
    return chunks, True
