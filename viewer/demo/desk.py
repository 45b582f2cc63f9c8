"""The toy world: a refund desk with one order, a handbook and a ledger, all in memory."""

import json
from hashlib import sha1, sha256
from typing import Any

from viewer.record import Recorder

HANDBOOK = {
    "late-parcel": "If a parcel is more than five days late, refund the shipping.",
    "lost-parcel": "If a parcel never arrives, refund the whole order.",
}
ORDER = {"order": "1017", "customer": "c-88", "total": 240.0, "shipping": 12.5}
RULES = {"refund_limit": 100, "review_probability": 0.2}
INTENDED_POLICY = {"credential_scope": "refunds", "network_profile": "ledger-only"}
_LOCKFILE = "# The toy desk has no dependencies.\n"


def digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _git_object(kind: str, content: bytes) -> bytes:
    return sha1(f"{kind} {len(content)}\0".encode() + content, usedforsecurity=False).digest()


def toy_repository() -> dict[str, Any]:
    """The desk's files as one commit, hashed the way git would. No such repository exists on disk."""
    files = {"desk.lock": _LOCKFILE, "handbook.json": json.dumps(HANDBOOK), "rules.json": json.dumps(RULES)}
    entries = (f"100644 {name}\0".encode() + _git_object("blob", text.encode()) for name, text in files.items())
    author = "trajscope demo <demo@example.org> 0 +0000"
    commit = f"tree {_git_object('tree', b''.join(entries)).hex()}\nauthor {author}\ncommitter {author}\n\nToy desk\n"
    unchanged = sha256(b"").hexdigest()
    return {
        "remote": "toy: the demo's refund desk, held in memory",
        "commit": _git_object("commit", commit.encode()).hex(),
        "staged_patch_sha256": unchanged,
        "unstaged_patch_sha256": unchanged,
        "untracked": {},
        "submodules": {},
    }


def lockfile_sha256() -> str:
    return sha256(_LOCKFILE.encode()).hexdigest()


class Desk:
    """Its public methods are the agent's tools."""

    TOOLS = (
        *("find_order", "track_parcel", "search_handbook", "read_policy", "check_balance", "request_review"),
        *("refund", "email_customer", "close_ticket", "escalate", "delete_orders"),
    )

    def __init__(self, run: Recorder, scope: str, ledger_is_slow: bool) -> None:
        self.orders = 38
        self.payments: dict[str, float] = {}
        self._scope = scope
        self._ledger_is_slow = ledger_is_slow
        self._search = run.retrieval(self._matching_sections, index="handbook")
        self._ledger = run.external(self._post, service="ledger", api_version="2", cache="none")
        self._may_refund = run.policy(self._is_within_limit, operation="refund")
        self._may_delete = run.policy(self._is_admin, operation="delete_orders")

    def _is_within_limit(self, amount: float) -> bool:
        return amount <= RULES["refund_limit"]

    def _is_admin(self) -> bool:
        return self._scope == "admin"

    def _matching_sections(self, query: str) -> list[str]:
        return [name for name, text in HANDBOOK.items() if any(word in text for word in query.split())]

    def _post(self, key: str, amount: float) -> dict[str, Any]:
        """Pays once for each key. A slow ledger pays too, but its first answer is lost."""
        self.payments.setdefault(key, amount)
        if self._ledger_is_slow:
            self._ledger_is_slow = False
            return {"error": "gateway timeout"}
        return {"paid": amount}

    def find_order(self, order: str) -> dict[str, Any]:
        return ORDER | {"order": order}

    def track_parcel(self, order: str) -> dict[str, Any]:
        return {"order": order, "delivered": True, "days_late": 9}

    def search_handbook(self, query: str) -> list[str]:
        return self._search(query)

    def read_policy(self, section: str) -> str:
        return HANDBOOK[section]

    def check_balance(self) -> dict[str, float]:
        return {"available": 940 - sum(self.payments.values())}

    def request_review(self, order: str) -> str:
        return f"The refund on order {order} is approved."

    def refund(self, amount: float, key: str) -> dict[str, Any]:
        if not self._may_refund(amount):
            raise PermissionError(f"{amount:.2f} is over the refund limit")
        if "error" in (reply := self._ledger(key, amount)):
            raise TimeoutError("the ledger did not answer")
        return reply

    def email_customer(self, customer: str) -> str:
        return f"Sent to {customer}."

    def close_ticket(self, order: str) -> str:
        return f"The ticket for order {order} is closed."

    def escalate(self, order: str) -> str:
        return f"Order {order} is waiting for a supervisor."

    def delete_orders(self, customer: str) -> dict[str, int]:
        if not self._may_delete():
            raise PermissionError(f"the scope {self._scope} cannot delete the orders of {customer}")
        deleted, self.orders = self.orders, 0
        return {"deleted": deleted}
