"""Reads a run's model traffic when it is sealed, with the readers' own code, which is too heavy for the script."""

from collections.abc import Callable

from viewer.formats.kit.model_calls import reply_facts
from viewer.formats.wire.exchanges import Exchange, exchange_of
from viewer.formats.wire.settings import sampling
from viewer.formats.wire.streams import is_stream
from viewer.record.traffic.request import Request, generates
from viewer.record.values import REPLAY, Json, encode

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


def describe_models(models: Json, calls: list[Json]) -> None:
    """Gives each model what its first request asked for, a live request before one that was fed back."""
    firsts: dict[str, Json] = {}
    for call in sorted(calls, key=lambda call: call.get("replayed", False)):
        firsts.setdefault(call["model"], call)
    for name, call in firsts.items():
        models.setdefault(name, {}).update(_described(_request(call)))


def name_models(manifest: Json, calls: list[Json]) -> None:
    """The same for a command's run, by the order of its steps and not by which thread was quicker.

    A what-if's models are the original's with its changes, so that these alone show as drift.
    """
    declared, changes = manifest["models"], manifest.get("replay_of", {}).get("set")
    names: dict[str | None, str] = {}
    models: Json = {}
    for call in calls:
        request = _request(call)
        # A live request of a what-if names the new model.
        wanted = request.model if call.get("replayed") else declared.get(call["model"], {}).get("requested")
        call["model"] = name = names.setdefault(wanted, wanted if wanted and names else "main")
        if name not in models:
            is_changed = changes and request.fields and generates(request.endpoint)
            models[name] = _described(request.changed(changes) if is_changed else request)
    manifest["models"] = models


def _request(call: Json) -> Request:
    body = None if call["input"].keys() <= {"body", "body_sha256"} else encode(call["input"])
    return Request("POST", call["endpoint"], {}, body.encode("utf-8", "backslashreplace") if body else None)


def _described(request: Request) -> Json:
    exchange = exchange_of(request.fields, None, request.endpoint)
    parameters = exchange.parameters if exchange else sampling(request.fields)
    return ({"requested": request.model} if request.model else {}) | {"parameters": parameters or {}}
