"""The command line. Each command imports what it needs only when it runs, so that `--help` is quick."""

import sys

from viewer.workers.collector import tune_for_command


def main() -> None:
    if getattr(sys, "frozen", False):
        import multiprocessing

        multiprocessing.freeze_support()
    tune_for_command()
    from viewer.cli.app import trajscope

    trajscope(prog_name="trajscope", windows_expand_args=False)
