"""The one exit for evidence text: whatever could steer a terminal or reorder a line becomes a visible escape."""

import json
import re
from typing import Any

# Controls, invisible and direction marks, line separators, lone surrogates and non-characters.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    "\ud800-\udfff\ufeff\ufff9-\ufffb\ufffe\uffff\U000e0000-\U000e007f]"
)
LINE_END, _TAB = "↵", "⇥"
# The last one may have been cut.
_STRING = re.compile(r'"((?:[^"\\]|\\.?)*+)"?')
_ESCAPE = re.compile(r"\\.")
_UNESCAPED = {"\\n": LINE_END, "\\t": _TAB, '\\"': '"', "\\\\": "\\"}


def escape_character(character: str) -> str:
    code = ord(character)
    if character == "\r":
        return "\\r"
    if code < 0x100:
        return f"\\x{code:02x}"
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def visible(text: str) -> str:
    """Safe to print or draw. Newlines and tabs stay."""
    return _HIDDEN.sub(lambda match: escape_character(match[0]), text)


def one_line(text: str, limit: int | None = None) -> str:
    """Like `visible`, but on one line and at most `limit` characters long."""
    if limit is not None:
        text = text[: limit + 1]
    text = visible(text).replace("\n", "\\n").replace("\t", "\\t")
    return text if limit is None or len(text) <= limit else text[: limit - 1] + "…"


def code_line(text: str, limit: int | None = None) -> str:
    """Like `one_line`, with signs for line ends and tabs, which escapes would confuse with the code's own."""
    return one_line(text[: limit and limit + 1].replace("\n", LINE_END).replace("\t", _TAB), limit)


def json_line(text: str, limit: int | None = None) -> str:
    """JSON text in which a string that needed escapes stands between backticks, as it was written."""

    def as_written(string: re.Match[str]) -> str:
        body = _ESCAPE.sub(lambda escape: _UNESCAPED.get(escape[0], escape[0]), string[1])
        return string[0] if body == string[1] else f"`{body}`"

    # Unescaping at most halves the text.
    return one_line(_STRING.sub(as_written, text[: limit and 2 * limit + 4]), limit)


def show_value(value: Any, limit: int | None = None) -> str:
    """A JSON value on one line. Text is quoted only where it could pass for another type or hide its edges."""
    if isinstance(value, str) and ("\n" in value or not _needs_quotes(value)):
        return code_line(value, limit)
    return json_line(json.dumps(value, ensure_ascii=False), limit)


_LOOKS_TYPED = re.compile(r"true|false|null|NaN|-?Infinity|-?\d+(\.\d+)?([eE][-+]?\d{1,3})?|[\[{\"].*", re.DOTALL)


def _needs_quotes(text: str) -> bool:
    return not text or text != text.strip() or _LOOKS_TYPED.fullmatch(text) is not None
