"""Wraps the program's functions, synchronous or not, at each kind of boundary."""

import inspect
import json
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from viewer.record.models import declare_model, describe_reply, sampling_parameters
from viewer.record.session import Session
from viewer.record.values import Json, encode, error_fields, plain, rebuilt_error, restorer

Function = Callable[..., Any]


def _wrap(
    session: Session,
    function: Function,
    question: Callable[[Json], Json],
    answer: Callable[[Any], Json],
    recorded_value: Callable[[Json], Any],
) -> Function:
    bind, rebuild, scope = _binder(function), restorer(function), session.scope

    def feed_back(event: Json) -> Any:
        if "error_types" in event:
            raise rebuilt_error(event)
        return rebuild(recorded_value(event))

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if not session.records():
            return function(*arguments, **keywords)
        crossing = session.ask(question(bind(arguments, keywords)))
        if crossing.answer is not None:
            return feed_back(crossing.answer)
        token = scope.set(crossing)
        try:
            value = function(*arguments, **keywords)
        except BaseException as error:
            session.answer(crossing, error_fields(error))
            raise
        finally:
            scope.reset(token)
        session.answer(crossing, answer(value))
        return value

    @wraps(function)
    async def call_async(*arguments: Any, **keywords: Any) -> Any:
        if not session.records():
            return await function(*arguments, **keywords)
        crossing = session.ask(question(bind(arguments, keywords)))
        if crossing.answer is not None:
            await wait_if_cancelled(crossing.answer)
            return feed_back(crossing.answer)
        token = scope.set(crossing)
        try:
            value = await function(*arguments, **keywords)
        except BaseException as error:
            session.answer(crossing, error_fields(error))
            raise
        finally:
            scope.reset(token)
        session.answer(crossing, answer(value))
        return value

    is_async = any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function), type(function).__call__)))
    return call_async if is_async else call


async def wait_if_cancelled(event: Json) -> None:
    """A call that was cancelled, as by a timeout, waits for the program to cancel it again."""
    if "asyncio.exceptions.CancelledError" in event.get("error_types", ()):
        import asyncio

        await asyncio.sleep(2 * event.get("duration", 0) + 1)


def _parameters(function: Function) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


def _binder(function: Function) -> Callable[[tuple[Any, ...], Json], Json]:
    """Names the arguments, so that a call is the same whether they were given by position or by keyword."""
    parameters = _parameters(function)
    names = [item.name for item in parameters if item.kind in (item.POSITIONAL_ONLY, item.POSITIONAL_OR_KEYWORD)]
    rest = next((item.name for item in parameters if item.kind is item.VAR_POSITIONAL), "args")

    def bind(arguments: tuple[Any, ...], keywords: Json) -> Json:
        bound = dict(zip(names, arguments, strict=False), **keywords) if arguments else keywords
        return bound | {rest: arguments[len(names) :]} if len(arguments) > len(names) else bound

    return bind


def name_of(function: Function) -> str:
    return str(getattr(getattr(function, "func", function), "__name__", type(function).__name__))


def _field(name: str) -> tuple[Callable[[Any], Json], Callable[[Json], Any]]:
    return (lambda value: {name: value}), (lambda event: event.get(name))


def tool(session: Session, function: Function, name: str) -> Function:
    schema = {item.name: _type_name(item.annotation) for item in _parameters(function)}
    with session.lock:
        tools = session.manifest["agent"].setdefault("tools", {})
        if isinstance(tools, dict) and name not in tools:
            tools[name] = schema
            session.save()
    session.saw("tool")
    return _wrap(
        session, function, lambda bound: {"type": "action", "name": name, "arguments": bound}, *_field("output")
    )


def _type_name(annotation: Any) -> str:
    if annotation is inspect.Parameter.empty:
        return "any"
    if isinstance(annotation, str):
        return annotation
    return annotation.__name__ if isinstance(annotation, type) else str(annotation).partition(" at 0x")[0]


def model(session: Session, function: Function, name: str, identity: Json, parameters: Mapping[str, Any]) -> Function:
    defaults = {item.name: item.default for item in _parameters(function) if item.default is not item.empty}

    def question(bound: Json) -> Json:
        asked = defaults | bound
        requested = {"requested": asked["model"]} if isinstance(asked.get("model"), str) else {}
        listed = declare_model(session, name, identity | requested, {**parameters, **sampling_parameters(asked)})
        return {"type": "model_call", "model": listed, "input": bound}

    session.saw("model")
    return _wrap(
        session,
        function,
        question,
        lambda value: {"output": value, **describe_reply(value)},
        lambda event: event.get("output"),
    )


def clock(session: Session, function: Function, name: str) -> Function:
    session.saw("clock")
    return _wrap(session, function, lambda _: {"type": "clock", "name": name}, *_field("value"))


def retrieval(session: Session, function: Function, index: str, version: str | None) -> Function:
    def question(bound: Json) -> Json:
        query = next(iter(bound.values())) if len(bound) == 1 else bound
        return {"type": "retrieval", "index": index, **({"index_version": version} if version else {}), "query": query}

    session.saw("retrieval")
    return _wrap(session, function, question, *_field("documents"))


def external(session: Session, function: Function, service: str, details: Json) -> Function:
    def answer(value: Any) -> Json:
        if isinstance(value, bytes | str):
            data, form = (
                (value, "bytes") if isinstance(value, bytes) else (value.encode("utf-8", "surrogatepass"), "text")
            )
            return details | body_fields(session, data, form)
        text, is_whole = session.privacy.encode(value) if "bodies" in session.keep else (encode(value), True)
        fields = body_fields(session, text.encode("utf-8", "backslashreplace"), "json")
        return details | fields | ({} if is_whole else {"truncated": True})

    def recorded_value(event: Json) -> Any:
        data, form = recorded_body(session, event), event.get("body_form")
        return json.loads(data) if form == "json" else data.decode("utf-8", "surrogatepass") if form == "text" else data

    def question(bound: Json) -> Json:
        return {"type": "external_read", "service": service, "request": bound}

    details = {"status": "ok"} | {name: value for name, value in details.items() if value is not None}
    session.saw("external")
    return _wrap(session, function, question, answer, recorded_value)


def body_fields(session: Session, data: bytes, form: str) -> Json:
    fields = session.reference(data, keep="bodies" in session.keep)
    return {"body": fields.pop("content"), "body_form": form, **fields}


def recorded_body(session: Session, event: Json) -> bytes:
    assert session.playback
    return session.playback.tape.artifact(event["body"]["$artifact"])


def judgement(session: Session, function: Function, kind: str, label: Json, verdict_field: str) -> Function:
    """A policy decision or a check: a yes or no, along with whatever else the function returned."""

    def answer(value: Any) -> Json:
        # A finished process is true whatever its exit code.
        verdict = value.returncode == 0 if hasattr(value, "returncode") else bool(value)
        return {verdict_field: verdict} | ({} if isinstance(value, bool) else {"value": plain(value)})

    return _wrap(
        session,
        function,
        lambda bound: {"type": kind, **label, "arguments": bound},
        answer,
        lambda event: event.get("value", event.get(verdict_field)),
    )
