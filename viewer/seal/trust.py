"""The user's trust store: the public keys whose signatures count, in one versioned JSON file."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from viewer.errors import TooNew, TrajscopeError, cause_of
from viewer.files.atomic import write_atomically
from viewer.files.jsonforms import dump_pretty
from viewer.files.jsontext import parse
from viewer.files.settings import settings_folder
from viewer.model.strict import Strict, check_version, type_faults
from viewer.seal.keys import PublicKey, key_fingerprint, key_id, parse_public_key, public_pem

_FAMILY = "trajscope.trust/"
_VERSION = 1


@dataclass(frozen=True)
class TrustedKey:
    name: str
    # PEM text rather than a key object, so that it can be sent to a worker process.
    pem: str

    @classmethod
    def of(cls, name: str, key: PublicKey) -> "TrustedKey":
        return cls(name, public_pem(key).decode())

    @property
    def key(self) -> PublicKey:
        return parse_public_key(self.pem.encode())

    @property
    def fingerprint(self) -> str:
        return key_fingerprint(self.key)


class _StoredKey(Strict):
    name: str
    public_key: str


class _StoredTrust(Strict):
    format: str
    keys: list[_StoredKey]


class TrustStore:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or settings_folder() / "trust.json"

    def entries(self) -> list[TrustedKey]:
        value = None
        try:
            value = parse(self.path.read_bytes())
            check_version(value.get("format") if isinstance(value, dict) else None, _FAMILY, _VERSION)
            stored = _StoredTrust.model_validate(value)
            return [TrustedKey.of(entry.name, parse_public_key(entry.public_key.encode())) for entry in stored.keys]
        except FileNotFoundError:
            return []
        except ValidationError as error:
            cause = next(iter(type_faults(error, value).values()))
        except TooNew as error:
            raise TooNew(error.message, str(self.path)) from None
        except (OSError, UnicodeError, TrajscopeError) as error:
            cause = cause_of(error)
        raise TrajscopeError(f"the trust store cannot be read: {cause}", str(self.path))

    def add(self, name: str, key: PublicKey) -> TrustedKey:
        """Trusting a key again only renames it."""
        added = TrustedKey.of(name, key)
        self._save([*(entry for entry in self.entries() if entry.pem != added.pem), added])
        return added

    def remove(self, which: str) -> TrustedKey:
        """By name, fingerprint or key id."""
        entries = self.entries()
        matches = [entry for entry in entries if which in (entry.name, entry.fingerprint, key_id(entry.key))]
        if len(matches) != 1:
            found = "several trusted keys are" if matches else "no trusted key is"
            raise TrajscopeError(f"{found} called {which}; `trajscope trust list` shows their fingerprints")
        self._save([entry for entry in entries if entry != matches[0]])
        return matches[0]

    def _save(self, entries: list[TrustedKey]) -> None:
        keys = [{"name": entry.name, "public_key": entry.pem} for entry in entries]
        write_atomically(self.path, dump_pretty({"format": f"{_FAMILY}{_VERSION}", "keys": keys}), 0o600)
