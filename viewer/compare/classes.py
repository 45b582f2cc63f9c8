"""Compares the Python classes of tools' arguments and results, where both runs name them and the steps look equal."""

from collections.abc import Iterator, Sequence
from typing import Any

from viewer.compare.discrepancy import Discrepancy
from viewer.compare.events import events_with
from viewer.compare.values import Change
from viewer.model.run import Run

_TITLES = {"arguments": "the classes of the arguments", "result": "the classes in the result"}


def class_differences(a: Run, b: Run, pairs: Sequence[tuple[int, int]]) -> Iterator[Discrepancy]:
    in_a = _by_step(a)
    in_b = _by_step(b) if in_a else {}
    for x, y in pairs if in_b else ():
        for part, title in _TITLES.items():
            own, other = in_a.get(x, {}).get(part), in_b.get(y, {}).get(part)
            if own and other and own != other:
                yield Discrepancy((part, "classes"), Change.CHANGED, own, other, title, x, y)


def _by_step(run: Run) -> dict[int, dict[str, Any]]:
    found, results = {}, run.transcript.steps.result_event
    for position, step, event in events_with(run, [b'"classes"']):
        kept = event.get("replay")
        is_result = 0 < step <= len(results) and results[step - 1] == position
        if is_result and isinstance(kept, dict) and isinstance(kept.get("classes"), dict):
            found[step] = kept["classes"]
    return found
