"""Takes credentials, and whatever else the user names, out of text that is about to leave the building.

Each distinct secret becomes a numbered mark, so that two different secrets still show as different. A number was
chosen over a hash because the hash of a weak password gives the password away. Redact before shortening: part of
a secret no longer looks like one.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from viewer.errors import TrajscopeError

MARK = re.compile(r"\[redacted-(\d+)\]")
OWN_PATTERN = "own pattern"

_MOST_SECONDS = 2.0
# Shorter values, and plain words, turn up by chance in text that has nothing to do with the secret.
_SHORTEST_RECOGNISED = 6
_DIGEST = re.compile(r"(?<![0-9A-Za-z])(?:(?:sha256:)?[0-9a-f]{32,}|SHA256:[A-Za-z0-9+/]{43})(?![0-9A-Za-z])")
# JSON inside a string leaves "\n" where a line began.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_NAME = (
    r"(?:pass(?:word|wd|phrase)|[_-]pwd|(?:db|user|admin|root|smtp|sql|redis)[_-]?pass|secret"
    r"|(?:api|access|secret|private|signing|account|subscription|encryption)[_-]?key)"
)
# These also name ordinary things, such as a lexer's token, so their value must look like a secret too.
_LOOSE_NAME = r"(?:token|credentials?|authorization|cookie)"
_LOOKS_SECRET = r"(?=[^\s\"']{0,200}?[A-Za-z])(?=[^\s\"']{0,200}?\d|[^\s\"']{16})[^\s\"']{6}"
_SECRET_NAME = re.compile(rf"(?i){_NAME}$")
_LOOSELY_SECRET_NAME = re.compile(rf"(?i){_LOOSE_NAME}$")
_PLACEHOLDER = re.compile(
    r"(?i)none|null|true|false|str|string|[*.x]*|\$\{?\w+\}?|<.*>|\{.*\}|sha256:.*"
    r"|(?:self|os|process|args|config|settings)\.[a-z_.]+(?:[(\[].*)?|[a-z_.]+\("
)
_ASSIGNED = r"""(?:\\?["']\]?)?[ \t]*(?::=|=>|[:=])[ \t]*"""
_PROVIDER_KEYS = (
    r"(?:sk|xai|pplx|glpat|nvapi|tvly|xox[a-z]|xapp)-[A-Za-z0-9_-]{16,}",
    r"(?:[sr]k_(?:live|test)|gh[pousr]|github_pat|lsv2|whsec)_[A-Za-z0-9_]{16,}",
    r"(?:hf|gsk|npm|r8)_[A-Za-z0-9]{28,}",
    r"(?:AKIA|ASIA)[0-9A-Z]{16}",
    r"(?:AIza|ya29\.|pypi-AgE)[A-Za-z0-9_-]{30,}",
    r"eyJ[A-Za-z0-9_-]{8,2000}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
)
_VALUE = (
    r"""(?:\\"([^"\n]+?)\\"|"((?:[^"\\\n]|\\.)+)"?|'([^'\n]+)'?"""
    r"""|([^\s"'\\,;&=()\[\]{}<>][^\s"'\\,;&)\]}]*))"""
)
# The secret is the group that matched, or else the whole match.
_CREDENTIALS = tuple(
    (kind, re.compile(pattern))
    for kind, pattern in (
        ("private key", r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\Z)"),
        ("provider key", rf"{_START}(?:{'|'.join(_PROVIDER_KEYS)})"),
        ("provider key", r"hooks\.slack\.com/services/([A-Za-z0-9/]{20,})"),
        ("bearer token", r"(?i)bearer +((?=[a-z._~+/=-]*\d)[\w.~+/=-]{6,}|[\w.~+/=-]{16,})"),
        ("bearer token", r"""(?i)authorization\\?["']? *[:=] *\\?["']?(?:bearer|basic|token) +([\w.~+/=-]+)"""),
        ("password in a URL", r"""://[^/\s:@"']{0,256}:([^/\s"']{1,256})@"""),
        ("password or key", rf"(?i){_NAME}{_ASSIGNED}{_VALUE}"),
        ("password or key", rf"""(?i){_LOOSE_NAME}{_ASSIGNED}(?=\\?["']?{_LOOKS_SECRET}){_VALUE}"""),
        ("password or key", rf"(?i)--(?:[a-z]+-){{0,3}}(?:{_NAME}|token) +(?!-){_VALUE}"),
        ("password or key", r"""curl [^\n|;]{0,400}?(?:-u|--user) *["']?[^\s:"']+:([^\s"']+)"""),
    )
)


@dataclass(frozen=True)
class Secret:
    number: int
    kind: str
    text: str

    @property
    def mark(self) -> str:
        return f"[redacted-{self.number}]"

    @property
    def hint(self) -> str:
        """Enough for its owner to know it by, on a screen that others may see."""
        return self.text[: min(len(self.text) // 4, 6)] + "…"


class Redactor:
    """Use one for a whole export. A secret seen once is then also removed where nothing announces it."""

    def __init__(self, patterns: Sequence[str] = (), credentials: bool = True) -> None:
        self._credentials = credentials
        self._patterns = [_compile(pattern) for pattern in patterns]
        self._secrets: dict[str, Secret] = {}
        self._recognised: list[Secret] = []

    @property
    def secrets(self) -> list[Secret]:
        return list(self._secrets.values())

    def text(self, text: str) -> str:
        spans = list(self._announced(text))
        for start, end, kind in spans:
            self._secret(text[start:end], kind)
        found = [(start, end, self._secrets[text[start:end]]) for start, end, _ in spans]
        found += _outside_digests(text, list(self._repeated(text)))
        if not found:
            return text
        marks = [match.span() for match in MARK.finditer(text)]
        pieces, done = [], 0
        for start, end, secret in sorted(found, key=lambda span: (span[0], -span[1])):
            if end > done and not any(left <= start and end <= right for left, right in marks):
                pieces += [text[done:start], secret.mark]
                done = end
        return "".join(pieces) + text[done:]

    def value(self, value: Any, name: str = "") -> Any:
        """A JSON value, with `name` the key it stands under."""
        if isinstance(value, dict):
            # As in {"name": "API_KEY", "value": ...}.
            names: dict[str, str] = {"value": value["name"]} if isinstance(value.get("name"), str) else {}
            return {self.text(key): self.value(item, names.get(key) or key) for key, item in value.items()}
        if isinstance(value, list | tuple):
            # As in ["--password", ...].
            flags = [item if isinstance(item, str) and item.startswith("--") else name for item in value]
            return [self.value(item, flag) for item, flag in zip(value, [name, *flags], strict=False)]
        if type(value) not in (int, float) and not isinstance(value, str):
            return value
        text = str(value)
        redacted = self.text(text)
        if self._credentials and _is_named_secret(name, text) and not MARK.fullmatch(redacted.rpartition(" ")[2]):
            return self._secret(text, "password or key").mark
        return value if redacted == text else redacted

    def _secret(self, text: str, kind: str) -> Secret:
        if text not in self._secrets:
            secret = self._secrets[text] = Secret(len(self._secrets) + 1, kind, text)
            is_word = text.isalpha() and len(text) < 16
            if len(text) >= _SHORTEST_RECOGNISED and (kind == OWN_PATTERN or not is_word) and not MARK.search(text):
                self._recognised.append(secret)
        return self._secrets[text]

    def _announced(self, text: str) -> Iterator[tuple[int, int, str]]:
        for kind, pattern in _CREDENTIALS if self._credentials else ():
            for match in pattern.finditer(text):
                secret = match[match.lastindex or 0]
                if not _PLACEHOLDER.fullmatch(secret) and not MARK.fullmatch(secret):
                    yield *match.span(match.lastindex or 0), kind
        for own in self._patterns:
            try:
                spans = [(hit.start(), hit.end(), OWN_PATTERN) for hit in own.finditer(text, timeout=_MOST_SECONDS)]
            except TimeoutError:
                raise TrajscopeError(f"the pattern /{own.pattern}/ takes too long to match; simplify it") from None
            yield from _outside_digests(text, [span for span in spans if span[0] < span[1]])

    def _repeated(self, text: str) -> Iterator[tuple[int, int, Secret]]:
        """Known secrets, whole or cut short with an ellipsis."""
        for secret in self._recognised:
            start = -1
            while (start := text.find(secret.text[:_SHORTEST_RECOGNISED], start + 1)) >= 0:
                end = start + len(os.path.commonprefix([secret.text, text[start : start + len(secret.text)]]))
                if end - start == len(secret.text) or text[end : end + 1] == "…":
                    yield start, end, secret


def _is_named_secret(name: str, text: str) -> bool:
    ending = name[-24:]
    is_named = _SECRET_NAME.search(ending) or (
        _LOOSELY_SECRET_NAME.search(ending) and re.search(_LOOKS_SECRET, text[:200])
    )
    return bool(is_named) and not _PLACEHOLDER.fullmatch(text)


def _outside_digests(text: str, spans: list[tuple[int, int, Any]]) -> list[tuple[int, int, Any]]:
    """Without the spans that are only a part of a digest."""
    digests = [match.span() for match in _DIGEST.finditer(text)] if spans else []
    return [
        span
        for span in spans
        if not any(left <= span[0] and span[1] <= right and (left, right) != span[:2] for left, right in digests)
    ]


def _compile(pattern: str) -> Any:
    # Unlike `re`, this one can give up on a pattern that backtracks for ever.
    import regex

    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise TrajscopeError(f"the pattern {pattern} is not a regular expression: {error}") from None


def redact(value: Any, patterns: Sequence[str] = ()) -> Any:
    """Text, or any JSON value such as a table's rows, without its credentials and the matches of `patterns`."""
    redactor = Redactor(patterns)
    # The first pass only learns the secrets, since one may appear bare before the place that names it.
    redactor.value(value)
    return redactor.value(value)
