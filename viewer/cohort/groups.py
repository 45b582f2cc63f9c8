"""Sorts runs into groups by a field, and into tasks."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from viewer.cohort.folders import folders_of
from viewer.compare.drift_table import drift_table
from viewer.errors import TrajscopeError
from viewer.files.jsonforms import canonical, normal_numbers
from viewer.files.location import Location
from viewer.graph.masks import Mask, MaskKind, path_text
from viewer.graph.merge import group_by_start
from viewer.graph.tree import natural_key
from viewer.model.run import Run
from viewer.model.sections import Category
from viewer.text import listed, short_digest, show_value

NOT_RECORDED = "not recorded"
_MISSING = object()


def _at(run: Run, path: Sequence[str]) -> Any:
    value: Any = run.raw_manifest()
    for part in path:
        if isinstance(value, list):
            value = {str(at): item for at, item in enumerate(value)}
        if not isinstance(value, dict) or part not in value:
            return _MISSING
        value = value[part]
    return value


def _agent_version(run: Run) -> Any:
    parts = [str(value) for key in ("name", "version") if (value := _at(run, ["agent", key])) not in (_MISSING, None)]
    return " ".join(parts) or _MISSING


def _models(runs: Sequence[Run]) -> list[Any]:
    """Gateways put @ before a model's name. Such runs go with the others, under the commoner spelling."""
    spellings = Counter(run.summary.model for run in runs if run.summary.model)
    usual = {name.lstrip("@"): name for name in sorted(spellings, key=lambda name: (spellings[name], name))}
    return [usual[run.summary.model.lstrip("@")] if run.summary.model else _MISSING for run in runs]


FIELDS = ("model", "agent", "agent-version", "commit", "file", "folder", "format", "none")
_OF_ONE_RUN: dict[str, Callable[[Run], Any]] = {
    "agent": lambda run: _at(run, ["agent", "name"]),
    "agent-version": _agent_version,
    "commit": lambda run: _at(run, ["environment", "repository", "commit"]),
    "file": lambda run: run.provenance.bundle or run.provenance.location,
    "format": lambda run: run.format,
    "none": lambda _: "all runs",
}


@dataclass(eq=False)
class Task:
    title: str
    # In content order, so that file names cannot change a figure.
    runs: list[Run]

    @property
    def id(self) -> str | None:
        return self.runs[0].summary.task_id

    @property
    def key(self) -> tuple[str | None, str | None]:
        return self.runs[0].summary.task_key


def group_runs(runs: Sequence[Run], field: str, named: Collection[str] = ()) -> dict[str, list[Run]]:
    """By one of `FIELDS`, or by a dotted path into the manifest. `named` has the paths that the user opened."""
    read = _OF_ONE_RUN.get(field)
    if field == "model":
        values = _models(runs)
    elif field == "folder":
        values = folders_of(runs, named)
    elif read is None:
        path = Mask(MaskKind.ARGUMENT, field).path() if field.strip(".[]") else [field]
        values = [_at(run, path) for run in runs]
        if runs and all(value is _MISSING for value in values):
            choices = ", ".join(FIELDS)
            raise TrajscopeError(
                f"no run records {field}; group by {choices}, or a manifest path such as agent.version"
            )
    else:
        values = list(map(read, runs))
    members: dict[bytes, tuple[Any, list[Run]]] = {}
    for run, value in zip(runs, values, strict=True):
        members.setdefault(b"" if value is _MISSING else canonical(value), (value, []))[1].append(run)
    groups = [members[key] for key in sorted(members)]
    names = [_name(value, whole=False) for value, _ in groups]
    if len(set(names)) < len(names):
        names = [_name(value, whole=True) for value, _ in groups]
    named = {name: group for name, (_, group) in zip(names, groups, strict=True)}
    return {name: named[name] for name in sorted(named, key=natural_key)}


def _name(value: Any, whole: bool) -> str:
    if value is _MISSING:
        return NOT_RECORDED
    if isinstance(value, Location):
        return show_value(str(value) if whole else value.name or str(value))
    if whole:
        return canonical(value).decode()
    return show_value(short_digest(value) if isinstance(value, str) else normal_numbers(value), 60)


def choose_groups(groups: dict[str, list[Run]], wanted: Sequence[str]) -> dict[str, list[Run]]:
    if unknown := [name for name in wanted if name not in groups]:
        raise TrajscopeError(f"there is no group {unknown[0]}; the groups are {listed(groups, 12)}")
    return {name: groups[name] for name in wanted or groups}


def tasks_of(runs: Iterable[Run]) -> list[Task]:
    """Runs that record no task are left out: nothing says that they had the same start."""
    tasks = []
    for members in group_by_start(run for run in runs if run.summary.task_id is not None):
        members.sort(key=lambda run: run.content_sha256)
        summary = members[0].summary
        seed = "" if summary.task_seed is None else f" · seed {summary.task_seed}"
        tasks.append(Task(f"{summary.task_name or summary.task_id}{seed}", members))
    return tasks


def find_task(tasks: Sequence[Task], name: str) -> Task:
    """By title or id; a bare number finds "task 30"."""
    for matches in (
        [task for task in tasks if name in (task.title, task.id)],
        [task for task in tasks if task.title.endswith(f" {name}")],
    ):
        if len(matches) == 1:
            return matches[0]
        if matches:
            choices = listed(f"{task.title} ({task.id})" for task in matches)
            raise TrajscopeError(f"{name} could be any of {choices}; give a full title or id")
    raise TrajscopeError(f"there is no task {name}; the tasks are {listed(task.title for task in tasks) or 'unnamed'}")


def varying_fields(runs: Sequence[Run], most: int = 40) -> list[str]:
    """Manifest paths worth grouping by: those of the agent and its models in which the runs differ."""
    kinds = (Category.ALGORITHM, Category.PARAMETER)
    distinct = {tuple(run.summary.section_digests[kind] for kind in kinds): run for run in runs}
    rows = drift_table(list(distinct.values())[:200]).differing
    return [path_text(row.parts) for row in rows if row.category in kinds and row.parts[:2] != ("agent", "tools")][
        :most
    ]
