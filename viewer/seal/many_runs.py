"""Opens a bundle folder without listing every run's files first, so that workers can share that and start sooner."""

import os
from dataclasses import replace

from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.files.storage import Listing, Storage, has_clutter_name
from viewer.seal import layout
from viewer.seal.bundle import Bundle, RunEntry, open_bundle

# Enough to tell the usual size of a run.
_RUNS_LISTED_AT_ONCE = 200


def open_for_loading(storage: Storage, root: Location) -> tuple[Bundle, list[RunEntry]]:
    """Each run is judged as after `open_bundle`, but the remarks on the bundle as a whole are left out."""
    met, put_off = 0, set()

    def is_put_off(name: str) -> bool:
        nonlocal met
        folder = name.removeprefix(layout.RUNS)
        met += (is_run := folder != name and "/" not in folder)
        # One that cannot be listed is a fault of the whole bundle.
        if is_run and met > _RUNS_LISTED_AT_ONCE and os.access(f"{root.path}/{name}", os.R_OK | os.X_OK):
            put_off.add(folder)
        return is_run and folder in put_off

    bundle, entries = open_bundle(storage, root, storage.listing_except(root.path, is_put_off))
    if not put_off <= {entry.folder for entry in entries}:
        return open_bundle(storage, root, storage.listing(root))
    for entry in entries:
        entry.is_listed = entry.folder not in put_off
    return replace(bundle, uncovered=[], removed_runs=[]), entries


def list_files(storage: Storage, bundle: Bundle, entry: RunEntry) -> None:
    """Completes an entry whose listing was put off, with the names of its files but not their sizes."""
    try:
        listing = storage.names_below(f"{bundle.root.path}/{layout.RUNS}{entry.folder}")
    except TrajscopeError:
        # It has gone since, and is reported as removed.
        listing = Listing()
    entry.sizes = {name: size for name, size in listing.sizes.items() if not has_clutter_name(name)}
    entry.irregular, entry.is_listed = listing.irregular, True
    for name in (entry.sizes.keys() | entry.irregular.keys()) - entry.bag_digests.keys():
        entry.bag_digests[name] = dict.fromkeys(bundle.algorithms)
