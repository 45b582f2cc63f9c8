"""The one check that keeps every output away from evidence."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.errors import TrajscopeError
from viewer.seal import layout

if TYPE_CHECKING:
    from viewer.model.run import Run


def places_of(runs: Iterable["Run"]) -> set[str]:
    """The bundles, folders and files on disk that runs were read from."""
    places = set()
    for run in runs:
        places.add((run.provenance.bundle or run.provenance.location).path)
        if not run.provenance.bundle:
            # A log can continue in files beside it.
            places.update(file.location.path for file in run.provenance.files)
    return places


def refuse_writing_into_evidence(destination: Path, runs: Iterable["Run"] = (), places: Iterable[str] = ()) -> None:
    """Protects what `runs` were read from, the files and folders in `places`, and any bundle, open or not."""
    target = Path(os.path.realpath(destination))
    protected = {Path(os.path.realpath(place)) for place in {*places_of(runs), *places}}
    if not protected.isdisjoint([target, *target.parents]) or any(map(layout.is_bundle_folder, target.parents)):
        raise TrajscopeError(
            "is part of the evidence, which is never written to; choose another place", str(destination)
        )
