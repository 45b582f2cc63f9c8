"""Finds the stretch of a transcript in which every call is answered in order, so that it can be indexed by column."""

from operator import lt
from typing import Any, NamedTuple

from viewer.model.manifest import Json

_ID_TYPES = frozenset({str, int, type(None)})


class Paired(NamedTuple):
    """From an action to a result, with no sub-agent between. The nth result answers the nth action."""

    span: range
    kinds: list[str]
    action_at: list[int]
    result_at: list[int]
    actions: list[Json]
    results: list[Json]
    ids: list[Any]


def column(events: list[Json], field: str) -> list[Any]:
    return [event.get(field) for event in events]


def paired(events: list[Json]) -> Paired | None:
    kinds = [event["type"] for event in events]
    action_at = [at for at, kind in enumerate(kinds) if kind == "action"]
    if not action_at or "subagent" in kinds or [event for event in events if "parent" in event]:
        return None
    # The events may start after a call, and end before a result.
    result_at = [at for at in range(action_at[0], len(kinds)) if kinds[at] == "observation"]
    if not result_at or len(action_at := [at for at in action_at if at < result_at[-1]]) != len(result_at):
        return None
    actions, results = [events[at] for at in action_at], [events[at] for at in result_at]
    ids, answered = column(actions, "id"), column(results, "id")
    if ids != answered or not _ID_TYPES.issuperset(map(type, ids + answered)) or not all(map(lt, action_at, result_at)):
        return None
    # Of two open calls with one id, the later is answered first.
    if len(set(ids)) < len(ids) and not all(map(lt, result_at, action_at[1:])):
        return None
    return Paired(range(action_at[0], result_at[-1] + 1), kinds, action_at, result_at, actions, results, ids)
