"""LangSmith ingestion records and exports. What LangSmith calls a run is a span; one `trace_id` is a run here."""

from collections.abc import Iterator
from typing import Any

from viewer.files.jsontext import parse_embedded
from viewer.formats.draft import Draft, section, stated
from viewer.formats.kit.model_calls import reply_facts
from viewer.formats.kit.pieces import Pages, each_trace, note_piece, together
from viewer.formats.kit.span_tree import Kind, Span
from viewer.formats.kit.trace import Trace
from viewer.formats.node import Node
from viewer.formats.reader import Reader
from viewer.formats.source import Source
from viewer.formats.wire.chat import messages_in
from viewer.formats.wire.settings import sampling
from viewer.model.manifest import Json
from viewer.text import count

_KINDS = {
    "llm": Kind.MODEL,
    "tool": Kind.TOOL,
    "retriever": Kind.RETRIEVAL,
    **dict.fromkeys(("chain", "prompt", "parser", "embedding"), Kind.OTHER),
}
_LISTS = ("post", "runs", "patch")
# A table's export gives these as JSON text.
_NESTED = ("inputs", "outputs", "extra", "token_usage", "custom_metadata", "child_run_ids")


def _is_record(entry: Node) -> bool:
    return entry.has("dotted_order") or entry.has("trace_id", "run_type") or entry.has("operation", "id")


def _entries(entry: Node, is_patch: bool = False) -> Iterator[tuple[Node, bool]]:
    """Each value that should be a record, and whether it is a patch."""
    if not _is_record(entry) and any(map(entry.has, _LISTS)):
        for key in _LISTS:
            for item in entry[key].each():
                yield from _entries(item, key == "patch")
        return
    yield entry, is_patch or entry.lenient().get("operation") == "patch"
    for child in entry["child_runs"] if _is_record(entry) else ():
        yield from _entries(child, is_patch)


def recognises(source: Source) -> bool:
    def is_ours(entry: Node) -> bool:
        return any(one.has("trace_id", "dotted_order") or one.has("trace_id", "run_type") for one, _ in _entries(entry))

    return source.holds(is_ours)


def _fields(record: Node) -> Json:
    """A record's fields under the API's names, whichever export it is from."""
    fields = record.without()
    fields |= {key: parse_embedded(fields[key]) for key in _NESTED if key in fields}
    if "custom_metadata" in fields:
        fields.setdefault("extra", {"metadata": fields["custom_metadata"]})
    return stated({"id": fields.get("run_id")}) | fields


def _traces(sources: list[Source]) -> dict[str | None, list[tuple[Node, Node]]]:
    """Each trace's records, with the fields that they have once their patches are merged in."""
    pages = Pages()
    posts: list[tuple[Node, Json]] = []
    patches: list[tuple[Node, Json]] = []
    for entry in (entry for source in sources for entry in source.entries()):
        if entry.has("runs", "cursors"):
            pages.add(entry, entry.lenient()["cursors"].get("next"))
        for record, is_patch in _entries(entry):
            if _is_record(record):
                (patches if is_patch else posts).append((record, _fields(record)))
                loose = record.lenient()
                note_piece(
                    record, loose.name_at("trace_id"), (is_patch, loose.get_first("id", "run_id", "dotted_order"))
                )
            else:
                record.stray()
    pages.report()
    known = {record.holding(fields).name_at(key): fields for record, fields in posts for key in ("id", "dotted_order")}
    known.pop(None, None)
    for patch, changes in patches:
        if fields := known.get(patch.name_at("id")) or known.get(patch.name_at("dotted_order")):
            fields |= {key: value for key, value in changes.items() if value != {} or key not in fields}
        else:
            posts.append((patch, changes | {"is_only_patched": True}))
    traces: dict[str | None, list[tuple[Node, Node]]] = {}
    for record, fields in posts:
        traces.setdefault(record.name_at("trace_id"), []).append((record, record.holding(fields)))
    return traces


def _read_all(sources: list[Source]) -> Iterator[Draft]:
    traces = _traces(sources)
    for trace_id, members in each_trace(sources[0].log, traces):
        first = members[0][0].source
        draft = Draft(first, first.location.stem + (f" · {str(trace_id)[-8:]}" if len(traces) > 1 else ""))
        for source in sources:
            if trace_id in source.pieces:
                draft.uses(source)
        _report_missing(members)
        is_ordered = all(fields.text_at("dotted_order") for _, fields in members)
        members.sort(key=lambda member: member[1].text_at("dotted_order") or "")
        trace = Trace(draft, [_span(*member) for member in members], is_ordered)
        trace.add()
        root = next(fields for record, fields in members if trace.root is None or record is trace.root.at)
        draft.manifest = _manifest(trace, trace_id, root)
        yield draft


def _report_missing(members: list[tuple[Node, Node]]) -> None:
    held = {fields.name_at("id") for _, fields in members}
    for record, fields in members:
        if fields["is_only_patched"]:
            record.fault("updates a span whose start is not in the log")
        children = {child.name() for key in ("child_run_ids", "direct_child_run_ids") for child in fields[key]}
        if missing := children - held:
            held |= missing
            record.fault(
                f"lists {count(len(missing), 'span')} that the log lacks; export the trace with its child runs"
            )


def _unwrapped(payload: Node, key: str) -> Any:
    """A payload that is not an object is stored as one with a single key."""
    return payload.get(key) if list(payload.object() or ()) == [key] else payload.value


def _span(record: Node, fields: Node) -> Span:
    named, extra = fields.text_at("run_type"), fields["extra"]
    kind = _KINDS.get(str(named).lower(), Kind.OTHER)
    span = Span(
        record,
        fields.name_at("id"),
        fields.name_at("parent_run_id") or None,
        record.text_at("name") or fields.text_at("name") or "",
        kind,
        fields.get("start_time"),
        fields.get("end_time"),
        fields.get("inputs"),
        fields.get("outputs"),
        fields.get("error") or ("error" if fields.get("status") == "error" else None),
        extra.text_at("tool_call_id"),
        unknown_type=None if str(named).lower() in _KINDS else named,
        is_new=kind is not Kind.TOOL and isinstance(record.get("outputs"), str),
    )
    if kind is Kind.TOOL:
        span.input, span.output = _unwrapped(fields["inputs"], "input"), _unwrapped(fields["outputs"], "output")
    elif kind is Kind.MODEL:
        invocation, metadata, outputs = extra["invocation_params"], extra["metadata"], fields["outputs"]
        span.requested = metadata.text_at("ls_model_name") or invocation.first("model", "model_name").text()
        span.requested = span.requested or fields["inputs"].text_at("model")
        standard = {name: metadata[f"ls_{name}"].value for name in ("temperature", "max_tokens", "stop")}
        request = fields.get("inputs") if fields["inputs"].has("model") else None
        span.parameters = sampling(standard, request, invocation.value)
        span.tools = invocation.get("tools") or fields["inputs"].get("tools")
        replies = [one["kwargs"] or one for one in messages_in(outputs)]
        places = (outputs, outputs["llm_output"], *(one["response_metadata"] for one in replies), *replies, fields)
        for name in ("served", "fingerprint", "usage"):
            setattr(span, name, next(filter(None, (reply_facts(place)[name] for place in places)), None))
        span.usage = span.usage or {key: fields.get(key) for key in ("prompt_tokens", "completion_tokens")}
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
    revision = metadata.text_at("revision_id")
    versions = {key.removesuffix("_version"): value for key, value in runtime.without().items() if "_version" in key}
    interpreter = versions.pop("runtime", None)
    packages = {str(runtime[name].value or name): version for name, version in versions.items()}
    name = root.text_at("name")
    return trace.manifest(
        agent={"name": name},
        source={"project": root.get_first("session_name", "session_id"), "thread": metadata.get("thread_id")},
        run_id=trace_id,
        task=trace.task(*((said, rest) if said else (inputs.value,)), name=name),
        environment=section(
            repository=section(
                commit=revision and revision.removesuffix("-dirty"),
                dirty=True if revision and revision.endswith("-dirty") else None,
            ),
            runtime=section(
                python=str(interpreter) if interpreter and runtime.get("runtime") == "python" else None,
                platform=runtime.get("platform"),
                packages=packages or None,
            ),
        ),
    )


READER = Reader(
    "langsmith",
    "LangSmith trace",
    recognises,
    lambda source: _read_all([source]),
    version="2",
    folders=together(_read_all),
)
