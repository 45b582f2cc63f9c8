"""Turns a difference into the narrowest mask that hides it."""

import regex

from viewer.compare.values import Change, Difference
from viewer.compare.words import word_differences
from viewer.graph.masks import Mask, MaskingDigester, MaskKind, path_text

_CONTEXT = 12
_MOST_CHARACTERS = 4000


def mask_for(difference: Difference) -> Mask | None:
    """None where no mask could hide it, as with a whole message that only one run has."""
    root, *path = difference.parts
    a, b = difference.a, difference.b
    are_texts = isinstance(a, str) and isinstance(b, str)
    # A mask on the whole of a command or a paragraph would hide every other one too.
    is_prose = are_texts and (len(a.split()) > 1 or len(b.split()) > 1 or path[-1:] in (["command"], ["cmd"]))
    if root == "arguments" and path and not is_prose:
        return Mask(MaskKind.ARGUMENT, path_text(path))
    if root == "result" and path[:1] == ["output"] and path[1:]:
        return Mask(MaskKind.RESULT, path_text(path[1:]))
    if difference.change is not Change.CHANGED or root == "tool" or path[-1:] == ["$artifact"]:
        return None
    if not are_texts:
        if not all(type(value) in (str, int, float) for value in (a, b)):
            return None
        a, b = str(a), str(b)
    for pattern in (_changed_words(a, b), rf"\A{_either(a, b)}\Z"):
        if 0 < len(pattern) <= _MOST_CHARACTERS:
            mask = Mask(MaskKind.REGEX, pattern)
            if MaskingDigester((mask,)).hides(difference.parts, difference.a, difference.b):
                return mask
    return None


def _literal(text: str) -> str:
    return regex.escape(text, literal_spaces=True).replace("\\\n", r"\n")


def _either(a: str, b: str) -> str:
    return f"(?:{'|'.join(_literal(text) for text in sorted((a, b), key=lambda text: (-len(text), text)))})"


def _changed_words(a: str, b: str) -> str:
    """Each changed phrase, but only between the words that surround it here."""
    spans = word_differences(a, b)
    patterns = []
    for at, span in enumerate(spans):
        if not span.same:
            before = f"(?<={_literal(spans[at - 1].a[-_CONTEXT:])})" if at else r"\A"
            after = f"(?={_literal(spans[at + 1].a[:_CONTEXT])})" if at + 1 < len(spans) else r"\Z"
            patterns.append(before + _either(span.a, span.b) + after)
    return "|".join(dict.fromkeys(patterns))
