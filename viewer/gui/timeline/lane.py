"""A lane of the timeline. By step it is a run, with a bar for each step; by time it is one agent's row of bars."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from viewer.effects.activity import Activity
from viewer.model.run import Run
from viewer.model.transcript import StepFlag
from viewer.present.selection import Selection
from viewer.present.timeline import Axis, Numbers, Series
from viewer.present.waterfall import AgentBars, Spent
from viewer.text import one_line

LANE_HEIGHT = 36
BAR_TOP, BAR_HEIGHT = 12, 22
_FAILURE = (StepFlag.ERROR | StepFlag.REFUSED).value


def lanes_of(run: Run, name: str, series: Series, axis: Axis) -> list["Lane"]:
    if axis is Axis.STEP or series.extent(axis) is None:
        return [Lane(run, name, series, axis)]
    return [Lane(run, name, series, axis, bars) for bars in series.agents]


@dataclass
class Lane:
    run: Run
    name: str
    series: Series
    axis: Axis
    bars: AgentBars | None = None

    @property
    def is_main(self) -> bool:
        return not (self.bars and self.bars.address)

    @property
    def is_placed(self) -> bool:
        return self.series.extent(self.axis) is not None

    @cached_property
    def step_middles(self) -> Numbers:
        left, right = self.series.spans(self.axis)
        return (left + right) / 2

    @cached_property
    def left(self) -> Numbers:
        return self.bars.start - self.series.shift(self.axis) if self.bars else self.series.spans(self.axis)[0]

    @cached_property
    def right(self) -> Numbers:
        return self.bars.end - self.series.shift(self.axis) if self.bars else self.series.spans(self.axis)[1]

    @cached_property
    def flags(self) -> NDArray[Any]:
        """For each bar. A call has its own failure, and the last bar of a step has the step's other flags."""
        of_steps = np.asarray(self.run.transcript.steps.flags, np.int64)
        if self.bars is None:
            return of_steps
        flags = np.where(self.bars.has_failed, StepFlag.ERROR.value, 0)
        if self.is_main:
            steps, from_the_end = np.unique(self.bars.steps[::-1], return_index=True)
            flags[len(flags) - 1 - from_the_end] |= of_steps[steps - 1] & ~_FAILURE
        return flags

    @cached_property
    def calls(self) -> NDArray[np.intp]:
        """The bars that can be selected."""
        return np.flatnonzero(self.bars.addresses) if self.bars else np.arange(self.run.step_count)

    def title(self, activity: Activity | None) -> str:
        if self.is_main or not self.bars:
            return self.name
        call = (
            activity.by_address.get(self.bars.addresses[self.calls[0]].decode())
            if activity and len(self.calls)
            else None
        )
        return one_line(f"{self.bars.address}  {call.agent if call else self.bars.name}", 120)

    def bar_name(self, activity: Activity | None, at: int) -> str:
        assert self.bars
        call = activity.by_address.get(self.bars.addresses[at].decode()) if activity else None
        if activity and call and self.bars.spent[at] == Spent.TOOL:
            return activity.label(call)
        return one_line(self.bars.names[at], 60)

    def holds(self, selection: Selection) -> bool:
        """Of the selected run's lanes, whether this is the one that the selection is in."""
        if not selection.call or self.run is not selection.run:
            return self.is_main
        return self.bars is None or self.bars.address == selection.call.rpartition(".")[0]

    def bar_of(self, selection: Selection) -> int | None:
        if self.run is not selection.run or not selection.step:
            return None
        if self.bars is None:
            return selection.step - 1 if selection.step <= len(self.left) else None
        own = self.bars.addresses == (selection.call or str(selection.step)).encode()
        return next(map(int, np.flatnonzero(own)), None)

    def place_of(self, at: int) -> int | str | None:
        """What a bar selects: its call, or else its step."""
        step = int(self.bars.steps[at]) if self.bars else at + 1
        return (self.bars and self.bars.addresses[at].decode()) or (step if step <= self.run.step_count else None)

    def height_of(self, at: int) -> float:
        """Of a bar's middle, from 0 at the lane's top to 1."""
        share = (self.bars.track[at] + 0.5) / self.bars.tracks[at] if self.bars else 0.5
        return float(BAR_TOP + BAR_HEIGHT * share) / LANE_HEIGHT

    def bar_at(self, x: float, height: float, pixel: float, reach: float) -> int | None:
        """`pixel` is a pixel's width on the axis, and `reach` is in pixels."""
        if not self.is_placed or not len(self.left):
            return None
        distance = np.maximum(np.maximum(self.left - x, x - self.right), 0) / pixel
        if self.bars:
            track = np.clip((height * LANE_HEIGHT - BAR_TOP) / BAR_HEIGHT, 0, 0.999) * self.bars.tracks
            # A short call is drawn wider than it is, over what lies beside it.
            distance += np.where(self.bars.spent == Spent.TOOL, 0, 2.5) + 4 * (track.astype(int) != self.bars.track)
        nearest = int(np.nanargmin(distance))
        return nearest if distance[nearest] <= reach else None
