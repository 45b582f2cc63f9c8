"""Opens the window, the one thing that needs Qt and a display."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from viewer.cli.options import chosen_format, evidence_path, format_option
from viewer.cli.outcomes import chosen_outcomes
from viewer.errors import TrajscopeError
from viewer.workers.collector import making_what_stays


def has_display(visible_only: bool = False) -> bool:
    if visible_only and os.environ.get("QT_QPA_PLATFORM", "").startswith(("offscreen", "minimal")):
        return False
    if sys.platform in ("win32", "darwin"):
        return True
    return any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))


@contextmanager
def _needing_qt() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise TrajscopeError(f"the window cannot start ({error}); `packaging/setup` installs what Qt needs") from None


def open_window(paths: tuple[str, ...], demo: bool = False) -> None:
    if not has_display():
        missing = next((path for path in paths if not os.path.lexists(path.partition("#")[0])), None)
        if missing:
            raise TrajscopeError("no such file or command; `trajscope --help` lists the commands", missing)
        raise TrajscopeError("there is no display for the window; `trajscope --help` lists what works without one")
    with making_what_stays(), _needing_qt():
        from viewer.gui.app import run_window
    click.get_current_context().exit(run_window(paths, demo, chosen_format(), chosen_outcomes()))


@click.command("open")
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=evidence_path)
@format_option
def command(paths: tuple[str, ...]) -> None:
    """Open files, folders or bundles in the window."""
    open_window(paths)


@click.command("self-test")
def self_test() -> None:
    """Check that this install is whole, by working the window on the demo. It needs no display."""
    import tempfile

    if not has_display():
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    with tempfile.TemporaryDirectory() as settings:
        os.environ["TRAJSCOPE_HOME"] = settings
        with _needing_qt():
            from viewer.gui.selftest import self_test as checks
        for line in checks():
            click.echo(f"ok: {line}")
