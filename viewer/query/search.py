"""Applies a filter to runs, and lists the places in them that it points at."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewer.effects.sharing import shares
from viewer.errors import TrajscopeError
from viewer.model.problem import Problem
from viewer.model.run import Run
from viewer.query.calls import has_sub_agents, inner_addresses, is_about_calls, scan_calls
from viewer.query.fields import FLAGS, Scope
from viewer.query.paths import values_at
from viewer.query.scan import MANIFEST, Excerpt, Stretch, excerpts, scan
from viewer.query.terms import And, Not, Query, Term, terms_of, truth

_RUNS_AT_A_TIME = 200
_BATCH_BYTES = 8_000_000
_MOST_BATCHES = 24
_NOWHERE = np.zeros(0, np.int32)
Positions = NDArray[np.int32]
# For the fields that only the caller knows: by field and run, each value with its step, if it has one.
Supplied = Mapping[str, Mapping[Run, Sequence[tuple[str, int | None]]]]
# Calls a function once for each tuple of arguments, perhaps in other processes, and yields the results in order.
Each = Callable[[Callable[..., Any], list[tuple[Any, ...]]], Iterable[Any]]


class Hit(NamedTuple):
    run: Run
    # None for the manifest, and for a run that matches at no place in particular.
    position: int | None
    excerpt: Excerpt | None
    # Where it lies in a sub-agent's call or its result.
    address: str | None = None

    @property
    def step(self) -> int | None:
        """One past the last step is the run's end."""
        return None if self.position is None else self.run.transcript.event_steps[self.position]


@dataclass
class Found:
    runs: list[Run] = field(default_factory=list)
    # The first of the hits; a run that matches as a whole has one.
    hits: list[Hit] = field(default_factory=list)
    hit_count: int = 0
    # Counting stopped somewhere, well past the hits that are listed.
    has_more: bool = False
    # Runs that could not be searched are neither matches nor known not to be.
    problems: list[Problem] = field(default_factory=list)
    # Manifest paths in the filter that no run records, which may be slips.
    unrecorded: list[str] = field(default_factory=list)


def search(
    query: Query,
    runs: Sequence[Run],
    supplied: Supplied | None = None,
    most_hits: int = 0,
    each: Each = starmap,
    progress: Callable[[float], object] = bool,
) -> Found:
    return _Search(query, supplied or {}, each, progress).run(runs, most_hits)


def _stretches(run: Run) -> Iterator[Stretch]:
    if run.transcript.size <= _BATCH_BYTES:
        yield Stretch.of(run, 0, len(run.transcript), with_manifest=True)
        return
    offsets = np.asarray(run.transcript.offsets)
    cuts = np.searchsorted(offsets, range(_BATCH_BYTES, run.transcript.size, _BATCH_BYTES)).tolist()
    edges = [0, *sorted(set(cuts) - {0, len(offsets)}), len(offsets)]
    for at in range(len(edges) - 1):
        yield Stretch.of(run, edges[at], edges[at + 1], with_manifest=at == 0)


def _batches(stretches: list[Stretch]) -> list[list[Stretch]]:
    batches: list[list[Stretch]] = []
    # Each batch fills a list of hits of its own, so there are no more than it takes to keep the workers busy.
    size = full = max(_BATCH_BYTES // 2, sum(stretch.size for stretch in stretches) // _MOST_BATCHES)
    for stretch in stretches:
        if size >= full:
            batches.append([])
            size = 0
        batches[-1].append(stretch)
        size += stretch.size
    return batches


def _position_of(run: Run, step: int) -> int:
    """The event that stands for a step, or for the run's end."""
    return run.transcript.steps.action_event[step - 1] if 0 < step <= run.step_count else len(run.transcript) - 1


def _unsearched(run: Run, error: TrajscopeError) -> Problem:
    return Problem(error.file or "", error.line, f"{error.message} ({run.label} was not searched)")


def _distinct(groups: list[Positions]) -> Positions:
    merged = np.sort(np.concatenate(groups))
    return merged[np.append(True, merged[1:] != merged[:-1])] if len(merged) else merged


class _Search:
    def __init__(self, query: Query, supplied: Supplied, each: Each, progress: Callable[[float], object]) -> None:
        self._query, self._supplied, self._each, self._progress = query, supplied, each, progress
        self._fields = {term: term.field for term in terms_of(query)}
        self._scanned = [term for term, found in self._fields.items() if found.scope is Scope.EVENT]
        self._of_calls = [term for term in self._fields if is_about_calls(term)]
        self._answers: dict[Run, dict[Term, bool]] = {}
        self._places: dict[tuple[Run, Term], list[Positions]] = {}
        self._recorded: set[str] = set()
        self._cut_short: set[Run] = set()

    def run(self, runs: Sequence[Run], most_hits: int) -> Found:
        found = Found()
        for run in self._interruptibly(runs):
            self._answer_without_events(run)
        # Where the other terms already decide, events are read only for the sake of hits.
        undecided = (None, True) if most_hits else (None,)
        if self._of_calls:
            found.problems = self._follow_calls([run for run in runs if self._truth(run) in undecided])
        if self._scanned:
            found.problems += self._scan(
                [run for run in runs if self._truth(run) in undecided], self._enough(most_hits)
            )
        found.runs = [run for run in runs if self._truth(run)]
        paths = (term.name for term, one in self._fields.items() if one.scope is Scope.MANIFEST and "." in term.name)
        found.unrecorded = sorted(set(paths) - self._recorded)
        if most_hits:
            self._list_hits(found, runs, most_hits)
        return found

    def _interruptibly(self, runs: Sequence[Run]) -> Iterator[Run]:
        for start in range(0, len(runs), _RUNS_AT_A_TIME):
            self._progress(0)
            yield from runs[start : start + _RUNS_AT_A_TIME]

    def _enough(self, most_hits: int) -> int | None:
        """How many hits of a term are worth finding. Where terms may meet in a step, all are."""
        placing = [term for term in self._fields.values() if term.scope not in (Scope.RUN, Scope.MANIFEST)]
        return most_hits + 1 if len(placing) == 1 or not most_hits else None

    def _truth(self, run: Run) -> bool | None:
        return truth(self._query, self._answers[run].get)

    def _answer_without_events(self, run: Run) -> None:
        answers, manifest = self._answers.setdefault(run, {}), None
        for term, one in self._fields.items():
            if one.scope is Scope.MANIFEST:
                manifest = manifest or run.raw_manifest()
                values = values_at(manifest, one.path)
                self._recorded.update([term.name] if values else [])
                answers[term] = term.holds(values)
            elif one.scope is Scope.RUN:
                answers[term] = term.holds(one.values(run))
            elif one.scope is Scope.FLAG:
                # The index marks only what a top-level step's own fields say.
                if (is_marked := self._find_flags(run, term)) or term not in self._of_calls:
                    answers[term] = is_marked
            elif one.scope not in (Scope.EVENT, Scope.CALL):
                given = self._supplied.get(term.name, {}).get(run, ())
                answers[term] = term.holds([value for value, _ in given])
                steps = {step for value, step in given if step and term.accepts(value)}
                self._places[run, term] = [np.array(list(map(partial(_position_of, run), steps)), np.int32)]

    def _find_flags(self, run: Run, term: Term) -> bool:
        steps = run.transcript.steps
        wanted = sum(flag.value for name, flag in FLAGS.items() if term.accepts(name))
        rows = np.flatnonzero(np.asarray(steps.flags) & wanted)
        if len(rows):
            column = (
                np.maximum(steps.action_event, steps.result_event)
                if term.lowered in ("error", "cut")
                else steps.action_event
            )
            self._places[run, term] = [np.append(column, len(run.transcript) - 1).astype(np.int32)[rows]]
        return bool(len(rows))

    def _follow_calls(self, runs: list[Run]) -> list[Problem]:
        calls = [(share, self._of_calls) for share in shares(runs)]
        problems = []
        for done, ((share, _), results) in enumerate(zip(calls, self._each(scan_calls, calls), strict=True), 1):
            self._progress(done / len(calls))
            for run, result in zip(share, results, strict=True):
                if isinstance(result, TrajscopeError):
                    problems.append(_unsearched(run, result))
                    continue
                for term, positions in zip(self._of_calls, result, strict=True):
                    self._answers[run][term] = self._answers[run].get(term) or bool(positions)
                    self._places.setdefault((run, term), []).append(np.array(positions, np.int32))
        return problems

    def _scan(self, runs: list[Run], enough: int | None) -> list[Problem]:
        stretches = [(run, stretch) for run in self._interruptibly(runs) for stretch in _stretches(run)]
        calls = [(batch, self._scanned, enough) for batch in _batches([stretch for _, stretch in stretches])]
        owners = (run for run, _ in stretches)
        unread: dict[Run, TrajscopeError] = {}
        for done, results in enumerate(self._each(scan, calls), 1):
            self._progress(done / len(calls))
            for result, run in zip(results, owners, strict=False):
                if isinstance(result, TrajscopeError):
                    unread[run] = result
                    continue
                if result.is_cut_short:
                    self._cut_short.add(run)
                for term, positions in zip(self._scanned, result.positions, strict=True):
                    if positions:
                        self._places.setdefault((run, term), []).append(np.asarray(positions))
        for run in runs:
            if run not in unread:
                self._answers[run] |= {term: (run, term) in self._places for term in self._scanned}
        return list(starmap(_unsearched, unread.items()))

    def _positions(self, run: Run, query: Query) -> Positions:
        if isinstance(query, Not) or not truth(query, self._answers[run].get):
            return _NOWHERE
        if isinstance(query, Term):
            places = self._places.get((run, query))
            return _distinct(places) if places else _NOWHERE
        groups = [positions for operand in query.operands if len(positions := self._positions(run, operand))]
        if len(groups) < 2:
            return groups[0] if groups else _NOWHERE
        merged = _distinct(groups)
        if isinstance(query, And):
            # A step can hold a whole sub-agent, so terms about calls are first held to one call.
            is_of_calls = all(term.field.scope is Scope.CALL for term in terms_of(query))
            if is_of_calls and len(same := reduce(np.intersect1d, groups)):
                return np.asarray(same, np.int32)
            # Terms that meet in a step are about that step. MANIFEST, as an index, finds the 0 that is appended.
            step_of = np.append(run.transcript.event_steps, 0).astype(np.int32)
            together = reduce(np.logical_and, (np.isin(step_of[merged], step_of[group]) for group in groups))
            merged = merged[together] if (merged[together] != MANIFEST).any() else merged
        return np.asarray(merged, np.int32)

    def _list_hits(self, found: Found, runs: Sequence[Run], most: int) -> None:
        places: list[tuple[Run, int | None]] = []
        # Through the caller's own list, which may give way to a window.
        for run in filter(set(found.runs).__contains__, runs):
            positions = self._positions(run, self._query)
            found.hit_count += len(positions) or 1
            found.has_more |= run in self._cut_short
            room = most - len(places)
            in_order = sorted(positions[:room].tolist(), key=lambda position: position == MANIFEST)
            places += [(run, position) for position in in_order or [None] * (room > 0)]
        stretches = (
            Stretch.of(run, max(position, 0), position + 1, with_manifest=position == MANIFEST)
            for run, position in places
            if position is not None
        )
        terms = [term for term in terms_of(self._query, with_negated=False) if term in self._scanned]
        batches = [(batch, terms) for batch in _batches(list(stretches))]
        made = (excerpt for batch in (self._each(excerpts, batches) if batches else ()) for excerpt in batch)
        nesting = [run for run in dict.fromkeys(run for run, _ in places) if has_sub_agents(run)]
        inner = dict(
            zip(nesting, self._each(inner_addresses, [(run,) for run in nesting]) if nesting else (), strict=True)
        )
        found.hits = [
            Hit(
                run,
                None if position == MANIFEST else position,
                None if position is None else next(made),
                inner.get(run, {}).get(position),
            )
            for run, position in places
        ]
        # Model calls repeat what was said before them, and would bury the place where it was said.
        found.hits.sort(key=lambda hit: hit.excerpt is not None and hit.excerpt.what in ("model call", "manifest"))
