"""OpenHands conversations: the events of 0.x or of the 1.x SDK, in one file or a file each."""

import re
from collections.abc import Collection, Iterable, Iterator

from viewer.formats.draft import Draft, section
from viewer.formats.kit.benchmarks import add_submission
from viewer.formats.node import Node, record_type
from viewer.formats.reader import Folder, FolderLog, Folders, Reader
from viewer.formats.readers.openhands.actions import add_action, add_observation
from viewer.formats.readers.openhands.conversation import Conversation
from viewer.formats.readers.openhands.sdk import SdkEvents
from viewer.formats.source import Log, Source

EVENT_FILE = re.compile(r"(?:event-)?(\d{1,9})(?:-[\w-]+)?\.json")
STATE_FILE = "base_state.json"


def is_event(entry: Node) -> bool:
    if not entry.has("id", "source", "timestamp"):
        return False
    return entry.has("kind") or entry.has("action", "args") or entry.has("observation")


def _is_wrapper(entry: Node) -> bool:
    """An evaluation's output line, or a page of events from the server."""
    return any(map(is_event, _events_in(entry).each()[:20]))


def _events_in(entry: Node) -> Node:
    return entry.first("history", "events", "items", "trajectory")


def recognises(source: Source) -> bool:
    return source.holds(lambda entry: is_event(entry) or _is_wrapper(entry))


def read(source: Source) -> Iterator[Draft]:
    if not source.holds(_is_wrapper):
        draft = Draft(source, source.location.stem)
        yield _finished(_conversation(draft, source.document().holding(None), source.entries()))
        return
    pages: list[Node] = []
    for entry in source.matching(lambda entry: _is_wrapper(entry) or entry.has("instance_id", "error")):
        pages.append(entry)
        if not entry.get("next_page_id"):
            yield _wrapped_run(source, pages)
            pages = []
    if pages:
        yield _wrapped_run(source, pages)


def _wrapped_run(source: Source, pages: list[Node]) -> Draft:
    entry, instance = pages[0], pages[0].name_at("instance_id")
    draft = Draft(source, " · ".join(filter(None, (source.location.stem, instance))), None if pages[1:] else entry)
    events = (event for page in pages for event in _events_in(page))
    conversation = _conversation(draft, entry.holding(None), events, entry["metadata"].lenient()["llm_config"])
    if pages[1:]:
        draft.mark_unmappable()
    if pages[-1].get("next_page_id"):
        pages[-1]["next_page_id"].fault("says that more events follow, on a page that is not in this file")
    patch = entry["test_result"].lenient()["git_patch"]
    add_submission(draft, entry["test_result"]["git_patch"] if patch else patch, patch.value)
    if entry.has("metrics"):
        conversation.metrics = [entry["metrics"].lenient()]
    if entry.get("error"):
        conversation.status, conversation.cause = "error", str(entry.get("error"))
    manifest = _finished(conversation).manifest
    if instance:
        manifest["task"] = section(id=instance, configuration=manifest.get("task", {}).get("configuration"))
    outcome, is_resolved = manifest.get("outcome", {}), entry["report"].lenient().get("resolved")
    if type(is_resolved) is bool and (is_resolved or outcome.get("status") != "error"):
        manifest["outcome"] = outcome | {"status": "success" if is_resolved else "failure"}
    return draft


def _find_conversations(folder: Folder) -> Iterator[FolderLog]:
    by_folder: dict[str, list[str]] = {}
    for name in folder.names:
        path, _, base = name.rpartition("/")
        is_events = (path.rpartition("/")[2] or folder.root.name) == "events" or base.startswith("event-")
        if is_events and EVENT_FILE.fullmatch(base):
            by_folder.setdefault(path, []).append(name)
    for path, files in by_folder.items():
        if any(one and len(one.entries()) == 1 and one.holds(is_event) for one in map(folder.peek, files[:3])):
            above = path.removesuffix("events") if path.rpartition("/")[2] == "events" else None
            prefix = above if above is not None else path + "/" if path else ""
            if prefix + STATE_FILE in folder.names:
                files.append(prefix + STATE_FILE)
            yield FolderLog(prefix, [name[len(prefix) :] for name in files])


def read_folder(log: Log, names: Collection[str]) -> Iterator[Draft]:
    matches = {name: EVENT_FILE.fullmatch(name.rpartition("/")[2]) for name in names}
    numbered = sorted((int(match[1]), name) for name, match in matches.items() if match)
    first = log.open(log.root / (STATE_FILE if STATE_FILE in names else numbered[0][1]))
    draft = Draft(first, log.location.stem)

    def events() -> Iterator[Node]:
        expected = 0
        for number, name in numbered:
            source = first if log.root / name == first.location else log.open(log.root / name)
            if number > expected:
                source.document().fault(f"is event {number}, but the file of event {expected} is missing")
            expected = number + 1
            draft.uses(source)
            yield from source.entries()
            draft.show_losses(source)

    state = first.document() if STATE_FILE in names else first.document().holding(None)
    yield _finished(_conversation(draft, state, events()))


def _conversation(draft: Draft, state: Node, events: Iterable[Node], model: Node | None = None) -> Conversation:
    conversation = Conversation(draft, state, model)
    sdk = SdkEvents(conversation)
    for event in events:
        conversation.started = conversation.started or event.lenient()["timestamp"].time()
        if event.has("kind"):
            sdk.add(event)
        elif event.has("action"):
            add_action(conversation, event)
        elif event.has("observation"):
            add_observation(conversation, event)
        else:
            draft.unread(event, record_type(event))
    return conversation


def _finished(conversation: Conversation) -> Draft:
    conversation.draft.manifest = conversation.manifest()
    return conversation.draft


_FOLDERS = Folders(_find_conversations, read_folder, is_indivisible=True)
READER = Reader("openhands", "OpenHands conversation", recognises, read, version="2", folders=_FOLDERS)
