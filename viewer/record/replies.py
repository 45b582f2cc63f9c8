"""Reads a run's model traffic when it is sealed, with the readers' own code, which is too heavy for the script."""

from collections.abc import Callable

from viewer.formats.kit.model_calls import reply_facts
from viewer.formats.wire.exchanges import Exchange, exchange_of
from viewer.formats.wire.settings import sampling
from viewer.formats.wire.streams import is_stream
from viewer.record.values import REPLAY, Json
from viewer.text.model_urls import model_in_url

# So that a reply is put together also where its request is no conversation.
_ANY_REQUEST = {"messages": [{"role": "user", "content": ""}]}


def read_traffic(calls: list[Json], artifact: Callable[[str], bytes]) -> dict[int, Exchange]:
    """Adds to each call what its stream says, and gives, by id, those that are turns of a conversation."""
    exchanges = {}
    for call in calls:
        reply = call.get("output")
        if call.get("body_form") == "stream":
            reply = call["output"]["stream"]
        elif call.get("body_form") == "bytes":
            reply = artifact(call[REPLAY].get("body", reply)["$artifact"]) if REPLAY in call else None
        if exchange := exchange_of(call["input"], reply, call["endpoint"]):
            exchanges[call["id"]] = exchange
        if is_stream(reply) and (exchange := exchange or exchange_of(_ANY_REQUEST, reply)):
            _describe_stream(call, exchange)
    return exchanges


def _describe_stream(call: Json, exchange: Exchange) -> None:
    call |= {name: value for name, value in reply_facts(exchange.response).items() if value}
    if call["body_form"] == "stream":
        text = "".join(part for said in exchange.replies for part in said.parts if isinstance(part, str))
        call["output"] = {"text": text, "stream": call["output"]["stream"]}
    elif call["body_form"] == "bytes" and call.pop("content_sha256", None):
        call[REPLAY]["body"], call["output"] = call["output"], exchange.response.value


def describe_models(models: Json, calls: list[Json], exchanges: dict[int, Exchange]) -> None:
    """Gives each model what its first request asked for, a live request before one that was fed back."""
    firsts = {
        call["model"]: call for call in sorted(calls, key=lambda call: (call.get("replayed", False), call["id"]))[::-1]
    }
    for name, call in firsts.items():
        sent, exchange = call["input"], exchanges.get(call["id"])
        requested = sent["model"] if isinstance(sent.get("model"), str) else model_in_url(call["endpoint"])
        parameters = exchange.parameters if exchange else None if "body_sha256" in sent else sampling(sent)
        models.setdefault(name, {}).update({"requested": requested} if requested else {}, parameters=parameters or {})
