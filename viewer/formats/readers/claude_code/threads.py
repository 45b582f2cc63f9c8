"""Sorts a file's lines into one thread for each agent, in the order of their parents. It keeps rows, never lines."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from viewer.files.jsonforms import canonical
from viewer.formats.node import Node
from viewer.formats.source import Source
from viewer.formats.wire.chat import read_message

TURNS = ("user", "assistant")


def kind_of(line: Node) -> str | None:
    """A line that carries a turn counts as one, whatever type it claims."""
    if not isinstance(line.value, dict):
        return None
    kind: str | None = line.value.get("type")
    if kind in TURNS:
        return kind
    message = line.value.get("message")
    if isinstance(message, dict) and message.get("role") in TURNS and line.has("uuid"):
        kind = message["role"]
    return kind if isinstance(kind, str) else None


def _name(value: Any) -> str | None:
    return value if type(value) is str else str(value) if type(value) is int else None


@dataclass(eq=False)
class Thread:
    survey: "Survey"
    rows: list[int] = field(default_factory=list)
    agent: str | None = None
    # The id of the call that started it, where that is stated.
    call: str | None = None
    # Its lines are only echoes inside its parent's progress lines.
    is_echo: bool = False
    # The folder of the workflow run that it belongs to.
    workflow: str | None = None

    def __iter__(self) -> Iterator[Node]:
        lines, faults = self.survey.lines, self.survey.faults
        for row in self.rows:
            if row in faults:
                lines[row].fault(faults[row])
            yield lines[row]["data"]["message"] if self.is_echo else lines[row]

    def opening(self) -> Node | None:
        """Its first turn, to be looked at without causing faults."""
        lines = (self.survey.lines[row].lenient() for row in self.rows)
        turns = (line["data"]["message"] if self.is_echo else line for line in lines)
        return next((line for line in turns if kind_of(line) in TURNS), None)


class Survey:
    """What one pass over a file's lines finds. `within` is the session whose sub-agent the file is."""

    def __init__(self, source: Source, rows: Iterable[int], within: "Survey | None" = None) -> None:
        self.source = source
        self.lines: Sequence[Node] = source.stream()
        self.faults: dict[int, str] = {}
        self.agent_of_call: dict[str | None, str] = {}
        # For each workflow call, the run that its result names.
        self.workflow_of_call: dict[str | None, str] = {}
        self.denied: set[str | None] = set()
        self._within = within
        self._row_of: dict[str, int] = {}
        self._links: dict[int, tuple[str | None, str | None]] = {}
        # For each line of a sub-agent: its agent and its call, as far as it names them.
        self._sidechain: dict[int, tuple[str | None, str | None]] = {}
        self._echoes: dict[str | None, Thread] = {}
        self._echoed: set[str] = set()
        self._is_in_order = True
        self._has_turn = self._has_own_turn = False
        for row in rows:
            self._take(row, self.lines[row])

    @property
    def is_all_sidechain(self) -> bool:
        return self._has_turn and not self._has_own_turn

    def _take(self, row: int, line: Node) -> None:
        fields = line.value if isinstance(line.value, dict) else {}
        uuid, parent, kind = _name(fields.get("uuid")), _name(fields.get("parentUuid")), kind_of(line)
        if parent and parent not in self._row_of:
            self._is_in_order = False
        if uuid and self._is_copy(uuid, row, line, kind):
            return
        self._links[row] = uuid, parent
        call = fields.get("parent_tool_use_id")
        if fields.get("isSidechain") or (call and kind in TURNS):
            self._sidechain[row] = _name(fields.get("agentId")), _name(call)
        if kind in TURNS:
            self._has_turn = True
            self._has_own_turn = self._has_own_turn or not fields.get("isSidechain")
            if isinstance(result := fields.get("toolUseResult") or fields.get("tool_use_result"), dict):
                self._take_result(line, result)
        elif kind == "progress":
            self._take_progress(row, line.lenient())
        elif kind == "result":
            self.denied.update(denial.name_at("tool_use_id") for denial in line.lenient()["permission_denials"])

    def _is_copy(self, uuid: str, row: int, line: Node, kind: str | None) -> bool:
        first, within = self._row_of.setdefault(uuid, row), self._within
        if first != row and kind in TURNS:
            if _say_the_same(self.lines[first], line):
                line.remark(f"repeats the line {uuid} exactly, and is shown once")
                return True
            self.faults[row] = f"has the id of an earlier line ({uuid}); both are shown"
        # A forked sub-agent's file opens with the history that it inherited.
        return bool(within and uuid in within._row_of and _say_the_same(within.lines[within._row_of[uuid]], line))

    def _take_result(self, line: Node, result: dict[str, Any]) -> None:
        for key, found in (("agentId", self.agent_of_call), ("runId", self.workflow_of_call)):
            if isinstance(result.get(key), str):
                found |= {answer.id: result[key] for answer in read_message(line.lenient()["message"]).results}

    def _take_progress(self, row: int, line: Node) -> None:
        agent, call, echo = line["data"].text_at("agentId"), line.text_at("parentToolUseID"), line["data"]["message"]
        if agent and call:
            self.agent_of_call[call] = agent
        uuid = echo.name_at("uuid") or f"row {row}"
        if call and kind_of(echo) in TURNS and uuid not in self._echoed:
            self._echoed.add(uuid)
            self._echoes.setdefault(call, Thread(self, [], agent, call, is_echo=True)).rows.append(row)

    def threads(self) -> tuple[Thread, list[Thread]]:
        """The file's own thread, and those of the sub-agents in it."""
        rows = list(self._links) if self._is_in_order else self._parents_first()
        if self.is_all_sidechain or self._within or not self._sidechain:
            agent = next((agent for agent, _ in self._sidechain.values() if agent), None)
            return Thread(self, rows, agent), list(self._echoes.values())
        main, others = Thread(self), []
        thread_of: dict[str | None, Thread] = {}
        for row in rows:
            if row not in self._sidechain:
                main.rows.append(row)
                continue
            (uuid, parent), (agent, call) = self._links[row], self._sidechain[row]
            thread = thread_of.get(call) or thread_of.get(parent) or thread_of.get(agent)
            if thread is None:
                others.append(thread := Thread(self, [], agent, call))
            thread.rows.append(row)
            thread_of |= dict.fromkeys(filter(None, (uuid, agent, call)), thread)
        return main, [*others, *self._echoes.values()]

    def _parents_first(self) -> list[int]:
        """File order, except that a line waits for its parent."""
        ordered: list[int] = []
        waiting: dict[str | None, list[int]] = {}
        done = {uuid for uuid, row in self._row_of.items() if row not in self._links}
        inherited, cyclic = self._within._row_of if self._within else {}, self._cycle_starts()
        for row, (uuid, parent) in self._links.items():
            if parent and parent not in self._row_of:
                if parent not in inherited:
                    self.faults.setdefault(row, f"has a parent that is not in the log ({parent})")
            elif uuid and uuid in cyclic and self._row_of[uuid] == row:
                self.faults.setdefault(row, f"is its own ancestor ({uuid})")
            elif parent and parent not in done:
                waiting.setdefault(parent, []).append(row)
                continue
            pending = [row]
            while pending:
                ordered.append(pending.pop())
                if released := self._links[ordered[-1]][0]:
                    done.add(released)
                    pending += reversed(waiting.pop(released, []))
        return ordered

    def _cycle_starts(self) -> set[str | None]:
        walked_from: dict[str | None, str] = {}
        starts = set()
        for start in self._row_of:
            uuid: str | None = start
            while uuid is not None and uuid in self._row_of and uuid not in walked_from:
                walked_from[uuid] = start
                uuid = self._links.get(self._row_of[uuid], (None, None))[1]
            if walked_from.get(uuid) == start:
                starts.add(uuid)
        return starts


def _say_the_same(a: Node, b: Node) -> bool:
    return all(canonical(a.get(key)) == canonical(b.get(key)) for key in ("message", "timestamp"))
