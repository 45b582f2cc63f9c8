"""The `trajscope` command group: dispatch, and the one place where errors become messages and exit codes."""

import inspect
import io
import json
import os
import signal
import sys
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NoReturn

import click

from viewer import __version__
from viewer.cli import light
from viewer.cli.exits import Exit
from viewer.cli.options import JSON_OWED, format_option
from viewer.cli.outcomes import outcomes_option
from viewer.cli.wildcards import with_evidence_expanded
from viewer.errors import TrajscopeError
from viewer.text import visible

_IS_LIGHT = find_spec("viewer.gui") is None
_LIGHT_HELP = "Record, replay, seal and verify AI-agent runs. This is the light install.\n\n"
_GET_THE_REST = (
    "For the window and the other commands, install the full package from trajscope's repository: "
    "`pip install git+URL`, or `pip install .` in a clone"
)


class _Group(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Anything that is not a command is a path for the window."""
        if args[0] in self.commands or args[0].startswith("-"):
            name, command, args = super().resolve_command(ctx, args)
        elif _IS_LIGHT and ctx.resilient_parsing:
            return None, None, args
        else:
            # An empty name keeps usage messages from showing a command that does not exist.
            name, command = "", _window(args[0])
        return name, command, with_evidence_expanded(command, args) if command else args

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        # Unwinding on a request to stop lets the spool be removed.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            try:
                return super().invoke(ctx)
            finally:
                if sys.stdout is not None:
                    sys.stdout.flush()
        except TrajscopeError as error:
            _could_not_run(ctx, error)
        # click would exit with 1.
        except BrokenPipeError:
            # What is still buffered would fail again on the way out.
            for descriptor in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
            ctx.exit(Exit.OUTPUT_CLOSED)
        except (KeyboardInterrupt, click.Abort):
            ctx.exit(Exit.INTERRUPTED)
        except (click.ClickException, click.exceptions.Exit):
            raise
        # Python would exit with 1, which scripts read as "rejected".
        except Exception as error:
            if os.environ.get("TRAJSCOPE_DEBUG"):
                raise
            cause = f"{type(error).__name__}: {error}"
            _could_not_run(ctx, TrajscopeError(f"unexpected error ({cause}); set TRAJSCOPE_DEBUG=1 for details"))


def _window(asked_for: str | None = None) -> click.Command:
    if _IS_LIGHT:
        names = ", ".join(sorted(trajscope.commands))
        message = f"this light install has only {names}. {_GET_THE_REST}"
        raise TrajscopeError(message, asked_for)
    from viewer.cli.window import command

    return command


def _could_not_run(context: click.Context, error: TrajscopeError) -> NoReturn:
    if context.meta.get(JSON_OWED):
        problem = {"file": error.file or "", "line": error.line, "message": error.message}
        # The failure may be that of standard output itself.
        with suppress(OSError):
            click.echo(json.dumps({"problems": [problem]}, indent=2))
    click.echo(f"trajscope: {visible(str(error))}", err=True)
    context.exit(Exit.COULD_NOT_RUN)


@click.group(
    cls=_Group,
    invoke_without_command=True,
    subcommand_metavar="[PATH]... | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="trajscope")
@format_option
@outcomes_option
@click.pass_context
def trajscope(context: click.Context) -> None:
    """A forensic viewer for AI-agent runs. With paths and no command, it opens them in the window.

    RUN is PATH, or PATH#RUN_ID where the path holds several runs.

    Exit codes: 0 same, admissible or done; 1 different or rejected; 2 could not run; 3 undetermined.
    """
    if context.invoked_subcommand is None:
        context.invoke(_window(), paths=())


for _command in light.COMMANDS:
    trajscope.add_command(_command)
if _IS_LIGHT:
    trajscope.help = f"{_LIGHT_HELP}{_GET_THE_REST}.\n" + inspect.cleandoc(str(trajscope.help)).partition("\n")[2]
    trajscope.subcommand_metavar = "COMMAND [ARGS]..."
else:
    from viewer.cli import full

    for _command in full.COMMANDS:
        trajscope.add_command(_command)
