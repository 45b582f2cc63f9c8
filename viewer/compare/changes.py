"""What two runs left changed, side by side. None is "cannot tell", and is never read as "same"."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from viewer.compare.placeholders import holds_placeholder
from viewer.graph.changes import Change, same_change
from viewer.graph.deeds import Deeds, deeds_of
from viewer.graph.masks import Mask, MaskingDigester
from viewer.graph.match import masked_steps
from viewer.model.run import Run
from viewer.model.transcript import digest_at


@dataclass(frozen=True)
class Changed:
    """A file or record, with each run's changes to it: one to a file, and perhaps several to a record."""

    target: str
    a: tuple[Change, ...]
    b: tuple[Change, ...]
    # Whether the two leave it the same.
    same: bool | None

    @property
    def is_record(self) -> bool:
        return (self.a or self.b)[0].is_record

    @property
    def side(self) -> str:
        return "both" if self.a and self.b else "a" if self.a else "b"


@dataclass(frozen=True)
class Changes:
    same: bool | None
    # What both changed comes first.
    items: list[Changed]
    # Something that neither list shows may have been changed.
    has_blind_spot: bool


def shown_changes(run: Run, masks: tuple[Mask, ...]) -> list[Change]:
    """A change that holds a placeholder is not shown by the record, and so is not certain."""
    return _shown(deeds_of(run), masks)


@lru_cache(maxsize=256)
def _shown(deeds: Deeds, masks: tuple[Mask, ...]) -> list[Change]:
    digester = MaskingDigester(masks)

    def is_withheld(change: Change) -> bool:
        return holds_placeholder(
            digester.arguments(change.arguments) if change.is_record else [*map(list, change.edits)]
        )

    return [replace(one, certain=False) if is_withheld(one) else one for one in deeds.masked_changes(masks)]


def by_target(changes: Sequence[Change]) -> dict[tuple[bool, str], tuple[Change, ...]]:
    found: dict[tuple[bool, str], list[Change]] = defaultdict(list)
    for change in changes:
        found[change.is_record, change.target].append(change)
    return {key: tuple(own) for key, own in found.items()}


def leave_the_same(a: Sequence[Change], b: Sequence[Change]) -> bool | None:
    """Of two runs' changes to one target, either of which may have none."""
    if not all(change.certain for change in (*a, *b)):
        return None
    if not (a and b):
        return False
    if not a[0].is_record:
        return same_change(a[0], b[0])
    in_a, in_b = ([change.digest for change in side] for side in (a, b))
    # The same calls in another order may or may not come to the same.
    return in_a == in_b or (None if Counter(in_a) == Counter(in_b) else False)


def has_blind_spot(runs: Sequence[Run], masks: tuple[Mask, ...]) -> bool:
    """Whether the runs may differ in a change that the record does not show. A call that they all make is no such."""

    def unexplained(run: Run) -> list[bytes]:
        digests = masked_steps(run, masks).action_digests
        return sorted(digest_at(digests, call.place.step) for call in deeds_of(run).unexplained)

    all_deeds = list(map(deeds_of, runs))
    if not any(deeds.is_understood or deeds.patched for deeds in all_deeds):
        return True
    return any(deeds.is_incomplete for deeds in all_deeds) or len({tuple(unexplained(run)) for run in runs}) > 1


def compare_changes(a: Run, b: Run, masks: tuple[Mask, ...] = ()) -> Changes:
    in_a, in_b = (by_target(shown_changes(run, masks)) for run in (a, b))
    lacks_a, lacks_b = (deeds_of(run).is_incomplete for run in (a, b))
    items = []
    for key in sorted(in_a.keys() | in_b.keys(), key=lambda key: (key not in in_a or key not in in_b, key)):
        x, y = in_a.get(key, ()), in_b.get(key, ())
        is_hidden = (lacks_a and not x) or (lacks_b and not y)
        items.append(Changed(key[1], x, y, None if is_hidden else leave_the_same(x, y)))
    answers, is_blind = {item.same for item in items}, has_blind_spot((a, b), masks)
    return Changes(False if False in answers else None if is_blind or None in answers else True, items, is_blind)
