"""Text for people: escaping evidence, and phrasing."""

from viewer.text.escape import code_line, json_line, one_line, show_value, visible
from viewer.text.phrase import as_sentence, count, listed, short_digest

__all__ = [
    "as_sentence",
    "code_line",
    "count",
    "json_line",
    "listed",
    "one_line",
    "short_digest",
    "show_value",
    "visible",
]
