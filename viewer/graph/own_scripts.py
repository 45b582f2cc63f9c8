"""The scripts that a run wrote for itself. Their names are arbitrary, so they are known by the names that they use."""

import builtins
import keyword
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from viewer.effects.effect import Kind, Manner
from viewer.effects.shell.launchers import INLINE
from viewer.graph.deeds import Deeds
from viewer.store.digests import normal_arguments
from viewer.store.events import read_events

_NAME = re.compile(r"[A-Za-z_]\w{2,}")
# Prose in comments and in what is printed says nothing of what a script touches.
_PROSE = re.compile(r"^\s*(?:#|//|print\(f?[\"'][^{\n]*$).*", re.MULTILINE)
_OF_ANY_SCRIPT = frozenset({*keyword.kwlist, *dir(builtins), "self", "cat", "EOF", "python", "python3", "__main__"})
_MOST_READ = 20_000


class ScriptStep(NamedTuple):
    step: int
    # WRITE or RUN.
    kind: Kind
    # Before the fix a script shows the fault, and after it that the fault is gone.
    is_after_change: bool
    names: frozenset[str]


def script_steps(deeds: Deeds) -> list[ScriptStep]:
    """The steps that write a script which the run also runs, and those that run one whose text is known."""
    calls = [calls[0] for calls in deeds.steps if calls]
    made = {entry.path for entry in deeds.activity.files if entry.is_made}
    ran = {e.target for call in calls for e in call.effects if e.kind in (Kind.RUN, Kind.TEST)}
    scripts = (made & ran) | ({INLINE} & ran)
    calls = [call for call in calls if any(effect.target in scripts for effect in call.effects)]
    first_change = min((one.step for one in deeds.changes if one.addresses and one.target not in made), default=None)
    texts: dict[str, frozenset[str]] = {}
    found = []
    for call, action in zip(calls, read_events(deeds.run.transcript, [c.place.action for c in calls]), strict=True):
        doings = {}
        for effect in (effect for effect in call.effects if effect.target in scripts):
            if effect.manner is Manner.WHOLE or effect.target == INLINE:
                texts[effect.target] = _names(normal_arguments(action.get("arguments")))
            if effect.manner is Manner.WHOLE or effect.kind in (Kind.RUN, Kind.TEST):
                doings[Kind.WRITE if effect.is_change else Kind.RUN] = texts.get(effect.target)
        kind, step = Kind.RUN if Kind.RUN in doings else Kind.WRITE, call.place.step
        if (names := doings.get(kind)) and step != first_change:
            found.append(ScriptStep(step, kind, first_change is not None and step > first_change, names))
    return found


def _names(arguments: Any) -> frozenset[str]:
    code = _PROSE.sub("", "\n".join(_texts(arguments))[:_MOST_READ])
    return frozenset(_NAME.findall(code)) - _OF_ANY_SCRIPT


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
