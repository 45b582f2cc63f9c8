"""The keys of a command's JSON, apart from those that come from the evidence."""

import re
from functools import cache

from viewer.assets import asset

PAGE = asset("docs", "json.md")
_HOLD_EVIDENCE = {"a", "b", "arguments", "expected", "found", "stated", "now", "before", "after"}
_EXCEPT = {("diff", "expected"), ("diff", "expected", "a"), ("diff", "expected", "b"), ("formats", "found")}
_BY_NAME = {"modes", "next_steps"}


def add_shape(shape, value, path):
    """A shape maps keys to shapes. That of a list's objects is under "[]"."""
    if path[-1] in _HOLD_EVIDENCE and path not in _EXCEPT:
        return shape
    if isinstance(value, list):
        for item in value:
            if isinstance(item, dict):
                add_shape(shape.setdefault("[]", {}), item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            name = "*" if path[-1] in _BY_NAME else key
            add_shape(shape.setdefault(name, {}), item, (*path, name))
    return shape


def spelt(shape):
    if "[]" in shape:
        return f"[{spelt(shape['[]'])}]"
    return "{" + ", ".join(key + spelt(inner) for key, inner in shape.items()) + "}" if shape else ""


@cache
def _documented():
    common, *sections = PAGE.read_text("utf-8").split("\n## ")
    return {section.partition("\n")[0]: set(re.findall(r"\w+", common + section)) for section in sections}


def undocumented(command, printed):
    if command not in _documented():
        return set()
    return set(re.findall(r"\w+", spelt(add_shape({}, printed, (command,))))) - _documented()[command]
