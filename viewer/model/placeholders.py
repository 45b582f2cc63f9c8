"""Values that stand for something which was not kept."""

import re
from typing import Any

_OPAQUE = "$py.object"
_WHOLE = re.compile(
    r"\[(?:redacted(?:-\d+)?|REDACTED)\]|__REDACTED__|<REDACTED>|<truncated due to size exceeding limit>"
    r"|<[\w.<>]+ object at 0x[0-9a-fA-F]+>"
)
# Each placeholder holds one of these, so a line without any need not be looked into.
CLUES = ("redacted", "REDACTED", "exceeding limit", "py.object", " object at 0x")


def is_placeholder(value: Any) -> bool:
    if isinstance(value, dict):
        return _OPAQUE in value
    return isinstance(value, str) and _WHOLE.fullmatch(value.strip()) is not None
