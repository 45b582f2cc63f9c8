from pathlib import Path

import click

from viewer.cli.options import output_path
from viewer.cli.window import has_display, open_window


@click.command("demo")
@click.option("-o", "--output", metavar="DIR", type=output_path, help="Write the bundle here instead.")
def command(output: Path | None) -> None:
    """Open a small sealed incident. Without a display, print its trees and verdicts."""
    # Qt's windowless platforms count as a display elsewhere, but nobody could watch a demo on them.
    if output is None and has_display(visible_only=True):
        open_window((), demo=True)
        return
    from viewer.case.verifying import Subject, verify_runs
    from viewer.cli.opening import opened
    from viewer.cli.show_trees import show_trees
    from viewer.cli.show_verdicts import show_verdicts
    from viewer.cli.terminal import say
    from viewer.demo import STORY, write_demo
    from viewer.graph.match import Matching
    from viewer.graph.merge import build_trees
    from viewer.verify.request import Request

    if output is not None:
        write_demo(output)
        say(f"Wrote the demo bundle to {output}")
        return
    with opened() as session:
        bundle = Path(session.evidence.spool_folder) / "demo"
        write_demo(bundle)
        trees = build_trees(session.runs([str(bundle)]), Matching())
        runs, request = [run for tree in trees for run in tree.runs], Request()
        click.echo(STORY + "\n")
        show_trees(trees, Matching())
        say()
        show_verdicts(runs, verify_runs([Subject([run]) for run in runs], request, ()), request)
