"""What could explain a fork: the earliest thing the agents were shown differently, and the drift beside it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from viewer.compare.drift import Drift
from viewer.compare.events import Placed, events_of
from viewer.compare.pair import Comparison, ForkKind, Sameness, results_differ
from viewer.compare.placeholders import without_placeholders
from viewer.compare.steps import result_differences
from viewer.compare.values import Change, Difference
from viewer.files.jsonforms import canonical
from viewer.graph.masks import MaskingDigester
from viewer.model.event import AGENT_ROLES
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.model.sections import Category
from viewer.store.digests import payload
from viewer.text import listed, one_line

_INSTRUCTIONS = {
    "prompt": "the prompt",
    "prompt_sha256": "the prompt",
    "templates": "the prompt templates",
    "tools": "the tool schemas",
}
# For each type of event, the field that an agent sees.
_SEEN = {"message": "text", "retrieval": "documents", "model_call": "input"}


@dataclass(frozen=True)
class ShownDifferently:
    # Such as "the user message" or "the result of find_order".
    what: str
    # Each run's own step; 0 is before the run began, and None is a run that was shown no such thing.
    a_step: int | None
    b_step: int | None
    difference: Difference

    @property
    def step(self) -> int:
        return min(step for step in (self.a_step, self.b_step) if step is not None)

    @property
    def sentence(self) -> str:
        place = f"at step {self.step}" if self.step else "from the start"
        only = {Change.ONLY_A: ", shown only to A", Change.ONLY_B: ", shown only to B"}.get(self.difference.change, "")
        return f"The earliest thing the agents were shown differently is {self.what}, {place}{only}."


def earliest_shown_differently(comparison: Comparison) -> ShownDifferently | None:
    """Before the fork, or anywhere if there is none. An agent's own words are not something it was shown."""
    comparison = comparison.by_action
    if comparison.sameness is Sameness.SAME:
        return None
    found = [*_in_events(comparison), *_in_results(comparison)]
    earliest = min(found, key=lambda item: (item[1].step, item[0]))[1] if found else None
    for item in comparison.drift:
        what = _INSTRUCTIONS.get(str(item.parts[1])) if item.parts[0] == "agent" and item.parts[1:] else None
        # The words of a system message say more than the hash of them.
        is_spelt_out = item.parts[-1] == "prompt_sha256" and earliest and earliest.what == "the system message"
        if what and not is_spelt_out and (item.change is Change.CHANGED or item.parts[2:]):
            return ShownDifferently(what, 0, 0, item)
    return earliest


def _in_results(comparison: Comparison) -> Iterator[tuple[int, ShownDifferently]]:
    a, b = comparison.steps
    for x, y in comparison.action_pairs[: comparison.prefix]:
        if results_differ(a, x, b, y):
            fields = result_differences(comparison.a, x, comparison.b, y)
            digester = MaskingDigester(comparison.matching.masks)
            unmasked = [field for field in fields if not digester.hides(field.parts, field.a, field.b)] or fields
            if unmasked:
                what = f"the result of {one_line(a.names[x - 1], 40)}"
                yield a.result_event[x - 1] + b.result_event[y - 1], ShownDifferently(what, x, y, unmasked[0])
                return


def _seen(run: Run, fork_step: int | None) -> dict[str, list[Placed]]:
    end = run.transcript.steps.action_event[fork_step - 1] if fork_step else len(run.transcript)
    seen: dict[str, list[Placed]] = {kind: [] for kind in _SEEN}
    for placed in events_of(run, _SEEN):
        if placed.position >= end:
            break
        if placed.event.get("parent") is None and placed.event.get("role") not in AGENT_ROLES:
            seen[placed.event["type"]].append(placed)
    # Later inputs repeat the agent's own words, so only the first says what it was given.
    seen["model_call"] = [call for call in seen["model_call"][:1] if call.event.get("input") is not None]
    return seen


def _in_events(comparison: Comparison) -> Iterator[tuple[int, ShownDifferently]]:
    fork = comparison.fork
    in_a, in_b = _seen(comparison.a, fork.a_step if fork else None), _seen(comparison.b, fork.b_step if fork else None)
    digester = MaskingDigester(comparison.matching.masks)
    for kind, field in _SEEN.items():
        # A log that keeps no events of a type does not show that there were none.
        if not (in_a[kind] and in_b[kind]):
            continue
        for x, y in zip_longest(in_a[kind], in_b[kind]):
            if x and y and not _known_to_differ(x.event, y.event, field, digester):
                continue
            change = Change.CHANGED if x and y else Change.ONLY_A if x else Change.ONLY_B
            a, b = (placed and placed.event.get(field) for placed in (x, y))
            difference = Difference((kind, field), change, a, b)
            what = listed(sorted({_describe(placed.event) for placed in (x, y) if placed}))
            order = (x or y).position + (y or x).position
            yield order, ShownDifferently(what, x and x.step, y and y.step, difference)
            break


def _known_to_differ(x: Json, y: Json, field: str, digester: MaskingDigester) -> bool:
    def form(event: Json) -> Any:
        return digester.reply(event) if field == "text" else canonical(digester.content(payload(event).get(field)))

    x, y, _ = without_placeholders(x, y)
    return not (x.get("truncated") or y.get("truncated")) and bool(form(x) != form(y))


def _describe(event: Json) -> str:
    if event["type"] == "message":
        return f"the {one_line(str(event['role']), 20)} message" if event.get("role") else "a message"
    return "the retrieved documents" if event["type"] == "retrieval" else "the model's first input"


def candidate_drift(comparison: Comparison) -> list[Drift]:
    """The drift, likeliest first: the environment where a result differed first, otherwise the agent's own side."""
    fork, first = comparison.by_action.fork, comparison.first_result_difference
    is_world_first = first is not None and (fork is None or fork.kind is ForkKind.RESULT or first < fork.step)
    return sorted(
        comparison.drift,
        key=lambda item: (item.change is not Change.CHANGED, (item.category is Category.ENVIRONMENT) != is_world_first),
    )


def explanation(comparison: Comparison, shown: ShownDifferently | None) -> list[str]:
    """Sentences on what could explain the runs' differences; none where they do not differ."""
    fork = comparison.by_action.fork
    if not (fork or shown):
        return []
    until = "their actions differ" if comparison.literal else "the fork"
    sentences = [shown.sentence if shown else f"Nothing recorded was shown to the agents differently before {until}."]
    candidates = candidate_drift(comparison)
    paths = [item.path for item in candidates if item.is_certain]
    for side, changes in zip("AB", comparison.mid_run, strict=True):
        paths += [f"{c.path} (in {side}, at step {c.step})" for c in changes if fork is None or c.step <= fork.step]
    drift = f"Drift that could explain it: {_listed(paths)}." if paths else "No recorded drift could explain it."
    if one_sided := [item.path for item in candidates if not item.is_certain]:
        drift += f" Recorded by one run only: {_listed(one_sided)}."
    return [*sentences, drift]


def _listed(paths: list[str]) -> str:
    return listed((one_line(path, 90) for path in dict.fromkeys(paths)), 3)
