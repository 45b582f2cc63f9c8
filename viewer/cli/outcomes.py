"""`--outcomes`, for every command that reads outcomes. `opened` joins the grades to whatever the command opens."""

import click

from viewer.cli.options import filled_text

_KEY = "trajscope.outcomes"


def _remember(context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> None:
    context.meta[_KEY] = (*context.meta.get(_KEY, ()), *given)


def chosen_outcomes() -> tuple[str, ...]:
    context = click.get_current_context(silent=True)
    return tuple(context.meta.get(_KEY, ())) if context else ()


outcomes_option = click.option(
    "--outcomes",
    multiple=True,
    metavar="[NAME=]PATH",
    type=filled_text,
    expose_value=False,
    callback=_remember,
    help="Grade the runs from SWE-bench reports, a results JSON or a CSV. NAME is the model or folder they are for.",
)
