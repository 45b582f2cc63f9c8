import click

from viewer.cli.filtering import filter_option, filtered_runs
from viewer.cli.options import json_option, paths_argument

_LONGEST_NAME = 80


@click.command("runs")
@paths_argument
@filter_option
@json_option
def command(paths: tuple[str, ...], expression: str | None, as_json: bool) -> None:
    """List the runs in files, folders or bundles."""
    from viewer.case.json import run_json
    from viewer.cli.opening import opened

    with opened(as_json, runs=[]) as session:
        runs, unsearched = filtered_runs(session, paths, expression, only_listing=True)
        if as_json:
            session.print_json({"runs": list(map(run_json, runs))}, *unsearched)
            return
        from viewer.cli.terminal import table
        from viewer.graph.names import shortened

        labels = shortened([run.label for run in runs], _LONGEST_NAME)
        tasks = [run.summary.task_name or run.summary.task_id or "not recorded" for run in runs]
        table(
            ("id", "label", "task", "model", "steps", "outcome", "seal"),
            (
                (
                    run.id,
                    label,
                    task,
                    run.summary.model or "not recorded",
                    str(run.step_count),
                    run.summary.outcome_text,
                    run.integrity,
                )
                for run, label, task in zip(runs, labels, shortened(tasks, _LONGEST_NAME), strict=True)
            ),
        )
