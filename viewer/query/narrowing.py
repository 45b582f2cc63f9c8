"""Rules texts out with Rust's regular expressions, which pydantic brings, before the slower engine decides.

They take linear time, and so need no time limit. Without this, a search takes two to eight times as long. The two
engines are trusted to agree only on plain syntax and ASCII text.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema

_ESCAPE = r"\\[dDsSwWnrt!-/:;=?@\[-`{-~]"
_PLAIN_SYNTAX = re.compile(
    rf"(?:{_ESCAPE}|\\b|\[\^?+(?:{_ESCAPE}|(?!--)[^][\\&~])+\]|\(\?:|\((?![?*])|\{{\d+(?:,\d*)?\}}|[^\\(\[{{])*"
)


@lru_cache(maxsize=64)
def could_match(pattern: str) -> Callable[[str], bool]:
    """A test that every text with a match passes."""
    if not (pattern.isascii() and _PLAIN_SYNTAX.fullmatch(pattern)):
        return lambda _: True
    try:
        schema = core_schema.str_schema(pattern=f"(?im){pattern}", regex_engine="rust-regex")
        matches = SchemaValidator(schema).isinstance_python
    except SchemaError:
        return lambda _: True
    return lambda text: not text.isascii() or matches(text)
