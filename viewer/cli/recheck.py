from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from viewer.cli.exits import Exit
from viewer.cli.options import FilledPath, filled_text, json_option, key_path, paths_argument

if TYPE_CHECKING:
    from viewer.report.recheck import Recheck


@click.command("recheck")
@click.argument("report", type=FilledPath(path_type=Path, readable=False))
@paths_argument
@click.option("--trust", multiple=True, metavar="KEY.pub", type=key_path, help="Trust this key too.")
@click.option(
    "--against", metavar="here|RUN", type=filled_text, help="The report's target, if it is not among the paths."
)
@click.option("--redact", "patterns", multiple=True, metavar="REGEX", help="A pattern the report was redacted with.")
@json_option
def command(
    report: Path,
    paths: tuple[str, ...],
    trust: tuple[Path, ...],
    against: str | None,
    patterns: tuple[str, ...],
    as_json: bool,
) -> None:
    """Compute a report (PDF or JSON) again from the evidence, and list what no longer agrees.

    Exits with 0 if everything agrees, with 1 if something does not, and with 3 if something could not be checked.
    """
    from dataclasses import asdict

    from viewer.cli.opening import finish, opened
    from viewer.report.recheck import Recheck, recheck
    from viewer.report.stated import read_report
    from viewer.seal.keys import load_public_key
    from viewer.seal.trust import TrustedKey, TrustStore

    with opened(as_json, **asdict(Recheck())) as session:
        stated = read_report(report)
        trusted = [*TrustStore().entries(), *(TrustedKey.of(path.name, load_public_key(path)) for path in trust)]
        session.runs(paths)
        result = recheck(stated, session.evidence, trusted, patterns, against)
        if as_json:
            session.print_json(asdict(result))
        else:
            _show(result)
    finish(Exit.NO if result.disagreements else Exit.UNDETERMINED if result.unchecked else Exit.OK)


def _show(result: "Recheck") -> None:
    from itertools import groupby

    from viewer.cli.terminal import say
    from viewer.text import count

    for heading, found, colours in (
        ("", result.disagreements, ("red", "green")),
        (", as revised since", result.revised, ("yellow", "yellow")),
    ):
        for subject, items in groupby(found, key=lambda item: item.subject):
            say((subject, "bold"), heading)
            for item in items:
                stated, now = _sides(item.stated, item.now)
                say("  ", item.fact.replace("_", " "))
                say("    ", (f"report  {stated}", colours[0]))
                say("    ", (f"now     {now}", colours[1]))
    for text in result.unchecked:
        say((f"Not checked: {text}", "yellow"))
    for text in result.remarks:
        say(text)
    agreed = f"{count(result.agreed, 'statement')} {'agrees' if result.agreed == 1 else 'agree'}"
    if result.disagreements:
        say((f"The report does not agree with the evidence: {agreed}, {len(result.disagreements):,} not.", "bold red"))
    elif result.unchecked:
        say((f"Undetermined: {agreed} and none disagrees, but not everything could be checked.", "bold yellow"))
    else:
        say((f"The report agrees with the evidence: all {agreed}.", "bold green"))


def _sides(stated: Any, now: Any) -> tuple[str, str]:
    """Of two structures, the first place where they differ."""
    from viewer.compare.values import differences, shown_sides
    from viewer.text import show_value

    def whole(value: Any) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict) and "message" in value[0]:
            value = f"{value[0].get('result')}: {value[0]['message']}"
        return "(none)" if value is None else show_value(value, 160)

    if type(stated) is type(now) and isinstance(stated, dict | list) and (found := differences(stated, now)):
        a, b = shown_sides(found[0], 140)
        return f"{found[0].path}: {a}", f"{found[0].path}: {b}"
    return whole(stated), whole(now)
