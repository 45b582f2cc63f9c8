"""What Claude Code says only in the text of a result: a refusal, an exit code, or that the rest is in a file."""

import re
from typing import Any

from viewer.formats.draft import Draft
from viewer.formats.node import Node
from viewer.formats.source import Source
from viewer.formats.wire.chat import Result

_REFUSED = re.compile(
    r"(?:<tool_use_error>|Error: )?(?:"
    r"The user doesn['’]t want to (?:proceed with this tool use|take this action)"
    r"|User rejected "
    r"|Claude requested permissions to "
    r"|Permission (?:to|for) (?s:.{0,2000}?) (?:has been|was) (?:auto-)?denied"
    r"|(?:Hook )?PreToolUse:\S+ (?:hook |denied)"
    r"|\S+ operation blocked by hook"
    r"|This (?:Bash )?command (?:requires approval|contains multiple operations)"
    r"|.{1,400} was blocked\. For security"
    r"|File is in a directory that is denied by your permission settings"
    r")"
)
# The call had been allowed, and may have begun.
_STOPPED = ("interrupted", "cancelled")
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\b")
_SAVED = re.compile(r"<persisted-output>\s.{0,200}?saved to: .*?([^/\\\n]+?)\s*\n", re.IGNORECASE)


def is_preview(text: str) -> bool:
    return text.startswith("<persisted-output>")


def add_result(draft: Draft, main: Source, line: Node, result: Result, is_denied: bool, place: dict[str, Any]) -> None:
    """`is_denied` is what the end of a printed session says of the call."""
    output, exit_code, is_cut = result.output, None, None
    text = output if type(output) is str else ""
    if result.error:
        denial = line.get("toolDenialKind")
        is_denied = denial not in _STOPPED if denial else is_denied or bool(_REFUSED.match(text))
        exit_code = int(match[1]) if (match := _EXIT_CODE.match(text)) else None
    if is_denied and (call := draft.open_call(result.id, place["parent"])):
        call["accepted"] = False
    if is_preview(text):
        whole = _saved_output(draft, main, text)
        output, is_cut = (output, True) if whole is None else (whole, None)
    # Even a preview says whether the call failed.
    error = result.error or (False if is_cut else None)
    draft.add_result(
        result.at, output, result.name, id=result.id, error=error, exit_code=exit_code, truncated=is_cut, **place
    )


def _saved_output(draft: Draft, main: Source, preview: str) -> str | None:
    """Only the file's name is taken from the preview, whose path is that of another machine."""
    if not (match := _SAVED.match(preview)):
        return None
    session = ".." if main.location.parent.name == "subagents" else main.location.stem
    location = main.log.find(main.location.parent, f"{session}/tool-results/{match[1]}")
    if location is None:
        return None
    draft.uses(source := main.log.open(location, is_json=False))
    return None if source.records.lost else source.data.decode(errors="backslashreplace")
