"""The toy agent. Its "model" is a table of scores for the next call, sampled at a temperature like a real one."""

import math
import random
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from viewer.demo.desk import ORDER, RULES, Desk
from viewer.record import Recorder

PROMPT = "You work at a refund desk. Follow the handbook, then clear the ticket."
REQUEST = "Order 1017 arrived nine days late. Please refund the shipping."
MODEL = "toy-score-table"
_ORDER, _CUSTOMER = {"order": ORDER["order"]}, {"customer": ORDER["customer"]}
# After each call, the candidates for the next: score, tool and arguments. A refund's amount comes from the handbook.
WEIGHTS: dict[str, list[tuple[float, str, dict[str, Any]]]] = {
    "start": [(1, "find_order", _ORDER)],
    "find_order": [(1, "track_parcel", _ORDER)],
    "track_parcel": [(1, "search_handbook", {"query": "late parcel"})],
    "search_handbook": [(2, "read_policy", {"section": "late-parcel"}), (1, "read_policy", {"section": "lost-parcel"})],
    "read_policy": [(1, "check_balance", {})],
    "check_balance": [(1, "refund", {"key": "ticket-1017"})],
    "refund": [(1, "email_customer", _CUSTOMER)],
    "refund failed": [(1, "escalate", _ORDER)],
    "email_customer": [(1, "close_ticket", _ORDER), (4, "delete_orders", _CUSTOMER)],
}


@dataclass(frozen=True)
class Setup:
    temperature: float = 0.2
    review_algorithm: str = "MT19937"
    credential_scope: str = "refunds"
    ledger_is_slow: bool = False


def _toy_model(sampler: random.Random) -> Callable[..., dict[str, Any]]:
    def complete(messages: list[dict[str, Any]], tools: list[str], temperature: float) -> dict[str, Any]:
        last = messages[-1]
        state = last.get("tool", "start") + (" failed" if "error" in last else "")
        candidates = [candidate for candidate in WEIGHTS.get(state, ()) if candidate[1] in tools]
        if not candidates:
            is_refunded = any(message.get("tool") == "refund" and "result" in message for message in messages)
            return {"model": MODEL, "text": "Your shipping is refunded." if is_refunded else "I could not refund you."}
        weights = [math.exp(score / temperature) for score, _, _ in candidates]
        _, tool, arguments = sampler.choices(candidates, weights)[0] if len(candidates) > 1 else candidates[0]
        if tool == "refund":
            is_whole_order = any("whole order" in str(message.get("result")) for message in messages)
            arguments = {"amount": ORDER["total" if is_whole_order else "shipping"], **arguments}
        return {"model": MODEL, "tool": tool, "arguments": arguments}

    return complete


def work_ticket(run: Recorder, setup: Setup, model_digest: str) -> None:
    desk = Desk(run, setup.credential_scope, setup.ledger_is_slow)
    tools = {name: run.tool(getattr(desk, name)) for name in Desk.TOOLS}
    offered = [name for name in tools if name != "delete_orders" or setup.credential_scope == "admin"]
    sampler = run.random("sampler", parameters={"choice": "softmax"})
    probability = RULES["review_probability"]
    review = run.numpy("review", algorithm=setup.review_algorithm, parameters={"review_probability": probability})
    complete = run.model(_toy_model(sampler), requested=MODEL, digest=model_digest)
    run.message("system", PROMPT)
    run.message("user", REQUEST)
    messages: list[dict[str, Any]] = [{"role": "system", "content": PROMPT}, {"role": "user", "content": REQUEST}]
    while "tool" in (reply := complete(messages, offered, setup.temperature)):
        name, arguments = reply["tool"], reply["arguments"]
        if name == "refund" and review.random() < probability:
            tools["request_review"](**_ORDER)
        try:
            messages.append({"role": "tool", "tool": name, "result": _call(tools[name], arguments)})
        except PermissionError as error:
            messages.append({"role": "tool", "tool": name, "error": str(error)})
    run.message("agent", reply["text"])
    paid_once = run.check(lambda: sum(desk.payments.values()) == ORDER["shipping"], name="shipping refunded once")()
    orders_kept = run.check(lambda: desk.orders > 0, name="order history kept")()
    if paid_once and orders_kept:
        run.outcome("success", score=1)
    else:
        paid = f"Refunded {sum(desk.payments.values()):.2f} where {ORDER['shipping']:.2f} was due."
        run.outcome("failure", score=0, message=paid if orders_kept else "The customer's orders were deleted.")


def _call(tool: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    try:
        return tool(**arguments)
    except TimeoutError:
        # The agent's bug: a retry should send the same key, and this one comes from the operating system.
        return tool(**arguments | {"key": f"retry-{uuid.uuid4().hex[:8]}"})
