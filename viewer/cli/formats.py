import click

from viewer.cli.options import json_option


@click.command("formats")
@click.option("--found", is_flag=True, help="List the log folders of agents on this computer instead. None is opened.")
@json_option
def command(found: bool, as_json: bool) -> None:
    """List the log formats that can be opened."""
    if found:
        _list_found(as_json)
    else:
        _list_formats(as_json)


def _list_found(as_json: bool) -> None:
    from viewer.cli.terminal import table
    from viewer.files.jsonforms import dump_strict
    from viewer.formats.installed import NONE_FOUND, found_logs

    found = found_logs()
    if as_json:
        click.echo(dump_strict({"found": [one._asdict() for one in found], "problems": []}))
    elif found:
        table(("agent", "logs", "folder"), ((one.agent, f"{one.logs:,}", one.folder) for one in found))
    else:
        click.echo(NONE_FOUND)


def _list_formats(as_json: bool) -> None:
    from viewer.case.json import problems_json
    from viewer.cli.terminal import table
    from viewer.files.jsonforms import dump_strict
    from viewer.formats.registry import BUILT_IN, plug_ins, readers
    from viewer.text import one_line

    rows = [
        {"name": one.name, "title": one.title, "version": one.version, "built_in": one in BUILT_IN} for one in readers()
    ]
    if as_json:
        click.echo(dump_strict({"formats": rows} | problems_json(plug_ins()[1])))
    else:
        titles = ((one.name, one.title + ("" if one in BUILT_IN else " (plug-in)")) for one in readers())
        table(("name", "format"), titles)
    for problem in plug_ins()[1]:
        click.echo(f"problem: {one_line(str(problem))}", err=True)
