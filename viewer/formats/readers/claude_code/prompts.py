"""What the user typed: which prompt is the task, and messages that waited in the queue while the agent worked."""

import re
from collections import Counter
from typing import Any

from viewer.formats.draft import Draft, prompt_task
from viewer.formats.node import Node
from viewer.formats.wire.chat import add_text, read_message
from viewer.model.manifest import Json

_CONTEXT = re.compile(r"\s*<(system-reminder|ide_\w+|local-command-caveat)>.*?(?:</\1>|\Z)", re.DOTALL)
_NOT_TYPED = re.compile(r"<(local-command-|bash-|task-notification)|Caveat:|\[Request interrupted")
_COMMAND = re.compile(r"<command-name>(.{1,60}?)</command-name>")
_ARGUMENTS = re.compile(r"<command-args>(.*?)</command-args>", re.DOTALL)


class Task:
    """The first prompt that the user typed, or the slash command that the model was the first to answer."""

    def __init__(self) -> None:
        self._text: str | None = None
        self._attached: list[Any] = []
        self._is_settled = False

    def hear(self, parts: list[Any]) -> None:
        if self._is_settled:
            return
        text = "\n".join(part for part in parts if isinstance(part, str))
        while context := _CONTEXT.match(text):
            text = text[context.end() :]
        text = text.strip()
        if text.startswith("<local-command-std"):
            # The command before it was carried out without the model.
            self._text = None
        elif parts and not _NOT_TYPED.match(text):
            attached = [part for part in parts if not isinstance(part, str)]
            if text or attached:
                self._text, self._attached = text, attached
                self._is_settled = not text.startswith("<command-")

    def answered(self) -> None:
        self._is_settled = self._text is not None

    def section(self, cwd: str | None, **more: Any) -> Json | None:
        text, name = self._text or "", None
        if text.startswith("<command-") and (command := _COMMAND.search(text)):
            arguments = _ARGUMENTS.search(text)
            name = " ".join([command[1], *(arguments[1].split() if arguments else ())])[:60]
        return prompt_task(text or self._attached, cwd, *self._attached, name=name, **more)


class Queue:
    """A message taken in mid-turn is logged as leaving the queue, as an attachment, or as both. It is shown once."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._waiting: list[tuple[Any, Node]] = []
        # Positive for a message that has left the queue and may yet come as an attachment; negative for the reverse.
        self._shown: Counter[str] = Counter()

    def operate(self, line: Node, time: str | None) -> None:
        operation, text = line.get("operation"), _text(line["content"])
        if operation == "enqueue":
            self._waiting += [(text, line)] if text else []
        elif operation == "dequeue":
            # It comes as an ordinary turn next.
            del self._waiting[:1]
        elif operation == "remove":
            text, at = self._take(text or (self._waiting[0][0] if self._waiting else None), line)
            self._show(at, text, 1, time=time)
        elif operation == "popAll":
            self.show_unsent()
        else:
            return
        self._draft.used()

    def attach(self, line: Node, **place: Any) -> None:
        self._show(line, _text(line["attachment"]["prompt"]), -1, **place)
        self._draft.used()

    def sent(self, text: Any) -> None:
        self._waiting = [entry for entry in self._waiting if entry[0] != text]

    def show_unsent(self) -> None:
        for text, line in self._waiting:
            if self._shown[str(text)] >= 0:
                self._draft.add("unsent_message", line, text=text, time=line["timestamp"].time())
        self._waiting.clear()

    def _take(self, text: Any, line: Node) -> tuple[Any, Node]:
        row = next((row for row, entry in enumerate(self._waiting) if entry[0] == text), None)
        return (text, line) if row is None else self._waiting.pop(row)

    def _show(self, at: Node, text: Any, way: int, **place: Any) -> None:
        if self._shown[str(text)] * way >= 0:
            add_text(self._draft, at, "notice" if _NOT_TYPED.match(str(text)) else "user", text, **place)
        self._shown[str(text)] += way


def _text(content: Node) -> Any:
    return read_message(content.holding({"role": "user", "content": content.value})).text
