"""Finds the calls that meet terms about what they did. Like `scan`, it runs in worker processes."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from viewer.effects.effect import Status, Thing
from viewer.errors import TrajscopeError
from viewer.model.run import Run
from viewer.model.transcript import StepFlag
from viewer.query.fields import Scope
from viewer.query.terms import Term
from viewer.store.calls import CallPlace, calls_of

if TYPE_CHECKING:
    from viewer.effects.tracing import Call

_MARKS = {Status.FAILED: "error", Status.REFUSED: "refused"}


def is_about_calls(term: Term) -> bool:
    return term.field.scope is Scope.CALL or (
        term.field.scope is Scope.FLAG and any(map(term.accepts, _MARKS.values()))
    )


def _values(name: str, call: "Call") -> Iterable[str]:
    if name == "effect":
        return (effect.kind for effect in call.effects)
    if name == "host":
        return (effect.target for effect in call.effects if effect.of is Thing.HOST)
    named = (effect for effect in call.effects if effect.is_path or effect.of is Thing.RECORD)
    return (effect.target for effect in named if name == "touched" or (effect.is_change and effect.happened))


def _position(term: Term, place: CallPlace, status: Status) -> int | None:
    if term.name == "status":
        return place.action if term.accepts(status.value) else None
    if status in _MARKS and term.accepts(_MARKS[status]):
        return max(place.action, place.result) if term.lowered == "error" else place.action
    return None


def scan_calls(runs: list[Run], terms: list[Term]) -> list[list[list[int]] | TrajscopeError]:
    """For each run, the positions that meet each term; or why it could not be read."""
    # The parsers load only once a filter asks about calls.
    from viewer.effects.table import Table
    from viewer.effects.tracing import statuses, trace

    table = Table.load()
    results: list[list[list[int]] | TrajscopeError] = []
    for run in runs:
        found: dict[Term, list[int]] = {term: [] for term in terms}
        of_endings = [term for term in terms if term.name in ("status", "has")]
        of_effects = [term for term in terms if term not in of_endings]
        try:
            for place, status in statuses(run, table) if of_endings else ():
                for term in of_endings:
                    if (position := _position(term, place, status)) is not None:
                        found[term].append(position)
            for call, _ in trace(run, table) if of_effects else ():
                for term in of_effects:
                    if any(term.accepts(str(value)) for value in _values(term.name, call) if value):
                        found[term].append(call.place.action)
        except TrajscopeError as error:
            if error.file is None:
                raise
            results.append(error)
        else:
            results.append(list(found.values()))
    return results


def has_sub_agents(run: Run) -> bool:
    return any(flags & StepFlag.NESTED.value for flags in set(run.transcript.steps.flags))


def inner_addresses(run: Run) -> dict[int | None, str]:
    """By the position of the action or the result."""
    try:
        inner = [place for place in calls_of(run.transcript) if place.started_by >= 0]
    except TrajscopeError:
        # The hit's own excerpt says that the file has changed.
        return {}
    return {at: place.address for place in inner for at in (place.action, place.result) if at >= 0}
