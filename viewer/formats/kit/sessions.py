"""What the session logs of coding agents have in common: prompts, replies, calls, settings and sub-agents."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from viewer.files.jsontext import parse_embedded
from viewer.files.location import Location
from viewer.formats.draft import Draft, prompt_task, section, stated
from viewer.formats.kit.model_calls import ModelCalls
from viewer.formats.node import Node
from viewer.formats.source import Source
from viewer.formats.wire.chat import Call, Said, add_text, add_words
from viewer.model.manifest import Json
from viewer.text.times import time_text

CWD, VERSION = "task.configuration.cwd", "agent.version"
BRANCH, COMMIT = "environment.repository.branch", "environment.repository.commit"
MODE = "environment.policy.effective.permission_mode"
DEEPEST_SUBAGENT = 30
REWOUND = "The user went back to an earlier point; the model no longer saw what came after it."
_TAIL = 400


class Session:
    """One run as it is read. Its events get the `time` and `parent` that are set at the moment."""

    def __init__(self, source: Source, agent: str, within: Node | None = None) -> None:
        self.draft = Draft(source, source.location.stem, within)
        self.agent = agent
        self.id: str | None = None
        self.time: str | None = None
        self.parent: str | None = None
        self.depth = 0
        self.outcome: Json | None = None
        self.models = ModelCalls(self.draft)
        self._first: Json = {}
        self._noted: dict[str, str] = {}
        self._batch: str | None = None
        self._open_below = 0

    def at(self, time: Any) -> None:
        self.time = time_text(time)
        if self.time:
            self._first.setdefault("started", self.time)

    @contextmanager
    def under(self, parent: str | None) -> Iterator[None]:
        """For the events of a sub-agent."""
        before = self.parent, self.time, self._batch, self.depth
        self.parent, self.depth = parent, self.depth + 1
        yield
        self.parent, self.time, self._batch, self.depth = before

    def add(self, kind: str, at: Node, /, **fields: Any) -> Json:
        fields["time"], fields["parent"] = self.time, self.parent
        return self.draft.add_given(kind, at, fields)

    def note(self, at: Node, path: str, value: str | None) -> None:
        """A setting of the top-level agent. The first value is the manifest's, and a change is a transition."""
        if value and self.parent is None and value != self._noted.get(path):
            self._noted[path] = value
            self._first.setdefault(path, value)
            self.models.note(at, path, value, time=self.time)

    def say(self, at: Node, role: str | None, text: Any) -> None:
        self.draft.used()
        add_text(self.draft, at, role, text, time=self.time, parent=self.parent)

    def prompt(self, at: Node, text: Any, typed: Any = None) -> None:
        """`typed` is the user's own words, where the text has context around them."""
        if text and self.parent is None:
            self._first.setdefault("prompt", typed or text)
        self.say(at, "user", text)

    def model_call(self, said: Said, requested: str | None, parameters: Json | None = None, **fields: Any) -> None:
        if self.parent is None:
            self.outcome = None
        output = []
        for part in said.parts:
            output.append({"type": "text", "text": part} if isinstance(part, str) else part)
        for call in said.calls:
            output.append({"type": "tool_use", "name": call.name, "input": call.arguments})
        fields = {"output": output, "time": self.time, "parent": self.parent} | fields
        self.models.add_given(said.at, requested, parameters, fields.pop("tools", None), fields)

    def reply(self, said: Said) -> list[Json]:
        """Adds a reply's words and calls, and gives the actions."""
        # A sub-agent that works in the background may yet have an open call refused.
        if self.parent is None and not self._open_below:
            self.draft.settle()
        self.draft.used()
        if said.has_words:
            add_words(self.draft, said, time=self.time, parent=self.parent)
        self._batch = f"b{len(self.draft.events)}"
        return [self.call(call, batch=self._batch) for call in said.calls]

    def call(self, call: Call, **fields: Any) -> Json:
        self._open_below += self.parent is not None
        named = {"id": call.id, "name": call.name, "arguments": call.arguments}
        return self.draft.add_given("action", call.at, {**named, **fields, "time": self.time, "parent": self.parent})

    def open_call(self, call_id: str | None) -> Json | None:
        return self.draft.open_call(call_id, self.parent)

    def result(
        self,
        at: Node,
        call_id: str | None,
        output: Any,
        error: Any = None,
        exit_code: Any = None,
        is_refused: bool = False,
        has_succeeded: bool = False,
        **fields: Any,
    ) -> None:
        """`has_succeeded` is for a result whose output was not kept whole, where the log says that it did."""
        if (is_refused or self.parent is not None) and (call := self.open_call(call_id)):
            self._open_below -= self.parent is not None
            if is_refused:
                call["accepted"] = False
        exit_code = exit_code if type(exit_code) is int else None
        error = error or bool(exit_code) or is_refused or (False if has_succeeded else None)
        place = {"id": call_id, "time": self.time, "parent": self.parent}
        self.draft.add_given_result(at, output, None, {**place, **fields, "error": error, "exit_code": exit_code})

    def fail(self, at: Node, message: Any, status: str = "error") -> None:
        """An error or an interruption, which is the run's outcome unless the model replies again."""
        message = str(message or status)
        self.add("error" if status == "error" else "interruption", at, message=message)
        if self.parent is None:
            self.outcome = {"status": status, "message": message}

    def subagent(self, at: Node, name: str | None) -> str:
        """The parent for a sub-agent that no call is known to have started."""
        return str(self.add("subagent", at, id=f"agent-{len(self.draft.events)}", name=name)["id"])

    def lacks_subagent(self, at: Node, parent: str | None) -> None:
        note = "The transcript of the sub-agent is not among the opened files."
        self.draft.add("gap", at, what="subagent", why="not retained", note=note, parent=parent)

    def take_in(self, location: Location) -> Source:
        self.draft.uses(source := self.draft.sources[0].log.open(location))
        return source

    def finish(self, has_results: bool = True) -> Draft:
        first = self._first
        self.draft.manifest = stated(
            {
                "run_id": self.id,
                "started": first.get("started"),
                "task": prompt_task(first.get("prompt"), first.get(CWD), configuration=section(cwd=first.get(CWD))),
                "environment": section(
                    repository=section(commit=first.get(COMMIT), branch=first.get(BRANCH)),
                    policy=section(effective=section(permission_mode=first.get(MODE))),
                ),
                "agent": section(name=self.agent, version=first.get(VERSION)),
                "models": self.models.models,
                "capture": {"boundaries": ["tool"]} if has_results else None,
                "outcome": self.outcome,
            }
        )
        return self.draft


def each_session(records: Iterable[Node], id_in: Callable[[Node], Any]) -> Iterator[Iterator[Node]]:
    """Splits a file in which one session follows another. `id_in` gives the id that a record states, if any."""
    current, number = None, 0

    def number_of(record: Node) -> int:
        nonlocal current, number
        if isinstance(record.value, dict) and (name := id_in(record)) and name != current:
            current, number = name, number + (current is not None)
        return number

    return (own for _, own in groupby(records, number_of))


def read_call(at: Node, id_key: str, name_key: str, arguments: Any) -> list[Call]:
    """The call, or none if it has no name."""
    tool = call_name(at, at, name_key)
    return [] if tool is None else [Call(at, at.name_at(id_key), tool, parse_embedded(arguments))]


def call_name(at: Node, holder: Node, key: str) -> str | None:
    if holder.get(key) is None and not at.is_broken:
        at.fault("is a tool call without a name")
    return holder.text_at(key)


def exit_code_in(output: Any, ending: re.Pattern[str]) -> int | None:
    """The code in the words that a shell tool puts at the end of a command's output."""
    match = ending.search(output[-_TAIL:]) if isinstance(output, str) else None
    return int(match[1]) if match else None


def files_in(source: Source, *path: str) -> list[Location]:
    """The files in a folder, by its path from a log's own. None outside what was opened."""
    folder, children = source.location.parent, source.log.storage.children
    for name in path:
        if name == ".." and folder != source.log.root:
            folder = folder.parent
        elif name in children(folder).folders:
            folder = folder / name
        else:
            return []
    return [folder / name for name in children(folder).files if not name.startswith(".")]
