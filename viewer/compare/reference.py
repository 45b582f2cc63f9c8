"""Holds a run against a reference: the actions that its log expects, or else the good runs of its task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from viewer.compare.changes import shown_changes
from viewer.compare.steps import step_content
from viewer.effects.effect import Effect, Kind
from viewer.effects.table import Table
from viewer.effects.tools import Arguments, guessed_tool, tool_effects
from viewer.effects.tracing import Call
from viewer.effects.workspace import Workspace
from viewer.files.jsonforms import comparable
from viewer.graph.changes import Change, same_change
from viewer.graph.deeds import deeds_of
from viewer.graph.masks import Mask, MaskingDigester
from viewer.graph.match import masked_steps
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.model.transcript import digest_at
from viewer.store.digests import normal_arguments


class Fate(StrEnum):
    MADE = "made"
    DIFFERENTLY = "differently"
    LEFT_OUT = "left_out"

    @property
    def label(self) -> str:
        return {Fate.MADE: "made", Fate.DIFFERENTLY: "made differently", Fate.LEFT_OUT: "left out"}[self]


@dataclass
class Expected:
    name: str
    arguments: Any
    # The record that it is about, or empty.
    target: str
    is_change: bool
    fate: Fate = Fate.LEFT_OUT
    # The run's step for it, unless it was left out.
    step: int | None = None

    @property
    def label(self) -> str:
        return f"{self.name} {self.target}".strip()


@dataclass(frozen=True)
class Departure:
    """A failing run's first change that the reference does not have, or else one that it left out."""

    label: str
    # None where it was left out.
    step: int | None
    # The reference is the expected actions, and not the good runs.
    is_from_expected: bool
    # The reference changes the same thing, in another way.
    is_variant: bool = False
    is_record: bool = True


def _stated(run: Run) -> list[Json] | None:
    value: Any = run.raw_manifest() if b"expected_actions" in run.manifest_json else None
    for key in ("capture", "source", "expected_actions"):
        value = value.get(key) if isinstance(value, dict) else None
    if not isinstance(value, list):
        return None
    return [action for action in value if isinstance(action, dict) and isinstance(action.get("name"), str)]


def has_expected(run: Run) -> bool:
    return _stated(run) is not None


def _effect_of(action: Json, table: Table) -> Effect:
    arguments = Arguments(normal_arguments(action.get("arguments")), table)
    tool = table.tool(action["name"])[0] or guessed_tool(action["name"], arguments, {})
    if tool is None or tool.kind not in tuple(Kind):
        return Effect(Kind.OTHER)
    return tool_effects(action["name"], tool, arguments, Workspace())[0]


def expected_of(run: Run, masks: tuple[Mask, ...] = ()) -> list[Expected] | None:
    """None where the log states no expected actions. A call that failed makes none of them."""
    stated = _stated(run)
    if stated is None:
        return None
    deeds, digester, digests = deeds_of(run), MaskingDigester(masks), masked_steps(run, masks).action_digests
    effects = [_effect_of(action, deeds.table) for action in stated]
    wanted = list(map(digester.action, stated))
    found = [
        Expected(action["name"], action.get("arguments"), effect.target * (effect.of == "record"), effect.is_change)
        for action, effect in zip(stated, effects, strict=True)
    ]
    free: dict[str, list[Call]] = {}
    for call, *_ in filter(None, deeds.steps):
        if not call.status.is_failure:
            free.setdefault(call.tool, []).append(call)

    def settle(fate: Fate, fits: Callable[[int, Call], bool]) -> None:
        for at, expected in enumerate(found):
            calls = free.get(expected.name, []) if expected.step is None else []
            if call := next((call for call in calls if fits(at, call)), None):
                expected.fate, expected.step = fate, call.place.step
                calls.remove(call)

    def spells_out(at: int, call: Call) -> bool:
        both = normal_arguments(found[at].arguments), step_content(run, call.place.step).arguments
        return _is_spelt_out(*map(digester.arguments, both))

    # What is said on handing over is prose, which no two runs share.
    settle(Fate.MADE, lambda at, c: digest_at(digests, c.place.step) == wanted[at] or effects[at].kind is Kind.DELEGATE)
    settle(Fate.MADE, lambda at, call: found[at].is_change and spells_out(at, call))
    settle(Fate.DIFFERENTLY, lambda at, call: any(effect.target == effects[at].target for effect in call.effects))
    settle(Fate.DIFFERENTLY, lambda at, _: found[at].is_change)
    return found


def _is_spelt_out(expected: Any, given: Any, is_inner: bool = False) -> bool:
    """Equal, but that an item within an argument may have more fields, as a flight may have its airports too."""
    if isinstance(expected, dict) and isinstance(given, dict):
        has_keys = expected.keys() <= given.keys() if is_inner else expected.keys() == given.keys()
        return has_keys and all(_is_spelt_out(value, given[key], is_inner) for key, value in expected.items())
    if isinstance(expected, list) and isinstance(given, list):
        return len(expected) == len(given) and all(
            _is_spelt_out(*pair, True) for pair in zip(expected, given, strict=True)
        )
    return comparable(expected) == comparable(given)


def departure(run: Run, others: Sequence[Run], masks: tuple[Mask, ...] = ()) -> Departure | None:
    """None unless the run failed, has a reference, and is known to depart from it. A crash is no such failure."""
    if run.summary.believed is not False or run.summary.status == "error":
        return None
    task = run.summary.task_key
    good = [
        shown_changes(other, masks) for other in others if other.summary.believed and other.summary.task_key == task
    ]
    expected, own = expected_of(run, masks), shown_changes(run, masks)
    if expected is None and not good:
        return None
    made = {one.step for one in expected or () if one.fate is Fate.MADE}
    varied = {one.step for one in expected or () if one.fate is Fate.DIFFERENTLY}
    for change in own:
        if not (change.certain and change.addresses) or change.step in made or not (good or change.is_record):
            continue
        rivals = [other for changes in good for other in changes if _is_about_the_same(change, other)]
        if all(same_change(change, other) is False for other in rivals):
            is_from_expected = expected is not None and change.is_record
            is_variant = change.step in varied if is_from_expected else bool(rivals)
            return Departure(change.label, change.step, is_from_expected, is_variant, change.is_record)
    if deeds_of(run).is_incomplete:
        return None
    if expected is not None:
        missing = (one.label for one in expected if one.is_change and one.fate is Fate.LEFT_OUT)
        return next((Departure(label, None, True) for label in missing), None)
    for change in good[0]:
        is_everywhere = all(any(_is_about_the_same(change, other) for other in changes) for changes in good)
        if change.certain and is_everywhere and not any(_is_about_the_same(change, mine) for mine in own):
            return Departure(change.label, None, False)
    return None


def _is_about_the_same(a: Change, b: Change) -> bool:
    return (a.target, a.tool) == (b.target, b.tool)
