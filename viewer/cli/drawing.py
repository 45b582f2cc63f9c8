"""`--svg`, for the commands that can draw what they print."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from viewer.cli.options import FilledPath

if TYPE_CHECKING:
    from viewer.case.evidence import Evidence

svg_option = click.option(
    "--svg", metavar="FILE", type=FilledPath(dir_okay=False, path_type=Path), help="Also save the drawing as SVG."
)


def save_drawing(path: Path, evidence: "Evidence", draw: Callable[[], bytes]) -> None:
    from viewer.files.atomic import write_atomically
    from viewer.seal.protection import refuse_writing_into_evidence

    refuse_writing_into_evidence(path, places=evidence.places())
    write_atomically(path, draw())
