"""The command line. Each command imports what it needs only when it runs, so that `--help` is quick."""

import gc
import multiprocessing


def main() -> None:
    multiprocessing.freeze_support()
    # Open evidence is a great many objects that all stay alive, so frequent collections would only cost time.
    gc.set_threshold(50_000)
    from viewer.cli.app import trajscope

    trajscope(prog_name="trajscope")
