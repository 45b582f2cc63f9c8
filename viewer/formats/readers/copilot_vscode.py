"""Copilot Chat in VS Code: a chat as one document, or as a snapshot followed by changes to it.

The model's calls are in a request's `toolCallRounds`. Its `response` is what the editor showed, which repeats them
under other names, and alone tells of exit codes, refusals and sub-agents.
"""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from viewer.formats.draft import Draft
from viewer.formats.kit.sessions import CWD, REWOUND, VERSION, Session, exit_code_in, read_call
from viewer.formats.node import Node, record_type
from viewer.formats.reader import Reader, Score
from viewer.formats.source import Source
from viewer.formats.wire.chat import Call, read_content
from viewer.model.manifest import Json

_SNAPSHOT, _SET, _PUSH, _DELETE = range(4)
_DENIED, _SKIPPED = 0, 5
_INVOCATIONS = ("toolInvocationSerialized", "toolInvocation")
_EDITS = ("textEditGroup", "notebookEditGroup", "workspaceEdit", "externalEdit")
_SHOWN = frozenset(
    {
        *("markdownContent", "markdownVuln", "inlineReference", "codeblockUri", "thinking", "treeData"),
        *("prepareToolInvocation", "undoStop", "mcpServersStarting", "mcpServersInteractionRequired", "command"),
        *("progressMessage", "progressTask", "progressTaskSerialized", "progressTaskResult", "warning", "info"),
        *("confirmation", "elicitation", "elicitation2", "elicitationSerialized", "questionCarousel", "planReview"),
        *("extensions", "pullRequest", "multiDiffData", "hook", "disabledClaudeHooks", "autoModeResolution"),
        *("clearToPreviousToolInvocation", "systemNotification", "reference", "usedContext", "codeCitation"),
        *("mcpAuthenticationRequired", "mcpServersStartingSlow", "voiceProgress", "move"),
        *_INVOCATIONS,
        *_EDITS,
    }
)
_FOLDER = re.compile(r"workspace with the following folders:\s+- (.+)")
_EXIT_CODE = re.compile(r"Command exited with code (-?\d{1,10})\s*\Z")
_REFUSED = re.compile(
    r"The user chose to skip the tool call|The user (?:cancell?ed|denied) the tool|Tool execution denied"
)
_FAILED = re.compile(r"ERROR(?: while calling tool)?: |String replacement failed|Applying patch failed")


def _is_chat(node: Node) -> bool:
    if not isinstance(node.get("requests"), list):
        return False
    return node.has("responderUsername") or node.has("sessionId", "creationDate")


def _is_ours(entry: Node) -> bool:
    if entry.get("kind") in (_SET, _PUSH):
        return entry.has("k", "v") and [key.value for key in entry["k"]][:1] == ["requests"]
    return _is_chat(entry["v"] if entry.get("kind") == _SNAPSHOT else entry)


class _Chat:
    """A chat as its changes leave it, with the requests that they removed and the line that gave each value."""

    def __init__(self, root: Node) -> None:
        self.root = root
        self._places: dict[int, Node] = {}
        self._requests: dict[Any, Node] = {}

    def at(self, node: Node, *keys: str) -> Node:
        for key in keys:
            member = node[key]
            node = self._places.get(id(member.value), member)
        return node

    def items(self, node: Node, key: str) -> list[Node]:
        return [self._places.get(id(item.value), item) for item in self.at(node, key)]

    def requests(self) -> list[tuple[Node, bool]]:
        """Every request that the chat has held, and whether it still does."""
        held = {
            request.lenient().text_at("requestId") or id(request.value): request
            for request in self.items(self.root, "requests")
        }
        self._requests |= held
        return [(request, key in held) for key, request in self._requests.items()]

    def change(self, line: Node) -> None:
        kind, keys, value = line.get("kind"), [key.value for key in line["k"]], line["v"]
        if kind == _SNAPSHOT or (keys[:1] == ["requests"] and len(keys) <= 2 and (kind != _PUSH or line.has("i"))):
            self.requests()
        for node in value if kind == _PUSH else [value]:
            if isinstance(node.value, dict | list):
                self._places[id(node.value)] = node
        try:
            if kind == _SNAPSHOT:
                self.root = value
                return
            holder = self.root.value
            for key in keys[:-1]:
                holder = holder[key]
            if kind == _PUSH:
                items = (holder.get(keys[-1]) if isinstance(holder, dict) else holder[keys[-1]]) or []
                holder[keys[-1]] = [*items[: line.get("i")], *(node.value for node in value)]
            else:
                holder[keys[-1]] = value.value
        except (LookupError, TypeError):
            if keys[:1] in ([], ["requests"]):
                line.fault("changes something that is not in the chat")


class _Requests:
    def __init__(self, session: Session, chat: _Chat) -> None:
        self._session, self._chat = session, chat

    def read(self) -> Draft:
        session, root = self._session, self._chat.root
        session.id = root.name_at("sessionId")
        session.at(root.get("creationDate"))
        was_held = True
        for request, is_held in self._chat.requests():
            if is_held and not was_held:
                session.add("rewind", request, note=REWOUND)
            was_held = is_held
            if request.has("message"):
                self._add(request)
            else:
                session.draft.unread(request, request.lenient().first("kind", "type").text())
        if not was_held:
            session.add("rewind", root, note=REWOUND)
        return session.finish()

    def _add(self, request: Node) -> None:
        session, chat = self._session, self._chat
        metadata, message = chat.at(request, "result", "metadata"), chat.at(request, "message")
        session.at(request.get("timestamp"))
        session.note(request, VERSION, request["agent"].name_at("extensionVersion"))
        session.note(request, CWD, _folder(metadata.lenient()))
        session.prompt(message, message.get("text") if isinstance(message.value, dict) else message.value)
        parts = [part.lenient() for part in session.draft.each(chat.items(request, "response"), _SHOWN, _kind)]
        # A call is shown again each time that its state changes.
        shown = list({_id(part) or id(part): part for part in parts if part.get("kind") in _INVOCATIONS}.values())
        rounds = chat.items(metadata, "toolCallRounds")
        usage = chat.at(request, "result", "usage").value or _usage(metadata.lenient())
        made = {_plain(call.text_at("id")) or "" for turn in rounds for call in turn.lenient()["toolCalls"]}
        for turn in rounds:
            if not (turn.has("response") or turn.has("toolCalls") or turn.has("thinking") or turn.has("summary")):
                session.draft.unread(turn, record_type(turn))
                continue
            self._add_round(request, metadata, turn, shown, usage if turn is rounds[-1] else None)
        if not rounds:
            self._add_shown_reply(request, parts, usage)
        # Where the editor gave calls other ids, those that the rounds lack cannot be told from those that they have.
        if made and made.isdisjoint(map(_id, parts)):
            shown = list(filter(_is_subagents, shown))
        self._add_unmatched([part for part in shown if not str(part.get("toolId")).endswith("_internal")])
        if request.get("isCanceled"):
            session.fail(request, "cancelled", "stopped")
        elif error := chat.at(request, "result", "errorDetails"):
            is_cancelled = str(error.get("code") or error.get("message")).lower() == "canceled"
            session.fail(error, error.get("message"), "stopped" if is_cancelled else "error")

    def _add_round(self, request: Node, metadata: Node, turn: Node, shown: list[Node], usage: Any) -> None:
        session, said = self._session, read_content(turn, turn.get("response"), "assistant")
        if turn.has("thinking"):
            said.reasoning += filter(None, (text.text() for text in turn.lenient()["thinking"]["text"].each()))
        for at in turn["toolCalls"]:
            said.calls += read_call(at, "id", "name", at.get("arguments"))
        # Only newer versions time a round, and the request's time is not that of its calls.
        session.at(turn.get("timestamp"))
        session.model_call(said, request.text_at("modelId"), served=metadata.text_at("resolvedModel"), usage=usage)
        for call, action in zip(said.calls, session.reply(said), strict=True):
            part = _take_shown(shown, call) or call.at.holding(None)
            if call.name == "runSubagent":
                self._add_subagent(call, action, shown, _id(part))
            if _is_refused(part):
                action["accepted"] = False
            if call.id and (result := self._chat.at(metadata, "toolCallResults", call.id)):
                self._add_result(result, call, part, _result_text(result.value))
        if turn.get("summary"):
            session.add("compaction", turn, summary=turn.get("summary"))

    def _add_result(self, at: Node, call: Call, part: Node, output: Any, **fields: Any) -> None:
        text = output if isinstance(output, str) else ""
        exit_code = part["toolSpecificData"]["terminalCommandState"].get("exitCode") if part else None
        if exit_code is None and call.name == "run_in_terminal":
            exit_code = exit_code_in(text, _EXIT_CODE)
        has_failed = (bool(part) and part["resultDetails"].get("isError")) or at.lenient().get_first(
            "hasError", "toolResultError"
        )
        # The output of a command that ran may begin with these words too.
        words = text if exit_code is None else ""
        has_failed = has_failed or bool(_FAILED.match(words))
        is_refused = _is_refused(part) or bool(_REFUSED.match(words))
        self._session.result(at, call.id, output, has_failed, exit_code, is_refused, **fields)

    def _add_subagent(self, call: Call, action: Json, shown: list[Node], shown_id: str | None) -> None:
        names = filter(None, (shown_id, _plain(call.id)))
        parts = [part for name in set(names) for part in shown if _plain(part.text_at("subAgentInvocationId")) == name]
        with self._session.under(action.get("id")):
            for part in parts:
                shown.remove(part)
                self._add_shown_call(part)
        if not parts and not any(map(_is_subagents, shown)):
            self._session.lacks_subagent(call.at, action.get("id"))

    def _add_shown_call(self, part: Node) -> None:
        """All that is kept of a sub-agent's call is what the editor showed, which is not its whole arguments."""
        call = Call(part, _id(part), part.text_at("toolId") or "tool", _shown_arguments(part))
        self._session.call(call, truncated=True)
        output = part["toolSpecificData"]["terminalCommandOutput"].get("text") or part["resultDetails"].get("output")
        self._add_result(part, call, part, output, truncated=True, has_succeeded=part.get("isComplete") is True)

    def _add_unmatched(self, parts: list[Node]) -> None:
        session = self._session
        if below := [part for part in parts if _is_subagents(part)]:
            with session.under(session.subagent(below[0], None)):
                for part in below:
                    self._add_shown_call(part)
        own = [part for part in parts if not _is_subagents(part)]
        for part in own:
            session.add("shown_call", part, name=part.get("toolId"), arguments=_shown_arguments(part))
        if own:
            note = "The editor showed tool calls here, but did not keep the model's own record of them."
            session.add("gap", own[0], what="events", why="not retained", note=note)

    def _add_shown_reply(self, request: Node, parts: list[Node], usage: Any) -> None:
        said = read_content(request, "".join(map(_shown_text, parts)), "assistant")
        thoughts = (text for part in parts if part.get("kind") == "thinking" for text in part["value"].each())
        said.reasoning += filter(None, (thought.text() for thought in thoughts))
        self._session.model_call(said, request.text_at("modelId"), usage=usage)
        self._session.reply(said)
        for part in parts:
            if part.get("kind") in _EDITS:
                self._session.add("edit", part, path=part["uri"].get("path"), edits=part.get("edits"))


def _kind(part: Node) -> str | None:
    """Text and file trees are saved without a kind."""
    is_text = part.text() is not None or part.has("value") or part.has("uri", "label") or part.has("treeData")
    return part.text_at("kind") or ("markdownContent" if is_text else record_type(part))


def _plain(call_id: str | None) -> str | None:
    return call_id and call_id.partition("__vscode-")[0]


def _id(part: Node) -> str | None:
    return _plain(part.text_at("toolCallId"))


def _is_subagents(part: Node) -> bool:
    return bool(part.get("fromSubAgent")) or _plain(part.text_at("subAgentInvocationId")) not in (None, _id(part))


def _is_refused(part: Node) -> bool:
    answer = part.get("isConfirmed")
    return answer is False or (isinstance(answer, dict) and answer.get("type") in (_DENIED, _SKIPPED))


def _command(part: Node) -> str | None:
    return part["toolSpecificData"]["commandLine"].text_at("original") or part["toolSpecificData"].text_at("command")


def _take_shown(shown: list[Node], call: Call) -> Node | None:
    """Older versions give a shown call an id of its own, so it is also known by its command or its name."""
    if not shown:
        return None
    command = call.at.holding(call.arguments).get("command") or call.name
    part = next((part for part in shown if _id(part) == _plain(call.id)), None)
    if part is None:
        alike = (one for one in shown if (_command(one) or one.get("toolId")) in (command, call.name))
        part = next((one for one in alike if not _is_subagents(one)), None)
    if part is not None:
        shown.remove(part)
    return part


def _shown_arguments(part: Node) -> Any:
    if command := _command(part):
        return {"command": command}
    if part["resultDetails"].has("input"):
        return part["resultDetails"]["input"].parsed().value
    message = part["invocationMessage"]
    paths = [message["uris"][key].get("path") for key in message["uris"].without()]
    return {"paths": paths} if paths else {"description": message.get("value") or message.text()}


def _shown_text(part: Node) -> str:
    if part.get("kind") == "inlineReference":
        return part.text_at("name") or part["inlineReference"].first("name", "path").text() or ""
    is_text = part.get("kind") in (None, "markdownContent", "markdownVuln")
    return (part.text() or part.text_at("value") or part["content"].text_at("value") or "") if is_text else ""


def _usage(metadata: Node) -> Json:
    return {"input_tokens": metadata.get("promptTokens"), "output_tokens": metadata.get("outputTokens")}


def _folder(metadata: Node) -> str | None:
    for part in metadata["renderedGlobalContext"]:
        if match := _FOLDER.search(part.text_at("text") or ""):
            return match[1].strip()
    key = metadata.text_at("cacheKey") or ""
    return re.sub(r"^/(?=\w:)", "", unquote(key.removeprefix("file://"))) if key.startswith("file:///") else None


def _result_text(result: Any) -> Any:
    """A result's parts as one text, or as a list where some are images or the like."""
    if not isinstance(result, dict) or (content := result.get("content")) is None:
        return result
    parts = [_part_text(part) for part in (content if isinstance(content, list) else [content])]
    return "\n".join(parts) if all(isinstance(part, str) for part in parts) else parts


def _part_text(part: Any) -> Any:
    value = part.get("value") if isinstance(part, dict) else None
    if isinstance(value, dict) and value.get("node") is not None:
        return "".join(_leaves(value["node"], []))
    return value if value and isinstance(value, str) else part


def _leaves(node: Any, texts: list[str]) -> list[str]:
    if not isinstance(node, dict):
        return texts
    if (text := node.get("text")) and isinstance(text, str):
        if node.get("lineBreakBefore") and texts and not texts[-1].endswith("\n"):
            texts.append("\n")
        texts.append(text)
    for child in children if isinstance(children := node.get("children"), list) else ():
        _leaves(child, texts)
    return texts


def read(source: Source) -> Iterator[Draft]:
    entries = source.entries()
    if not any(entry.has("kind") and _is_ours(entry.lenient()) for entry in entries):
        for entry in source.matching(_is_chat):
            within = entry if len(entries) > 1 else None
            yield _Requests(Session(source, "copilot-vscode", within), _Chat(entry)).read()
        return
    chat = _Chat(entries[0].holding({"requests": []}))
    for line in entries:
        if line.lenient().get("kind") in (_SNAPSHOT, _SET, _PUSH, _DELETE):
            chat.change(line)
        else:
            line.stray()
    yield _Requests(Session(source, "copilot-vscode"), chat).read()


READER = Reader(
    "copilot-vscode", "Copilot chat in VS Code", lambda source: source.holds(_is_ours), read, at_most=Score.MARKED
)
