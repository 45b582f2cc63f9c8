"""tau-bench results: one object a run. The file states no model, sampling, seed, time or domain."""

from collections.abc import Iterator

from viewer.formats.draft import Draft, content_digest, optional_digest, reward_outcome, section, stated
from viewer.formats.reader import Reader
from viewer.formats.source import Node, Source
from viewer.formats.wire.chat import add_message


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
            identities.setdefault(entry["task_id"].name(), set()).add(identity)
    for entry in entries:
        known = identities.get(entry["task_id"].name(), set())
        yield _run(source, entry, _identity(entry) or (min(known) if len(known) == 1 else None), len(entries) > 1)


def _identity(entry: Node) -> str | None:
    # Task numbers restart in each domain, so the customer and instruction tell tasks apart.
    task = entry["info"]["task"]
    return content_digest([task["user_id"].value, task["instruction"].value])[:12] if task else None


def _run(source: Source, entry: Node, identity: str | None, among_others: bool) -> Draft:
    number, trial, info = entry["task_id"].name(), entry["trial"].value, entry["info"]
    label = f"{source.location.stem} · task {number} · trial {trial}" if among_others else source.location.stem
    draft = Draft(source, label, entry)
    policy = None
    for message in entry["traj"]:
        if policy is None and message["role"].value == "system":
            policy = message["content"].value
        add_message(draft, message)
    error = info["error"].value
    outcome = reward_outcome(entry["reward"].number(), details=info["reward_info"].value) or {}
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
                "source": stated({"trial": trial, "user_cost": info["user_cost"].value}),
            },
            "outcome": (outcome | {"status": "error", "message": str(error)} if error else outcome) or None,
        }
    )
    return draft


READER = Reader("tau-bench", "tau-bench results", recognises, read)
