"""Expands `*.json` and `~`, which Windows shells leave to the program.

click would do that to every word there, and so to masks, filters and the command that is recorded. Here only the
evidence that a command names is expanded, and on every system alike.
"""

import glob
import os
import re
from itertools import islice

import click

from viewer.cli.options import evidence_path, from_home


def with_evidence_expanded(command: click.Command, words: list[str]) -> list[str]:
    if not any(parameter.type is evidence_path for parameter in command.params):
        return words
    options = (one for one in command.params if isinstance(one, click.Option) and not one.is_flag)
    taking_a_value = {name for option in options for name in option.opts}
    expanded: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            expanded += [word, *(path for later in rest for path in _matches(later))]
        elif word in taking_a_value:
            expanded += [word, *islice(rest, 1)]
        else:
            expanded += [word] if word.startswith("-") else _matches(word)
    return expanded


def _matches(word: str) -> list[str]:
    """What exists is meant as it is. So is a pattern that matches nothing, which is then reported as missing."""
    path = from_home(word)
    if not re.search(r"[*?]", path) or os.path.lexists(path.partition("#")[0]) or os.path.lexists(path):
        return [word]
    # As on Windows, brackets are letters like any other: `run[1]*` must not open `run1.json`.
    found = sorted(glob.glob(path.replace("[", "[[]"), recursive=True))
    return [os.path.join(os.curdir, one) if one.startswith("-") else one for one in found] or [word]
