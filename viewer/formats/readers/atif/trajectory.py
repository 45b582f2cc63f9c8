"""ATIF 1 trajectories, as Harbor writes them. A run is one trajectory with its continuations and sub-agents."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

from viewer.errors import TooNew, TrajscopeError
from viewer.files.jsontext import parse_embedded
from viewer.files.location import Location
from viewer.files.splitting import as_utf8
from viewer.files.storage import Storage
from viewer.formats.draft import Draft, optional_digest, prompt_task, section, stated
from viewer.formats.kit.benchmarks import total_of, totals
from viewer.formats.kit.model_calls import ModelCalls
from viewer.formats.node import Node, record_type
from viewer.formats.readers.atif.results import ending_of, is_refusal
from viewer.formats.source import Log, Source
from viewer.formats.wire.chat import add_text, batch_for, opening_of, read_message, result_content
from viewer.formats.wire.settings import sampling, settings
from viewer.model.manifest import Json

_SAMPLING = ("temperature", "top_p", "top_k", "seed", "max_tokens", "reasoning_effort", "max_thinking_tokens")
_CONTAINER_HOST = re.compile(r"(?<=\w@)[0-9a-f][0-9a-f-]{11,35}(?=:)")
_SHELL_PROMPT = re.compile(r"^\w+@[\w.-]+:(/[^\s#$]*)[#$] *$", re.MULTILINE)
_STEP_CONTENT = ("message", "reasoning_content", "tool_calls", "observation")
_RESULT_KEYS = frozenset({"source_call_id", "content", "subagent_trajectory_ref", "extra"})
_ROLES = ("system", "user", "agent")
# Facts about one session, which converters put beside the agent's settings.
_NOT_SETTINGS = (*_SAMPLING, "llm_kwargs", "continuation_index", "cwd", "cwds", "agent_ids")
_TRAJECTORY_ID = re.compile(rb'"trajectory_id"\s*:\s*"([^"]+)"')
_DEEPEST_SUBAGENT = 30
_ids_by_folder: WeakKeyDictionary[Storage, dict[Location, dict[str, Location]]] = WeakKeyDictionary()


def version_of(entry: Node) -> str | None:
    version = entry.text_at("schema_version") or entry["meta"].text_at("schema_version")
    return version if version and version.upper().startswith("ATIF-V") else None


def check_version(source: Source) -> None:
    for version in filter(None, (version_of(entry.lenient()) for entry in source.entries()[:1])):
        if version[len("ATIF-v") :].partition(".")[0] != "1":
            message = f"is {version}, which is newer than this trajscope reads (ATIF-v1); export it as version 1"
            raise TooNew(message, str(source.location))


def _role(step: Node) -> str | None:
    return (step.text_at("source") or "").strip().lower() or None


def _content(node: Node) -> Any:
    return read_message(node.holding({"role": "user", "content": node.value})).text


class Trajectories:
    """The trajectories of one run."""

    def __init__(self, draft: Draft) -> None:
        self.draft, self.calls = draft, ModelCalls(draft)
        self.seen: set[tuple[Location, str]] = set()
        # For each of the main agent's trajectories, its first file and its last continuation.
        self._parts: list[tuple[Node, Node]] = []

    def add(self, document: Node) -> None:
        """Adds the main agent's next trajectory. One that resumes the last repeats all its steps first."""
        self.seen.add((document.source.location, document.pointer))
        earlier = _told(self._parts[-1][0]) if self._parts else []
        told = _told(document) if earlier else []
        repeated = len(earlier) if len(told) > len(earlier) and told[: len(earlier)] == earlier else 0
        self._parts.append((document, _Trajectory(self, None, 0).add(document, repeated)))

    def add_unreferenced(self, log: Log, location: Location) -> None:
        """Adds a file as a sub-agent, if it is a trajectory that no step has led to."""
        if (location, "") not in self.seen and (document := _opened(log, location)) and version_of(document.lenient()):
            _Trajectory(self, None, 0).add_subagent(document, document, None)

    def manifest(self) -> Json:
        return _manifest(self.draft, self._parts, self.calls) if self._parts else {}


def _told(document: Node) -> list[Any]:
    return [[step.get(key) for key in ("source", *_STEP_CONTENT)] for step in document.lenient()["steps"]]


class _Trajectory:
    """Adds one agent's steps."""

    def __init__(self, run: Trajectories, parent: str | None, depth: int) -> None:
        self._run, self._parent, self._depth = run, parent, depth
        self._draft, self._calls, self._seen = run.draft, run.calls, run.seen

    def add(self, document: Node, repeated: int = 0) -> Node:
        """Returns the last continuation."""
        following: Node | None = document
        while following is not None:
            document, agent = following, following["agent"]
            extra = agent["extra"].lenient()
            parameters = sampling({key: extra.get(key) for key in _SAMPLING}, extra.get("llm_kwargs"))
            requested = agent.text_at("model_name") or None
            if requested or parameters:
                self._calls.declare(requested, parameters)
            if not document["steps"] and not document.is_broken:
                document["steps"].fault("is missing")
            for step in list(document["steps"])[repeated:]:
                source = _role(step.lenient())
                if source not in _ROLES and not any(map(step.has, _STEP_CONTENT)):
                    self._draft.unread(step, source or record_type(step), parent=self._parent)
                elif not step.get("is_copied_context"):
                    self._add_step(document, step, requested, parameters)
            for child in document["subagent_trajectories"]:
                if (child.source.location, child.pointer) not in self._seen:
                    self.add_subagent(child, child, None)
            self._draft.show_losses(document.source, document.losses_passed)
            reference, repeated = document["continued_trajectory_ref"], 0
            following = self._enter(reference, self._file(reference, None)) if reference.value else None
        return document

    def _add_step(self, document: Node, step: Node, requested: str | None, parameters: Json | None) -> None:
        draft, role = self._draft, _role(step)
        place: Json = {"time": step["timestamp"].time(), "parent": self._parent}
        named, metrics = step.text_at("model_name") or None, step["metrics"]
        effort = step.get("reasoning_effort")
        if role == "agent" and (named or metrics or effort is not None) and step.get("llm_call_count") != 0:
            is_same = named is None or (requested or "").rpartition("/")[2] in named
            self._calls.add(
                step["message"],
                requested if is_same else None,
                None if effort is None else sampling(parameters, {"reasoning_effort": effort}),
                served=named,
                output=section(message=step.get("message"), tool_calls=step.get("tool_calls")),
                usage=metrics.value,
                cost=metrics["cost_usd"].number(),
                **place,
            )
        add_text(draft, step["reasoning_content"], "reasoning", step.get("reasoning_content"), **place)
        add_text(draft, step["message"], role, _content(step["message"]), **place)
        batch, cwd = batch_for(draft, step), step["extra"].lenient().text_at("cwd")
        actions: list[tuple[str, Json]] = []
        for call in step["tool_calls"]:
            name, arguments = call.text_at("function_name"), parse_embedded(call.get("arguments"))
            if name is None:
                call.fault("is a tool call without a name")
                continue
            call_id = call.name_at("tool_call_id") or f"call-{len(draft.events)}"
            action = draft.add(
                "action", call, id=call_id, name=name, arguments=arguments, batch=batch, cwd=cwd, **place
            )
            actions.append((call_id, action))
        self._add_results(document, step, actions, place)

    def _add_results(self, document: Node, step: Node, actions: list[tuple[str, Json]], place: Json) -> None:
        results, ids = [], [call_id for call_id, _ in actions]
        for result in step["observation"]["results"]:
            if _RESULT_KEYS.isdisjoint(result.object() or ()) and result.value:
                self._draft.unread(result, record_type(result), parent=self._parent)
            else:
                results.append(result)
        named = {result.name_at("source_call_id") for result in results}
        unnamed = [result for result in results if not result.get("source_call_id")]
        open_ids = [call_id for call_id in ids if call_id not in named]
        is_one_each = len(unnamed) == len(open_ids)
        for result in results:
            if result.get("source_call_id"):
                answered = [result.name_at("source_call_id")]
            else:
                # Without a link, one result answers all the calls that are left.
                count = 1 if is_one_each else len(open_ids)
                answered, open_ids = list(open_ids[:count]), open_ids[count:]
            for reference in result["subagent_trajectory_ref"].each():
                self._add_referenced(document, reference, next((one for one in answered if one in ids), None))
            content = result_content(result.get("content"))
            for call_id in answered:
                ending = ending_of(step, result, call_id, content)
                self._draft.add_result(result, content, id=call_id, **ending, **place)
            for call_id, action in actions if is_refusal(content) else ():
                if call_id in answered:
                    action["accepted"] = False
            if not answered:
                add_text(self._draft, result, "environment", content, **place)

    def _add_referenced(self, document: Node, reference: Node, call_id: str | None) -> None:
        wanted = reference.text_at("trajectory_id")
        embedded = (one for one in document["subagent_trajectories"] if wanted and one.get("trajectory_id") == wanted)
        child = next(embedded, None) or self._file(reference["trajectory_path"], wanted)
        self.add_subagent(reference, child, call_id)

    def add_subagent(self, reference: Node, document: Node | None, call_id: str | None) -> None:
        if (child := self._enter(reference, document)) is None:
            return
        if call_id is None:
            call_id = f"agent-{len(self._draft.events)}"
            self._draft.add("subagent", reference, id=call_id, parent=self._parent, name=child["agent"].text_at("name"))
        _Trajectory(self._run, call_id, self._depth + 1).add(child)

    def _enter(self, reference: Node, document: Node | None) -> Node | None:
        named = reference.lenient().first("trajectory_path", "trajectory_id").text() or reference.lenient().text()
        if document is None:
            reference.fault(f"names a trajectory that is not among the opened files ({named})")
            return None
        if (document.source.location, document.pointer) in self._seen or self._depth > _DEEPEST_SUBAGENT:
            reference.fault(f"leads back to a trajectory that is already part of this run ({named})")
            return None
        self._seen.add((document.source.location, document.pointer))
        self._draft.uses(document.source)
        return document

    @staticmethod
    def _file(path: Node, wanted_id: str | None) -> Node | None:
        log, folder = path.source.log, path.source.location.parent
        written = (path.text() or "").replace("\\", "/")
        location = _ids_below(log.storage, folder).get(wanted_id) if wanted_id else None
        # Paths are often those of the machine that wrote them, so their tails are tried too.
        for candidate in (written, "/".join(written.split("/")[-2:]), posixpath.basename(written)):
            location = location or log.find(folder, candidate)
        return None if location is None else _opened(log, location)


def _opened(log: Log, location: Location) -> Node | None:
    """None for a file that is no trajectory, of which nothing is then reported."""
    try:
        if b"ATIF-" not in as_utf8(log.storage.content(location).plain):
            return None
    except TrajscopeError:
        return None
    return log.open(location).document()


def json_files_near(storage: Storage, folder: Location) -> Iterator[Location]:
    """Those in a folder and its direct sub-folders."""
    for place in (folder, *(folder / name for name in storage.children(folder).folders)):
        yield from (place / name for name in storage.children(place).files if ".json" in name.lower())


def _ids_below(storage: Storage, folder: Location) -> dict[str, Location]:
    """The trajectories near a folder, by the id that each opens with."""
    known = _ids_by_folder.setdefault(storage, {})
    if folder not in known:
        known[folder] = {}
        for location in json_files_near(storage, folder):
            try:
                head = as_utf8(storage.head(location, 4096)).partition(b'"steps"')[0]
            except TrajscopeError:
                continue
            if match := _TRAJECTORY_ID.search(head):
                known[folder].setdefault(match[1].decode(errors="replace"), location)
    return known[folder]


def _working_folder(draft: Draft, extra: Node, opening: Any) -> str | None:
    """Terminus states it only in the terminal screen that it opens with."""
    folders = [one.text() for one in extra.first("cwd", "cwds").each()]
    if len(folders) == 1:
        return folders[0]
    shown = _SHELL_PROMPT.search(opening) if isinstance(opening, str) else None
    return next((event["cwd"] for event in draft.events if "cwd" in event), shown[1] if shown else None)


def _manifest(draft: Draft, parts: list[tuple[Node, Node]], calls: ModelCalls) -> Json:
    document = parts[0][0]
    agent, steps = document["agent"], document["steps"].each()
    # A continuation opened alone has its opening only as copied context.
    opening = next((_content(step["message"]) for step in steps if _role(step) == "user"), None)
    prompt = _CONTAINER_HOST.sub("host", opening) if isinstance(opening, str) else opening
    # A continuation's totals include what came before it.
    metrics = [last.lenient()["final_metrics"] for _, last in parts]
    keys = ("total_prompt_tokens", "total_completion_tokens", "total_cost_usd")
    used = totals(*(total_of(one[key] for one in metrics) for key in keys))
    return stated(
        {
            "started": steps[0]["timestamp"].time() if steps else None,
            "task": prompt_task(
                prompt, configuration=section(cwd=_working_folder(draft, agent["extra"].lenient(), opening))
            ),
            "agent": section(
                name=agent.text_at("name"),
                version=agent.name_at("version"),
                prompt_sha256=optional_digest(opening_of(draft)[0]),
                tools=agent.get("tool_definitions"),
                settings=settings(agent["extra"].lenient().without(*_NOT_SETTINGS)),
            ),
            "models": calls.models,
            "capture": {
                "boundaries": ["tool"],
                "source": stated(
                    {key: document.get(key) for key in ("session_id", "trajectory_id", "notes", "final_metrics")}
                    | {"totals": used}
                ),
            },
        }
    )
