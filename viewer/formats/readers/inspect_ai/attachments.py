"""Long texts, which an Inspect sample stores once and refers to."""

import re
from typing import Any

import orjson

from viewer.formats.node import Node
from viewer.model.manifest import Json

_ATTACHMENT = re.compile(r"(?:attachment|tc)://(\w+)")
_CONTAINERS = (dict, list)
# Inspect puts no references in the ends of a span, and the rest are not read.
_SKIPPED_EVENTS = ("span_begin", "span_end", "state", "store", "sample_init", "sandbox", "logger")


def expand_attachments(node: Node, texts: Json, is_complete: bool) -> None:
    """Puts each attachment's text in place of its reference, within the value itself."""
    if (isinstance(node.value, dict) and node.value.get("event") in _SKIPPED_EVENTS) or not _may_refer(node.value):
        return
    pending: list[Any] = [node.value] if isinstance(node.value, _CONTAINERS) else []
    while pending:
        container = pending.pop()
        for key, value in container.items() if isinstance(container, dict) else enumerate(container):
            if type(value) is str:
                if "://" in value and (match := _ATTACHMENT.fullmatch(value)):
                    if match[1] in texts:
                        container[key] = texts[match[1]]
                    elif is_complete:
                        node.fault(f"refers to {value}, which is not in the log")
            # A model event's raw request repeats the input, and carries HTTP headers.
            elif isinstance(value, _CONTAINERS) and (key != "call" or container.get("event") != "model"):
                pending.append(value)


def _may_refer(value: Any) -> bool:
    """Writing a value out and searching that takes a fifth as long as walking it."""
    try:
        text = orjson.dumps(value)
    except TypeError:
        return True
    return b"/" in text and (b'"attachment://' in text or b'"tc://' in text)
