"""Takes credentials, and whatever else the user names, out of text that is about to leave the building.

Each distinct secret becomes a numbered mark, so that two different secrets still show as different. A number was
chosen over a hash because the hash of a weak password gives the password away. Redact before shortening: part of
a secret no longer looks like one.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from viewer.errors import TrajscopeError
from viewer.text.credentials import LOOKS_SECRET, LOOSE_NAME, NAME, is_credential, is_sure_name

MARK = re.compile(r"\[redacted-(\d+)\]")
OWN_PATTERN = "own pattern"

_MOST_SECONDS = 2.0
# Shorter values, and plain words, turn up by chance in text that has nothing to do with the secret.
_SHORTEST_RECOGNISED = 6
_DIGEST = re.compile(r"(?<![0-9A-Za-z])(?:(?:sha256:)?[0-9a-f]{32,}|SHA256:[A-Za-z0-9+/]{43})(?![0-9A-Za-z])")
# JSON inside a string leaves "\n" where a line began.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
# Where nothing but a space sets a value off from its name, it needs a letter and a digit, and must not be a file.
_BARE_SECRET = (
    r"""(?=[^\s"']{0,200}?[A-Za-z])(?=[^\s"']{0,200}?\d)(?![^\s"']{0,200}\.[a-z]{1,4}\b)"""
    r"""([A-Za-z0-9][\w+/!@#$%^*~-]{6,}={0,2})"""
)
# `pwd` is as often the working folder.
_FOLDER = r"(?:[/~.$]|[A-Za-z]:[\\/])"
_HEADER = re.compile(r"(?i)(?:[a-z]+-){0,3}(?:authorization|cookie|api-key)|x-(?:[a-z]+-){1,3}(?:token|secret)")
_VALUE_KEYS = ("value", "Value", "stringValue")
_PLACEHOLDER = re.compile(
    r"(?i)none|null|true|false|str|string|[*.x]*|\$\{?\w+\}?|<.*>|\{.*\}|sha256:.*"
    r"|(?:self|os|process|args|config|settings)\.[a-z_.]+(?:[(\[].*)?|[a-z_.]+\("
)
# Also with a type between, as in Python, with Markdown's emphasis, and percent-encoded.
_ASSIGNED = r"""(?:\\?["']\]?|\*\*)?[ \t]*(?:: ?(?:str|string|bytes) ?=|:=|=>|:\*\*(?= )|[:=]|%3D)[ \t]*"""
_PROVIDER_KEYS = (
    r"(?:sk|xai|pplx|glpat|nvapi|tvly|xox[a-z]|xapp)-[A-Za-z0-9_-]{16,}",
    r"(?:[sr]k_(?:live|test)|gh[pousr]|github_pat|lsv2|whsec)_[A-Za-z0-9_]{16,}",
    r"(?:hf|gsk|npm|r8)_[A-Za-z0-9]{28,}",
    r"(?:do[por]_v1|shp(?:at|ss|ca))_[A-Za-z0-9]{32,}",
    r"SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}",
    r"(?:AKIA|ASIA)[0-9A-Z]{16}",
    r"(?:AIza|ya29\.|pypi-AgE)[A-Za-z0-9_-]{30,}",
    r"eyJ[A-Za-z0-9_-]{8,2000}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
)
_VALUE = (
    r"""(?:[bru](?=\\?["']))?+(?:\"\"(?=")|''(?='))?+"""
    r"""(?:\\"([^"\n]+?)\\"|"((?:[^"\\\n]|\\.)+)"?|'([^'\n]+)'?"""
    r"""|([^\s"'\\,;&=()\[\]{}<>][^\s"'\\,;&)\]}]*))"""
)
_NAME_CUES = "pass pwd secret key"
_LOOSE_CUES = "token credential auth cookie key secrets pass"
# Each has its kind, words of which any match holds one (far quicker to look for than the pattern), and the pattern.
# The secret is the group that matched, or else the whole match.
_CREDENTIALS = tuple(
    (kind, cues.split(" "), re.compile(pattern))
    for kind, cues, pattern in (
        ("private key", "-----begin", r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\Z)"),
        ("provider key", "", rf"{_START}(?:{'|'.join(_PROVIDER_KEYS)})"),
        ("provider key", "hooks.slack", r"hooks\.slack\.com/services/([A-Za-z0-9/]{20,})"),
        ("provider key", "discord", r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})"),
        ("bearer token", "bearer", r"(?i)bearer +((?=[a-z._~+/=-]*\d)[\w.~+/=-]{6,}|[\w.~+/=-]{16,})"),
        (
            "bearer token",
            "authorization",
            r"""(?i)authorization\\?["']? *[:=] *\\?["']?(?:bearer|basic|token|api-?key|key|bot) +([\w.~+/=-]+)""",
        ),
        ("password in a URL", "://", r"""://[^/\s:@"']{0,256}:([^/\s"']{1,256})@"""),
        # With a slash that should have been escaped. Digits alone before it would be a port.
        ("password in a URL", "://", r"""://[^/\s:@"'\[]{0,256}:(?!\d*/)([^/\s@"']{1,128}/[^\s@"']{1,128})@"""),
        ("password in a URL", "://", r"https?://((?=[\w-]*\d)[\w-]{16,256})@"),
        (
            "password in a URL",
            "key= sig",
            r"(?i)[?&](?:key|sig|(?:x-amz-|x-goog-)?signature)=((?=[a-z%+/_-]*\d)[\w%+/=-]{16,})",
        ),
        (
            "cookie",
            "cookie",
            r"""(?i)cookie\\?["']? *: *\\?["']?((?:[\w.-]{1,64}=[^\s;"'\\]{0,1024}+; ?)+[^\s;"'\\]+)""",
        ),
        ("password or key", _NAME_CUES, rf"(?i){NAME}{_ASSIGNED}{_VALUE}"),
        ("password or key", _LOOSE_CUES, rf"""(?i){LOOSE_NAME}{_ASSIGNED}(?=\\?["']?{LOOKS_SECRET}){_VALUE}"""),
        ("password or key", "--", rf"(?i)--(?:[a-z]+-){{0,3}}(?:{NAME}|token) +(?!-){_VALUE}"),
        ("password or key", "pwd=", rf"""(?i)pwd(?<![a-z]pwd)=(?!\\?["']?{_FOLDER}){_VALUE}"""),
        ("password or key", _NAME_CUES, rf"""(?i){NAME}(?: is:? +| +|\\?["'], *)\\?["']?{_BARE_SECRET}"""),
        ("password or key", "</", rf"(?i){NAME}>([^<>\n]{{1,256}})</"),
        ("password or key", "identified password", r"(?i)(?:identified by|with password) '([^'\n]+)'"),
        ("password or key", "auth", r"""auth ?= ?(?:HTTPBasicAuth)?\(["'][^"'\n]*["'], *["']([^"'\n]+)"""),
        (
            "password or key",
            "mysql mariadb",
            rf"(?:mysql|mariadb)(?:dump|admin)? (?:[^\n|;]{{0,200}}? )?-p(?=\S){_VALUE}",
        ),
        ("password or key", "sshpass login", rf"(?:sshpass|(?:docker|podman) login[^\n|;]{{0,200}}?) -p *{_VALUE}"),
        ("password or key", "redis-cli", rf"redis-cli[^\n|;]{{0,200}}? -a +{_VALUE}"),
        ("password or key", "curl", r"""curl [^\n|;]{0,400}?(?:-u|--user) *["']?[^\s:"']+:([^\s"']+)"""),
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
            return {self.text(key): self.value(item, _name_in(value, key, name)) for key, item in value.items()}
        if isinstance(value, list | tuple):
            # As in ["--password", ...].
            flags = [item if isinstance(item, str) and item.startswith("--") else name for item in value]
            # As in ["Authorization", ...].
            if len(value) == 2 and isinstance(value[0], str) and _HEADER.fullmatch(value[0]):
                flags[0] = value[0]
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
        folded = text.casefold()
        for kind, cues, pattern in _CREDENTIALS if self._credentials else ():
            for match in pattern.finditer(text) if any(map(folded.__contains__, cues)) else ():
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
                end = start + len(secret.text)
                if text.startswith(secret.text, start):
                    yield start, end, secret
                elif (cut := text.find("…", start, end)) >= 0 and secret.text.startswith(text[start:cut]):
                    yield start, cut, secret


def _name_in(parent: dict[str, Any], key: str, parent_name: str) -> str:
    """What a value is called, also in {"name": "API_KEY", "value": ...} and {"password": {"value": ...}}."""
    if key in _VALUE_KEYS:
        labels = (parent.get(label) for label in ("name", "key", "Name", "Key"))
        return next((label for label in labels if isinstance(label, str)), parent_name)
    return parent_name if parent_name == "secrets" and not is_sure_name(key) else key


def _is_named_secret(name: str, text: str) -> bool:
    if name.lower() == "pwd" and not re.match(_FOLDER, text):
        name = "password"
    return is_credential(name, text) and not _PLACEHOLDER.fullmatch(text)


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
