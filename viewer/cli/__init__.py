"""The command line. Each command imports what it needs only when it runs, so that `--help` is quick."""

import multiprocessing


def main() -> None:
    multiprocessing.freeze_support()
    from viewer.cli.app import trajscope

    trajscope(prog_name="trajscope")
