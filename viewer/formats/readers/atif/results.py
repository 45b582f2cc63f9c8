"""How a call ended. ATIF has no field for it, so each converter keeps its agent's own way of saying so."""

import re
from typing import Any

from viewer.formats.kit.benchmarks import exit_fields
from viewer.formats.node import Node
from viewer.model.manifest import Json

_EXIT_CODE = re.compile(
    # Codex, in its header.
    r"\A(?:(?:Chunk ID|Wall time): .*\n)*(?:Process exited with code|Exit code:?) (-?\d{1,9})$"
    # mini-swe-agent.
    r'|\A(?:<returncode>|\{\s*"returncode": )(-?\d{1,9})',
    re.MULTILINE,
)
# OpenHands, on the last line.
_CLOSING_EXIT_CODE = re.compile(r"\[(?:The command completed|Command finished) with exit code (\d{1,9})\.?\]\s*\Z")
_FAILED = "[error] tool reported failure"
_REFUSED = ("The user doesn't want to proceed with this tool use", "exec command rejected by user", "patch rejected")


def ending_of(step: Node, result: Node, call_id: str | None, content: Any) -> Json:
    """An observation's `exit_code` and `error`."""
    extra, text = step["extra"].lenient(), content if isinstance(content, str) else ""
    layers = [result["extra"].lenient(), extra["tool_call_details"][call_id or ""]]
    # Older converters wrote a step for each call, and put these facts on the step.
    if len(step["tool_calls"].each()) == 1:
        layers.append(extra)
    layers = [layer for layer in layers if layer]
    layers += [layer.first("tool_result_metadata", "metadata") for layer in layers]
    code = next((code for layer in layers if (code := layer.get_first("exit_code", "exitCode")) is not None), None)
    if code is None and (match := _EXIT_CODE.match(text) or _CLOSING_EXIT_CODE.search(text[-200:])):
        code = int(next(filter(None, match.groups())))
    return exit_fields(code, text.endswith(_FAILED) or any(map(_says_failed, layers)))


def _says_failed(facts: Node) -> bool:
    is_flagged = any(map(facts.get, ("is_error", "tool_result_is_error", "error")))
    return is_flagged or facts.get("success") is False or facts.get("status") in ("error", "failed")


def is_refusal(content: Any) -> bool:
    return isinstance(content, str) and content.startswith(_REFUSED)
