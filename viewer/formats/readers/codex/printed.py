"""The events that `codex exec --json` prints. They hold no prompt, model or time."""

from collections.abc import Iterator

from viewer.formats.draft import Draft, section, stated
from viewer.formats.kit.model_calls import ModelCalls
from viewer.formats.node import Node, record_type
from viewer.formats.readers.codex.items import add_missing_subagent, add_output, read_report
from viewer.formats.source import Source
from viewer.formats.wire.chat import add_text
from viewer.model.manifest import Json

_STARTS = ("thread.started", "session.created")
_ITEM_EVENTS = ("item.started", "item.updated", "item.completed")
_ROLES = {"agent_message": "agent", "assistant_message": "agent", "reasoning": "reasoning"}


def is_printed_line(entry: Node) -> bool:
    if entry.get("type") in _ITEM_EVENTS:
        return entry["item"].has("id")
    return entry.get("type") == "thread.started" and entry.has("thread_id")


def _type_of(line: Node) -> str | None:
    return line["item"].first("type", "item_type").text() or record_type(line)


def read_printed(source: Source) -> Iterator[Draft]:
    """The output of several commands may be appended to one file. A resumed thread starts again under its id."""
    lines = source.stream()
    threads: dict[str | None, list[int]] = {}
    thread = None
    for row, line in enumerate(map(Node.lenient, lines)):
        if line.get("type") in _STARTS:
            thread = line.first("thread_id", "session_id").name()
            threads.setdefault(thread, threads.pop(None, []))
        threads.setdefault(thread, []).append(row)
    for thread, rows in threads.items():
        draft = Draft(source, source.location.stem)
        printed = _Printed(draft)
        for line in draft.each((lines[row] for row in rows), (*_STARTS, "turn.started"), _type_of):
            printed.add(line)
        fields = {"agent": {"name": "codex"}, "capture": {"boundaries": ["tool"]}, "outcome": printed.outcome}
        draft.manifest = stated({"run_id": thread, **fields})
        yield draft


class _Printed:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._calls = draft, ModelCalls(draft)
        self._open: set[str | None] = set()
        self.outcome: Json | None = None

    def add(self, line: Node) -> None:
        kind = line.lenient().get("type")
        if kind in _ITEM_EVENTS:
            self._add_item(line["item"], _type_of(line.lenient()), is_done=kind == "item.completed")
        elif kind == "turn.started":
            self._open.clear()
            self.outcome = None
        elif kind == "turn.completed":
            self._calls.add(line, usage=line.get("usage"))
            self.outcome = {"status": "finished"}
        elif kind in ("turn.failed", "error"):
            message = (line["error"] or line).text_at("message")
            self._draft.add("error", line, message=message)
            self.outcome = section(status="error", message=message)

    def _add_item(self, item: Node, kind: str | None, is_done: bool) -> None:
        draft, item_id = self._draft, item.name_at("id")
        if report := read_report(item, kind):
            if item_id not in self._open:
                if not self._open:
                    draft.settle()
                self._open.add(item_id)
                draft.add("action", item, id=item_id, name=report.name, arguments=report.arguments)
            # When a turn ends, commands that are still running are printed as completed.
            if is_done and item.get("status") != "in_progress":
                self._open.remove(item_id)
                if report.name == "spawn_agent" and not report.output.has_failed:
                    add_missing_subagent(draft, item, item_id)
                add_output(draft, item, item_id, report.output)
        elif kind not in (*_ROLES, "web_search", "todo_list", "error"):
            return
        elif is_done and kind in _ROLES:
            add_text(draft, item, _ROLES[kind], item.get("text"))
        elif is_done and kind == "web_search":
            draft.add("hosted_tool", item, kind=kind, content=item.without("id", "type", "item_type"))
        elif is_done and kind == "todo_list":
            draft.add("plan", item, items=item.get("items"))
        elif is_done:
            draft.add("error", item, message=item.get("message"))
        draft.used()
