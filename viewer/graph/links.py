"""Pairs the steps of two runs that do the same thing to the same target, in any order. Outputs play no part.

A step is in at most one link, and the surest links are made first: the same lasting change, then the same call,
then the same kind of effect on the same target, the most alike first. Last come a search for the same thing in a
wider or narrower place, and scripts of the runs' own that use the same names. Boilerplate links nothing.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import starmap, takewhile
from typing import NamedTuple

from viewer.effects.effect import Effect, Kind, Thing
from viewer.effects.paths import is_pattern
from viewer.effects.shell.launchers import INLINE
from viewer.effects.tracing import Call
from viewer.graph.changes import Change, same_change
from viewer.graph.deeds import LOOKING_AROUND, Deeds, deeds_of
from viewer.graph.own_scripts import script_steps
from viewer.model.run import Run
from viewer.model.transcript import digest_at

# Past this many pairs of steps on one target, each is weighed only against those at about the same place.
_MOST_WEIGHED = 400
_NEIGHBOURS = 2
# Two scripts are about the same thing when they have this share of their names in common, and this many.
_ALIKE_SCRIPTS = 1 / 3
_FEWEST_NAMES = 4
_WORD = re.compile(r"[A-Za-z_]\w{2,}")
_QUOTED = re.compile(r"\"([^\"]*)\"|'([^']*)'")
_PATTERN = re.compile(r"\b(?:pattern|query|regex)=([^,]*)|(?:grep|\brg|-i?name)(?: +-[\w-]+(?:[ =]\d+)?)* +([\w.*]+)")
_SPAN = re.compile(r"\b(\d{1,9}), ?(\d{1,9})(?:p|\])")
_HEAD = re.compile(r"\bhead +-(?:n *)?(\d{1,9})")
_KEYWORDS = frozenset({"def", "class", "import", "from", "self", "function"})
_NO_SUITE = frozenset({"", "test", "tests", "spec", "py", "js", "jsx", "ts", "tsx", "go", "rs", "rb"})
_ENDLESS = 10**9


class Link(NamedTuple):
    a: int
    b: int
    # Both steps complete the same lasting change.
    is_same_change: bool = False


@dataclass(slots=True)
class _Doing:
    """One step's part in one kind of effect on one target."""

    step: int
    # What it looked for, or else the words of the call.
    words: frozenset[str]
    seeks: bool = False
    # The lines that it asked for, if not all.
    span: tuple[int, int] | None = None
    failed: bool = False
    # What it read or searched, with "." for the whole working folder.
    place: str = ""


_Doings = dict[Hashable, list[_Doing]]


def links_between(a: Run, b: Run) -> list[Link]:
    """In the order of A's steps. Swapping the runs mirrors the links."""
    in_a, in_b = deeds_of(a), deeds_of(b)
    if in_a.is_opaque and in_b.is_opaque:
        return list(starmap(Link, sorted(_in_turn(_by_action(a), _by_action(b)))))
    if a.content_sha256 > b.content_sha256:
        return sorted(Link(link.b, link.a, link.is_same_change) for link in links_between(b, a))
    links: list[Link] = []
    taken_a: set[int] = set()
    taken_b: set[int] = set()

    def take(pairs: Iterable[tuple[int, int]], is_same_change: bool = False) -> None:
        for x, y in pairs:
            if x not in taken_a and y not in taken_b:
                taken_a.add(x)
                taken_b.add(y)
                links.append(Link(x, y, is_same_change))

    take(((x.step, y.step) for x, y in same_changes(in_a.changes, in_b.changes) if x.addresses and y.addresses), True)
    take(_in_turn(_by_call(in_a, taken_a), _by_call(in_b, taken_b)))
    doings_a, doings_b = _by_effect(in_a, taken_a), _by_effect(in_b, taken_b)
    take(_likest(doings_a, doings_b, _on_one_target))
    take(_likest(_by_sought(doings_a, taken_a), _by_sought(doings_b, taken_b), _in_nested_places))
    take(_likest(_by_script(in_a, taken_a), _by_script(in_b, taken_b), _as_scripts))
    return sorted(links)


def same_changes(a: Iterable[Change], b: Iterable[Change]) -> Iterator[tuple[Change, Change]]:
    """The changes that both runs are known to make, each paired once."""
    waiting: dict[bytes | str, list[Change]] = defaultdict(list)
    for change in reversed(list(b)):
        waiting[change.digest or change.target].append(change)
    for change in a:
        others = waiting.get(change.digest or change.target)
        if others and same_change(change, others[-1]):
            yield change, others.pop()


def _free_steps(deeds: Deeds, taken: set[int]) -> Iterator[tuple[int, list[Call]]]:
    for step, calls in enumerate(deeds.steps, 1):
        if calls and step not in taken and not deeds.is_boilerplate(step):
            yield step, calls


def _in_turn(a: dict[Hashable, list[int]], b: dict[Hashable, list[int]]) -> Iterator[tuple[int, int]]:
    return (pair for key, steps in a.items() for pair in zip(steps, b.get(key, ()), strict=False))


def _by_action(run: Run) -> dict[Hashable, list[int]]:
    found: dict[Hashable, list[int]] = defaultdict(list)
    for step in range(1, run.step_count + 1):
        found[digest_at(run.transcript.steps.action_digests, step)].append(step)
    return found


def _by_call(deeds: Deeds, taken: set[int]) -> dict[Hashable, list[int]]:
    """With their targets, since the same command in another folder is about another file."""
    found: dict[Hashable, list[int]] = defaultdict(list)
    digests = deeds.run.transcript.steps.action_digests
    for step, calls in _free_steps(deeds, taken):
        found[digest_at(digests, step), *(effect.target for effect in calls[0].effects)].append(step)
    return found


def _by_effect(deeds: Deeds, taken: set[int]) -> _Doings:
    found: _Doings = defaultdict(list)
    for step, calls in _free_steps(deeds, taken):
        call = calls[0]
        sought = _sought(call.summary)
        words = sought or frozenset(_WORD.findall(call.summary))
        span = _span(call.summary)
        # What a script or an edit reads on the way is not what the step is for.
        effects = [e for e in call.effects if e.kind not in (Kind.READ, Kind.SEARCH, Kind.NONE)] or call.effects
        effects = [e for e in effects if e.kind is not Kind.VCS or e.target not in LOOKING_AROUND]
        for key in dict.fromkeys(filter(None, (_effect_key(call, effect) for effect in effects))):
            place = "" if key[0] is not Kind.READ else "." if is_pattern(key[1]) else key[1]
            found[key].append(_Doing(step, words, bool(sought), span, call.status.is_failure, place))
    return found


def _by_sought(doings: _Doings, taken: set[int]) -> _Doings:
    found: _Doings = defaultdict(list)
    searches = (one for some in doings.values() for one in some if one.seeks and one.place and one.step not in taken)
    for search in sorted(searches, key=lambda search: search.step):
        for word in search.words:
            found[word].append(search)
    return found


def _by_script(deeds: Deeds, taken: set[int]) -> _Doings:
    found: _Doings = defaultdict(list)
    for script in script_steps(deeds):
        if script.step not in taken:
            found[script.kind, script.is_after_change].append(_Doing(script.step, script.names))
    return found


def _effect_key(call: Call, effect: Effect) -> tuple[Kind, str, str] | None:
    if effect.kind in (Kind.OTHER, Kind.NONE) or effect.target in ("", INLINE) or effect.target.startswith("$"):
        return None
    if effect.of is Thing.RECORD:
        # A record without an id is named after its tool, and two tools that write to one record do different things.
        is_named = effect.target in call.summary
        return (effect.kind, effect.target, call.tool if effect.is_change else "") if is_named else None
    if effect.kind is Kind.TEST:
        return effect.kind, _suite(effect.target), ""
    # `grep x f` and `cat f | grep x` both look into the file.
    return Kind.READ if effect.kind is Kind.SEARCH else effect.kind, effect.target, ""


def _suite(target: str) -> str:
    """The module, however it is named: `tests/forms/tests.py`, `forms` and `forms.tests.FormTests` are one."""
    parts = takewhile(lambda part: not part[:1].isupper(), re.split(r"[/.]", target.partition("::")[0]))
    return next((part for part in reversed(list(parts)) if part not in _NO_SUITE), target)


def _sought(summary: str) -> frozenset[str]:
    found = _PATTERN.findall(summary)
    if "grep" in summary or "find " in summary or "rg " in summary:
        found += _QUOTED.findall(summary)
    return frozenset(word.lower() for groups in found for word in _WORD.findall(" ".join(groups))) - _KEYWORDS


def _span(summary: str) -> tuple[int, int] | None:
    if found := _SPAN.search(summary):
        return int(found[1]), int(found[2])
    return (1, int(found[1])) if (found := _HEAD.search(summary)) else None


def _likest(a: _Doings, b: _Doings, likeness: Callable[[_Doing, _Doing], float | None]) -> list[tuple[int, int]]:
    """The pairs under one key that have a likeness: the most alike first, and then the nearest in turn."""
    weighed = []
    for key in a.keys() & b.keys():
        is_few = len(a[key]) * len(b[key]) <= _MOST_WEIGHED
        for at, x in enumerate(a[key]):
            start, end = (0, len(b[key])) if is_few else (max(at - _NEIGHBOURS, 0), at + _NEIGHBOURS + 1)
            for other, y in enumerate(b[key][start:end], start):
                if (alike := likeness(x, y)) is not None:
                    weighed.append((-alike, abs(at - other), x.step, y.step))
    return [(x, y) for *_, x, y in sorted(weighed)]


def _shared_words(x: _Doing, y: _Doing) -> float:
    return len(x.words & y.words) / max(len(x.words | y.words), 1)


def _in_nested_places(x: _Doing, y: _Doing) -> float | None:
    wide, narrow = sorted((x.place, y.place), key=len)
    is_nested = "." in (wide, narrow) or narrow.startswith(f"{wide}/")
    return shared if is_nested and (shared := _shared_words(x, y)) >= 0.5 else None


def _as_scripts(x: _Doing, y: _Doing) -> float | None:
    shared = _shared_words(x, y)
    return shared if shared >= _ALIKE_SCRIPTS and len(x.words & y.words) >= _FEWEST_NAMES else None


def _on_one_target(x: _Doing, y: _Doing) -> float | None:
    """0 where they seek different things or read different parts. In the whole working folder, that is no link."""
    shared = _shared_words(x, y)
    if x.seeks or y.seeks:
        shared = shared if x.seeks and y.seeks else 0
    elif x.span or y.span:
        (start_x, end_x), (start_y, end_y) = x.span or (1, _ENDLESS), y.span or (1, _ENDLESS)
        shared = max(min(end_x, end_y) - max(start_x, start_y) + 1, 0) / max(end_x - start_y, end_y - start_x, 1)
    if not shared:
        return None if x.place == "." else 0
    return shared + (x.failed == y.failed)
