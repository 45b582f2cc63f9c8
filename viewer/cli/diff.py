from pathlib import Path
from typing import TYPE_CHECKING

import click

from viewer.cli.drawing import save_drawing, svg_option
from viewer.cli.exits import Exit
from viewer.cli.options import evidence_path, format_option, json_option, matching_options

if TYPE_CHECKING:
    from viewer.graph.match import Matching


@click.command("diff")
@click.argument("first", metavar="RUN", type=evidence_path)
@click.argument("second", metavar="RUN", type=evidence_path)
@format_option
@matching_options
@svg_option
@json_option
def command(first: str, second: str, matching: "Matching", svg: Path | None, as_json: bool) -> None:
    """Compare two runs: what they share, where they part, and what drifted.

    Exits with 0 only if nothing recorded differs but ids, times, token counts and the model's words, and with 3 if
    only missing or redacted evidence prevents that.
    """
    from viewer.cli.opening import finish, opened
    from viewer.cli.show_comparison import show_comparison
    from viewer.compare.pair import Sameness, compare
    from viewer.report.json import comparison_json

    with opened(as_json) as session:
        a, b = session.evidence.open_each([first, second])
        comparison = compare(a, b, matching)
        if svg:
            from viewer.report.render.comparison_svg import comparison_svg

            save_drawing(svg, session.evidence, lambda: comparison_svg(comparison))
        if as_json:
            session.print_json(comparison_json(comparison))
        else:
            show_comparison(comparison)
    codes = {Sameness.SAME: Exit.OK, Sameness.DIFFERENT: Exit.NO, Sameness.UNDETERMINED: Exit.UNDETERMINED}
    finish(codes[comparison.sameness])
