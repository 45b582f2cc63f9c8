"""Makes runs of OpenCode's sessions. One that another started is that one's sub-agent."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from viewer.formats.draft import Draft
from viewer.formats.kit.sessions import CWD, DEEPEST_SUBAGENT, REWOUND, VERSION, Session, read_call
from viewer.formats.node import Node, record_type
from viewer.formats.readers.opencode.stores import Message, Stored
from viewer.formats.wire.chat import Call, Said, read_content, result_content
from viewer.model.manifest import Json
from viewer.text.times import time_text

_BOOKKEEPING_PARTS = ("step-start", "step-finish", "snapshot", "agent", "source-url")
_BOOKKEEPING_MESSAGES = ("agent-switched", "model-switched", "idle")
_REFUSED = re.compile(
    r"(?:Error: )?The user (?:rejected permission|has specified a rule which prevents|dismissed this question)"
)
_DELEGATING = ("task", "subagent")


def read_sessions(found: Iterable[Stored]) -> Iterator[Draft]:
    left = dict(enumerate(found))
    names = {stored.id for stored in left.values()} - {None}
    children = defaultdict(list)
    for number, stored in left.items():
        children[stored.parent].append(number)
    # Those whose parent is there come last, and are left only if they are too deep or each other's parents.
    for number in sorted(left, key=lambda number: left[number].parent in names):
        if number in left:
            yield _Run(left.pop(number), left, children).read()


class _Run:
    def __init__(self, main: Stored, left: dict[int, Stored], children: dict[str | None, list[int]]) -> None:
        self._main, self._left, self._children = main, left, children
        self._session = Session(main.info.source, "opencode", main.within)
        self._followed: set[str | None] = set()
        # For each session being read, innermost last.
        self._reading: list[Stored] = []

    def read(self) -> Draft:
        session, info = self._session, self._main.info
        session.id = self._main.id
        session.draft.label = info.text_at("title") or session.id or session.draft.label
        session.at(info["time"].get("created"))
        session.note(info, CWD, info.text_at("directory") or info["location"].text_at("directory"))
        session.note(info, VERSION, info.name_at("version"))
        self._add_session(self._main)
        return session.finish()

    def _add_session(self, stored: Stored) -> None:
        session = self._session
        self._reading.append(stored)
        self._followed.add(stored.id)
        session.draft.uses(stored.info.source, stored.within)
        for message in stored.messages():
            for node in (message.info, *message.parts):
                if node.source is not stored.info.source:
                    session.draft.uses(node.source)
            self._add_message(message)
        if stored.database:
            stored.database.join(session.draft, stored.id)
        if stored.info.get("revert"):
            session.add("rewind", stored.info, note=REWOUND)
        for number in self._unclaimed():
            if child := self._left.pop(number, None):
                with session.under(session.subagent(child.info, child.info.text_at("title"))):
                    self._add_session(child)
        self._reading.pop()

    def _unclaimed(self) -> list[int]:
        name = self._reading[-1].id
        numbers = self._children[name] if name and self._session.depth < DEEPEST_SUBAGENT else []
        return [number for number in numbers if number in self._left]

    def _add_message(self, message: Message) -> None:
        session, info = self._session, message.info
        if not isinstance(info.value, dict):
            info.fault("is missing or damaged, so only the message's parts were read")
            self._add_reply(info.holding(None), message.parts)
            return
        # The first versions keep a message's facts apart.
        facts = info["metadata"]["assistant"] if info.has("metadata") and info["metadata"].has("assistant") else info
        session.at((info["time"] or info.lenient()["metadata"]["time"]).get("created"))
        kind = info.get("role") or record_type(info)
        if kind == "assistant":
            session.note(info, CWD, facts["path"].text_at("cwd"))
            self._add_reply(facts, message.parts or list(info["content"]))
        elif kind == "user":
            self._add_prompt(info, message.parts)
        elif kind in ("system", "synthetic", "skill"):
            session.say(info, "system" if kind == "system" else "notice", info.get("text"))
        elif kind == "shell":
            ran = {"command": info.get("command"), "output": info.get("output"), "exit_code": info.get("exit")}
            session.add("user_command", info, **ran)
        elif kind == "compaction":
            session.add("compaction", info, summary=info.get("summary"))
        elif kind == "location-switched":
            session.note(info, CWD, info["location"].text_at("directory"))
        elif kind not in _BOOKKEEPING_MESSAGES:
            session.draft.unread(info, str(kind) if kind else None, parent=session.parent)
        if info.has("error"):
            error = info["error"].lenient()
            is_stopped = "abort" in str(error.get_first("name", "type")).lower()
            words = error["data"].get("message") or error.get_first("message", "name") or error.value
            session.fail(info, words, "stopped" if is_stopped else "error")

    def _add_prompt(self, info: Node, parts: list[Node]) -> None:
        session = self._session
        typed = [part for part in parts if record_type(part) == "text" and not part.get("synthetic")]
        texts = [info.text_at("text"), *(part.text_at("text") for part in typed)]
        session.prompt(typed[0] if typed else info, "\n".join(filter(None, texts)))
        for file in info["files"]:
            session.add("attachment", file, content=file.value)
        for part in session.draft.each(
            (part for part in parts if part not in typed), _BOOKKEEPING_PARTS, parent=session.parent
        ):
            if record_type(part) == "subtask":
                session.prompt(part, part.get("prompt"))
            elif record_type(part) == "text":
                session.say(part, "notice", part.get("text"))
            else:
                self._add_aside(part)

    def _add_aside(self, part: Node) -> None:
        session, kind = self._session, record_type(part)
        if kind == "file":
            session.add("attachment", part, content=part.without("id", "sessionID", "messageID", "type"))
        elif kind == "compaction":
            session.add("compaction", part)
        elif kind == "patch":
            session.add("files_changed", part, files=part.get("files"))
        elif kind == "retry":
            session.add("error", part, message=part.lenient()["error"]["data"].get("message") or "retried")

    def _add_reply(self, info: Node, parts: list[Node]) -> None:
        """Older versions keep all the model calls of a turn in one message, each begun by `step-start`."""
        steps: list[list[tuple[str | None, Node]]] = [[]]
        for part in parts:
            kind = record_type(part)
            if kind == "step-start" and any(earlier != "snapshot" for earlier, _ in steps[-1]):
                steps.append([])
            steps[-1].append((kind, part))
        for step in steps:
            ending = next((part for kind, part in step if kind == "step-finish"), None)
            self._add_step(info, step, (ending or info)["tokens"] if ending or step is steps[-1] else None)

    def _add_step(self, info: Node, parts: list[tuple[str | None, Node]], tokens: Node | None) -> None:
        session, said, asides = self._session, Said(info, "agent"), []
        for kind, part in parts:
            if kind in ("text", "reasoning"):
                words = read_content(part, part.get("text"), "assistant").parts
                (said.parts if kind == "text" else said.reasoning).extend(map(str, words))
            elif kind == "tool":
                keys = "callID" if part.has("callID") else "id", "tool" if part.has("tool") else "name"
                said.calls += read_call(part, *keys, part["state"].get("input"))
            elif kind == "tool-invocation":
                at = part["toolInvocation"]
                said.calls += read_call(at, "toolCallId", "toolName", at.get("args"))
            elif kind not in _BOOKKEEPING_PARTS:
                asides.append(part)
        model = info.holding(info.get("model"))
        variant = info.text_at("variant") or model.text_at("variant")
        requested = info.text_at("modelID") or model.first("id", "modelID").text()
        session.model_call(
            said, requested, None if variant is None else {"variant": variant}, usage=_usage(tokens) if tokens else None
        )
        for call, action in zip(said.calls, session.reply(said), strict=True):
            self._add_result(call, action)
        for part in session.draft.each(asides, parent=session.parent) if asides else ():
            self._add_aside(part)

    def _add_result(self, call: Call, action: Json) -> None:
        session, part = self._session, call.at
        if part.has("toolName"):
            if part.get("state") == "result":
                session.result(part, call.id, part.get("result"))
            return
        state = part["state"]
        times, facts = state["time"] or part["time"], state.holding(state.get_first("metadata", "structured"))
        if began := time_text(times.get_first("start", "ran", "created")):
            action["time"] = began
        if call.name in _DELEGATING:
            self._add_subagent(call, facts.first("sessionId", "sessionID").name(), action.get("id"))
        if state.get("status") not in ("completed", "error"):
            return
        error = state.holding(state.get("error"))
        message = error.text_at("message") or error.text()
        output = state.get("output") if state.has("output") else result_content(state.get("content"))
        if state.has("attachments") and (attached := [file.get("url") for file in state["attachments"]]):
            output = [output, *attached]
        # A call that fits no tool is turned into one of the tool "invalid", which completes.
        has_failed = message or state.get("status") == "error" or call.name == "invalid"
        is_refused = str(error.get("type")).startswith("permission") or bool(_REFUSED.match(message or ""))
        session.at(times.get_first("end", "completed"))
        exit_code = facts.get_first("exit", "exitCode")
        session.result(state, call.id, message if output is None else output, has_failed, exit_code, is_refused)

    def _add_subagent(self, call: Call, name: str | None, parent: str | None) -> None:
        number = next((number for number in self._unclaimed() if self._left[number].id == name), None)
        if number is not None:
            with self._session.under(parent):
                self._add_session(self._left.pop(number))
        elif name and name not in self._followed:
            self._session.lacks_subagent(call.at, parent)


def _usage(tokens: Node) -> Json:
    cache = tokens["cache"]
    cached = {"cache_read_tokens": cache.get("read"), "cache_write_tokens": cache.get("write")}
    return tokens.without("reasoning") | cached | {"reasoning_tokens": tokens.get("reasoning")}
