"""Who signed a bundle's runs.

A signature counts for a run only if the same key also signed bundle.json; otherwise dropping that one envelope
would hide a removed run. Keys shipped in the bundle can show a signature to be sound, never trusted.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Listing, Storage, is_clutter
from viewer.model.run import Signer
from viewer.seal import layout
from viewer.seal.bundle import Bundle, RunEntry
from viewer.seal.dsse import IN_TOTO, read_envelope
from viewer.seal.fault import hex_digest
from viewer.seal.keys import PublicKey, key_fingerprint, key_id, parse_public_key, verifies
from viewer.seal.trust import TrustedKey

_MOST_KEYS = 64


@dataclass(frozen=True)
class Signature:
    # The key's fingerprint, or the bare key id if the key is not at hand and the signature could not be checked.
    key: str
    checked: bool
    trusted_as: str | None = None
    # As the signer states them, beside the signature over the bundle only.
    role: str | None = field(default=None, compare=False)
    time: str | None = field(default=None, compare=False)


@dataclass
class Signatures:
    signatures: set[Signature] = field(default_factory=set)
    # (file, what is wrong with it)
    faults: list[tuple[str, str]] = field(default_factory=list)

    @property
    def signer(self) -> Signer:
        if self.faults:
            return Signer.INVALID
        if any(signature.trusted_as is not None for signature in self.signatures):
            return Signer.TRUSTED
        return Signer.UNTRUSTED if self.signatures else Signer.UNSIGNED


def shipped_keys_of(storage: Storage, root: Location, names: Iterable[str] | None = None) -> list[PublicKey]:
    """The public keys that came with a bundle. `names` saves listing its files again."""
    names = storage.listing(root).sizes if names is None else names
    keys = []
    for name in sorted(name for name in names if name.startswith(layout.SHIPPED_KEYS))[:_MOST_KEYS]:
        with suppress(TrajscopeError):
            keys.append(parse_public_key(storage.read(root / name)))
    return keys


class EnvelopeChecker:
    """For the envelopes of one bag."""

    def __init__(self, storage: Storage, root: Location, listing: Listing, trusted: Sequence[TrustedKey]) -> None:
        self._storage = storage
        self._root = root
        self._files = {name for name in listing.sizes if name.startswith(layout.SIGNATURES) and not is_clutter(name)}
        self._shipped_count = sum(name.startswith(layout.SHIPPED_KEYS) for name in self._files)
        self._keys: dict[str, tuple[PublicKey, str | None]] = {
            key_id(key): (key, None) for key in shipped_keys_of(storage, root, self._files)
        }
        # Of two names for one key, the first is the one that the user chose.
        self._keys |= {key_id(entry.key): (entry.key, entry.name) for entry in reversed(trusted)}

    def check(self, name: str, statement_sha256: str | None, statement_name: str) -> Signatures:
        result = Signatures()
        if name not in self._files:
            return result
        try:
            envelope = read_envelope(self._storage.read(self._root / name))
        except TrajscopeError as error:
            return Signatures(faults=[(name, f"it is not a DSSE envelope: {error.message}")])
        # A key id beside an emptied signature names a key, but nothing was signed with it.
        signatures = [(hint, signature) for hint, signature in envelope.signatures if signature]
        if not signatures:
            return result
        if envelope.payload_type != IN_TOTO or hex_digest(envelope.payload) != statement_sha256:
            return Signatures(faults=[(name, f"what was signed is not {statement_name} as it is now")])
        if len(signatures) > _MOST_KEYS:
            return Signatures(faults=[(name, f"it holds more than {_MOST_KEYS} signatures")])
        signed = envelope.signed_bytes
        unmatched = []
        for hint, signature in signatures:
            candidates = sorted(self._keys, key=lambda candidate: candidate != hint)
            signer = next((known for known in candidates if verifies(self._keys[known][0], signature, signed)), None)
            if signer:
                key, trusted_as = self._keys[signer]
                try:
                    said = envelope.testimony(signature, key)
                except TrajscopeError as error:
                    result.faults.append((name, error.message))
                    continue
                role, time = (said.role, said.time) if said else (None, None)
                result.signatures.add(Signature(key_fingerprint(key), True, trusted_as, role, time))
            elif hint in self._keys:
                result.faults.append((name, f"the signature is not that of {key_fingerprint(self._keys[hint][0])}"))
            else:
                unmatched.append(Signature(hint or "no key id", checked=False))
        # Another tool may countersign without shipping its key, but then each shipped key has its own signature.
        if unmatched and len(result.signatures) < self._shipped_count:
            result.faults.append((name, "a signature matches none of the keys that came with the bundle"))
        result.signatures.update(unmatched)
        return result


class SignatureChecker(EnvelopeChecker):
    def __init__(
        self, storage: Storage, bundle: Bundle, listing: Listing, entries: list[RunEntry], trusted: Sequence[TrustedKey]
    ) -> None:
        super().__init__(storage, bundle.root, listing, trusted)
        self._of_bundle = self.check(layout.BUNDLE_ENVELOPE, bundle.fingerprint, "bundle.json")
        expected = {layout.BUNDLE_ENVELOPE, *(layout.run_envelope(entry.folder) for entry in entries)}
        for name in sorted(self._files - expected):
            if name.endswith(layout.ENVELOPE_SUFFIX):
                self._of_bundle.faults.append((name, "it signs a run that is not in the bundle"))

    def of_run(self, entry: RunEntry, fingerprint: str | None) -> Signatures:
        name = layout.run_envelope(entry.folder)
        own = self.check(name, fingerprint, "the run's seal.json")
        faults = self._of_bundle.faults + own.faults
        if not faults and own.signatures - self._of_bundle.signatures:
            faults.append((layout.BUNDLE_ENVELOPE, "a key signed this run, but its signature over the bundle is gone"))
        if not faults and self._of_bundle.signatures and entry.seal_sha256 != fingerprint:
            faults.append((layout.BUNDLE_ENVELOPE, "the signed bundle.json does not cover this run's seal"))
        return Signatures(set() if faults else set(self._of_bundle.signatures), faults)
