import click

from viewer.cli.filtering import filter_option, filtered_runs
from viewer.cli.options import json_option, paths_argument


@click.command("activity")
@paths_argument
@filter_option
@json_option
@click.option("--csv", "as_table", is_flag=True, help="Print one row for each call, as CSV.")
def command(paths: tuple[str, ...], expression: str | None, as_json: bool, as_table: bool) -> None:
    """Show what runs did: every call with its effects, and the files and hosts they touched."""
    if as_json and as_table:
        raise click.UsageError("give --json or --csv, not both")
    from viewer.cli.opening import opened
    from viewer.cli.show_activity import show_activity
    from viewer.effects.acting import activities
    from viewer.present.activity import users_table_sentence
    from viewer.report.activity_json import CALL_COLUMNS, activity_json, call_rows
    from viewer.text import one_line
    from viewer.text.tables import as_csv

    with opened(as_json, runs=[]) as session:
        runs, unsearched = filtered_runs(session, paths, expression)
        done = list(zip(runs, activities(runs), strict=True))
        if as_json:
            session.print_json({"runs": [activity_json(run.id, activity) for run, activity in done]}, *unsearched)
        elif as_table:
            rows = (row for run, activity in done for row in call_rows(run.id, activity))
            click.echo(as_csv(rows, CALL_COLUMNS), nl=False)
            if remark := users_table_sentence(activity for _, activity in done):
                click.echo(f"note: {one_line(remark)}", err=True)
        else:
            for run, activity in done:
                show_activity(run, activity)
