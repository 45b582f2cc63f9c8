"""When each step of a run happened and what it used. What is not recorded is NaN, never 0."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from viewer.errors import TrajscopeError
from viewer.formats.kit.model_calls import token_usage
from viewer.model.run import Run
from viewer.model.transcript import Transcript
from viewer.present.describe import flags_sentence
from viewer.present.survey import every_event
from viewer.present.times import EARLIEST_DATE, duration_text, seconds_of, utc_text
from viewer.present.waterfall import SPENT_NAMES, AgentBars, Spent, Waterfall
from viewer.store.calls import calls_of
from viewer.text import listed, one_line, show_value

Numbers = NDArray[np.float64]
_LARGEST = 1e15


class Axis(StrEnum):
    STEP = "step"
    # Seconds since the run's own first event.
    ELAPSED = "elapsed"
    CLOCK = "clock"


@dataclass
class Series:
    """A row for each step, and one more for the run's end if it has events."""

    # A step begins where the last of those before it ended, so it includes the thinking that led to its action.
    start: Numbers
    end: Numbers
    # The end as the record spells it.
    recorded_end: NDArray[np.bytes_]
    duration: Numbers
    input_tokens: Numbers
    output_tokens: Numbers
    # The largest input of one of the top-level agent's model calls, cached tokens included.
    context: Numbers
    # Of the whole run: its earliest and latest time, and every flag of its steps.
    first: float
    last: float
    flags: int
    # The main agent first.
    agents: list[AgentBars]

    @property
    def tokens(self) -> Numbers:
        both = np.nan_to_num(self.input_tokens) + np.nan_to_num(self.output_tokens)
        return np.where(np.isnan(self.input_tokens) & np.isnan(self.output_tokens), np.nan, both)

    def shift(self, axis: Axis) -> float:
        return self.first if axis is Axis.ELAPSED else 0 if self.first >= EARLIEST_DATE else math.nan

    def spans(self, axis: Axis) -> tuple[Numbers, Numbers]:
        if axis is Axis.STEP:
            steps = np.arange(1.0, len(self.start) + 1)
            return steps - 0.5, steps + 0.5
        return self.start - self.shift(axis), self.end - self.shift(axis)

    def extent(self, axis: Axis) -> tuple[float, float] | None:
        """None if the run has no place on this axis."""
        if axis is Axis.STEP:
            return (0.5, len(self.start) + 0.5) if len(self.start) else None
        shift = self.shift(axis)
        return None if math.isnan(shift) else (self.first - shift, self.last - shift)


def _amount(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value < _LARGEST else None


def _tokens_of(usage: dict[str, Any]) -> tuple[float | None, float | None]:
    """In and out. Providers that report cache writes leave cached tokens out of the input; the others count them in."""
    usage = usage | (token_usage(usage) or {})
    given, read, written = (_amount(usage.get(f"{name}_tokens")) for name in ("input", "cache_read", "cache_write"))
    if given is not None and (written is not None or (read or 0) > given):
        given += (read or 0) + (written or 0)
    return given, _amount(usage.get("output_tokens"))


def _by_row(pairs: list[tuple[int, float]], rows: int, combine: np.ufunc = np.add) -> Numbers:
    combined = np.full(rows, np.nan)
    if pairs:
        at, values = np.array(pairs).T
        where = at.astype(np.int64)
        combined[where] = 0 if combine is np.add else values
        combine.at(combined, where, values)
    return combined


def series_of(transcript: Transcript) -> Series:
    rows = max(transcript.event_steps, default=0)
    times, own_times, durations, inputs, outputs, contexts = (list[tuple[int, float]]() for _ in range(6))
    waterfall = Waterfall(calls_of(transcript))
    latest: dict[int, tuple[float, Any]] = {}
    for position, (step, event) in enumerate(zip(transcript.event_steps, every_event(transcript), strict=True)):
        row, is_own = step - 1, event.get("parent") is None
        seconds, duration = seconds_of(event["time"]) if "time" in event else None, _amount(event.get("duration"))
        waterfall.add(position, step, event, seconds, duration)
        if seconds is not None:
            times.append((row, seconds))
            own_times += times[-1:] if is_own else []
            if row not in latest or seconds >= latest[row][0]:
                latest[row] = seconds, event["time"]
        if is_own and duration is not None:
            durations.append((row, duration))
        if event["type"] == "model_call" and isinstance(event.get("usage"), dict):
            given, made = _tokens_of(event["usage"])
            inputs += [] if given is None else [(row, given)]
            outputs += [] if made is None else [(row, made)]
            contexts += [(row, given)] if given is not None and is_own else []
    end = _by_row(times, rows, np.maximum)
    # Calls of a batch end in any order, and a sub-agent in the background may outlast the steps that follow.
    own_end = _by_row(own_times, rows, np.maximum)
    ended = np.append(np.nan, np.where(np.isnan(own_end), np.nan, np.fmax.accumulate(own_end)))[:rows]
    start = np.where(np.isnan(end), np.nan, np.fmin(_by_row(times, rows, np.minimum), ended))
    # One time alone measures nothing.
    is_measured = (np.bincount([row for row, _ in times], minlength=rows) > 1) | (end > start)
    recorded = [str(latest[row][1])[:48].encode("utf-8", "replace") if row in latest else b"" for row in range(rows)]
    duration_of = np.where(is_measured, end - start, _by_row(durations, rows))
    used = _by_row(inputs, rows), _by_row(outputs, rows), _by_row(contexts, rows, np.maximum)
    first, last = (pick((seconds for _, seconds in times), default=math.nan) for pick in (min, max))
    agents = waterfall.agents()
    for bars in (each for each in agents if len(each.start)):
        first, last = min(first, float(bars.start.min())), max(last, float(bars.end.max()))
    flags = int(np.bitwise_or.reduce(transcript.steps.flags))
    return Series(start, end, np.array(recorded, np.bytes_), duration_of, *used, first, last, flags, agents)


def series_of_each(transcripts: Sequence[Transcript]) -> list[Series | TrajscopeError]:
    results: list[Series | TrajscopeError] = []
    for transcript in transcripts:
        try:
            results.append(series_of(transcript))
        except TrajscopeError as error:
            results.append(error)
    return results


def spent_sentence(series: Sequence[Series]) -> str:
    """Empty where the times tell nothing."""
    agents = [bars for one in series for bars in one.agents]
    totals = {spent: sum(bars.total(spent) for bars in agents) for spent in SPENT_NAMES if spent is not Spent.SUB_AGENT}
    parts = [f"{SPENT_NAMES[spent]} {duration_text(total)}" for spent, total in totals.items() if total]
    over = "the runs" if len(series) > 1 else f"{len(agents):,} agents" if len(agents) > 1 else "the run"
    return f"Added up over {over}: {listed(parts)}." if parts else ""


def bar_facts(bars: AgentBars, at: int, name: str) -> list[str]:
    address, start, end = bars.addresses[at].decode(), bars.start[at], bars.end[at]
    title = f"Step {address}: {name}" if address else SPENT_NAMES[Spent(bars.spent[at])].capitalize()
    if end == start:
        return [title, f"At {utc_text(start)}", "How long it took is not recorded."]
    return [title, f"From {utc_text(start)}", f"to {utc_text(end)}", f"Took {duration_text(end - start)}"]


def step_facts(run: Run, series: Series, step: int) -> list[str]:
    row, steps = step - 1, run.transcript.steps
    lines = [
        one_line(run.label, 120),
        f"Step {step:,}: {one_line(steps.names[row], 80)}" if row < len(steps) else "End",
    ]
    if not np.isnan(series.end[row]):
        lines.append(f"From {utc_text(series.start[row])}")
        lines.append(f"to {utc_text(series.end[row])}")
        lines.append(f"recorded as {show_value(series.recorded_end[row].decode())}".replace('"', ""))
    if not np.isnan(series.duration[row]):
        lines.append(f"Took {duration_text(series.duration[row])}")
    amounts = {"in": series.input_tokens, "out": series.output_tokens, "in context": series.context}
    if known := [f"{values[row]:,.0f} {name}" for name, values in amounts.items() if not np.isnan(values[row])]:
        lines.append(f"Tokens: {', '.join(known)}")
    return [*lines, *filter(None, [flags_sentence(steps.flags[row])])]
