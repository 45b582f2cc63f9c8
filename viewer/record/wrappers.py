"""Wraps the program's functions, synchronous or not, at each kind of boundary."""

import inspect
import json
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from viewer.model.placeholders import is_placeholder
from viewer.record.answers import Call
from viewer.record.models import declare_model, describe_reply
from viewer.record.session import Crossing, Session
from viewer.record.values import Json, encode, plain, restorer

Function = Callable[..., Any]


def _wrap(
    session: Session,
    function: Function,
    question: Callable[[Json], Json],
    answer: Callable[[Any], Json],
    recorded_value: Callable[[Json], Any],
    keeps_value: bool = True,
) -> Function:
    bind, by_annotation, scope = _binder(function), restorer(function), session.scope

    def begin(arguments: tuple[Any, ...], keywords: Json) -> tuple[Crossing, Call] | None:
        if session.records():
            try:
                bound = bind(arguments, keywords)
                made = Call(session, function, bound)
                return session.ask(question(bound)), made
            except Exception as fault:
                session.fault(fault)
        return None

    def end(crossing: Crossing, made: Call, value: Any, error: BaseException | None = None) -> None:
        try:
            fields = answer(value) | made.returned(value, keeps_value) if error is None else made.raised(error)
            session.answer(crossing, fields)
        except Exception as fault:
            session.fault(fault)
            session.answer(crossing, {"truncated": True})

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if not (begun := begin(arguments, keywords)):
            return function(*arguments, **keywords)
        crossing, made = begun
        if crossing.answer is not None:
            session.wait_for_turn(crossing)
            return made.fed_back(crossing.answer, recorded_value, by_annotation)
        token = scope.set(crossing)
        try:
            value = function(*arguments, **keywords)
        except BaseException as error:
            end(crossing, made, None, error)
            raise
        finally:
            scope.reset(token)
        end(crossing, made, value)
        return value

    @wraps(function)
    async def call_async(*arguments: Any, **keywords: Any) -> Any:
        if not (begun := begin(arguments, keywords)):
            return await function(*arguments, **keywords)
        crossing, made = begun
        if crossing.answer is not None:
            await session.await_turn(crossing)
            return made.fed_back(crossing.answer, recorded_value, by_annotation)
        token = scope.set(crossing)
        try:
            value = await function(*arguments, **keywords)
        except BaseException as error:
            end(crossing, made, None, error)
            raise
        finally:
            scope.reset(token)
        end(crossing, made, value)
        return value

    is_async = any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function), type(function).__call__)))
    return call_async if is_async else call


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
        return bound | {rest: list(arguments[len(names) :])} if len(arguments) > len(names) else bound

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
    from viewer.formats.wire.settings import named_parameters

    defaults = {item.name: item.default for item in _parameters(function) if item.default is not item.empty}

    def question(bound: Json) -> Json:
        asked = defaults | bound
        requested = {"requested": asked["model"]} if isinstance(asked.get("model"), str) else {}
        sent = {**parameters, **named_parameters(asked)}
        listed = declare_model(session, name, identity | requested, sent)
        # What the wrapper and the function's defaults add is not in the input, and the manifest has only the first.
        implied = {key: value for key, value in sent.items() if key not in bound} if parameters or defaults else {}
        stated = session.manifest["models"][listed].get("parameters", {})
        is_stated = not implied or all(stated.get(key) == plain(value) for key, value in implied.items())
        return {"type": "model_call", "model": listed, "input": bound} | ({} if is_stated else {"parameters": implied})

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
            return details | session.body_fields(data, form) | unproven(value)
        text, is_whole = session.privacy.encode(value) if "bodies" in session.keep else (encode(value), True)
        fields = session.body_fields(text.encode("utf-8", "backslashreplace"), "json")
        return details | fields | (unproven(plain(value)) if is_whole else {"truncated": True})

    def unproven(value: Any) -> Json:
        """The hash of a placeholder would make two different bodies look the same."""
        return {"redacted" if "bodies" in session.keep else "truncated": True} if _holds_placeholder(value) else {}

    def recorded_value(event: Json) -> Any:
        data, form = session.recorded_body(event["body"]), event.get("body_form")
        return json.loads(data) if form == "json" else data.decode("utf-8", "surrogatepass") if form == "text" else data

    def question(bound: Json) -> Json:
        return {"type": "external_read", "service": service, "request": bound}

    details = {"status": "ok"} | {name: value for name, value in details.items() if value is not None}
    session.saw("external")
    return _wrap(session, function, question, answer, recorded_value, keeps_value="bodies" in session.keep)


def _holds_placeholder(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return is_placeholder(value) or any(map(_holds_placeholder, items))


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
