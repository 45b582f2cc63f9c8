"""`--filter`, for every command that takes it."""

from typing import TYPE_CHECKING

import click

from viewer.cli.options import saved_view

if TYPE_CHECKING:
    from viewer.cli.opening import Opened
    from viewer.model.problem import Problem
    from viewer.model.run import Run

filter_option = click.option(
    "--filter", "expression", metavar="EXPR", help="Only runs that match, such as 'outcome:failure tool:bash'."
)


def filtered_runs(
    session: "Opened", paths: tuple[str, ...], expression: str | None, only_listing: bool = False
) -> "tuple[list[Run], list[Problem]]":
    if expression is None:
        return session.runs(paths, may_be_none=True, only_listing=only_listing), []
    from viewer.errors import TrajscopeError
    from viewer.query.filtering import filter_runs
    from viewer.query.syntax import FilterError, parse_filter, pointing
    from viewer.text import one_line

    try:
        query = parse_filter(expression)
    except FilterError as error:
        raise TrajscopeError(f"{error}\n{pointing(expression, error.column)}") from None
    found = filter_runs(query, session.runs(paths, may_be_none=True), session.evidence, saved_view({"paths": paths}))
    for problem in found.problems:
        click.echo(f"problem: {one_line(str(problem))}", err=True)
    for path in found.unrecorded:
        click.echo(f"note: no run records {one_line(path)}; to search for it as text, put it in quotes", err=True)
    return found.runs, found.problems
