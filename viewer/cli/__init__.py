"""The command line. Each command imports what it needs only when it runs, so that `--help` is quick."""

import atexit
import gc
import multiprocessing


def tune_collector() -> None:
    """Open evidence is a great many objects that all stay alive, so collecting often, or at exit, only costs time."""
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


def main() -> None:
    multiprocessing.freeze_support()
    tune_collector()
    from viewer.cli.app import trajscope

    trajscope(prog_name="trajscope")
