"""tau-bench results: one object a run. The file states no model, sampling, seed, time or domain."""

from collections.abc import Iterator
from itertools import zip_longest

from viewer.files.jsontext import parse_embedded
from viewer.formats.draft import Draft, content_digest, optional_digest, reward_outcome, section, stated
from viewer.formats.node import Node, record_type
from viewer.formats.reader import Reader
from viewer.formats.source import Source
from viewer.formats.wire.chat import Call, Said, add_said, is_message, read_message
from viewer.model.manifest import Json

_ROLES = ("system", "developer", "user", "agent", "tool")
# The benchmark's tools fail in ordinary text.
_FAILURES = ("Error:", "Unknown action ")
# How the `act` and `react` agents, which write their calls as text, are given a result.
_RESULT_PREFIX = "API output: "
# The action that stands for speaking to the customer.
_RESPOND = "respond"


def _is_result(entry: Node) -> bool:
    # A result that was cut off has no trial, and one that crashed may have no reward.
    return entry.has("task_id", "traj") and (entry.has("trial") or entry.has("reward"))


def recognises(source: Source) -> bool:
    return source.holds(_is_result)


def read(source: Source) -> Iterator[Draft]:
    entries = source.matching(lambda entry: entry.has("task_id", "traj"))
    # A trial that crashed has no `info.task`, so it borrows the identity its siblings agree on.
    identities: dict[str | None, set[str]] = {}
    for entry in map(Node.lenient, entries):
        if identity := _identity(entry):
            identities.setdefault(entry.name_at("task_id"), set()).add(identity)
    for entry in entries:
        known = identities.get(entry.name_at("task_id"), set())
        yield _run(source, entry, _identity(entry) or (min(known) if len(known) == 1 else None), len(entries) > 1)


def _identity(entry: Node) -> str | None:
    # Task numbers restart in each domain, so the customer and instruction tell tasks apart.
    task = entry["info"]["task"]
    return content_digest([task.get("user_id"), task.get("instruction")])[:12] if task else None


def _run(source: Source, entry: Node, identity: str | None, among_others: bool) -> Draft:
    number, trial, info = entry.name_at("task_id"), entry.get("trial"), entry["info"]
    label = f"{source.location.stem} · task {number} · trial {trial}" if among_others else source.location.stem
    draft = Draft(source, label, entry)
    policy = next((one.get("content") for one in entry["traj"].lenient() if one.get("role") == "system"), None)
    _add_conversation(draft, entry["traj"])
    error = info.get("error")
    outcome = reward_outcome(entry["reward"].number(), details=info.get("reward_info")) or {}
    draft.manifest = stated(
        {
            "task": section(
                id="/".join(filter(None, ("tau-bench", number, identity))),
                name=f"task {number}",
                # The policy is only text shown to the agent, so its hash cannot stand for the environment's rules.
                configuration=stated(
                    info["task"].without("actions", "outputs") | {"policy_sha256": optional_digest(policy)}
                )
                or None,
            ),
            "capture": {
                "boundaries": ["tool"],
                "source": stated(
                    {"trial": trial, "user_cost": info.get("user_cost"), "expected_actions": _expected(info["task"])}
                ),
            },
            "outcome": (outcome | {"status": "error", "message": str(error)} if error else outcome) or None,
        }
    )
    return draft


def _add_conversation(draft: Draft, messages: Node) -> None:
    conversation = [read_message(one) if is_message(one) else Said(one, None) for one in messages]
    written: Call | None = None
    for said, following in zip_longest(conversation, conversation[1:]):
        if written:
            output = said.text.removeprefix(_RESULT_PREFIX)
            draft.add_result(said.at, output, id=written.id, error=_failure(output))
            written = None
        elif said.role in _ROLES:
            said.results = [one._replace(error=one.error or _failure(one.output)) for one in said.results]
            if written := _written_call(said, following):
                said.calls = [written]
            add_said(draft, said)
            if written:
                draft.mark_new(draft.events[-1])
        else:
            draft.unread(said.at, record_type(said.at))


def _failure(output: object) -> bool | None:
    return (isinstance(output, str) and output.startswith(_FAILURES)) or None


def _written_call(said: Said, following: Said | None) -> Call | None:
    if following is None or (said.role, following.role) != ("agent", "user") or said.calls:
        return None
    if not (isinstance(following.text, str) and following.text.startswith(_RESULT_PREFIX)):
        return None
    action = said.at.holding(parse_embedded(str(said.text).rpartition("Action:")[2].strip()))
    name = action.text_at("name")
    return Call(said.at, None, name, action.get("arguments")) if name else None


def _expected(task: Node) -> list[Json] | None:
    if not task.has("actions"):
        return None
    actions = (one for one in task["actions"] if one.get("name") != _RESPOND)
    return [{"name": one.text_at("name"), "arguments": one.get_first("kwargs", "arguments") or {}} for one in actions]


READER = Reader("tau-bench", "tau-bench results", recognises, read, version="2")
