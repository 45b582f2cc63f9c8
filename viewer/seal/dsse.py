"""DSSE 1.0 envelopes."""

import base64
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from viewer.errors import TrajscopeError
from viewer.files.jsonforms import dump_pretty
from viewer.files.jsontext import parse
from viewer.model.strict import Strict, type_faults
from viewer.seal.keys import PrivateKey, key_id, sign_bytes

IN_TOTO = "application/vnd.in-toto+json"


class _StoredSignature(Strict):
    keyid: str | None = None
    sig: str


class _StoredEnvelope(Strict):
    payload: str
    payloadType: str
    signatures: list[_StoredSignature]


@dataclass(frozen=True)
class Envelope:
    payload: bytes
    payload_type: str
    # (key id, signature). The id is not signed, so it is only a hint.
    signatures: list[tuple[str | None, bytes]]

    @property
    def signed_bytes(self) -> bytes:
        return pre_authentication_encoding(self.payload_type, self.payload)


def pre_authentication_encoding(payload_type: str, payload: bytes) -> bytes:
    kind = payload_type.encode("utf-8", "surrogatepass")
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def _from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(
            text.replace("-", "+").replace("_", "/").rstrip("=") + "=" * (-len(text.rstrip("=")) % 4), validate=True
        )
    except ValueError:
        raise TrajscopeError("it holds text that is not base64") from None


def read_envelope(data: bytes) -> Envelope:
    value = parse(data)
    try:
        stored = _StoredEnvelope.model_validate(value)
    except ValidationError as error:
        raise TrajscopeError(next(iter(type_faults(error, value).values()))) from None
    signatures = [(signature.keyid, _from_base64(signature.sig)) for signature in stored.signatures]
    return Envelope(_from_base64(stored.payload), stored.payloadType, signatures)


def add_signature(existing: bytes | None, statement: bytes, key: PrivateKey) -> bytes:
    """The envelope for `statement`, with other keys' signatures kept."""
    envelope: dict[str, Any] = (
        parse(existing) if existing else {"payload": base64.b64encode(statement).decode(), "payloadType": IN_TOTO}
    )
    own_id = key_id(key.public_key())
    others = [signature for signature in envelope.get("signatures", ()) if signature.get("keyid") != own_id]
    signature = base64.b64encode(sign_bytes(key, pre_authentication_encoding(IN_TOTO, statement))).decode()
    return dump_pretty(envelope | {"signatures": [*others, {"keyid": own_id, "sig": signature}]})
