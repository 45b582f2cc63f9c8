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
from viewer.formats.draft import Draft, folder_label, optional_digest, prompt_task, section, stated
from viewer.formats.kit.model_calls import ModelCalls
from viewer.formats.reader import Reader
from viewer.formats.readers.atif.harbor import add_trial
from viewer.formats.source import Node, Source
from viewer.formats.wire.chat import add_text, batch_for, opening_of, read_message, result_content
from viewer.formats.wire.settings import sampling, settings
from viewer.model.manifest import Json

_SAMPLING = ("temperature", "top_p", "top_k", "seed", "max_tokens", "reasoning_effort", "max_thinking_tokens")
_CONTAINER_HOST = re.compile(r"(?<=\w@)[0-9a-f][0-9a-f-]{11,35}(?=:)")
_TRAJECTORY_ID = re.compile(rb'"trajectory_id"\s*:\s*"([^"]+)"')
_DEEPEST_SUBAGENT = 30
_ids_by_folder: WeakKeyDictionary[Storage, dict[Location, dict[str, Location]]] = WeakKeyDictionary()


def _version(entry: Node) -> str | None:
    version = entry["schema_version"].text() or entry["meta"]["schema_version"].text()
    return version if version and version.upper().startswith("ATIF-V") else None


def recognises(source: Source) -> bool:
    return source.holds(_version)


def read(source: Source) -> Iterator[Draft]:
    for version in filter(None, (_version(entry.lenient()) for entry in source.entries()[:1])):
        if version[len("ATIF-v") :].partition(".")[0] != "1":
            message = f"is {version}, which is newer than this trajscope reads (ATIF-v1); export it as version 1"
            raise TooNew(message, str(source.location))
    for document in source.matching(_version):
        is_main = source.location.stem.lower() == "trajectory"
        draft = Draft(source, folder_label(source) if is_main else source.location.stem, document)
        draft.may_be_part = not is_main
        calls = ModelCalls(draft)
        _Trajectory(draft, calls, {(source.location, document.pointer)}, None, 0).add(document)
        draft.manifest = _manifest(draft, document, calls)
        if is_main:
            add_trial(draft, source)
        yield draft


def _content(node: Node) -> Any:
    return read_message(node.holding({"role": "user", "content": node.value})).text


class _Trajectory:
    """Adds one agent's steps."""

    def __init__(
        self, draft: Draft, calls: ModelCalls, seen: set[tuple[Location, str]], parent: str | None, depth: int
    ) -> None:
        self._draft, self._calls, self._seen, self._parent, self._depth = draft, calls, seen, parent, depth

    def add(self, document: Node) -> None:
        following: Node | None = document
        while following is not None:
            document, agent = following, following["agent"]
            extra = agent["extra"].lenient()
            parameters = sampling({key: extra[key].value for key in _SAMPLING}, extra["llm_kwargs"].value)
            requested = agent["model_name"].text() or None
            if requested or parameters:
                self._calls.declare(requested, parameters)
            if not document["steps"] and not document.is_broken:
                document["steps"].fault("is missing")
            for step in document["steps"]:
                if not step["is_copied_context"].value:
                    self._add_step(document, step, requested)
            self._draft.show_losses(document.source, document.losses_passed)
            reference = document["continued_trajectory_ref"]
            following = self._enter(reference, self._file(reference, None)) if reference.value else None

    def _add_step(self, document: Node, step: Node, requested: str | None) -> None:
        draft, role = self._draft, step["source"].text()
        place: Json = {"time": step["timestamp"].time(), "parent": self._parent}
        named, metrics = step["model_name"].text() or None, step["metrics"]
        if role == "agent" and (named or metrics) and step["llm_call_count"].value != 0:
            is_same = named is None or (requested or "").rpartition("/")[2] in named
            self._calls.add(
                step["message"],
                requested if is_same else None,
                served=named,
                output=section(message=step["message"].value, tool_calls=step["tool_calls"].value),
                usage=metrics.value,
                cost=metrics["cost_usd"].number(),
                **place,
            )
        add_text(draft, step["reasoning_content"], "reasoning", step["reasoning_content"].value, **place)
        add_text(draft, step["message"], role, _content(step["message"]), **place)
        batch, ids = batch_for(draft, step), []
        for call in step["tool_calls"]:
            name, arguments = call["function_name"].text(), parse_embedded(call["arguments"].value)
            if name is None:
                call.fault("is a tool call without a name")
                continue
            ids.append(call["tool_call_id"].name() or f"call-{len(draft.events)}")
            draft.add("action", call, id=ids[-1], name=name, arguments=arguments, batch=batch, **place)
        self._add_results(document, list(step["observation"]["results"]), ids, place)

    def _add_results(self, document: Node, results: list[Node], ids: list[str], place: Json) -> None:
        named = {result["source_call_id"].name() for result in results}
        unnamed = [result for result in results if not result["source_call_id"].value]
        open_ids = [call_id for call_id in ids if call_id not in named]
        is_one_each = len(unnamed) == len(open_ids)
        for result in results:
            if result["source_call_id"].value:
                answered = [result["source_call_id"].name()]
            else:
                # Without a link, one result answers all the calls that are left.
                count = 1 if is_one_each else len(open_ids)
                answered, open_ids = list(open_ids[:count]), open_ids[count:]
            for reference in result["subagent_trajectory_ref"].each():
                self._add_subagent(document, reference, next((one for one in answered if one in ids), None))
            content = result_content(result["content"].value)
            for call_id in answered:
                self._draft.add_result(result, content, id=call_id, **place)
            if not answered:
                add_text(self._draft, result, "environment", content, **place)

    def _add_subagent(self, document: Node, reference: Node, call_id: str | None) -> None:
        wanted = reference["trajectory_id"].text()
        embedded = (one for one in document["subagent_trajectories"] if wanted and one["trajectory_id"].value == wanted)
        child = self._enter(reference, next(embedded, None) or self._file(reference["trajectory_path"], wanted))
        if child is None:
            return
        if call_id is None:
            call_id = f"agent-{len(self._draft.events)}"
            self._draft.add("subagent", reference, id=call_id, parent=self._parent, name=child["agent"]["name"].text())
        _Trajectory(self._draft, self._calls, self._seen, call_id, self._depth + 1).add(child)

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
        if location is None:
            return None
        try:
            if b"ATIF-" not in as_utf8(log.storage.content(location).plain):
                return None
        except TrajscopeError:
            return None
        return log.open(location).document()


def _ids_below(storage: Storage, folder: Location) -> dict[str, Location]:
    """The trajectories in a folder and its direct sub-folders, by the id that each opens with."""
    known = _ids_by_folder.setdefault(storage, {})
    if folder not in known:
        known[folder] = {}
        for place in (folder, *(folder / name for name in storage.children(folder).folders)):
            for name in filter(lambda name: ".json" in name.lower(), storage.children(place).files):
                try:
                    head = as_utf8(storage.head(place / name, 4096)).partition(b'"steps"')[0]
                except TrajscopeError:
                    continue
                if match := _TRAJECTORY_ID.search(head):
                    known[folder].setdefault(match[1].decode(errors="replace"), place / name)
    return known[folder]


def _manifest(draft: Draft, document: Node, calls: ModelCalls) -> Json:
    agent, steps = document["agent"], document["steps"].each()
    # A continuation opened alone has its opening only as copied context.
    opening = next((_content(step["message"]) for step in steps if step["source"].value == "user"), None)
    return stated(
        {
            "started": steps[0]["timestamp"].time() if steps else None,
            "task": prompt_task(_CONTAINER_HOST.sub("host", opening) if isinstance(opening, str) else opening),
            "agent": section(
                name=agent["name"].text(),
                version=agent["version"].name(),
                prompt_sha256=optional_digest(opening_of(draft)[0]),
                tools=agent["tool_definitions"].value,
                settings=settings(agent["extra"].lenient().without(*_SAMPLING, "llm_kwargs", "continuation_index")),
            ),
            "models": calls.models,
            "capture": {
                "boundaries": ["tool"],
                "source": stated(
                    {key: document[key].value for key in ("session_id", "trajectory_id", "notes", "final_metrics")}
                ),
            },
        }
    )


READER = Reader("atif", "ATIF trajectory or Harbor trial", recognises, read)
