import click

from viewer.cli.options import json_option, paths_argument


@click.command("runs")
@paths_argument
@json_option
def command(paths: tuple[str, ...], as_json: bool) -> None:
    """List the runs in files, folders or bundles."""
    from viewer.cli.opening import opened
    from viewer.report.json import run_json

    with opened(as_json, runs=[]) as session:
        runs = session.runs(paths, may_be_none=True)
        if as_json:
            session.print_json({"runs": list(map(run_json, runs))})
            return
        from viewer.cli.terminal import table

        table(
            ("id", "label", "task", "model", "steps", "outcome", "seal"),
            (
                (
                    run.id,
                    run.label,
                    run.summary.task_name or run.summary.task_id or "not recorded",
                    run.summary.model or "not recorded",
                    str(run.step_count),
                    run.summary.outcome_text,
                    run.integrity,
                )
                for run in runs
            ),
        )
