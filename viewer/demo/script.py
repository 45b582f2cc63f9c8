"""Writes a scripted run as native events, with a clock that moves as each call is thought of and made."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from viewer.files.jsonforms import dump_line, dump_pretty
from viewer.model.manifest import Json
from viewer.seal.writer import RunFiles

FOLDER = "/home/agent/shop"
_START = datetime(2026, 3, 2, 9, 0, tzinfo=UTC)
_THINKING_SECONDS = 3.0


class Script:
    def __init__(self, run_id: str, task_id: str, task_name: str, model: str, request: str) -> None:
        self._events: list[Json] = []
        self._now = _START
        self._parent: str | None = None
        self._manifest: Json = {
            "format": "trajscope.manifest/1",
            "run_id": run_id,
            "started": _START.isoformat(),
            "task": {"id": f"demo/{task_id}", "name": f"{task_name} (made up)", "configuration": {"cwd": FOLDER}},
            "agent": {"name": "toy-coding-agent", "version": "1"},
            "models": {"main": {"requested": model}},
        }
        self._add("message", role="user", text=request)

    def _add(self, kind: str, seconds: float = 0, **fields: Any) -> None:
        self._now += timedelta(seconds=seconds)
        place = {"time": self._now.isoformat()} | ({"parent": self._parent} if self._parent else {})
        self._events.append({"seq": len(self._events), "type": kind, **place, **fields})

    def _ask(self, name: str, arguments: Json, **fields: Any) -> str:
        call_id = f"call-{len(self._events)}"
        self._add("action", _THINKING_SECONDS, id=call_id, name=name, arguments=arguments, **fields)
        return call_id

    def tool(self, name: str, output: str, **arguments: Any) -> None:
        self._add("observation", 0.2, id=self._ask(name, arguments), output=output)

    def refused(self, name: str, reason: str, **arguments: Any) -> None:
        self._add("observation", 0.1, id=self._ask(name, arguments, accepted=False), output=reason, error=True)

    def bash(self, command: str, output: str = "", exit_code: int = 0, seconds: float = 0.3) -> None:
        failure = {"error": True} if exit_code else {}
        call_id = self._ask("bash", {"command": command})
        self._add("observation", seconds, id=call_id, output=output, exit_code=exit_code, **failure)

    @contextmanager
    def sub_agent(self, description: str, answer: str) -> Iterator[None]:
        call_id = self._parent = self._ask("Task", {"description": description})
        yield
        self._parent = None
        self._add("observation", _THINKING_SECONDS, id=call_id, output=answer)

    def end(self, answer: str, status: str, patch: str | None = None) -> RunFiles:
        self._add("message", _THINKING_SECONDS, role="agent", text=answer)
        if patch:
            self._add("artifact", name="submission.patch", content=patch)
        manifest = dump_pretty(self._manifest | {"outcome": {"status": status}})
        events = b"".join(dump_line(event) + b"\n" for event in self._events)
        return RunFiles(self._manifest["run_id"], manifest, events, {}, {})
