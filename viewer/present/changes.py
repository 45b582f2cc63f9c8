"""What runs left changed, in sentences. "The same" is said only where the record shows it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from viewer.compare.changes import Changed, Changes, by_target, has_blind_spot, leave_the_same, shown_changes
from viewer.compare.reference import Departure, departure, expected_of
from viewer.effects.effect import Kind, Status
from viewer.effects.markers import Mark
from viewer.graph.changes import Change, Known
from viewer.graph.deeds import deeds_of
from viewer.graph.masks import Mask
from viewer.model.run import Run
from viewer.text import count, listed

CHANGES_TITLE = "What each run left changed"
EXPECTED_TITLE = "Expected actions"
_BLIND_SPOT = "The record may not show every change."
_MOST_NAMED = 3
# A run may test its work with a script of its own, so "runs tests" would claim too much.
_HABITS = {Kind.INSTALL: ("install", "packages"), Kind.TEST: ("use", "a test runner")}
# Most folders have one, so such a file is named with its folder.
_COMMON_STEMS = frozenset({"__init__", "index", "main", "mod", "tests", "utils"})
_Made = dict[Run, tuple[Change, ...]]


@dataclass
class Cast:
    """The runs that a sentence is about."""

    runs: Sequence[Run]
    names: Mapping[Run, str]

    @property
    def everyone(self) -> str:
        return "Both runs" if len(self.runs) == 2 else f"All {len(self.runs):,} runs"

    def name(self, some: Sequence[Run]) -> str:
        if len(some) == len(self.runs) > 1:
            return self.everyone.lower()
        if len(some) > _MOST_NAMED:
            return f"{len(some):,} of the {len(self.runs):,} runs"
        models = {run: self.names[run].partition(" · ")[0] for run in self.runs}
        if len(some) > 1 and {run for run in self.runs if models[run] == models[some[0]]} == set(some):
            return f"the {len(some)} {models[some[0]]} runs"
        return listed(self.names[run] for run in some)


def _at(steps: Sequence[int]) -> str:
    if len(set(steps)) == 1:
        return f", at step {steps[0]}"
    return f", at steps {listed(map(str, steps))}" if len(steps) <= 6 else f", at steps {min(steps)} to {max(steps)}"


def _verb(some: Sequence[Run], verb: str) -> str:
    return verb + "s" * (len(some) == 1)


def departure_sentences(cast: Cast, references: Sequence[Run], masks: tuple[Mask, ...]) -> list[str]:
    """Where the failing runs leave the reference, the commonest way first."""
    ways: dict[tuple[str, bool, bool, bool], dict[Run, Departure]] = defaultdict(dict)
    for run in cast.runs:
        if found := departure(run, references, masks):
            ways[found.label, found.step is None, found.is_from_expected, found.is_variant][run] = found
    ordered = sorted(ways.items(), key=lambda way: (-len(way[1]), way[0]))
    return [_departure_sentence(cast, way) for _, way in ordered[:_MOST_NAMED]]


def _departure_sentence(cast: Cast, way: dict[Run, Departure]) -> str:
    some, found = list(way), next(iter(way.values()))
    if found.step is None:
        which = "an expected change" if found.is_from_expected else "a change that every good run made"
        return f"Missing from {cast.name(some)} is {which}: {found.label}."
    at = _at([one.step or 0 for one in way.values()])
    if found.is_from_expected:
        how = " with other arguments than expected" if found.is_variant else ""
        return f"The first unexpected change in {cast.name(some)} is {found.label}{how}{at}."
    what = found.label if found.is_record else f"{'a different' if found.is_variant else 'a'} change to {found.label}"
    return f"The first change in {cast.name(some)} that no good run made is {what}{at}."


def change_sentences(cast: Cast, masks: tuple[Mask, ...]) -> list[str]:
    """What matters most comes first: a different change to one thing, else the same change, else the rest."""
    made: dict[tuple[bool, str], _Made] = defaultdict(dict)
    for run in cast.runs:
        for key, changes in by_target(shown_changes(run, masks)).items():
            made[key][run] = changes
    doubt = [_BLIND_SPOT] if has_blind_spot(cast.runs, masks) else []
    if not made:
        return [f"{'Neither run' if len(cast.runs) == 2 else 'No run'} is seen to leave anything changed.", *doubt]
    common: dict[bool | None, list[_Made]] = defaultdict(list)
    partial: list[_Made] = []
    for _, each in sorted(made.items()):
        (common[_agreement(each)] if len(each) == len(cast.runs) else partial).append(each)
    # What every patch holds and no call made was there before the runs began.
    same = [each for each in common[True] if any(changes[0].addresses for changes in each.values())]
    same = same or ([] if partial or common[False] or common[None] else common[True])
    sentences = []
    if differing := common[False]:
        sentences += [f"{cast.everyone} change {_things(differing)}, but differently{_steps(differing)}."]
        sentences += _alike_among(cast, differing[0])
    if unknown := common[None]:
        sentences += [f"{cast.everyone} change {_things(unknown)}{_steps(unknown)}; whether alike cannot be told."]
    if same:
        sentences += [f"{cast.everyone} make the same {_size(same)} to {_things(same)}{_steps(same)}."]
    only = list(_only_sentences(cast, partial, is_extra=bool(sentences)))
    if len(only) == 2 and not sentences:
        sentences, only = [f"{only[0].removesuffix('.')}; o{only[1][1:]}"], []
    elif len(only) > 2 and not sentences:
        sentences = ["These runs change different things."]
    elif same and not (differing or unknown) and any(_first(each).is_record for each in partial):
        # One record more or less is another outcome, where one file more is often a test or a script.
        sentences = ["These runs make different changes.", *sentences]
    return [*sentences, *only, *doubt]


def _first(each: _Made) -> Change:
    return next(iter(each.values()))[0]


def _agreement(each: _Made) -> bool | None:
    first, *others = (each[run] for run in sorted(each, key=lambda run: run.content_sha256))
    answers = {leave_the_same(first, other) for other in others}
    return False if False in answers else None if None in answers else True


def _alike_among(cast: Cast, each: _Made) -> list[str]:
    alike = max(([run for run in each if leave_the_same(each[one], each[run])] for one in list(each)[:12]), key=len)
    return [f"The change to {_things([each])} is the same in {cast.name(alike)}."] if len(alike) > 1 else []


def _things(some: Sequence[_Made]) -> str:
    changes = list(map(_first, some))
    names = [change.target if change.is_record else _file_name(change) for change in changes]
    if len(set(names)) < len(names):
        names = [change.target for change in changes]
    return listed(names, _MOST_NAMED)


def _file_name(change: Change) -> str:
    is_common = change.label.partition(".")[0] in _COMMON_STEMS
    return "/".join(change.target.split("/")[-2:]) if is_common else change.label


def _steps(some: Sequence[_Made]) -> str:
    last = [changes[-1] for changes in some[0].values()]
    return _at([change.step for change in last]) if len(some) == 1 and all(c.addresses for c in last) else ""


def _size(same: Sequence[_Made]) -> str:
    if len(same) > 1 or len(next(iter(same[0].values()))) > 1:
        return "changes"
    lines = {
        sum(max(len(block.removed), len(block.added)) for block in changes[0].blocks) for changes in same[0].values()
    }
    size = lines.pop()
    return "change" if lines or not size else "one-line change" if size == 1 else f"{size:,}-line change"


def _only_sentences(cast: Cast, partial: Sequence[_Made], is_extra: bool) -> Iterator[str]:
    by_runs: dict[tuple[Run, ...], list[_Made]] = defaultdict(list)
    for each in partial:
        by_runs[tuple(each)].append(each)
    for some, things in list(by_runs.items())[:_MOST_NAMED]:
        tests = {marker.subject for marker in deeds_of(some[0]).activity.markers if marker.mark is Mark.TEST_CHANGED}
        is_test = len(things) == 1 and _first(things[0]).target in tests
        what = f"a test, {_things(things)}" if is_test else _things(things)
        is_sure = all(c.certain for each in things for changes in each.values() for c in changes) and not any(
            deeds_of(run).is_incomplete for run in cast.runs if run not in some
        )
        verb = _verb(some, "change") if is_sure else f"{'is' if len(some) == 1 else 'are'} seen to change"
        yield f"Only {cast.name(some)} {'also ' * (is_extra and is_sure)}{verb} {what}."
    if (more := sum(map(len, list(by_runs.values())[_MOST_NAMED:]))) > 0:
        yield f"Some runs change {count(more, 'more thing')}."


def habit_sentences(cast: Cast) -> list[str]:
    """What some of the runs do on the way, and the others do not."""
    sentences = []
    for kind, (verb, what) in _HABITS.items():
        some = [run for run in cast.runs if _does(run, kind)]
        others = [run for run in cast.runs if run not in some]
        if some and others and not any(deeds_of(run).lacks_calls for run in others):
            sentences.append(f"Only {cast.name(some)} {_verb(some, verb)} {what}.")
    return sentences


def _does(run: Run, kind: Kind) -> bool:
    made = (call for call in deeds_of(run).activity.calls if call.status is not Status.REFUSED)
    return any(effect.kind is kind for call in made for effect in call.effects)


def changes_verdict(changes: Changes) -> str:
    if changes.same is None:
        why = f" {_BLIND_SPOT}" if changes.has_blind_spot else ""
        return f"Whether they left the same changes cannot be told.{why}"
    if not changes.items:
        return "Neither left anything changed."
    if changes.same:
        return "They left the same changes."
    if same := sum(bool(item.same) for item in changes.items):
        return f"They agree on {same:,} of the {len(changes.items):,} things that were changed."
    return "They left different changes."


def changed_text(item: Changed) -> str:
    """Such as "same lines" or "only in A"."""
    if item.side != "both":
        return f"only in {item.side.upper()}" + (" (uncertain)" if item.same is None else "")
    noun = "calls" if item.is_record else "lines"
    if item.same and item.a[0].known is Known.DELETED:
        return "deleted by both"
    return {True: f"same {noun}", False: f"different {noun}", None: "in both; cannot tell"}[item.same]


def made_at(changes: Sequence[Change]) -> str:
    """Such as "step 7"."""
    addresses = [address for change in changes for address in change.addresses]
    if not addresses:
        return "in the patch, by no call" if changes else ""
    return f"{'step' if len(addresses) == 1 else 'steps'} {listed(addresses, 4)}"


def expected_rows(a: Run, b: Run, masks: tuple[Mask, ...]) -> list[tuple[str, str, str]]:
    """Each action that both logs expect, and what became of it in A and in B."""
    in_a, in_b = expected_of(a, masks) or [], expected_of(b, masks) or []
    if [(one.name, one.arguments) for one in in_a] != [(one.name, one.arguments) for one in in_b]:
        return []
    fates = [[one.fate.label + (_at([one.step]) if one.step else "") for one in side] for side in (in_a, in_b)]
    return list(zip((one.label for one in in_a), *fates, strict=True))


def source_of_changes(run: Run) -> str:
    return "its calls" if deeds_of(run).patched is None else "its final patch"
