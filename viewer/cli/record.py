from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from viewer.cli.keys import unlocked
from viewer.cli.options import key_path, output_path

_OPTIONS = (
    click.option(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        type=output_path,
        help="A zip if it ends in .trajbundle or .zip, else a folder.",
    ),
    click.option("--run-id", metavar="ID", help="By default, made from the time."),
    click.option("--key", metavar="KEY", type=key_path, help="Sign with this private key."),
    click.option(
        "--harmless", multiple=True, metavar="WHERE", help="A module, FILE or FILE:LINE whose entropy is harmless."
    ),
    click.option(
        "--keep",
        multiple=True,
        type=click.Choice(["patches", "bodies", "entropy", "secrets"]),
        help="Keep what is left out by default.",
    ),
)


def recording_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


@click.command("record", context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
@recording_options
@click.option("--seed", metavar="N", help="The root seed. By default TRAJSCOPE_SEED, or else a new one.")
@click.option("--task", metavar="ID", help="Runs of one task form one tree. By default, the script's name.")
@click.option("--strict", is_flag=True, help="Raise in the script at its first critical entropy bypass.")
def command(
    words: tuple[str, ...],
    output: Path,
    seed: str | None,
    task: str | None,
    run_id: str | None,
    key: Path | None,
    strict: bool,
    harmless: tuple[str, ...],
    keep: tuple[str, ...],
) -> None:
    """Run a command and seal a record of it. Exits as the command does.

    A Python script is seeded and watched for entropy, its model traffic is recorded, and its steps are read from
    that. Of any other command, only the repository and the outcome are recorded.
    """
    from viewer.record.command import record_command
    from viewer.record.lifecycle import say
    from viewer.record.options import Options

    options: Options = {"seed": seed, "strict": strict, "harmless": harmless, "keep": keep}
    if task is not None:
        options["task"] = task
    if run_id is not None:
        options["run_id"] = run_id
    recorded = record_command(words, output, options, unlocked(key) if key else None)
    if not recorded.was_joined:
        say(options, "only Python 3.11 or later, without -I, -E or -S, is recorded from inside; the rest is a gap")
    say(options, f"sealed {output}, fingerprint {recorded.fingerprint}")
    click.get_current_context().exit(recorded.exit_code)
