"""What benchmark harnesses record beside a transcript, under the names that the rest of the program looks for."""

import re
from collections.abc import Iterable
from typing import Any

from viewer.formats.draft import Draft, section
from viewer.formats.node import Node
from viewer.model.manifest import Json

_PATCH = re.compile(r"^(?:diff --git |--- \S.*\n\+\+\+ \S)", re.MULTILINE)
_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,10})(?:\.0)?")
_CHANGES_FOLDER = re.compile(r"\b(?:cd|pushd)\b")


def add_submission(draft: Draft, at: Node, content: Any) -> None:
    """A harness hands in whatever the agent gave it, which may be an answer or an error instead of a patch."""
    if content:
        is_patch = isinstance(content, str) and _PATCH.search(content)
        draft.add("artifact", at, name="submission.patch" if is_patch else "submission", content=content)


def totals(input_tokens: Any = None, output_tokens: Any = None, cost: Any = None) -> Json | None:
    """For `capture.source.totals`: what the log says that the whole run used. Harnesses write 0 for "not counted"."""
    amounts = {"input_tokens": input_tokens, "output_tokens": output_tokens, "cost": cost}
    return section(**{name: amount for name, amount in amounts.items() if type(amount) in (int, float) and amount > 0})


def total_of(amounts: Iterable[Node]) -> float:
    return sum(amount.lenient().number() or 0 for amount in amounts)


def exit_fields(code: Any, error: Any = None) -> Json:
    """An observation's `exit_code` and `error`."""
    if code is not None and type(code) is not int:
        # A pass through a data frame or a table turns 1 into 1.0 or "1".
        whole = _WHOLE_NUMBER.fullmatch(str(code))
        code = int(whole[1]) if whole else None
    return {"exit_code": code, "error": error or bool(code) or None}


class WorkingFolder:
    """Follows a shell whose log says where it was after each command."""

    def __init__(self, start: str | None = None) -> None:
        self.start = self.now = start

    def after(self, command: Any, folder: str | None) -> None:
        if self.now is None and not _CHANGES_FOLDER.search(str(command)):
            self.start = folder
        self.now = folder or self.now
