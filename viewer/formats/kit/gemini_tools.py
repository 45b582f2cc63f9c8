"""Results and context as Gemini CLI writes them, and Qwen Code, which began as a copy of it."""

import re
from typing import Any

from viewer.formats.kit.sessions import Session, exit_code_in
from viewer.formats.node import Node

_EXIT_CODE = re.compile(
    r"(?:\A|\n)Exit Code: (-?\d{1,10})(?:\n(?:Signal|Background PIDs|Process Group PGID): .*|\n</\w+>)*\s*\Z"
)
_REFUSED = re.compile(
    r"\[Operation Cancelled\] Reason: User (?:did not allow|denied)"
    r"|Tool execution (?:for .{0,200} )?(?:denied|blocked|requires user confirmation)"
    r"|.{0,200} requires permission to use .{0,200}, but that permission was declined"
    r"|Tool .{0,200} is denied by permission rules"
)
_REFUSED_TYPES = ("execution_denied", "policy_violation")


def add_response(session: Session, at: Node, call_id: str | None, parts: Node, state: Node) -> None:
    """`parts` is what went back to the model, and `state` has the call's `status` and what the user was shown."""
    state, (output, error) = state.lenient(), _output_and_error(parts.lenient())
    if state.get("status") in ("error", "cancelled"):
        error = error or state["error"].text_at("message") or state.text_at("error") or True
    if output is None:
        output = state.get("resultDisplay")
    call = session.open_call(call_id) or {}
    said = error if isinstance(error, str) else output
    session.result(
        at,
        call_id,
        output,
        error,
        exit_code_in(said, _EXIT_CODE) if call.get("name") == "run_shell_command" else None,
        state.get("errorType") in _REFUSED_TYPES or bool(error and _REFUSED.match(str(said))),
    )


def _output_and_error(parts: Node) -> tuple[Any, Any]:
    outputs, error = [], None
    for part in parts.each():
        if not (answer := part["functionResponse"]):
            outputs.append(part.get("text") or part.value)
            continue
        response = answer["response"]
        error, given = error or response.get("error"), response.without()
        outputs.append(given.popitem()[1] if list(given) in (["output"], ["error"]) else response.value)
        if answer.has("parts"):
            outputs += [extra.value for extra in answer["parts"]]
    return outputs[0] if len(outputs) == 1 else outputs or None, error
