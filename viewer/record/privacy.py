"""Keeps credentials out of a record: by the name of their field, and by their value wherever it turns up."""

import os
import re
from typing import Any

from viewer.record.values import UNKEPT, Json, encode, plain

REDACTED = "[redacted]"
_SECRET_FIELDS = (
    *("api_key", "api-key", "apikey", "secret_key", "access_key", "private_key", "secret", "password", "passphrase"),
    *("access_token", "refresh_token", "auth_token", "api_token", "session_token", "authorization", "cookie"),
)
_HEADERS = "headers"
# In a manifest, the keys of these are names that someone else chose, such as a tool's argument `password`.
_LISTINGS = ("packages", "untracked", "submodules", "tools")
_SECRET_VARIABLE = re.compile(r"(^|_)(APIKEY|KEY|KEY_ID|TOKEN|SECRET|PASS(WORD|WD|PHRASE)|CREDENTIALS?|DSN)$", re.I)
_URL_PASSWORD = re.compile(r"://[^/@:\s]*:([^/@\s]+)@")
# Anything shorter would also match ordinary text.
_SHORTEST_SECRET = 8
# Run on every event, so it looks only at the ends of keys, and at most of those only for their last two letters.
_NAMES = (*_SECRET_FIELDS, _HEADERS, UNKEPT)
_NOTABLE_KEY = re.compile(
    '":(?<=(?i:{})":)(?:{})'.format(
        "|".join(sorted({name[-2:] for name in _NAMES})), "|".join(f'(?<=(?i:{re.escape(name)})":)' for name in _NAMES)
    )
).search


class Privacy:
    def __init__(self, keep_secrets: bool) -> None:
        self._is_on = not keep_secrets
        self._secrets: list[str] = []
        self._variable_count = -1

    def hide(self, secret: str) -> None:
        if self._is_on and len(secret) >= _SHORTEST_SECRET and secret not in self._secrets:
            self._secrets = sorted([*self._secrets, secret], key=len, reverse=True)

    def _learn_environment(self) -> None:
        self._variable_count = len(os.environ)
        for name, value in os.environ.copy().items():
            if _SECRET_VARIABLE.search(name) and not os.path.isabs(value):
                self.hide(value)
            for password in _URL_PASSWORD.findall(value):
                self.hide(password)

    def encode(self, value: Any) -> tuple[str, bool]:
        """The JSON text, and whether it holds the whole value."""
        text = encode(value)
        # Programs often load their keys into the environment after the recording has begun.
        if len(os.environ) != self._variable_count:
            self._learn_environment()
        is_plain = not _NOTABLE_KEY(text)
        for secret in self._secrets:
            # One with characters that JSON escapes would not be found in the text.
            if secret in text or ("\\" in text and encode(secret)[1:-1] in text):
                is_plain = False
        if is_plain:
            return text, True
        cleaned = encode(self._clean(plain(value))) if self._is_on else text
        return cleaned, cleaned == text and f'"{UNKEPT}":' not in text

    def scrub(self, data: bytes) -> bytes:
        self._learn_environment()
        for secret in self._secrets:
            data = data.replace(secret.encode("utf-8", "surrogateescape"), REDACTED.encode())
        return data

    def clean_manifest(self, manifest: Json) -> Json:
        self._learn_environment()
        cleaned: Json = self._clean(plain(manifest), _LISTINGS) if self._is_on else plain(manifest)
        return cleaned

    def _clean(self, value: Any, spared: tuple[str, ...] = (), by_name: bool = True) -> Any:
        if isinstance(value, str):
            for secret in self._secrets:
                value = value.replace(secret, REDACTED)
            return value
        if isinstance(value, list):
            return [self._clean(item, spared, by_name) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            self._clean(key): REDACTED
            if by_name and _is_secret(key.lower(), item)
            else self._clean(item, spared, by_name and key not in spared)
            for key, item in value.items()
        }


def _is_secret(key: str, value: Any) -> bool:
    """A schema that merely describes such a field is not one."""
    if key.endswith(_HEADERS):
        return isinstance(value, dict) and bool(value) and "type" not in value
    return key.endswith(_SECRET_FIELDS) and isinstance(value, str) and bool(value)
