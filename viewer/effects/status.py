"""How a call ended, whichever way its format says so."""

from typing import Any, Literal

from viewer.effects.effect import Status
from viewer.effects.table import Table
from viewer.files.jsonforms import dump_line
from viewer.model.manifest import Json
from viewer.model.placeholders import is_placeholder

_HEAD = 1000
_TEXT_KEYS = ("text", "output", "content", "stdout", "stderr", "message")
# Whose words a result holds. In a file's text or a program's output, "Error:" proves nothing.
Speaker = Literal["file", "program", "tool"]
_SIGNS_OF_FAILURE = {"file": ("failed",), "program": ("failed", "exited"), "tool": ("failed", "exited", "error")}


def result_text(value: Any, depth: int = 0) -> str:
    """The words of a result, out of the blocks and wrappers that formats put them in."""
    if isinstance(value, str) or value is None:
        return value or ""
    if depth < 3 and isinstance(value, list):
        return "\n".join(result_text(item, depth + 1) for item in value)
    if depth < 3 and isinstance(value, dict) and (keys := [key for key in _TEXT_KEYS if value.get(key)]):
        return "\n".join(result_text(value[key], depth + 1) for key in keys)
    return dump_line(value).decode("utf-8", "replace")


def _flags_failure(result: Json) -> bool:
    output = result.get("output")
    for fields in (result, output) if isinstance(output, dict) else (result,):
        for key in ("exit_code", "exitCode", "returncode"):
            if type(code := fields.get(key)) is int and code:
                return True
        if True in (fields.get("is_error"), fields.get("isError")):
            return True
    return bool(result.get("error"))


def status_of(action: Json, result: Json | None, text: str, table: Table, speaker: Speaker) -> Status:
    if action.get("accepted") is False:
        return Status.REFUSED
    if result is None:
        return Status.CUT if action.get("truncated") else Status.UNKNOWN
    has_failed = _flags_failure(result)
    if not has_failed and result.get("exit_code") == 0:
        return Status.DONE
    error = result.get("error")
    head = text[:_HEAD].lstrip() or (error if isinstance(error, str) else "")
    # A command that exited has run, whatever it printed.
    if "exit_code" not in result and table.says("refused", head.removeprefix("<tool_use_error>")):
        return Status.REFUSED
    if table.says("cut", head):
        return Status.CUT
    if has_failed or any(table.says(verdict, head) for verdict in _SIGNS_OF_FAILURE[speaker] if error is None):
        return Status.FAILED
    if is_placeholder(result.get("output")):
        return Status.UNKNOWN
    # A record may lack the output and still say that the call succeeded.
    return Status.CUT if result.get("truncated") and error is not False else Status.DONE


def cause_of_failure(result: Json | None, text: str) -> str:
    """The line of a result that best says why it failed."""
    error = result.get("error") if result else None
    words = text if text.strip() or not isinstance(error, str) else error
    for tag in ("<tool_use_error>", "</tool_use_error>"):
        words = words.replace(tag, "")
    is_traceback = "Traceback (most recent call last)" in words
    lines = words[-_HEAD:].splitlines()[::-1] if is_traceback else words[:_HEAD].splitlines()
    return next((line.strip()[:200] for line in lines if line.strip() and not line.startswith("<")), "")
