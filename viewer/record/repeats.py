"""What a repeated what-if shows: two rates with intervals, changed beside unchanged.

It is worked out from the runs' manifests alone, so the command line and the window give the same answer.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from viewer.model.tally import Estimate, Tally, difference_of
from viewer.record.values import Json
from viewer.text import count, one_line

CHANGED, UNCHANGED = "changed", "unchanged"


class Measure(NamedTuple):
    name: str
    changed: Tally
    unchanged: Tally

    @property
    def difference(self) -> Estimate:
        return difference_of(self.changed, self.unchanged)

    @property
    def differs(self) -> bool:
        _, low, high = self.difference
        return low is not None and high is not None and not low <= 0 <= high


@dataclass
class Experiment:
    id: str
    original: str
    from_step: int
    repeats: int
    changes: Json
    # The manifests in each arm, by run id.
    arms: dict[str, dict[str, Json]] = field(default_factory=lambda: {CHANGED: {}, UNCHANGED: {}})

    def counted(self, arm: str) -> list[Json]:
        """A run that died of an error, or stopped before the change, says nothing about it."""
        return [run for run in self.arms[arm].values() if _status(run) in ("success", "failure")]

    @property
    def measures(self) -> list[Measure]:
        """Empty unless both arms have a run that counts."""
        arms = self.counted(CHANGED), self.counted(UNCHANGED)
        tests = {
            "acted as the original did": lambda run: run["replay_of"].get("same_actions") is True,
            "succeeded": lambda run: _status(run) == "success",
        }
        return [
            Measure(name, *(Tally(sum(map(test, runs)), len(runs)) for runs in arms))
            for name, test in tests.items()
            if all(arms)
        ]

    @property
    def title(self) -> str:
        changes = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in self.changes.items())
        return one_line(f"{changes} from step {self.from_step} of {self.original}")

    @property
    def conclusion(self) -> str:
        there = sum(map(len, self.arms.values()))
        died = there - len(self.counted(CHANGED)) - len(self.counted(UNCHANGED))
        apart = f" Left out: {count(died, 'run')} that ended in an error." if died else ""
        if not self.measures:
            return f"Nothing can be said: an arm has no run that counts.{apart}"
        if there < 2 * self.repeats:
            return f"Only {there} of its {2 * self.repeats} runs are here, so nothing is concluded.{apart}"
        if differing := [measure.name for measure in self.measures if measure.differs]:
            return f"The change made a difference to how often a run {' and '.join(differing)}.{apart}"
        return f"These runs do not show that the change made a difference, nor that it made none.{apart}"


def _status(manifest: Json) -> object:
    outcome = manifest.get("outcome")
    return outcome.get("status") if isinstance(outcome, dict) else None


def rate_text(tally: Tally) -> str:
    value, low, high = tally.rate
    return f"{tally} = {value:.0%} ({low:.0%} to {high:.0%})"


def experiments(manifests: Iterable[Json]) -> list[Experiment]:
    """Those that the runs belong to. Any other run is passed over."""
    found: dict[str, Experiment] = {}
    for manifest in manifests:
        match manifest.get("replay_of"):
            case {
                "run_id": str(original),
                "from_step": int(step),
                "experiment": {"id": str(name), "repeats": int(repeats), "set": dict(changes), "arm": str(arm)},
            } if arm in (CHANGED, UNCHANGED):
                experiment = found.setdefault(name, Experiment(name, original, step, repeats, changes))
                experiment.arms[arm][str(manifest.get("run_id"))] = manifest
    return list(found.values())
