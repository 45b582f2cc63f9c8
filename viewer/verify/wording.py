"""The first thing said of evidence: whether it is unchanged, who sealed it, who countersigned it, and when."""

from collections.abc import Iterable
from typing import TypeVar

from viewer.model.run import Integrity, Signer
from viewer.seal.signatures import Signature
from viewer.text import as_sentence, one_line
from viewer.verify.authenticity import FINGERPRINT_DIGITS, Authenticity, Match
from viewer.verify.finding import Result

T = TypeVar("T")
_EXPECTED = {
    Match.MATCHES: "The fingerprint matches the one that was kept elsewhere.",
    Match.DIFFERS: "The fingerprint does not match the one that was kept elsewhere.",
    Match.TOO_SHORT: f"The expected fingerprint is too short to check: give all {FINGERPRINT_DIGITS} digits.",
}


def authenticity_lead(found: Authenticity) -> str:
    if found.integrity is Integrity.BROKEN:
        return "Changed since it was sealed: the seal is broken"
    if found.signer is Signer.INVALID:
        return "Its signature is invalid"
    if found.expected is Match.DIFFERS:
        return "Not the evidence that was expected"
    if found.integrity is Integrity.UNSEALED:
        return "Unsealed, so a change would not show"
    if voucher := _voucher(found):
        return f"Unchanged since it was {_act(found, voucher)} by {_name(voucher)}"
    if found.requires_signature:
        return "The required trusted signature is missing"
    if found.expected is Match.MATCHES:
        return "Unchanged since its fingerprint was kept"
    if found.signatures:
        return "Matches its seal, but no trusted key signed it"
    return "Matches its seal, but anyone could have sealed it: it is unsigned"


def authenticity_details(found: Authenticity) -> list[str]:
    """What is wrong, each signature, and the fingerprint. A signature says nothing of bytes that have changed."""
    lines = [as_sentence(found.fault)] if found.fault else []
    for signature in found.signatures:
        when = f" on {shown_time(signature.time)}, as the signer states" if signature.time else "; no time is stated"
        act = _act(found, signature)
        act = f"before the change, it was {act}" if found.integrity is Integrity.BROKEN else act
        lines.append(f"{act.capitalize()} by {_name(signature)}{when}. Key {one_line(signature.key, 64)}")
    if found.expected:
        lines.append(_EXPECTED[found.expected])
    return [*lines, f"Fingerprint {found.fingerprint}"] if found.fingerprint else lines


def told_once(answers: Iterable[tuple[Authenticity, T]]) -> list[tuple[Authenticity, list[T]]]:
    """Each distinct answer with all that it is about, the worst first."""
    alike: dict[object, tuple[Authenticity, list[T]]] = {}
    for found, subject in answers:
        stated = tuple((signature.role, signature.time) for signature in found.signatures)
        alike.setdefault((found, stated), (found, []))[1].append(subject)
    return sorted(alike.values(), key=lambda answer: list(Result).index(answer[0].result))


def shown_time(time: str) -> str:
    return f"{time[:16].replace('T', ' ')} UTC"


def _voucher(found: Authenticity) -> Signature | None:
    return next((signature for signature in found.signatures if signature.trusted_as is not None), None)


def _act(found: Authenticity, signature: Signature) -> str:
    """Nothing vouches for the order of signatures that state no role."""
    return signature.role or ("sealed" if len(found.signatures) == 1 else "signed")


def _name(signature: Signature) -> str:
    if signature.trusted_as is not None:
        return one_line(signature.trusted_as, 60)
    return "an untrusted key" if signature.checked else "a key that is not at hand, so unchecked"
