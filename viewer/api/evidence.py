"""Open runs, and the commands that can be asked of them."""

import os
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Any, Self, TypeVar

from viewer.case import evidence as held
from viewer.case.casefile import CaseView
from viewer.case.json import authenticity_json, problems_json, request_json, run_json, verification_json
from viewer.effects.activity import Activity, activities_of
from viewer.errors import TrajscopeError
from viewer.files.jsonforms import dump_strict
from viewer.files.jsontext import parse
from viewer.graph.masks import Mask, MaskKind
from viewer.graph.match import Matching, MatchRule
from viewer.model.problem import Problem
from viewer.model.run import Run
from viewer.report import json as shapes
from viewer.report.activity_json import call_rows, file_json
from viewer.text import listed
from viewer.workers.pool import in_this_process

Row = dict[str, Any]
PathName = str | os.PathLike[str]
Paths = PathName | Iterable[PathName]
Choice = TypeVar("Choice", bound=StrEnum)


def open_runs(*paths: Paths, outcomes: Paths = (), format: str | None = None) -> "Evidence":
    """Opens files, folders, bundles or cases. `outcomes` and `format` are as `--outcomes` and `--format`."""
    opened = held.Evidence(format)
    try:
        with in_this_process():
            opened.read_grades(_texts(outcomes))
            runs = opened.open([text for some in paths for text in _texts(some)])
        if not runs:
            causes = "".join(f"; {problem}" for problem in opened.problems[:3])
            raise TrajscopeError(f"no run could be read{causes}")
    except BaseException:
        opened.close()
        raise
    return Evidence(opened, runs)


class Evidence:
    """Made by `open_runs`. `filter` is as `--filter`; an option left out is that of an open case, or the default."""

    def __init__(self, opened: held.Evidence, runs: list[Run]) -> None:
        self._opened, self._runs = opened, runs
        self._view = opened.view or CaseView()
        self._unsearched: dict[Problem, None] = {}
        self._activities: dict[Run, Activity] = {}
        # A notebook may never close it.
        self._closing = weakref.finalize(self, opened.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Evidence: {len(self._runs):,} runs, {len(self._opened.problems):,} problems>"

    def close(self) -> None:
        """Removes the temporary files. Results that were already given stay good."""
        self._closing()

    def problems(self) -> list[Row]:
        """What could not be read or used, each with its `file`, `line` and `message`."""
        return _rows(problems_json([*self._opened.problems, *self._unsearched])["problems"])

    def runs(self, *, filter: str | None = None) -> list[Row]:
        """As `runs --json`."""
        with self._working():
            return _rows(map(run_json, self._chosen(filter)))

    def calls(self, *, filter: str | None = None) -> list[Row]:
        """One flat row for each call, as `activity --csv`."""
        with self._working():
            return _rows(row for run, did in self._done(filter) for row in call_rows(run.id, did))

    def files(self, *, filter: str | None = None) -> list[Row]:
        """One row for each file that a run touched: `run`, and the keys of `files` in `activity --json`."""
        with self._working():
            return _rows({"run": run.id} | file_json(file) for run, did in self._done(filter) for file in did.files)

    def diff(self, a: str, b: str, *, match: str | None = None, mask: str | Iterable[str] = ()) -> Row:
        """As `diff --json`, for two runs named by id or label."""
        from viewer.compare.pair import compare

        with self._working():
            return _plain(shapes.comparison_json(compare(self._named(a), self._named(b), self._matching(match, mask))))

    def verify(
        self, *, mode: str | None = None, against: PathName | None = None, trust: Paths = (), filter: str | None = None
    ) -> Row:
        """As `verify --json`. `trust` names public keys, and requires a trusted signature."""
        from viewer.case.verifying import Subject, check_handovers, deciding_copies, resolve_target, verify_runs
        from viewer.seal.keys import load_public_key
        from viewer.seal.trust import TrustedKey, TrustStore
        from viewer.verify.finding import Mode, Profile
        from viewer.verify.request import Request

        view, opened, keys = self._view, self._opened, list(map(Path, _texts(trust)))
        with self._working():
            trusted = [*TrustStore().entries(), *(TrustedKey.of(key.name, load_public_key(key)) for key in keys)]
            target = view.replay_target() if against is None else resolve_target(_texts(against)[0])
            chosen = _choice(Mode, "mode", view.mode if mode is None else mode)
            is_required = bool(keys) or view.require_signature
            request = Request(chosen, target, Profile(view.profile), is_required, tuple(view.expected))
            handovers, request = check_handovers(opened, request, trusted)
            copies = deciding_copies if opened.view else list
            runs = [copy for run in self._chosen(filter) for copy in copies(opened.copies(run))]
            results = verify_runs([Subject([run]) for run in runs], request, trusted)
            received = [{"source": str(root), **authenticity_json(one)} for root, one in handovers.items()]
            answers = list(map(verification_json, runs, results))
            return _plain(request_json(request) | {"runs": answers, "handovers": received})

    def cohort(
        self,
        *,
        by: str = "model",
        groups: str | Iterable[str] = (),
        match: str | None = None,
        mask: str | Iterable[str] = (),
        filter: str | None = None,
    ) -> Row:
        """As `cohort --json`."""
        from viewer.cohort.study import study
        from viewer.cohort.tables import cohort_json

        with self._working():
            matching, runs = self._matching(match, mask), self._chosen(filter)
            if not runs:
                raise TrajscopeError("no run matches the filter")
            only = [groups] if isinstance(groups, str) else list(groups)
            cohort = study(runs, matching, by, only, named=self._opened.named)
            return _plain(shapes.matching_json(matching) | cohort_json(cohort))

    @contextmanager
    def _working(self) -> Iterator[None]:
        if not self._closing.alive:
            raise TrajscopeError("the evidence is closed; ask inside the `with` block, or open it again")
        with in_this_process():
            yield

    def _chosen(self, expression: str | None) -> list[Run]:
        if expression is None:
            return self._runs
        from viewer.query.filtering import filter_runs
        from viewer.query.syntax import FilterError, parse_filter, pointing

        try:
            query = parse_filter(expression)
        except FilterError as error:
            raise TrajscopeError(f"{error}\n{pointing(expression, error.column)}") from None
        found = filter_runs(query, self._runs, self._opened, self._view)
        self._unsearched.update(dict.fromkeys(found.problems))
        return found.runs

    def _done(self, expression: str | None) -> list[tuple[Run, Activity]]:
        runs = self._chosen(expression)
        unread = [run for run in runs if run not in self._activities]
        self._activities.update(zip(unread, activities_of(unread), strict=True))
        return [(run, self._activities[run]) for run in runs]

    def _named(self, name: str) -> Run:
        runs = [run for run in self._runs if run.id == name] or [run for run in self._runs if run.label == name]
        if len(runs) != 1:
            cause = "could be any of" if runs else "is none of"
            raise TrajscopeError(f"the run {name} {cause} {listed(run.id for run in runs or self._runs)}")
        return runs[0]

    def _matching(self, match: str | None, mask: str | Iterable[str]) -> Matching:
        masks = tuple(Mask(MaskKind.REGEX, text) for text in ([mask] if isinstance(mask, str) else mask))
        rule = _choice(MatchRule, "match", self._view.match if match is None else match)
        return Matching(rule, masks or self._view.matching.masks)


def _texts(paths: Paths) -> list[str]:
    texts = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not all(texts):
        raise TrajscopeError("a path is empty")
    # No shell has been at them.
    return list(map(os.path.expanduser, texts))


def _choice(kind: type[Choice], option: str, given: str) -> Choice:
    try:
        return kind(given)
    except ValueError:
        raise TrajscopeError(f"{option} must be one of {', '.join(kind)}, not {given!r}") from None


def _plain(content: Row) -> Row:
    """Through JSON, so that it is exactly the command line's and shares nothing with what is open."""
    plain: Row = parse(dump_strict(content).encode())
    return plain


def _rows(rows: Iterable[Row]) -> list[Row]:
    return list(_plain({"rows": list(rows)})["rows"])
