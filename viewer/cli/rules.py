import click

from viewer.cli.options import json_option


@click.command("rules")
@json_option
@click.option("--markdown", is_flag=True, help="Print the manual's page of rules.")
def command(as_json: bool, markdown: bool) -> None:
    """List the verifier's rules."""
    from viewer.cli.terminal import say
    from viewer.files.jsonforms import dump_strict
    from viewer.verify.catalogue import catalogue, catalogue_page

    if as_json:
        click.echo(dump_strict({"rules": catalogue(), "problems": []}))
    elif markdown:
        click.echo(catalogue_page(), nl=False)
    else:
        for rule in catalogue():
            say((rule["id"], "bold"), f" ({', '.join(rule['modes']) or 'seal'}): {rule['checks']}")
            say((f"    Remedy: {rule['remedy']}", "dim"))
