"""Finds plain text that any match of a regular expression must hold. In doubt, it finds none."""

import re
from collections.abc import Iterator

# What JSON writes as itself, and a parsed number or a line break between values cannot add to.
_PLAIN_PIECE = re.compile(r"[ !#-.0-\[\]-~]+")
_TOKEN = re.compile(
    r"""(?P<open>\((?:\?:|(?![?*])))
    |(?P<close>\))
    |(?P<bar>\|)
    |(?P<optional>(?:[*?]|\{0*(?:,[0-9]*)?(?<!\{)\})[?+]?)
    |(?P<repeated>(?:\+|\{[0-9]+(?:,[0-9]*)?\})[?+]?)
    |(?P<opaque>[.^$]|\\[sSdDwWbBAZnrt]|\[\^?+(?:\\.|[^][\\])+\])
    |(?P<literal>\\\W|[^\\({\[])
    |(?P<unknown>.)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_END = "\0"
_ENDS_NO_TEXT = re.compile(r"[-+.0-9e]+|t?r?ue|f?a?l?se|n?a?n|-?i?n?f")
_MOST_GROUPS = 50
# Lower-case texts, of which one is needed. An empty one is in every text.
Choices = list[str]


def in_text(text: str) -> Choices:
    return [max(_PLAIN_PIECE.findall(text), key=len, default="").lower()]


def in_pattern(pattern: str) -> Choices:
    tokens = list(_TOKEN.finditer(pattern))
    kinds = [token.lastgroup for token in tokens]
    return [""] if "unknown" in kinds or kinds.count("open") > _MOST_GROUPS else _in_group(iter(tokens))


def _in_group(tokens: Iterator[re.Match[str]]) -> Choices:
    ways: list[list[str | Choices]] = [[]]
    for token in tokens:
        kind, parts = token.lastgroup, ways[-1]
        if kind == "close":
            break
        if kind == "bar":
            ways.append([])
        elif kind == "open":
            parts.append(_in_group(tokens))
        elif kind == "literal":
            parts.append(token[0][-1])
        elif token[0] == "$":
            parts.append(_END)
        elif kind == "optional":
            parts[-1:] = [[""]]
        else:
            # What follows a repeat, or an unknown character, does not join up with what came before.
            parts.append([""])
    return [text for parts in ways for text in _in_sequence(parts)]


def _in_sequence(parts: list[str | Choices]) -> Choices:
    letters = "".join(part if isinstance(part, str) else "\n" for part in parts)
    groups = (part for part in parts if not isinstance(part, str))
    last_words = [piece[0].lower() for piece in _PLAIN_PIECE.finditer(letters) if letters.startswith(_END, piece.end())]
    # In JSON, a quote ends a text and a backslash starts a line break. Nothing marks the end of a number or a flag.
    endings = ([f'{word}"', f"{word}\\"] for word in last_words if not _ENDS_NO_TEXT.fullmatch(word))
    return max([in_text(letters), *groups, *endings], key=lambda choices: min(map(len, choices)))
