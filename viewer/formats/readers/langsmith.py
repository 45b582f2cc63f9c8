"""LangSmith ingestion records and exports. What LangSmith calls a run is a span; one `trace_id` is a run here."""

from collections.abc import Iterator
from typing import Any

from viewer.formats.draft import Draft, prompt_task, section
from viewer.formats.kit.model_calls import reply_facts
from viewer.formats.kit.trace import Kind, Span, Trace
from viewer.formats.reader import Reader
from viewer.formats.source import Node, Source
from viewer.formats.wire.chat import messages_in
from viewer.formats.wire.settings import sampling
from viewer.model.manifest import Json

_KINDS = {"llm": Kind.MODEL, "tool": Kind.TOOL, "retriever": Kind.RETRIEVAL}


def _records(entry: Node) -> Iterator[tuple[Node, bool]]:
    """Each record, and whether it is a patch."""
    if entry.has("dotted_order") or entry.has("trace_id", "run_type") or entry.has("operation", "id"):
        yield entry, entry["operation"].value == "patch"
        for child in entry["child_runs"]:
            yield from _records(child)
    elif isinstance(entry.value, dict):
        for key in ("post", "runs", "patch"):
            for item in entry[key].each():
                yield from ((record, is_patch or key == "patch") for record, is_patch in _records(item))


def recognises(source: Source) -> bool:
    def is_ours(entry: Node) -> bool:
        return any(one.has("trace_id", "dotted_order") or one.has("trace_id", "run_type") for one, _ in _records(entry))

    return source.holds(is_ours)


def read(source: Source) -> Iterator[Draft]:
    records = [pair for entry in source.entries() for pair in _records(entry)]
    merged = [(record, record.without()) for record, is_patch in records if not is_patch]
    posts = {record[key].name(): fields for record, fields in merged for key in ("id", "dotted_order")}
    posts.pop(None, None)
    orphans = set()
    for patch in (record for record, is_patch in records if is_patch):
        fields = posts.get(patch["id"].name()) or posts.get(patch["dotted_order"].name())
        if fields is None:
            merged.append((patch, patch.without()))
            orphans.add(id(patch))
        else:
            fields |= {key: value for key, value in patch.without().items() if value != {} or key not in fields}
    traces: dict[str | None, list[tuple[Node, Node]]] = {}
    for record, fields in merged:
        traces.setdefault(record["trace_id"].name(), []).append((record, record.holding(fields)))
    faults = list(source.log.unclaimed)
    for trace_id, members in traces.items():
        source.log.unclaimed = list(faults)
        for record, _ in members:
            if id(record) in orphans:
                record.fault("updates a span whose start is not in the log")
        draft = Draft(source, source.location.stem + (f" · {str(trace_id)[-8:]}" if len(traces) > 1 else ""))
        is_ordered = all(fields["dotted_order"].text() for _, fields in members)
        members.sort(key=lambda member: member[1]["dotted_order"].text() or "")
        trace = Trace(draft, [_span(*member) for member in members], is_ordered)
        trace.add()
        root = next(fields for record, fields in members if trace.root is None or record is trace.root.at)
        draft.manifest = _manifest(trace, trace_id, root)
        yield draft


def _unwrapped(payload: Node, key: str) -> Any:
    """A payload that is not an object is stored as one with a single key."""
    return payload[key].value if list(payload.object() or ()) == [key] else payload.value


def _span(record: Node, fields: Node) -> Span:
    kind, extra = _KINDS.get(str(fields["run_type"].value).lower(), Kind.OTHER), fields["extra"]
    span = Span(
        record,
        fields["id"].name(),
        fields["parent_run_id"].name(),
        record["name"].text() or fields["name"].text() or "",
        kind,
        fields["start_time"].value,
        fields["end_time"].value,
        fields["inputs"].value,
        fields["outputs"].value,
        fields["error"].value or None,
        extra["tool_call_id"].text(),
    )
    if kind is Kind.TOOL:
        span.input, span.output = _unwrapped(fields["inputs"], "input"), _unwrapped(fields["outputs"], "output")
    elif kind is Kind.MODEL:
        invocation, metadata, outputs = extra["invocation_params"], extra["metadata"], fields["outputs"]
        span.requested = metadata["ls_model_name"].text() or invocation.first("model", "model_name").text()
        span.requested = span.requested or fields["inputs"]["model"].text()
        standard = {name: metadata[f"ls_{name}"].value for name in ("temperature", "max_tokens", "stop")}
        request = fields["inputs"].value if fields["inputs"].has("model") else None
        span.parameters = sampling(standard, request, invocation.value)
        span.tools = invocation["tools"].value or fields["inputs"]["tools"].value
        replies = [one["kwargs"] or one for one in messages_in(outputs)]
        places = (outputs, outputs["llm_output"], *(one["response_metadata"] for one in replies), *replies, fields)
        for name in ("served", "fingerprint", "usage"):
            setattr(span, name, next(filter(None, (reply_facts(place)[name] for place in places)), None))
        span.cost = fields["total_cost"].number()
        # A chat model's input is a batch of one conversation.
        batch = fields["inputs"]["messages"].each()
        span.input = batch[0].value if len(batch) == 1 and isinstance(batch[0].value, list) else span.input
    return span


def _manifest(trace: Trace, trace_id: str | None, root: Node) -> Json:
    metadata, runtime, inputs = root["extra"]["metadata"], root["extra"]["runtime"], root["inputs"]
    # Messages carry ids of their own, so they count by role and text.
    said = [[one.role, one.text] for one in trace.root.messages(inputs.value)] if trace.root else []
    rest = inputs.without("messages", "input", "model") if trace.root and trace.root.kind is not Kind.MODEL else {}
    revision = metadata["revision_id"].text()
    versions = {key.removesuffix("_version"): value for key, value in runtime.without().items() if "_version" in key}
    interpreter = versions.pop("runtime", None)
    packages = {str(runtime[name].value or name): version for name, version in versions.items()}
    name = root["name"].text()
    return trace.manifest(
        agent={"name": name},
        source={"project": root.first("session_name", "session_id").value, "thread": metadata["thread_id"].value},
        run_id=trace_id,
        task=prompt_task(said, rest, name=name) if said else prompt_task(inputs.value, name=name),
        environment=section(
            repository=section(
                commit=revision and revision.removesuffix("-dirty"),
                dirty=True if revision and revision.endswith("-dirty") else None,
            ),
            runtime=section(
                python=str(interpreter) if interpreter and runtime["runtime"].value == "python" else None,
                platform=runtime["platform"].value,
                packages=packages or None,
            ),
        ),
    )


READER = Reader("langsmith", "LangSmith trace", recognises, read)
