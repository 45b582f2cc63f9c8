"""Formats that are not read. Each is known by its marks, so that it is never misread as another or called damaged."""

import re
from collections.abc import Callable, Iterator

from viewer.errors import TrajscopeError
from viewer.files.location import Location
from viewer.files.splitting import as_utf8
from viewer.files.storage import Storage
from viewer.formats.draft import Draft
from viewer.formats.node import Node
from viewer.formats.reader import Reader, Score
from viewer.formats.source import Source

_TRAFFIC = "log its model requests and replies as JSON, with a proxy, and open that"
_TRACES = "have it send OpenTelemetry traces to a collector's file exporter, and open that file"
_TABLE = re.compile(rb'CREATE TABLE (?:IF NOT EXISTS )?["`\[]?(\w+)', re.IGNORECASE)
_SCHEMA_BYTES = 2**24


def _refusal(what: str, instead: str, location: Location) -> TrajscopeError:
    return TrajscopeError(f"is {what}, which trajscope does not read; {instead}", str(location))


def _refusing(what: str, instead: str, test: Callable[[Node], object], score: Score = Score.LIKELY) -> Reader:
    """It outranks plain messages, but not a plug-in that reads the format."""

    def read(source: Source) -> Iterator[Draft]:
        raise _refusal(what, instead, source.location)

    return Reader(what, what, lambda source: score.when(source.holds(test)), read, at_most=score)


def _is_amp(entry: Node) -> bool:
    return entry.has("v", "messages") and str(entry.get("id")).startswith("T-")


def _is_iflow(entry: Node) -> bool:
    if not entry.has("uuid", "message") or not str(entry.get("sessionId")).startswith("session-"):
        return False
    message = entry["message"]
    results = (block["content"] for block in message["content"])
    return str(message.get("id")).startswith("response-") or any(result.has("responseParts") for result in results)


def _is_droid(entry: Node) -> bool:
    return entry.get("type") == "session_start" and not entry.has("seq")


def _is_droids_output(entry: Node) -> bool:
    """It opens as Claude Code's does."""
    is_call = entry.get("type") == "tool_call" and entry.has("toolName", "parameters")
    return entry.has("session_id") and (is_call or (entry.get("type") == "completion" and entry.has("finalText")))


def _is_adk(entry: Node) -> bool:
    events = entry["events"].each()[:20] if entry.has("events") else [entry]
    return any(event.has("author", "invocation_id") or event.has("author", "invocationId") for event in events)


def _is_sharegpt(entry: Node) -> bool:
    return entry.has("conversations") and any(turn.has("from", "value") for turn in entry["conversations"].each()[:20])


def _is_early_codex(entry: Node) -> bool:
    return entry.has("id", "msg") and entry["msg"].get("type") in ("task_started", "session_configured")


REFUSED = (
    _refusing("an Amp thread", "run it with --execute --stream-json, and open what it prints", _is_amp),
    _refusing("an iFlow session", _TRAFFIC, _is_iflow, Score.DISTINCT),
    _refusing("a Droid session", _TRAFFIC, _is_droid),
    _refusing("the output of droid exec", _TRAFFIC, _is_droids_output, Score.DISTINCT),
    _refusing("a Google ADK session", _TRACES, _is_adk),
    _refusing("a ShareGPT data set", "convert it to OpenAI messages, with role, content and tool_calls", _is_sharegpt),
    _refusing(
        "MCP (JSON-RPC) traffic",
        "open the log of the agent that made the calls",
        lambda entry: entry.has("jsonrpc") and str(entry.get("method")).startswith("tools/"),
    ),
    _refusing(
        "the output of an early codex exec --json", "open the session's rollout in ~/.codex/sessions", _is_early_codex
    ),
)


def refuse_by_bytes(storage: Storage, location: Location, head: bytes, is_named: bool) -> None:
    """Raises if a file that no reader took is in a known format other than JSON."""
    if head.startswith(b"PAR1"):
        instead = "export JSON Lines instead, or convert it: duckdb -c \"COPY (FROM 'in.parquet') TO 'out.jsonl'\""
        raise _refusal("a Parquet file", instead, location)
    if as_utf8(head).lstrip().startswith(b"# aider chat started at"):
        raise _refusal("an Aider chat history", _TRAFFIC, location)
    if not head.startswith(b"SQLite format 3\0"):
        return
    tables = set(_TABLE.findall(storage.head(location, _SCHEMA_BYTES)))
    if {b"sessions", b"messages", b"schema_version"} <= tables:
        raise _refusal("a Goose session database", _TRACES, location)
    if {b"checkpoints", b"writes"} <= tables:
        instead = "export the LangSmith trace, or save the state's messages as JSON"
        raise _refusal("a database of LangGraph checkpoints", instead, location)
    if is_named:
        raise _refusal("a SQLite database of an unknown program", "export its runs as JSON", location)
