"""What Codex says only in the text of a result: an exit code, a failure or a refusal, amid times that vary."""

import re
from dataclasses import dataclass
from typing import Any

from viewer.files.jsontext import parse_embedded

_HEADER = re.compile(
    r"((?:(?:Chunk ID|Wall time|Exit code|Original token count|Total output lines|Process (?:exited|running)"
    r"|Script (?:completed|failed|running|terminated))\b.*\n)+)Output:\n?"
)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})", re.MULTILINE)
_WALL_TIME = re.compile(r"^Wall time:? (\d{1,9}(?:\.\d+)?)", re.MULTILINE)
# Later calls name the session or cell, so this line stays.
_STILL_RUNNING = re.compile(r"^(?:Process|Script) running.*\n", re.MULTILINE)
_REFUSED = re.compile(
    r"(?:exec command|patch) rejected\b|rejected by user|user (?:rejected|cancelled) MCP tool call"
    r"|(?:\w+ failed(?s:.{0,4000}?))?Rejected\(|This action was rejected|approval policy is \w+; reject"
    r"|(?:Command|Tool call) blocked by PreToolUse hook|`.{1,2000}` rejected: "
)
_FAILED = re.compile(
    r"(?:apply_patch verification|exec_command|write_stdin|collab \w+|tool call) (?:failed|error)\b"
    r"|failed (?:to parse function arguments|in sandbox)|execution error:|unsupported (?:custom tool )?call:"
    r"|aborted(?: by user|$)|Wall time.*\naborted by user|command timed out"
)


@dataclass
class Output:
    content: Any
    exit_code: int | None = None
    has_failed: bool = False
    is_refused: bool = False
    is_running: bool = False
    seconds: float | None = None


def read_output(content: Any) -> Output:
    if isinstance(content, str):
        return _from_json(content) or _from_text(content)
    if isinstance(content, dict) and "content" in content and isinstance(content.get("success"), bool):
        output = _from_text(content["content"]) if isinstance(content["content"], str) else Output(content["content"])
        output.has_failed |= not content["success"]
        return output
    first = content[0] if isinstance(content, list) and content else None
    if isinstance(first, dict) and isinstance(first.get("text"), str) and _HEADER.match(first["text"]):
        output = _from_text(first["text"])
        output.content = [first | {"text": output.content}, *content[1:]] if output.content else content[1:]
        return output
    return Output(content)


def _from_json(text: str) -> Output | None:
    """Early versions wrap a command's output in an object."""
    value = parse_embedded(text) if text.startswith("{") and '"exit_code"' in text else None
    if not isinstance(value, dict) or value.keys() != {"output", "metadata"} or not isinstance(value["metadata"], dict):
        return None
    code, seconds = value["metadata"].get("exit_code"), value["metadata"].get("duration_seconds")
    return Output(value["output"], code, bool(code), seconds=seconds) if type(code) is int else None


def _from_text(text: str) -> Output:
    header = _HEADER.match(text)
    if header is None:
        is_refused = bool(_REFUSED.match(text))
        return Output(text, has_failed=is_refused or bool(_FAILED.match(text)), is_refused=is_refused)
    code, time, running = (pattern.search(header[1]) for pattern in (_EXIT_CODE, _WALL_TIME, _STILL_RUNNING))
    exit_code = int(code[1]) if code else None
    return Output(
        (running[0] if running else "") + text[header.end() :],
        exit_code,
        has_failed=bool(exit_code) or header[1].startswith(("Script failed", "Script terminated")),
        is_running=bool(running),
        seconds=float(time[1]) if time else None,
    )
