"""Claude Code sessions: one a run, with its sub-agents from the same file or from files beside it."""

import re
from collections.abc import Iterator
from typing import Any

from viewer.files.jsonforms import canonical
from viewer.formats.draft import Draft, prompt_task, section, stated
from viewer.formats.kit.model_calls import ModelCalls, token_usage
from viewer.formats.reader import Reader
from viewer.formats.source import Node, Source
from viewer.formats.wire.chat import Call, add_said, add_text, read_message
from viewer.model.manifest import Json

_CONVERSATION = ("user", "assistant")
_INJECTED = re.compile(r"\s*(<(local-command-|system-reminder|ide_|bash-)|Caveat:|.*<command-name>/(clear|model)<)")
_COMMAND = re.compile(r"<command-name>(.{1,60}?)</command-name>")
_AGENT_ID = re.compile(r"[\w-]+")
_DEEPEST_SUBAGENT = 30
_SETTINGS = {
    "version": "agent.version",
    "gitBranch": "environment.repository.branch",
    "permissionMode": "environment.policy.effective.permission_mode",
}


def _is_line(entry: Node) -> bool:
    return entry.has("sessionId", "type") and ("parentUuid" in entry.value or entry.has("uuid", "message"))


def _kind(line: Node) -> str | None:
    """A line that carries a turn counts as one, whatever type it claims."""
    kind, role = line.lenient()["type"].text(), line.lenient()["message"]["role"].text()
    return role if kind not in _CONVERSATION and role in _CONVERSATION and line.has("uuid") else kind


def recognises(source: Source) -> bool:
    return source.holds(_is_line)


def read(source: Source) -> Iterator[Draft]:
    draft = Draft(source, source.location.stem)
    session = _Session(draft, source)
    session.add()
    draft.manifest = session.manifest()
    yield draft


def _parents_first(lines: list[Node]) -> tuple[list[Node], dict[int, str]]:
    """File order, except that a line waits for its parent. Also what is wrong with each line, by its `id()`."""
    faults: dict[int, str] = {}
    first: dict[Any, Node] = {}
    kept = []
    for line in lines:
        uuid = line.lenient()["uuid"].name()
        earlier = first.setdefault(uuid, line) if uuid else line
        if earlier is not line and _kind(line) in _CONVERSATION:
            if all(canonical(earlier[key].value) == canonical(line[key].value) for key in ("message", "timestamp")):
                line.remark(f"repeats the line {uuid} exactly, and is shown once")
                continue
            faults[id(line)] = f"has the id of an earlier line ({uuid}); both are shown"
        kept.append(line)
    ordered: list[Node] = []
    done: set[Any] = set()
    waiting: dict[Any, list[Node]] = {}

    def release(line: Node) -> None:
        pending = [line]
        while pending:
            ordered.append(pending.pop())
            uuid = ordered[-1].lenient()["uuid"].name()
            done.add(uuid)
            pending += reversed(waiting.pop(uuid, []))

    cyclic = _cycle_starts(first)
    for line in kept:
        uuid, parent = (line.lenient()[key].name() for key in ("uuid", "parentUuid"))
        if parent and parent not in first:
            faults.setdefault(id(line), f"has a parent that is not in the log ({parent})")
        elif uuid in cyclic and first[uuid] is line:
            faults.setdefault(id(line), f"is its own ancestor ({uuid})")
        elif parent and parent not in done:
            waiting.setdefault(parent, []).append(line)
            continue
        release(line)
    return ordered, faults


def _cycle_starts(by_uuid: dict[Any, Node]) -> set[Any]:
    walked_from: dict[Any, Any] = {}
    starts = set()
    for start in by_uuid:
        uuid = start
        while uuid in by_uuid and uuid not in walked_from:
            walked_from[uuid] = start
            uuid = by_uuid[uuid].lenient()["parentUuid"].name()
        if walked_from.get(uuid) == start:
            starts.add(uuid)
    return starts


class _Session:
    def __init__(self, draft: Draft, source: Source) -> None:
        self._draft, self._source, self._calls = draft, source, ModelCalls(draft)
        lines, self._faults = _parents_first(source.entries())
        spoken = [line for line in lines if _kind(line) in _CONVERSATION]
        # A sub-agent's own file, opened alone, is a run.
        draft.may_be_part = bool(spoken) and all(line["isSidechain"].value for line in spoken)
        self._main: list[Node] = []
        self._threads: list[list[Node]] = []
        thread_of: dict[Any, list[Node]] = {}
        for line in lines:
            if draft.may_be_part or not line.lenient()["isSidechain"].value:
                self._main.append(line)
                continue
            agent = line["agentId"].name()
            thread = thread_of.get(line["parentUuid"].name()) or thread_of.get(agent)
            if thread is None:
                self._threads.append(thread := [])
            thread.append(line)
            thread_of |= dict.fromkeys(filter(None, (line["uuid"].name(), agent)), thread)
        self._agent_of_call = _agents_by_call(lines)
        if not draft.may_be_part:
            self._open_subagent_files()
        self._first: Json = {}
        self._prompt: Any = None

    def _open_subagent_files(self) -> None:
        log, folder, stem = self._source.log, self._source.location.parent, self._source.location.stem
        children = log.storage.children
        paths = [f"agent-{agent}.jsonl" for agent in self._agent_of_call.values() if _AGENT_ID.fullmatch(agent)]
        if stem in children(folder).folders:
            names = children(folder / stem / "subagents").files
            paths += [f"{stem}/subagents/{name}" for name in names if ".jsonl" in name.lower() and name[0] != "."]
        for location in filter(None, (log.find(folder, path) for path in dict.fromkeys(paths))):
            source = log.open(location)
            self._draft.uses(source)
            lines, faults = _parents_first(source.entries())
            self._faults |= faults
            self._agent_of_call |= _agents_by_call(lines)
            self._threads += [lines] if lines else []

    def add(self) -> None:
        self._add_lines(self._main, None, 0)
        while self._threads:
            thread, agent = self._threads.pop(0), f"agent-{len(self._draft.events)}"
            self._draft.add("subagent", thread[0], id=agent, name=thread[0].lenient()["agentId"].name())
            self._add_lines(thread, agent, 1)

    def _add_lines(self, lines: list[Node], parent: str | None, depth: int) -> None:
        # One reply is split over several lines, each repeating its usage.
        replies: dict[Any, Json] = {}
        prompts_after: set[Any] = set()
        for line in lines:
            if id(line) in self._faults:
                line.fault(self._faults[id(line)])
            kind, place = _kind(line) if line.object() else None, {"time": line["timestamp"].time(), "parent": parent}
            if parent is None:
                self._note_settings(line, place)
            if kind == "system":
                self._add_system(line, place)
            elif kind == "attachment":
                self._draft.add("attachment", line, content=line["attachment"].value, **place)
            elif kind in _CONVERSATION:
                said, batch = read_message(line["message"]), None
                said.role = said.role or ("agent" if kind == "assistant" else "user")
                if kind == "assistant":
                    batch = f"b{self._reply(line, replies, place)['seq']}"
                elif said.parts and not said.results:
                    self._note_prompt(line, said.text, prompts_after, place)
                add_said(self._draft, said, batch, **place)
                for call in said.calls if depth < _DEEPEST_SUBAGENT else ():
                    self._add_subagent(call, depth)

    def _reply(self, line: Node, replies: dict[Any, Json], place: Json) -> Json:
        message = line["message"]
        key, served = message["id"].name() or id(line), message["model"].text()
        if served == "<synthetic>":
            return {"seq": len(self._draft.events)}
        if key not in replies:
            effort = stated({"effort": line["effort"].value}) or None
            replies[key] = self._calls.add(line, None, effort, served=served, output=[], **place)
        replies[key]["output"] += [block.value for block in message["content"].each()]
        replies[key] |= stated({"usage": token_usage(message["usage"].value)})
        return replies[key]

    def _note_prompt(self, line: Node, text: Any, prompts_after: set[Any], place: Json) -> None:
        if line["isMeta"].value or line["isCompactSummary"].value:
            return
        follows = line["parentUuid"].name()
        if follows and follows in prompts_after:
            note = "The user went back to an earlier point; the model no longer saw what came after it."
            self._draft.add("rewind", line, note=note, **place)
        prompts_after.add(follows)
        head = " ".join(str(text)[:400].split())
        if self._prompt is None and place["parent"] is None and not _INJECTED.match(head):
            self._prompt = text

    def _note_settings(self, line: Node, place: Json) -> None:
        for key in ("sessionId", "agentId", "timestamp", "cwd", *_SETTINGS):
            if line[key].value not in (None, ""):
                self._first.setdefault(key, line[key])
                if key in _SETTINGS:
                    self._calls.note(line, _SETTINGS[key], line[key].value, **place)

    def _add_system(self, line: Node, place: Json) -> None:
        if line["subtype"].value == "compact_boundary":
            self._draft.add("compaction", line, details=line["compactMetadata"].value, **place)
        elif line["error"]:
            self._draft.add("error", line, message=line["error"].lenient()["message"].value or "API error", **place)
        else:
            add_text(self._draft, line, "notice", line["content"].value, **place)

    def _add_subagent(self, call: Call, depth: int) -> None:
        agent, prompt = self._agent_of_call.get(call.id), call.at.holding(call.arguments)["prompt"].text()
        if call.id is None or not (agent or prompt):
            return
        by_id = (one for one in self._threads if agent and one[0].lenient()["agentId"].value == agent)
        by_prompt = (one for one in self._threads if read_message(one[0].lenient()["message"]).text == prompt)
        if thread := next(by_id, None) or next(by_prompt, None):
            self._threads.remove(thread)
            self._add_lines(thread, call.id, depth + 1)
        elif agent:
            note = f"The transcript of sub-agent {agent} is not among the opened files."
            self._draft.add("gap", call.at, what="subagent", why="not retained", note=note, parent=call.id)

    def manifest(self) -> Json:
        first = {key: node.time() if key == "timestamp" else node.name() for key, node in self._first.items()}
        agent = first.get("agentId") if self._draft.may_be_part else None
        command, cwd = _COMMAND.search(str(self._prompt)), first.get("cwd")
        return stated(
            {
                "run_id": "/".join(filter(None, (first.get("sessionId"), agent))) or None,
                "started": first.get("timestamp"),
                "task": prompt_task(
                    self._prompt, cwd, name=command[1] if command else None, configuration=section(cwd=cwd)
                ),
                "environment": section(
                    repository=section(branch=first.get("gitBranch")),
                    policy=section(effective=section(permission_mode=first.get("permissionMode"))),
                ),
                "agent": section(name="claude-code", version=first.get("version")),
                "models": self._calls.models,
                "capture": {"boundaries": ["tool"]},
            }
        )


def _agents_by_call(lines: list[Node]) -> dict[str | None, str]:
    agents: dict[str | None, str] = {}
    for line in map(Node.lenient, lines):
        if agent := line["toolUseResult"]["agentId"].text():
            agents |= {result.id: agent for result in read_message(line["message"]).results}
        elif (agent := line["data"]["agentId"].text()) and line.has("parentToolUseID"):
            agents[line["parentToolUseID"].text()] = agent
    return agents


READER = Reader("claude-code", "Claude Code session", recognises, read)
