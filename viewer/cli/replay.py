import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from viewer.cli.exits import Exit
from viewer.cli.keys import unlocked
from viewer.cli.record import recording_options
from viewer.text import one_line, visible

if TYPE_CHECKING:
    from viewer.record.repeats import Experiment


def _changes(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    changes = {}
    for setting in given:
        name, _, text = (part.strip() for part in setting.partition("="))
        if not name or not text:
            raise click.BadParameter(f"{setting!r} should be NAME=VALUE, such as temperature=1.5")
        try:
            changes[name] = text if name == "model" else json.loads(text)
        except ValueError:
            changes[name] = text
    return changes


@click.command("replay")
@click.argument("origin")
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option("--run-tools", is_flag=True, help="Let the agent's tools run. They do so for real.")
@click.option("--from-step", type=click.IntRange(min=1), metavar="N", help="Ask the model again from this step on.")
@click.option(
    "--set",
    "changes",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_changes,
    help="From that step, change `model` or a sampling parameter.",
)
@click.option(
    "--repeats", type=click.IntRange(min=1), metavar="N", help="Run the what-if N times, beside N unchanged controls."
)
@click.option(
    "--accept",
    type=click.Choice(["admissible", "undetermined", "rejected"]),
    default="undetermined",
    show_default=True,
    help="The worst verdict on the origin to go ahead on.",
)
@recording_options
def command(
    origin: str,
    words: tuple[str, ...],
    output: Path,
    run_id: str | None,
    key: Path | None,
    harmless: tuple[str, ...],
    keep: tuple[str, ...],
    **asked: Any,
) -> None:
    """Run a command again, feeding it the model replies that ORIGIN recorded.

    Exits with 1 if the origin is rejected or the command asks for something else, and otherwise as the command does.
    """
    from viewer.record.errors import NotAdmissible
    from viewer.record.lifecycle import say
    from viewer.record.options import Options
    from viewer.record.repeats import experiments
    from viewer.record.rerun import Plan, ToolsWouldRun, replay_command

    context = click.get_current_context()
    options: Options = {"harmless": harmless, "keep": keep}
    if run_id is not None:
        options["run_id"] = run_id
    try:
        replayed = replay_command(origin, words, output, options, Plan(**asked), unlocked(key) if key else None)
    except ToolsWouldRun as refusal:
        click.echo("\n  ".join(["Last time, the tools did this:", *refusal.last_time]), err=True)
        raise
    except NotAdmissible as refusal:
        say(options, visible(str(refusal)))
        context.exit(Exit.NO)
    say(options, f"sealed {output}, fingerprint {replayed.fingerprint}")
    for experiment in experiments(replayed.manifests):
        _show_rates(experiment)
    if stopped := replayed.manifests[-1]["replay_of"].get("stopped"):
        say(options, one_line(stopped["message"]))
        context.exit(Exit.NO)
    context.exit(replayed.exit_code)


def _show_rates(experiment: "Experiment") -> None:
    from viewer.record.repeats import CHANGED, UNCHANGED, rate_text

    click.echo(f"\n{experiment.title}, with 95% intervals")
    for measure in experiment.measures:
        click.echo(f"  {measure.name}")
        for arm, tally in ((CHANGED, measure.changed), (UNCHANGED, measure.unchanged)):
            click.echo(f"    {arm:<10} {rate_text(tally)}")
    click.echo(experiment.conclusion)
