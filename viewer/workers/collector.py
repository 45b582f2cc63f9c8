"""All tuning of the garbage collector.

Opening evidence makes millions of objects and few cycles, so frequent collections would only cost time. Every start
imports this module, so it imports next to nothing.
"""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

# New objects between two collections. The window's are few enough that walking through them is no stall.
_IN_A_COMMAND, _IN_A_WORKER, _IN_THE_WINDOW = 500_000, 100_000, 50_000
_KEPT_BLOCK_BYTES = 2**22


def tune_for_command() -> None:
    gc.set_threshold(_IN_A_COMMAND)
    # Open evidence stays alive to the end, and a last collection would walk through all of it.
    atexit.register(gc.freeze)


def tune_for_worker() -> None:
    gc.set_threshold(_IN_A_WORKER)
    # Once it has freed a block of this size, glibc keeps smaller ones to use again, which saves a fault for each page.
    bytes(_KEPT_BLOCK_BYTES)
    # What a fork inherits is neither walked, which would copy it, nor finalised.
    gc.freeze()
    gc.enable()


def tune_for_window() -> None:
    gc.set_threshold(_IN_THE_WINDOW)


def pause() -> None:
    gc.disable()


def resume() -> None:
    """A great many objects made in a pause are there to stay, so they are exempt from collection for good."""
    if gc.get_count()[0] > _IN_THE_WINDOW:
        gc.freeze()
    gc.enable()


@contextmanager
def making_what_stays() -> Iterator[None]:
    """For large imports: nothing is collected meanwhile, and what they made is never walked afterwards."""
    pause()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
