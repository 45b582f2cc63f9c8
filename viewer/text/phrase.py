"""Small pieces of English shared by the window, the terminal and the report."""

import re
from collections.abc import Iterable

_DIGEST = re.compile(r"(sha256:)?([0-9a-f]{32,})")


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], most: int = 6) -> str:
    """'a, b and c', ending in 'and N more' past `most`."""
    names = list(items)
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def short_digest(text: str, length: int = 7) -> str:
    """A hash cut the way git shows one; other text is unchanged."""
    match = _DIGEST.fullmatch(text)
    return match[2][:length] if match else text


def as_sentence(clause: str) -> str:
    """With a full stop, and a capital unless it opens with a file or field name."""
    is_word = clause.partition(" ")[0].isalpha()
    return (clause[0].upper() + clause[1:] if is_word else clause).removesuffix(".") + "."
