"""Replay as a front end offers it: the command line for a step, and the repeats among the open runs.

The line is pasted into a shell, so evidence has no say in it beyond a quoted path and a plain id. The command that is
replayed is only ever what the user typed.
"""

import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from viewer.errors import TrajscopeError
from viewer.load.reference import cite, cite_by_hash
from viewer.model.run import Form, Integrity, Run
from viewer.present.selection import Selection
from viewer.text import one_line

if TYPE_CHECKING:
    from viewer.record.repeats import Experiment

_PLAIN = re.compile(r"[\w.:-]+", re.ASCII)
# What cmd or PowerShell acts on even between double quotes.
_LIVE_ON_WINDOWS = re.compile(r'["“”„$`%!]|\\$')


def is_replayable(run: Run) -> bool:
    if run.provenance.form is not Form.SEALED or b'"arguments_sha256"' not in run.manifest_json:
        return False
    from viewer.record.opening import is_of_command

    return is_of_command(run.raw_manifest())


def place_to_replay(selection: Selection) -> tuple[Run, int] | None:
    """Of a step that a run shares with its own replays, it is the original's."""
    if not selection.runs:
        return None
    if len(selection.nodes) == 1:
        original = next((run for run in selection.runs if b'"replay_of"' not in run.manifest_json), None)
        selection = selection.comparing(original, original) if original else selection
    run, step = selection.place()
    return (run, step) if step and is_replayable(run) else None


def replay_line(run: Run, step: int, output: str, changes: Sequence[str], repeats: int, command: str) -> str:
    """`changes` are NAME=VALUE, and `command` is already written for the shell."""
    if run.integrity is Integrity.BROKEN:
        raise TrajscopeError("This run's seal is broken, so it cannot be replayed.")
    for change in changes:
        name, _, value = change.partition("=")
        if not (name.strip() and value.strip()):
            raise TrajscopeError(f"Write {one_line(change, 40)} as NAME=VALUE, such as temperature=1.5.")
    if repeats and not changes:
        raise TrajscopeError("Repeats compare a change with no change, so they need one.")
    if not output:
        raise TrajscopeError("Choose where to write the results.")
    origin = cite(run, None) if _PLAIN.fullmatch(run.recorded_id) else cite_by_hash(run)
    words = ["trajscope", "replay", origin, "-o", output, "--run-tools", "--from-step", str(step)]
    words += [word for change in changes for word in ("--set", change)]
    words += ["--repeats", str(repeats)] if repeats else []
    return f"{' '.join(map(_quoted, words))} -- {command}"


def _quoted(word: str) -> str:
    is_windows = sys.platform == "win32"
    # A terminal acts on a control character before any shell sees the quotes around it.
    if not word.isprintable() or (is_windows and _LIVE_ON_WINDOWS.search(word)):
        raise TrajscopeError(f"{one_line(word, 200)} cannot be quoted safely for a shell; give it a plainer name.")
    if is_windows:
        return word if _PLAIN.fullmatch(word) else f'"{word}"'
    # fish lets a backslash escape a single quote, so backslashes stay outside them.
    return r"\\".join(shlex.quote(part) if part else "" for part in word.split("\\"))


def repeats_among(runs: Iterable[Run]) -> list[Run]:
    """An altered run does not count."""
    return [run for run in runs if run.summary.is_repeat and run.integrity is not Integrity.BROKEN]


def open_experiments(repeated: Sequence[Run], about: Sequence[Run] = ()) -> "list[Experiment]":
    """Those that any of `about` is the original or a part of; without it, all."""
    if not repeated or (about and not any(b'"arguments_sha256"' in run.manifest_json for run in about)):
        return []
    from viewer.record.repeats import experiments

    ids = {run.recorded_id for run in about}
    found = experiments(run.raw_manifest() for run in repeated)
    return [
        one for one in found if not about or one.original in ids or any(ids & arm.keys() for arm in one.arms.values())
    ]
