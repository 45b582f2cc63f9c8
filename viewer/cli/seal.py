from pathlib import Path

import click

from viewer.cli.exits import Exit
from viewer.cli.keys import sealed_json, show_sealed, unlocked
from viewer.cli.options import json_option, key_path, output_path, paths_argument


@click.command("seal")
@paths_argument
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    type=output_path,
    help="A zip if it ends in .trajbundle or .zip, else a folder.",
)
@click.option("--key", "keys", multiple=True, metavar="KEY", type=key_path, help="Sign with this private key.")
@json_option
def command(paths: tuple[str, ...], output: Path, keys: tuple[Path, ...], as_json: bool) -> None:
    """Seal runs into a bundle, and print its fingerprint.

    Exits with 3 if the bundle was written without an input that could not be read.
    """
    from viewer.case.custody import NOT_IN_A_BUNDLE, logins_warning
    from viewer.cli.opening import finish, opened
    from viewer.cli.terminal import say
    from viewer.load.sealing import seal_runs
    from viewer.model.run import Form
    from viewer.text import one_line

    with opened(as_json) as session:
        runs = session.runs(paths)
        sealed = seal_runs(runs, output, list(map(unlocked, keys)), session.evidence.places())
        if session.evidence.view:
            click.echo(f"{NOT_IN_A_BUNDLE} `trajscope handover` keeps them.", err=as_json)
        if warning := logins_warning(runs):
            click.echo(f"warning: {one_line(warning)}", err=True)
        if as_json:
            session.print_json(sealed_json(sealed))
        else:
            show_sealed("Sealed and signed" if keys else "Sealed", sealed)
            if not keys:
                say("Unsigned, the seal shows only self-consistency. Keep the fingerprint for `verify --expect`.")
            if any(run.provenance.reader for run in runs):
                say("The original log is in the bundle. Its seal shows only that it is unchanged since intake.")
            if any(run.provenance.form is Form.SEALED for run in runs):
                say("Signatures on the input bundles are not carried over.")
            if session.missed_input:
                say("Some input could not be read, and is not in the bundle.")
        finish(Exit.UNDETERMINED if session.missed_input else Exit.OK)
