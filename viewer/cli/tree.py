from typing import TYPE_CHECKING

import click

from viewer.cli.options import json_option, matching_options, paths_argument

if TYPE_CHECKING:
    from viewer.graph.match import Matching


@click.command("tree")
@paths_argument
@matching_options
@click.option("--split-by-environment", is_flag=True, help="Give each recorded environment a tree of its own.")
@click.option("--group", metavar="NAME", help="Draw all the runs in one tree, whatever task they record.")
@json_option
def command(
    paths: tuple[str, ...], matching: "Matching", split_by_environment: bool, group: str | None, as_json: bool
) -> None:
    """Show where runs of the same task part."""
    from viewer.cli.opening import opened
    from viewer.graph.choosing import is_quick_to_read
    from viewer.graph.merge import build_trees
    from viewer.report.json import matching_json, tree_json

    with opened(as_json, trees=[]) as session:
        runs = session.runs(paths)
        if group:
            session.evidence.group(runs, group)
        trees = build_trees(runs, matching, split_by_environment)
        may_read = is_quick_to_read(runs)
        if as_json:
            session.print_json(matching_json(matching) | {"trees": [tree_json(tree, may_read) for tree in trees]})
        else:
            from viewer.cli.show_trees import show_trees

            show_trees(trees, matching, may_read)
