from pathlib import Path
from typing import TYPE_CHECKING

import click

from viewer.cli.filtering import filter_option, filtered_runs
from viewer.cli.options import FilledPath, json_option, matching_options, paths_argument
from viewer.errors import TrajscopeError

if TYPE_CHECKING:
    from viewer.graph.match import Matching


@click.command("cohort")
@paths_argument
@click.option(
    "--by",
    "field",
    default="model",
    show_default=True,
    metavar="FIELD",
    help="Group by model, agent, agent-version, commit, file, folder, format, none, or a manifest path.",
)
@click.option("--group", "only", multiple=True, metavar="NAME", help="Keep only this group. Give two to compare them.")
@click.option("--task", metavar="NAME", help="Also show this task's runs against their aligned steps.")
@click.option("--top", type=click.IntRange(0), metavar="N", help="List N forks; by default 15, or all with --json.")
@click.option(
    "-o",
    "--output",
    type=FilledPath(path_type=Path, file_okay=False),
    metavar="FOLDER",
    help="Write the tables (CSV), figures (SVG, PNG), graph (GraphML) and methods here.",
)
@filter_option
@matching_options
@json_option
def command(
    paths: tuple[str, ...],
    field: str,
    only: tuple[str, ...],
    task: str | None,
    top: int | None,
    output: Path | None,
    expression: str | None,
    matching: "Matching",
    as_json: bool,
) -> None:
    """Compare how groups of runs behave and fare, task by task, and rank the forks that go with success."""
    from viewer.cli.opening import opened
    from viewer.cli.show_cohort import show_cohort
    from viewer.cli.terminal import say
    from viewer.cohort.grid import step_grid
    from viewer.cohort.groups import find_task
    from viewer.cohort.study import study
    from viewer.cohort.tables import cohort_json, grid_json
    from viewer.report.cohort.export import export_cohort
    from viewer.report.json import matching_json
    from viewer.text import count

    with opened(as_json, groups=[], forks=[]) as session:
        runs, unsearched = filtered_runs(session, paths, expression)
        if not runs:
            raise TrajscopeError("no run matches the filter" if session.evidence.runs else "no run could be read")
        cohort = study(runs, matching, field, only, named=session.evidence.named)
        chosen = None if task is None else find_task(cohort.tasks, task)
        grid = step_grid(chosen.runs, matching) if chosen else None
        fork = next(iter(cohort.forks_in(chosen)), None) if chosen else None
        written = export_cohort(cohort, output, session.evidence.places(), fork, grid) if output else []
        if as_json:
            more = {"grid": grid and grid_json(grid), "written": list(map(str, written))}
            session.print_json(matching_json(matching) | cohort_json(cohort, top) | more, *unsearched)
            return
        show_cohort(cohort, 15 if top is None else top, chosen, grid)
        if written:
            say(f"Wrote {count(len(written), 'file')} to {output}")
