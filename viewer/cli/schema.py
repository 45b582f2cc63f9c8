import click


@click.command("schema")
@click.argument("name", type=click.Choice(["manifest", "event", "case"]), required=False)
def command(name: str | None) -> None:
    """Print the JSON Schema of a manifest, an event or a case. Without a name, all three, by name."""
    from viewer.case.schemas import SCHEMAS
    from viewer.files.jsonforms import dump_strict

    click.echo(dump_strict(SCHEMAS[name]() if name else {each: make() for each, make in SCHEMAS.items()}))
