"""Compares the Python classes of tools' arguments and results, where both runs kept them and the steps look equal."""

from collections.abc import Iterator, Sequence
from typing import Any

from viewer.compare.discrepancy import Discrepancy
from viewer.compare.events import events_with
from viewer.compare.values import Change
from viewer.model.run import Run
from viewer.store.events import read_step

_TITLES = {"arguments": "the classes of the arguments", "result": "the classes in the result"}


def class_differences(a: Run, b: Run, pairs: Sequence[tuple[int, int]]) -> Iterator[Discrepancy]:
    in_a = _by_step(a)
    in_b = _by_step(b) if in_a or _is_typed(a) else {}
    for x, y in pairs if in_a or in_b else ():
        for part, title in _TITLES.items():
            own, other = in_a.get(x, {}).get(part) or [], in_b.get(y, {}).get(part) or []
            if own != other and (own or _keeps_classes(a, x)) and (other or _keeps_classes(b, y)):
                yield Discrepancy((part, "classes"), Change.CHANGED, own, other, title, x, y)


def _is_typed(run: Run) -> bool:
    capture = run.raw_manifest().get("capture")
    return isinstance(capture, dict) and capture.get("typed") is True


def _keeps_classes(run: Run, step: int) -> bool:
    """Then naming no class means that it had only JSON's. A step read from model traffic says nothing of classes."""
    result = read_step(run.transcript, step)[1] if _is_typed(run) else None
    if result is None or result.get("type") != "observation" or result.get("truncated"):
        return False
    return not (isinstance(kept := result.get("replay"), dict) and "from_call" in kept)


def _by_step(run: Run) -> dict[int, dict[str, Any]]:
    found, results = {}, run.transcript.steps.result_event
    for position, step, event in events_with(run, [b'"classes"']):
        kept = event.get("replay")
        is_result = 0 < step <= len(results) and results[step - 1] == position
        if is_result and isinstance(kept, dict) and isinstance(kept.get("classes"), dict):
            found[step] = kept["classes"]
    return found
