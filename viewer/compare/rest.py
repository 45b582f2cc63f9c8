"""Compares all that two runs record beside their steps and their drift. Only `noise` is left out.

Events are compared stretch by stretch, as far as the runs make the same calls: past a fork everything differs. A
stretch is one step, or as many as it takes for both runs' batches to end together.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, NamedTuple

from viewer.compare import noise
from viewer.compare.classes import class_differences
from viewer.compare.discrepancy import Discrepancy, Doubt
from viewer.compare.event_forms import EventForms, Form
from viewer.compare.events import Placed, events_at
from viewer.compare.placeholders import without_placeholders
from viewer.compare.values import Change, differences
from viewer.compare.withheld import withheld_events
from viewer.files.jsonforms import comparable
from viewer.graph.masks import MaskingDigester
from viewer.graph.match import Matching
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.model.transcript import StepFlag

# Once this many events differ, the answer is settled and no reader wants more.
_MOST_DIFFERING_EVENTS = 200
MOST_LISTED = 200
_BOUNDARIES = {"model_call": "model", "external_read": "external", "entropy_bypass": "entropy"}
# A gap in one of these sections shows as a field that is missing, and so is compared with the drift.
_MANIFEST_SECTIONS = ("environment", "task", "agent", "models", "generators")


@dataclass
class Rest:
    differences: list[Discrepancy] = field(default_factory=list)
    doubts: list[Discrepancy] = field(default_factory=list)
    words_differ: bool = False
    # False where the search stopped, or left differences unlisted.
    is_complete: bool = True


class _Stretch(NamedTuple):
    last: int
    is_batch: bool
    # The runs group these calls differently, and so ask the model a different number of times.
    is_regrouped: bool = False
    is_fork: bool = False


def compare_rest(
    a: Run, b: Run, matching: Matching, pairs: Sequence[tuple[int, int]], first_result_difference: int | None
) -> Rest:
    """`pairs` are the steps with equal actions, from the start."""
    walk = _Walk(a, b, matching)
    walk.events(list(_stretches(a, b, pairs)), dict(pairs), first_result_difference)
    # A result that differs shows in the steps already, and a mask may be there to hide the very value.
    alike = [pair for pair in pairs if first_result_difference is None or pair[0] < first_result_difference]
    classes = () if matching.masks else class_differences(a, b, alike)
    for item in (*classes, *_manifests(a, b, MaskingDigester(matching.masks))):
        walk.add(item)
    return walk.rest


def _stretches(a: Run, b: Run, pairs: Sequence[tuple[int, int]]) -> Iterator[_Stretch]:
    batch_a, batch_b = a.transcript.steps.batch, b.transcript.steps.batch
    done = 0
    for taken in range(1, len(pairs) + 1):
        if all(taken == len(batch) or batch[taken] == taken + 1 for batch in (batch_a, batch_b)):
            yield _Stretch(taken, taken > done + 1, batch_a[done:taken] != batch_b[done:taken])
            done = taken
    yield _Stretch(done + 1, is_batch=False, is_fork=not done == len(batch_a) == len(batch_b))


def _by_stretch(run: Run, stretches: list[_Stretch]) -> Iterator[list[Placed]]:
    """Each stretch's events, but for the results of its steps. Of the fork, only what led up to it."""
    steps, event_steps, final = run.transcript.steps, run.transcript.event_steps, stretches[-1]
    results = () if steps.are_replies else set(steps.result_event[: final.last])
    end = steps.action_event[final.last - 1] if final.is_fork and final.last <= len(steps) else len(event_steps)
    positions = [
        at
        for at, step in enumerate(event_steps)
        if (step < final.last or (step == final.last and at < end)) and at not in results
    ]
    events = events_at(run, sorted(positions, key=event_steps.__getitem__))
    waiting = next(events, None)
    for stretch in stretches:
        found = []
        while waiting and waiting.step <= stretch.last:
            found.append(waiting)
            waiting = next(events, None)
        yield sorted(found) if stretch.is_batch else found


def _bare(events: list[Placed]) -> bytes:
    return comparable(
        [
            [
                event["type"],
                event.get("parent") is None,
                {name: value for name, value in event.items() if name not in noise.EVENT_FIELDS},
            ]
            for _, _, event in events
        ]
    )


class _Walk:
    def __init__(self, a: Run, b: Run, matching: Matching) -> None:
        self.rest = Rest()
        self._runs = a, b
        self._forms = EventForms(a, b, matching)
        self._withheld = withheld_events(a), withheld_events(b)
        self._listed: set[tuple[Any, ...]] = set()
        self._differing = 0
        # The types of event that each run has shown so far.
        self._kinds: tuple[set[str], set[str]] = set(), set()
        # What has no equal in its own stretch, and may have one in another.
        self._unmatched: list[tuple[_Stretch, bool, list[Form], list[Form]]] = []
        self._is_concurrent = False

    def add(self, item: Discrepancy) -> None:
        """A difference that recurs, as a system prompt does in every call, is listed where it first shows."""
        found = self.rest.doubts if item.doubt else self.rest.differences
        key = item.what, item.parts, item.doubt, None if item.doubt else hash(comparable([item.a, item.b]))
        if key not in self._listed:
            self._listed.add(key)
            if len(found) < MOST_LISTED or item.step is None:
                found.append(item)
            else:
                self.rest.is_complete = False

    def events(self, stretches: list[_Stretch], facing: dict[int, int], first_result_difference: int | None) -> None:
        sides = (_by_stretch(run, stretches) for run in self._runs)
        for stretch, in_a, in_b in zip(stretches, *sides, strict=True):
            is_plain = True
            for events, kinds, withheld in zip((in_a, in_b), self._kinds, self._withheld, strict=True):
                for position, _, event in events:
                    kinds.add(event["type"])
                    self._is_concurrent |= "task" in event
                    if "truncated" in event or event["type"] == "gap" or position in withheld:
                        is_plain = False
            if not is_plain or _bare(in_a) != _bare(in_b):
                # Later inputs only repeat a result that differed, which the steps show already.
                is_past = first_result_difference is not None and stretch.last > first_result_difference
                self._match(stretch, in_a, in_b, facing, not (stretch.is_regrouped or is_past))
            if not self._is_concurrent and not self._explain_unmatched():
                return
        self._forgive_moves()
        self._explain_unmatched()

    def _match(
        self, stretch: _Stretch, in_a: list[Placed], in_b: list[Placed], facing: dict[int, int], with_calls: bool
    ) -> None:
        for _, _, event in (*in_a, *in_b):
            self._forms.hear(event)
        a, b = (self._counted(side, events, stretch, with_calls) for side, events in enumerate((in_a, in_b)))
        calls_a, calls_b = ({form.placed.step: form for form in forms if _is_step(form)} for forms in (a, b))
        for step, call in calls_a.items():
            if (other := calls_b.get(facing.get(step, 0))) and (call.fields or other.fields):
                self._report(call, other)
        if not self.rest.words_differ and not stretch.is_fork:
            said_a, said_b = ([form.words for form in forms if form.words] for forms in (a, b))
            self.rest.words_differ = comparable(said_a) != comparable(said_b)
        a, b = ([form for form in forms if form.fields and not _is_step(form)] for forms in (a, b))
        if [_key(form) for form in a] == [_key(form) for form in b]:
            self._doubt_equal(a, b)
            return
        left_a, left_b = self._cancel(a, b)
        if left_a or left_b:
            self._unmatched.append((stretch, with_calls, left_a, left_b))
        elif not (stretch.is_batch or self._is_concurrent) and self._runs[0].format == self._runs[1].format:
            x, y = next((x, y) for x, y in zip(a, b, strict=True) if _key(x) != _key(y))
            first, second, steps = {x.kind: x.fields}, {y.kind: y.fields}, (x.placed.step, y.placed.step)
            self.add(Discrepancy(("order",), Change.CHANGED, first, second, "the order of events", *steps))

    def _counted(self, side: int, events: list[Placed], stretch: _Stretch, with_calls: bool) -> list[Form]:
        forms = []
        asked: bytes | None = None
        for placed in events:
            if placed.event["type"] == "gap":
                self._gap(side, placed)
                continue
            form = self._forms.of(side, placed, with_calls, is_resolved=stretch.is_regrouped)
            if form.kind == "model_call":
                if stretch.is_fork:
                    form = _without_reply(form)
                before, asked = asked, _key(_without_reply(form)) if stretch.is_regrouped else None
                if asked and asked == before:
                    continue
            forms.append(form)
        return forms

    def _gap(self, side: int, placed: Placed) -> None:
        gap = {name: placed.event[name] for name in ("what", "why", "note") if name in placed.event}
        self.add(_alone(side, ("gap",), gap, "the record", placed.step, Doubt.GAP))

    def _cancel(self, a: list[Form], b: list[Form]) -> tuple[list[Form], list[Form]]:
        """What is left of each when equal events are struck out."""
        shared = Counter(map(_key, a)) & Counter(map(_key, b))
        left: tuple[list[Form], list[Form]] = [], []
        equal: tuple[list[Form], list[Form]] = [], []
        for side, forms in enumerate((a, b)):
            waiting = shared.copy()
            for form in forms:
                key = _key(form)
                waiting[key] -= 1
                (equal if waiting[key] >= 0 else left)[side].append(form)
        self._doubt_equal(*(sorted(forms, key=_key) for forms in equal))
        return left

    def _doubt_equal(self, a: list[Form], b: list[Form]) -> None:
        for x, y in zip(a, b, strict=True):
            if "truncated" in x.fields or x.placed.position in self._withheld[0]:
                self._report(x, y)

    def _forgive_moves(self) -> None:
        """With several threads or tasks, which step an event falls in is a matter of timing."""
        in_a = [form for _, _, forms, _ in self._unmatched for form in forms]
        in_b = [form for _, _, _, forms in self._unmatched for form in forms]
        kept = {id(form) for forms in self._cancel(in_a, in_b) for form in forms}
        self._unmatched = [
            (stretch, with_calls, [x for x in a if id(x) in kept], [y for y in b if id(y) in kept])
            for stretch, with_calls, a, b in self._unmatched
        ]

    def _explain_unmatched(self) -> bool:
        """Says whether to look further."""
        unmatched, self._unmatched = self._unmatched, []
        for stretch, with_calls, a, b in unmatched:
            for sort in dict.fromkeys(map(_sort, (*a, *b))):
                xs, ys = ([form for form in forms if _sort(form) == sort] for forms in (a, b))
                is_unsure = (stretch.is_fork or len(xs) != len(ys)) and self._has_gap(stretch)
                for x, y in zip_longest(xs, ys):
                    if self._differing >= _MOST_DIFFERING_EVENTS:
                        self.rest.is_complete = False
                        return False
                    if x and y:
                        self._report(*self._resolved(x, y, stretch, with_calls), is_unsure)
                    elif not stretch.is_fork:
                        self._report_alone(int(x is None), x or y, is_unsure)
        return True

    def _resolved(self, x: Form, y: Form, stretch: _Stretch, with_calls: bool) -> tuple[Form, Form]:
        """With inputs that are stored as artifacts or continuations written out, where that could matter."""
        stored = [given for form in (x, y) if isinstance(given := form.fields.get("input"), dict)]
        shared = {given.get("shared") for given in stored if "$continues" in given}
        is_continued = bool(shared) and (len(shared) > 1 or not all("$continues" in given for given in stored))
        if not (is_continued or (shared and len(stored) < 2) or any("$artifact" in given for given in stored)):
            return x, y
        x, y = (self._forms.of(side, form.placed, with_calls, is_resolved=True) for side, form in enumerate((x, y)))
        return (_without_reply(x), _without_reply(y)) if stretch.is_fork else (x, y)

    def _has_gap(self, stretch: _Stretch) -> bool:
        for steps in (run.transcript.steps for run in self._runs):
            first = steps.batch[stretch.last - 1] if stretch.last <= len(steps) else stretch.last
            if any(flags & StepFlag.GAP for flags in steps.flags[first - 1 : stretch.last]):
                return True
        return False

    def _report(self, x: Form, y: Form, is_unsure: bool = False) -> None:
        found = [replace(item, doubt=Doubt.GAP) if is_unsure else item for item in self._forms.between(x, y)]
        self._differing += any(item.doubt is None for item in found)
        for item in found:
            self.add(item)

    def _report_alone(self, side: int, form: Form, is_unsure: bool) -> None:
        is_kept = form.kind in self._kinds[1 - side] or _would_keep(self._runs[1 - side], self._runs[side], form.kind)
        is_unsure = is_unsure or _declares_gap(self._runs[1 - side], form.kind)
        doubt = Doubt.GAP if is_unsure else None if is_kept else Doubt.ONE_SIDED
        self._differing += doubt is None
        self.add(_alone(side, (form.kind,), form.fields, form.what, form.placed.step, doubt))


def _key(form: Form) -> bytes:
    return comparable([form.kind, form.fields])


def _sort(form: Form) -> tuple[str, str]:
    """Events are set against others of their own sort."""
    return form.kind, form.what if form.kind in ("message", "artifact", "check") else ""


def _is_step(form: Form) -> bool:
    return form.kind == "action" and form.placed.event.get("parent") is None


def _without_reply(form: Form) -> Form:
    return form._replace(fields={name: item for name, item in form.fields.items() if name not in ("calls", "words")})


def _alone(
    side: int, parts: tuple[str, ...], value: Any, what: str, step: int | None, doubt: Doubt | None
) -> Discrepancy:
    if side == 0:
        return Discrepancy(parts, Change.ONLY_A, value, None, what, step, None, doubt)
    return Discrepancy(parts, Change.ONLY_B, None, value, what, None, step, doubt)


def _would_keep(run: Run, other: Run, kind: str) -> bool:
    """Whether a run without such an event shows that there was none, given that the other run has one."""
    boundary = _BOUNDARIES.get(kind, kind)
    own, others = (
        (capture and capture.boundaries) or () for capture in (each.manifest().capture for each in (run, other))
    )
    return boundary in own or (run.format == other.format and boundary not in others)


def _declares_gap(run: Run, kind: str) -> bool:
    return any(gap.what in (None, "events", kind, _BOUNDARIES.get(kind)) for gap in run.manifest().gaps or ())


def _manifests(a: Run, b: Run, digester: MaskingDigester) -> Iterator[Discrepancy]:
    """The parts of the manifests that are not drift."""
    x, y, places = without_placeholders(_outcome(a, digester), _outcome(b, digester))
    for parts, value_a, value_b in places:
        yield Discrepancy(("outcome", *parts), Change.CHANGED, value_a, value_b, "the outcome", doubt=Doubt.WITHHELD)
    is_unfinished = "incomplete" in (x.get("status"), y.get("status"))
    for item in differences(x, y) if comparable(x) != comparable(y) else ():
        is_one_sided = item.change is not Change.CHANGED and len(item.parts) == 1
        doubt = Doubt.GAP if is_unfinished else Doubt.ONE_SIDED if is_one_sided else None
        yield Discrepancy(("outcome", *item.parts), item.change, item.a, item.b, "the outcome", doubt=doubt)
    captures = [run.manifest().capture for run in (a, b)]
    for name in noise.COMPARED_CAPTURE:
        value_a, value_b = (getattr(capture, name, None) for capture in captures)
        if _unordered(value_a) != _unordered(value_b):
            change = Change.ONLY_B if value_a is None else Change.ONLY_A if value_b is None else Change.CHANGED
            yield Discrepancy(("capture", name), change, value_a, value_b, "what was captured", doubt=Doubt.ONE_SIDED)
    gaps = [[gap.model_dump(exclude_none=True) for gap in run.manifest().gaps or ()] for run in (a, b)]
    for side, declared in enumerate(gaps):
        for gap in declared:
            if str(gap.get("what")).partition(".")[0] not in _MANIFEST_SECTIONS or gap not in gaps[1 - side]:
                yield _alone(side, ("gaps",), gap, "the record", None, Doubt.GAP)


def _unordered(value: Any) -> Any:
    return set(value) if isinstance(value, list) else value


def _outcome(run: Run, digester: MaskingDigester) -> Json:
    outcome = run.raw_manifest().get("outcome")
    fields = outcome if isinstance(outcome, dict) else {"status": outcome}
    stated = {name: value for name, value in fields.items() if value is not None}
    return stated | {"message": digester.content(stated["message"])} if "message" in stated else stated
