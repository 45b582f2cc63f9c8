"""What one run did, as a few numbers. A number that the record cannot give is absent, never zero."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from viewer.effects.activity import Activity, Role, activity_of
from viewer.effects.effect import Kind, Status, Thing
from viewer.effects.table import Table
from viewer.errors import TrajscopeError
from viewer.formats.kit.usage import amount, tokens_of
from viewer.model.run import Run
from viewer.model.transcript import StepFlag, digest_at
from viewer.store.events import read_events, read_lines
from viewer.workers import Workers

_BYTES_WORTH_WORKERS = 8 * 2**20
_RUNS_AT_ONCE = 40
_LINES_AT_ONCE = 4000


class Measure(NamedTuple):
    key: str
    title: str
    # What a group does that has more of it.
    more: str
    meaning: str
    is_share: bool = False


MEASURES = (
    Measure("steps", "Steps", "takes more steps", "The run's own steps."),
    Measure(
        "steps_to_first_change",
        "Steps to first change",
        "makes its first change later",
        "The step of the first lasting change. New files count only if nothing else changed.",
    ),
    Measure(
        "files_changed",
        "Files changed",
        "leaves more files changed",
        "Files that its calls left changed, made or deleted, whether or not they are in its patch.",
    ),
    Measure("records_changed", "Records changed", "changes more records", "Records that it changed through tools."),
    Measure(
        "reading_share", "Share of reading", "spends more of its calls reading", "Calls that only read or search.", True
    ),
    Measure(
        "tests_after_last_change",
        "Tests after last change",
        "runs more tests after its last change",
        "Calls to a test runner after the last lasting change. New files count only if nothing else changed.",
    ),
    Measure("failed_calls", "Failed calls", "has more failed calls", "Calls that failed, where the log says which do."),
    Measure("repeats", "Repeats", "repeats itself more", "Steps with the same tool and arguments as an earlier one."),
    Measure("input_tokens", "Tokens in", "takes in more tokens", "As recorded, cached tokens included."),
    Measure("output_tokens", "Tokens out", "writes more tokens", "As recorded."),
    Measure("cost", "Cost", "costs more", "As recorded, in the log's own currency."),
)


class Measured(NamedTuple):
    # By a measure's key.
    values: dict[str, float]
    by_users_table: bool = False


Measurements = Mapping[Run, Measured]


def is_whole(run: Run) -> bool:
    flags = set(run.transcript.steps.flags)
    return bool(run.transcript) and not any(one & StepFlag.LOST.value for one in flags)


def measured(runs: Sequence[Run], workers: Workers | None = None, cancelled: Callable[[], bool] = bool) -> Measurements:
    """Without `workers`, a little is read in this process."""
    if workers is None and sum(run.transcript.size for run in runs) < _BYTES_WORTH_WORKERS:
        return dict(zip(runs, _measure_all(runs), strict=True))
    shares = [(runs[at : at + _RUNS_AT_ONCE],) for at in range(0, len(runs), _RUNS_AT_ONCE)]
    with Workers() as own:
        found = [one for share in (workers or own).each(_measure_all, shares, cancelled) for one in share]
    return dict(zip(runs, found, strict=True))


def _measure_all(runs: Sequence[Run]) -> list[Measured]:
    table = Table.load()
    return [_measure(run, table) if is_whole(run) else Measured({}) for run in runs]


def _measure(run: Run, table: Table) -> Measured:
    try:
        activity, used = activity_of(run, table), _used(run)
    except TrajscopeError:
        # It has changed on disk. The cohort warns of runs that were not measured.
        return Measured({})
    digests = run.transcript.steps.action_digests
    distinct = len({digest_at(digests, step) for step in range(1, run.step_count + 1)})
    values = {"steps": run.step_count, "repeats": run.step_count - distinct, **used, **dict(_done(activity))}
    return Measured(values, bool(activity.users_tools))


def _done(activity: Activity) -> Iterator[tuple[str, float]]:
    calls = activity.calls
    if not calls or any(call.status in (Status.DONE, Status.FAILED) for call in calls):
        yield "failed_calls", sum(call.status is Status.FAILED for call in calls)
    if calls and not any(call.is_understood for call in calls):
        return
    lasting = [
        (at, e) for at, call in enumerate(calls) for e in call.effects if e.target and activity.is_lasting(call, e)
    ]
    yield "files_changed", sum(entry.is_lasting and not entry.is_folder for entry in activity.files)
    yield "records_changed", len({effect.target for _, effect in lasting if effect.of is Thing.RECORD})
    if calls:
        yield "reading_share", sum(activity.leading(call)[1] in (Role.READ, Role.SEARCH) for call in calls) / len(calls)
    # A script to reproduce the fault comes before the fix, and a saved patch after its tests.
    made = {entry.path for entry in activity.files if entry.is_made}
    changes = [at for at, effect in lasting if effect.target not in made] or [at for at, _ in lasting]
    if changes:
        yield "steps_to_first_change", calls[changes[0]].place.step
        after = [effect for effect in calls[changes[-1]].effects if effect.is_change or effect.kind is Kind.TEST][-1:]
        later = [after, *(call.effects for call in calls[changes[-1] + 1 :] if call.status is not Status.REFUSED)]
        yield "tests_after_last_change", sum(any(e.kind is Kind.TEST for e in effects) for effects in later)


def _used(run: Run) -> dict[str, float]:
    """The log's own totals, or else the sums over the agent's model calls."""
    capture = run.raw_manifest().get("capture")
    source = capture.get("source") if isinstance(capture, dict) else None
    totals = source.get("totals") if isinstance(source, dict) else None
    names = ("input_tokens", "output_tokens", "cost")
    stated = {name: total for name in names if isinstance(totals, dict) and (total := amount(totals.get(name)))}
    sums: dict[str, float] = defaultdict(float)
    for start in range(0, len(run.transcript) if len(stated) < len(names) else 0, _LINES_AT_ONCE):
        positions = list(range(start, min(start + _LINES_AT_ONCE, len(run.transcript))))
        lines = zip(positions, read_lines(run.transcript, positions), strict=True)
        for event in read_events(run.transcript, [at for at, line in lines if b'"usage"' in line]):
            # In tau2, the model called "user" plays the customer.
            if event["type"] == "model_call" and isinstance(event.get("usage"), dict) and event.get("model") != "user":
                for name, used in zip(names, (*tokens_of(event["usage"]), amount(event.get("cost"))), strict=True):
                    sums[name] += used or 0
    return {name: total for name, total in sums.items() if total} | stated
