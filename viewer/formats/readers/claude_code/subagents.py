"""Finds a session's sub-agents, in its own file or in files beside it, and the call that started each."""

import re
from collections.abc import Iterator

from viewer.files.compression import plain_name
from viewer.files.location import Location
from viewer.formats.draft import Draft
from viewer.formats.readers.claude_code.threads import Survey, Thread
from viewer.formats.wire.chat import Call, read_message
from viewer.text.times import nanoseconds

_AGENT_ID = re.compile(r"[\w-]+")
_WORKFLOW = "Workflow"


class Subagents:
    def __init__(self, draft: Draft, session: Survey, inline: list[Thread]) -> None:
        self._draft, self._session = draft, session
        self._agent_of_call = dict(session.agent_of_call)
        self._workflow_of_call = dict(session.workflow_of_call)
        threads = list(inline)
        for location, workflow in () if draft.may_be_part else list(self._files()):
            threads += self._open(location, workflow)
        self.are_expected = bool(threads or self._agent_of_call or self._workflow_of_call)
        whole = [thread for thread in threads if not thread.is_echo]
        self._known = {name for thread in threads for name in (thread.agent, thread.workflow)}
        recorded = {name for thread in whole for name in (thread.agent, thread.call) if name}
        # Those that no call has claimed yet, each with its first prompt.
        self._left = {
            thread: read_message(opening["message"]).text if (opening := thread.opening()) else None
            for thread in threads
            if not thread.is_echo or recorded.isdisjoint((thread.agent, thread.call))
        }

    def _files(self) -> Iterator[tuple[Location, str | None]]:
        log, own = self._session.source.log, self._session.source.location
        for agent in dict.fromkeys(self._agent_of_call.values()):
            if _AGENT_ID.fullmatch(agent) and (found := log.find(own.parent, f"agent-{agent}.jsonl")):
                yield found, None
        children = log.storage.children
        is_there = own.stem in children(own.parent).folders and "subagents" in children(own.parent / own.stem).folders
        folders = [own.parent / own.stem / "subagents"] if is_there else []
        for folder in folders:
            workflow = folder.name if folder.parent.name == "workflows" else None
            names = (name for name in children(folder).files if ".jsonl" in name.lower() and name[0] != ".")
            yield from ((folder / name, workflow) for name in names)
            folders += [folder / name for name in children(folder).folders]

    def _open(self, location: Location, workflow: str | None) -> list[Thread]:
        log = self._session.source.log
        source = log.open(location)
        self._draft.uses(source)
        survey = Survey(source, range(len(source.stream())), within=self._session)
        self._agent_of_call |= survey.agent_of_call
        self._workflow_of_call |= survey.workflow_of_call
        thread, echoes = survey.threads()
        thread.workflow = workflow
        if sidecar := log.find(location.parent, plain_name(location.name).removesuffix(".jsonl") + ".meta.json"):
            self._draft.uses(meta := log.open(sidecar))
            thread.call = meta.document().name_at("toolUseId")
        return [thread, *echoes] if thread.rows else []

    def started_by(self, call: Call) -> list[Thread]:
        """Each thread is given once."""
        if not self._left:
            return []
        agent = self._agent_of_call.get(call.id)
        found = [one for one in self._left if one.call == call.id or (agent and one.agent == agent)]
        if not found and call.name == _WORKFLOW:
            found = self._of_workflow(call)
        elif not found and isinstance(call.arguments, dict) and (prompt := call.arguments.get("prompt")):
            found = [thread for thread, opening in self._left.items() if opening == prompt and not thread.call][:1]
        for thread in found:
            del self._left[thread]
        return found

    def _of_workflow(self, call: Call) -> list[Thread]:
        """The run that the call's result names; else the only run, if no result names it."""
        threads = [thread for thread, opening in self._left.items() if thread.workflow and opening is not None]
        unnamed = {thread.workflow for thread in threads}.difference(self._workflow_of_call.values())
        run = self._workflow_of_call.get(call.id) or (unnamed.pop() if len(unnamed) == 1 else None)
        return sorted((thread for thread in threads if thread.workflow == run), key=_start)

    def missing(self, call: Call) -> str | None:
        """The sub-agent or workflow run that a call is known to have started, if nothing of it was found."""
        name = (self._workflow_of_call if call.name == _WORKFLOW else self._agent_of_call).get(call.id)
        return None if name in self._known else name

    def unclaimed(self) -> Iterator[Thread]:
        while self._left:
            thread = next(iter(self._left))
            del self._left[thread]
            yield thread


def _start(thread: Thread) -> int:
    opening = thread.opening()
    return (nanoseconds(opening.get("timestamp")) if opening else None) or 0
