"""Makes a run of a conversation's requests and replies."""

from itertools import takewhile
from typing import Any

from viewer.formats.draft import Draft, optional_digest, prompt_task, reward_outcome, section, stated
from viewer.formats.kit.model_calls import ModelCalls, reply_facts
from viewer.formats.node import Node, record_type
from viewer.formats.wire.chat import SYSTEM_ROLES, Said, add_said, add_text, is_message, opening_of
from viewer.formats.wire.conversations import Turn
from viewer.formats.wire.exchanges import Exchange
from viewer.formats.wire.settings import PARAMETERS, sampling
from viewer.model.manifest import Json
from viewer.text.times import time_text

# A wrapper mixes the request's parameters with fields of its own, so only these are taken from it.
_PARAMETERS = (
    *PARAMETERS,
    *("maxTokens", "maxOutputTokens", "topP", "topK", "stopSequences", "additionalModelRequestFields"),
)
# Any other role is the name of an agent in a team.
_ROLES = (None, "agent", "user", "tool", *SYSTEM_ROLES, "environment", "observation", "ipython", "tool_response")


class ChatRun:
    def __init__(self, draft: Draft, is_traffic: bool) -> None:
        self._draft, self._is_traffic = draft, is_traffic
        self._calls = ModelCalls(draft)
        self._first: Node | None = None
        self._last_error: Any = None

    def add(self, entry: Node, turn: Turn) -> None:
        """`entry` is the record that holds the exchange."""
        self._first = entry if self._first is None else self._first
        for said in turn.new:
            self._add_history(said)
        exchange, options = turn.exchange, entry["kwargs"].lenient()
        echoed, given = exchange.response.lenient(), exchange.parameters or {}
        requested = exchange.requested or options.text_at("model")
        parameters = sampling(
            None if self._is_traffic else {key: echoed.get(key) for key in _PARAMETERS},
            {key: given.get(key) for key in _PARAMETERS} if exchange.request is entry else given,
            options.value,
        )
        tools = exchange.tools or options.get("tools") or echoed.get("tools")
        self._last_error = _error(entry.lenient(), echoed)
        if exchange.response or self._last_error:
            self._add_reply(entry, exchange, requested, parameters, tools)
        else:
            self._calls.declare(requested, parameters)
            self._calls.tools = self._calls.tools or (tools if isinstance(tools, list) else None)

    def _add_history(self, said: Said) -> None:
        draft, fields = self._draft, said.at.value if isinstance(said.at.value, dict) else {}
        time, start = time_text(fields["timestamp"]) if "timestamp" in fields else None, len(draft.events)
        # pydantic-ai keeps the facts of each call on its reply.
        if fields.get("kind") == "response":
            self._calls.add(said.at, output=fields.get("parts"), time=time, **reply_facts(said.at))
        if said.role in _ROLES:
            add_said(draft, said, time=time)
        else:
            said.role = "agent"
            add_said(draft, said, time=time, agent=fields.get("role"))
            draft.mark_new(*(event for event in draft.events[start:] if event["type"] == "message"))
        if len(draft.events) == start and fields.keys() - {"role", "id", "name"} and not is_message(said.at):
            draft.unread(said.at, record_type(said.at))

    def _add_reply(self, entry: Node, exchange: Exchange, requested: str | None, parameters: Any, tools: Any) -> None:
        response, replies, echoed = exchange.response, exchange.replies, exchange.response.lenient()
        time = echoed.first("created", "created_at").time() or _time(entry.lenient())
        # A rollout gives several turns as one response, and the input of each is not recorded.
        is_one_turn = not any(said.results for said in replies)
        self._calls.add(
            response,
            requested,
            parameters,
            tools,
            time=time,
            input=exchange.sent if is_one_turn else None,
            output=[said.at.value for said in replies] or echoed.text(),
            error=self._last_error,
            truncated=not exchange.is_whole or None,
            **reply_facts(response),
        )
        if not exchange.is_whole:
            response.fault("is a stream that is cut off or damaged")
        for said in replies:
            add_said(self._draft, said, time=time)
        for item in echoed["output"] if isinstance(echoed.get("output"), list) else ():
            if not is_message(item) and item.get("type") not in ("mcp_list_tools", "compaction"):
                self._draft.unread(item, record_type(item))
        if replies or self._last_error or not exchange.is_whole:
            return
        if echoed.text() is not None and not self._is_traffic:
            add_text(self._draft, response, "agent", echoed.text())
        elif response.value and echoed.get_first("choices", "output", "candidates") != []:
            self._draft.unread(response, "reply")

    def finish(self) -> Draft:
        assert self._first is not None
        draft, calls, entry = self._draft, self._calls, self._first.lenient()
        system, prompt = opening_of(draft)
        opening = takewhile(lambda event: event["type"] == "message" and event.get("role") != "agent", draft.events)
        further = [event["text"] for event in opening if event.get("role") == "user"][1:]
        listed = None if self._is_traffic else (calls.models or {}).get("main", {}).get("served")
        died = section(status="error", message=str(self._last_error)) if self._last_error else None
        draft.manifest = stated(
            {
                "started": next((event["time"] for event in draft.events if "time" in event), None),
                "task": prompt_task(prompt, system, calls.tools, *further),
                "agent": section(prompt_sha256=optional_digest(system), tools=calls.tools),
                "models": calls.models,
                "capture": section(
                    boundaries=["model", "tool"] if self._is_traffic else ["tool"],
                    source=section(listed_model=listed, id=entry.get("id")),
                ),
                "outcome": reward_outcome(entry["reward"].number()) or died,
            }
        )
        return draft


def _time(entry: Node) -> str | None:
    return entry.first("timestamp", "startedDateTime", "recorded_at").time() or entry["request"]["timestamp"].time()


def _error(entry: Node, reply: Node) -> Json | str | None:
    status = entry["response"].first("status_code", "status") or entry.first("status_code", "status")
    code = (status["code"] or status).number() or 0
    refusal = " ".join(filter(None, [f"HTTP {code}", reply.text_at("message")])) if code >= 400 else None
    error: Json | str | None = reply.get("error") or entry.get("errorCode") or refusal
    return error
