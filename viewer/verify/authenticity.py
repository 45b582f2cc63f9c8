"""Whether one file is authentic: unchanged or not, and who says so. Fitness for replay is another question."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from viewer.model.run import Integrity, Signer
from viewer.seal.signatures import Signature, Signatures
from viewer.verify.finding import Result

FINGERPRINT_DIGITS = 64


class Match(StrEnum):
    MATCHES = "matches"
    DIFFERS = "does not match"
    TOO_SHORT = "too short"


def match_fingerprint(expected: Sequence[str], found: Iterable[str | None]) -> Match | None:
    """The first digits can show that a fingerprint is another, but not that it is the same."""
    whole = list(filter(None, found))
    if not expected:
        return None
    if any(one in whole for one in expected):
        return Match.MATCHES
    return Match.TOO_SHORT if any(each.startswith(one) for each in whole for one in expected) else Match.DIFFERS


@dataclass(frozen=True)
class Authenticity:
    # Of the seal alone, whatever fingerprint was expected.
    integrity: Integrity
    signer: Signer
    # The sealer first, then the others as they state their times.
    signatures: tuple[Signature, ...] = ()
    fingerprint: str | None = None
    expected: Match | None = None
    requires_signature: bool = False
    # The first thing that is wrong with the seal or a signature.
    fault: str | None = None

    @classmethod
    def of(
        cls,
        integrity: Integrity,
        signatures: Signatures,
        fingerprints: Sequence[str | None],
        faults: Iterable[str],
        expected: Sequence[str],
        requires_signature: bool,
    ) -> "Authenticity":
        ordered = sorted(signatures.signatures, key=lambda one: (one.role != "sealed", one.time or "", one.key))
        return cls(
            integrity,
            signatures.signer,
            tuple(ordered),
            next(filter(None, fingerprints), None),
            match_fingerprint(expected, fingerprints),
            requires_signature,
            next(iter([*faults, *(cause for _, cause in signatures.faults)]), None),
        )

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Authenticity":
        typed: dict[str, Any] = {
            "integrity": Integrity(value["integrity"]),
            "signer": Signer(value["signer"]),
            "signatures": tuple(Signature(**one) for one in value["signatures"]),
            "expected": value["expected"] and Match(value["expected"]),
        }
        return cls(**value | typed)

    @property
    def result(self) -> Result:
        """A seal that neither a trusted key nor a kept fingerprint vouches for could have been made by anyone."""
        lacks_signature = self.requires_signature and self.signer is not Signer.TRUSTED
        is_tampered = self.integrity is Integrity.BROKEN or self.signer is Signer.INVALID
        if is_tampered or lacks_signature or self.expected is Match.DIFFERS:
            return Result.FAIL
        is_vouched_for = self.signer is Signer.TRUSTED or self.expected is Match.MATCHES
        is_known = self.integrity is Integrity.INTACT and self.expected is not Match.TOO_SHORT
        return Result.PASS if is_known and is_vouched_for else Result.UNKNOWN
