"""Keeps credentials out of a record: by the name of their field, and by their value wherever it turns up."""

import os
import re
from typing import Any

from viewer.record.values import UNKEPT, Json, encode, plain
from viewer.text.credentials import is_credential, is_credential_setting, may_hold_credential

REDACTED = "[redacted]"
_HEADERS = "headers"
# In a manifest, the keys of these are names that someone else chose, such as a tool's argument `password`.
_LISTINGS = ("packages", "untracked", "submodules", "tools")
# A model's own tokens are listed under `token`.
_MODEL_TOKENS = ("logprobs", "logprobsResult")
_SWITCHES = ("disabled", "required", "optional", "authorization")
_SCHEMA_KEYS = frozenset({"type", "anyOf", "oneOf", "$ref"})
_URL_PASSWORD = re.compile(r"://[^/@:\s]*:([^/@\s]+)@")
# Anything shorter would also match ordinary text.
_SHORTEST_SECRET = 8
# Backwards, a key starts with fixed text, which is far quicker to search for.
_KEY_BACKWARDS = re.compile(r':"(?=([^"]*))')
_MOST_KEYS_REMEMBERED = 10_000


class Privacy:
    def __init__(self, keep_secrets: bool) -> None:
        self.is_on = not keep_secrets
        self._secrets: list[str] = []
        self._variable_count = -1
        self._ordinary_keys: set[str] = set()

    def hide(self, secret: str) -> None:
        if self.is_on and len(secret) >= _SHORTEST_SECRET and secret not in self._secrets:
            self._secrets = sorted([*self._secrets, secret], key=len, reverse=True)

    def _learn_environment(self) -> None:
        self._variable_count = len(os.environ)
        for name, value in os.environ.copy().items():
            if is_credential_setting(name) and not os.path.isabs(value) and value.lower() not in _SWITCHES:
                self.hide(value)
            for password in _URL_PASSWORD.findall(value):
                self.hide(password)

    def encode(self, value: Any) -> tuple[str, bool]:
        """The JSON text, and whether it holds the whole value."""
        text = encode(value)
        # Programs often load their keys into the environment after the recording has begun.
        if len(os.environ) != self._variable_count:
            self._learn_environment()
        keys = _KEY_BACKWARDS.findall(text[::-1])
        is_plain = self._ordinary_keys.issuperset(keys) or not self._has_notable(keys)
        for secret in self._secrets:
            # One with characters that JSON escapes would not be found in the text.
            if secret in text or ("\\" in text and encode(secret)[1:-1] in text):
                is_plain = False
        if is_plain:
            return text, True
        cleaned = encode(self._clean(plain(value), _MODEL_TOKENS)) if self.is_on else text
        return cleaned, cleaned == text and f'"{UNKEPT}":' not in text

    def _has_notable(self, keys: list[str]) -> bool:
        """Every event has keys, so each ordinary one is judged only once."""
        new = set(keys) - self._ordinary_keys
        ordinary = {key for key in new if not _is_notable(key[::-1])}
        if len(self._ordinary_keys) < _MOST_KEYS_REMEMBERED:
            self._ordinary_keys |= ordinary
        return ordinary != new

    def scrub(self, data: bytes) -> bytes:
        self._learn_environment()
        for secret in self._secrets:
            data = data.replace(secret.encode("utf-8", "surrogateescape"), REDACTED.encode())
        return data

    def clean_manifest(self, manifest: Json) -> Json:
        self._learn_environment()
        cleaned: Json = self._clean(plain(manifest), _LISTINGS) if self.is_on else plain(manifest)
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
            if by_name and _is_secret(key, item)
            else self._clean(item, spared, by_name and key not in spared)
            for key, item in value.items()
        }


def _is_notable(key: str) -> bool:
    return key == UNKEPT or _names_headers(key) or may_hold_credential(key)


def _names_headers(key: str) -> bool:
    return key.lower().endswith(_HEADERS)


def _is_secret(key: str, value: Any) -> bool:
    """A schema that merely describes such a field is not one."""
    if _names_headers(key):
        return isinstance(value, dict) and bool(value) and _SCHEMA_KEYS.isdisjoint(value)
    return isinstance(value, str) and is_credential(key, value)
