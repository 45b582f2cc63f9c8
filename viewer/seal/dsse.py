"""DSSE 1.0 envelopes."""

import base64
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from viewer.errors import TrajscopeError
from viewer.files.jsonforms import dump_line, dump_pretty
from viewer.files.jsontext import parse
from viewer.model.strict import Strict, type_faults
from viewer.seal.fault import hex_digest
from viewer.seal.keys import PrivateKey, PublicKey, key_id, sign_bytes, verifies
from viewer.seal.testimony import TESTIMONY, Testimony, stated_time

IN_TOTO = "application/vnd.in-toto+json"


class _StoredTestimony(Strict):
    payload: str
    sig: str


class _StoredSignature(Strict):
    keyid: str | None = None
    sig: str
    stated: _StoredTestimony | None = None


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
    # By signature: the payload that its signer states beside it, and the signature over that.
    stated: dict[bytes, tuple[bytes, bytes]]

    def testimony(self, signature: bytes, key: PublicKey) -> Testimony | None:
        """Raises if there is one, and it is not that key's word on this payload."""
        if signature not in self.stated:
            return None
        payload, proof = self.stated[signature]
        with suppress(ValidationError):
            if verifies(key, proof, pre_authentication_encoding(TESTIMONY, payload)):
                found = Testimony.model_validate_json(payload)
                if found.sha256 == hex_digest(self.payload):
                    return found
        raise TrajscopeError("the role and time stated beside a signature are not those that were signed")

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
    stated = {
        _from_base64(one.sig): (_from_base64(one.stated.payload), _from_base64(one.stated.sig))
        for one in stored.signatures
        if one.stated
    }
    return Envelope(_from_base64(stored.payload), stored.payloadType, signatures, stated)


def add_signature(existing: bytes | None, statement: bytes, key: PrivateKey, testifies: bool = False) -> bytes:
    """The envelope for `statement`, with other keys' signatures kept. Signing again changes no stated time."""
    envelope: dict[str, Any] = (
        parse(existing) if existing else {"payload": base64.b64encode(statement).decode(), "payloadType": IN_TOTO}
    )
    own_id = key_id(key.public_key())
    present = [signature for signature in envelope.get("signatures", ()) if signature.get("sig")]
    others = [signature for signature in present if signature.get("keyid") != own_id]
    entry: dict[str, Any] = {"keyid": own_id, "sig": _signed(key, IN_TOTO, statement)}
    if earlier := [one["stated"] for one in present if one.get("keyid") == own_id and one.get("stated")]:
        entry["stated"] = earlier[0]
    elif testifies:
        said = Testimony(sha256=hex_digest(statement), role="countersigned" if others else "sealed", time=stated_time())
        payload = dump_line(said.model_dump())
        entry["stated"] = {"payload": base64.b64encode(payload).decode(), "sig": _signed(key, TESTIMONY, payload)}
    return dump_pretty(envelope | {"signatures": [*others, entry]})


def _signed(key: PrivateKey, payload_type: str, payload: bytes) -> str:
    return base64.b64encode(sign_bytes(key, pre_authentication_encoding(payload_type, payload))).decode()
