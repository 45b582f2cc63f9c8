"""Lines two runs up under `effect` and `change`, and finds where they part. Step numbers stay the runs' own."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from viewer.compare.alignment import Row, shared_prefix, stretches
from viewer.graph.deeds import deeds_of
from viewer.graph.links import Link
from viewer.graph.match import Matching, MatchRule
from viewer.graph.tracks import Track, effect_track, tracks_of
from viewer.model.run import Run


class Parting(NamedTuple):
    # How many steps, or changes, the runs share before they part.
    shared: int
    # Each run's first step that the other does not match, or None where it has no such step.
    a: int | None
    b: int | None


def parting(a: Run, b: Run, matching: Matching) -> Parting:
    tracks = tracks_of([a, b], matching)[1]
    cursors = tracks[a].cursor(), tracks[b].cursor()
    shared = len(shared_prefix(*cursors))
    x, y = (
        min((tracks[run].numbers[at - 1] for at in cursor.rest()), default=None)
        for run, cursor in zip((a, b), cursors, strict=True)
    )
    return Parting(shared, x, y)


def align_by_effect(a: Run, b: Run, matching: Matching, links: Sequence[Link]) -> list[Row]:
    """Every step of both runs, with linked steps facing each other where their order allows."""
    if a.content_sha256 > b.content_sha256:
        mirrored = sorted(Link(link.b, link.a, link.is_same_change) for link in links)
        return [row.mirrored() for row in align_by_effect(b, a, matching, mirrored)]
    effects_a, effects_b = (effect_track(run, matching.masks) for run in (a, b))
    in_a, in_b = effects_a.cursor(), effects_b.cursor()
    pairs: list[tuple[int | None, int | None]] = []
    if matching.rule is MatchRule.EFFECT:
        pairs += shared_prefix(in_a, in_b)
    rest_a, rest_b = in_a.rest(), in_b.rest()
    anchors = [{link.a: link.b for link in links if link.is_same_change}, {link.a: link.b for link in links}]
    likenesses = [(effects_a.keys, effects_b.keys), (_roles(a), _roles(b))]
    pairs += _faced(rest_a, rest_b, anchors, likenesses)
    tracks = tracks_of([a, b], matching)[1]
    keys_a, keys_b = _keys_by_step(tracks[a]), _keys_by_step(tracks[b])
    return [Row(x, y, x in keys_a and keys_a[x] == keys_b.get(y)) for x, y in pairs]


def _keys_by_step(track: Track) -> dict[int | None, set[bytes]]:
    keys: dict[int | None, set[bytes]] = defaultdict(set)
    for step, key in zip(track.numbers, track.keys, strict=True):
        keys[step].add(key)
    return dict(keys)


def _roles(run: Run) -> list[bytes]:
    deeds = deeds_of(run)
    return [bytes([deeds.activity.leading(calls[0])[1]]) if calls else b"" for calls in deeds.steps]


def _faced(
    left: list[int], right: list[int], anchors: list[dict[int, int]], likenesses: list[tuple[list[bytes], list[bytes]]]
) -> Iterator[tuple[int | None, int | None]]:
    """Fixes the surest pairs first, and lines up what lies between them by the next surest means."""
    if not (left and right and likenesses):
        yield from zip_longest(left, right)
    elif anchors:
        places = {step: at for at, step in enumerate(right)}
        linked = [(at, places[y]) for at, x in enumerate(left) if (y := anchors[0].get(x, 0)) in places]
        start_x = start_y = 0
        for x, y in _in_order(linked):
            yield from _faced(left[start_x:x], right[start_y:y], anchors[1:], likenesses)
            yield left[x], right[y]
            start_x, start_y = x + 1, y + 1
        yield from _faced(left[start_x:], right[start_y:], anchors[1:], likenesses)
    else:
        for same, near_left, near_right in stretches(left, right, *likenesses[0]):
            yield from _faced(near_left, near_right, [], [] if same else likenesses[1:])


def _in_order(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs that do not cross, of pairs sorted by their first item."""
    ends: list[int] = []
    lengths = []
    for _, y in pairs:
        lengths.append(at := bisect_left(ends, y))
        ends[at : at + 1] = [y]
    chosen: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(chosen) - 1:
            chosen.append(pair)
    return chosen[::-1]
