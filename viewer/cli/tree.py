from pathlib import Path
from typing import TYPE_CHECKING

import click

from viewer.cli.drawing import save_drawing, svg_option
from viewer.cli.options import json_option, matching_options, paths_argument

if TYPE_CHECKING:
    from viewer.graph.match import Matching


def _import_graphs() -> None:
    import viewer.graph.merge
    import viewer.report.json  # noqa: F401


@click.command("tree")
@paths_argument
@matching_options
@click.option("--split-by-environment", is_flag=True, help="Give each recorded environment a tree of its own.")
@click.option("--group", metavar="NAME", help="Draw all the runs in one tree, whatever task they record.")
@svg_option
@json_option
def command(
    paths: tuple[str, ...],
    matching: "Matching",
    split_by_environment: bool,
    group: str | None,
    svg: Path | None,
    as_json: bool,
) -> None:
    """Show where runs of the same task part."""
    from viewer.cli.opening import opened

    with opened(as_json, _import_graphs, trees=[]) as session:
        runs = session.runs(paths)
        from viewer.graph.choosing import is_quick_to_read
        from viewer.graph.merge import build_trees
        from viewer.report.json import matching_json, tree_json

        if group:
            session.evidence.group(runs, group)
        trees = build_trees(runs, matching, split_by_environment)
        may_read = is_quick_to_read(runs)
        if svg and trees:
            from viewer.report.render.svg import trees_svg

            save_drawing(svg, session.evidence, lambda: trees_svg(trees, may_read))
        if as_json:
            session.print_json(matching_json(matching) | {"trees": [tree_json(tree, may_read) for tree in trees]})
        else:
            from viewer.cli.show_trees import show_trees

            show_trees(trees, matching, may_read)
