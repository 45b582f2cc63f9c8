"""Words for the custody log, in the window and on paper."""

from viewer.case.custody import CustodyEntry
from viewer.text import one_line

_HASHES = {"file": "SHA-256", "seal": "Fingerprint", "listing": "SHA-256 of the list of files read"}


def custody_sentence(entry: CustodyEntry) -> str:
    direction = "from" if entry.action == "received" else "to"
    party = f" {direction} {one_line(entry.party, 120)}" if entry.party else ""
    return f"{one_line(entry.by, 60)} {entry.action} {one_line(entry.item, 120)}{party}."


def custody_hash_name(entry: CustodyEntry) -> str:
    return _HASHES[entry.hash_of]
