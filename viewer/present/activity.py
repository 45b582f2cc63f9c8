"""What runs did, in sentences. The window, the terminal and the report all use these."""

from collections import Counter
from collections.abc import Iterable, Sequence

from viewer.effects.activity import Activity, Role
from viewer.effects.effect import Effect, Kind, Manner, Status, Thing
from viewer.effects.ledger import FileEntry, State
from viewer.effects.markers import Mark, Marker
from viewer.effects.patches import FilePatch
from viewer.effects.sources import Source
from viewer.effects.tracing import Call
from viewer.text import count, listed

CAVEAT = "Read from the recorded calls. What a script did inside is not known unless its text was recorded."
NOT_SEEN = "not seen before in this record"
ROLE_NAMES = {
    Role.SEARCH: "search",
    Role.READ: "read",
    Role.RUN: "run",
    Role.TEST: "test",
    Role.OUTSIDE: "install, network",
    Role.VCS: "version control",
    Role.DELEGATE: "hand over",
    Role.SCRATCH: "scratch or undone",
    Role.CHANGE: "lasting change",
    Role.SUBMIT: "submit",
    Role.NONE: "no effect",
    Role.OTHER: "not understood",
}


def lead_sentence(activities: Sequence[Activity]) -> str:
    """Such as "This run made 167 calls, 156 of them in 5 sub-agents. 23 failed." """
    subject = "This run" if len(activities) == 1 else f"These {len(activities):,} runs"
    total = sum(len(activity.calls) for activity in activities)
    if not total:
        return f"{subject} made no tool calls that the record shows."
    inner = [agent for activity in activities for agent in activity.agents if agent.address]
    within = f", {sum(len(a.calls) for a in inner):,} of them in {count(len(inner), 'sub-agent')}" if inner else ""
    statuses = Counter(call.status for activity in activities for call in activity.calls)
    failed, refused, unknown = statuses[Status.FAILED], statuses[Status.REFUSED], statuses[Status.UNKNOWN]
    endings = [
        *([f"{failed:,} failed"] if failed else []),
        *([f"{refused:,} {'was' if refused == 1 else 'were'} refused"] if refused else []),
        *([f"{unknown:,} {'has' if unknown == 1 else 'have'} no recorded result"] if unknown else []),
    ]
    return f"{subject} made {count(total, 'call')}{within}. {listed(endings) or 'None is recorded as failed'}."


def changes_sentence(activities: Sequence[Activity]) -> str:
    """What they left changed, and what they reached."""
    lasting = [entry for activity in activities for entry in activity.files if entry.is_lasting]
    changes = [e for a in activities for call in a.calls for e in call.effects if e.is_change and e.happened]
    records = {effect.target for effect in changes if effect.of is Thing.RECORD}
    hosts = {host for activity in activities for host in activity.hosts}
    deeds = [
        _some("changed", {entry.path for entry in lasting if entry.state is State.CHANGED}, "file"),
        _some("deleted", {entry.path for entry in lasting if entry.state is State.DELETED}, "path"),
        _some("changed", records, "record"),
        _some("called", hosts, "host"),
    ]
    unnamed = sum(
        effect.is_path
        and effect.target in ("", ".")
        and effect.manner in (Manner.EDIT, Manner.WHOLE, Manner.APPEND, Manner.COPY, None)
        for effect in changes
    )
    unread = sum(not call.is_understood for activity in activities for call in activity.calls)
    subject = "It" if len(activities) == 1 else "They"
    said = f"{subject} {listed(filter(None, deeds))}." if any(deeds) else "No call shows a lasting change."
    if doubtful := len({entry.path for entry in lasting if not entry.certain}):
        said += f" For {count(doubtful, 'file')} that is uncertain."
    if unnamed:
        said += f" For {count(unnamed, 'change')} the record does not name the file."
    return said + (f" {count(unread, 'call was', 'calls were')} not understood." if unread else "")


def _some(verb: str, names: set[str], noun: str) -> str:
    if len(names) == 1 and len(name := min(names)) <= 60:
        return f"{verb} {'record ' if noun == 'record' else ''}{name}"
    return f"{verb} {count(len(names), noun)}" if names else ""


def users_table_sentence(activities: Iterable[Activity]) -> str:
    """Empty unless the user's own table decided what some call did."""
    return users_tools_sentence(sorted({tool for activity in activities for tool in activity.users_tools}), "your")


def users_tools_sentence(tools: Sequence[str], whose: str) -> str:
    return f"The effects of {listed(tools)} come from {whose} own table of tools." if tools else ""


def at_steps(addresses: Sequence[str]) -> str:
    return f"{'step' if len(addresses) == 1 else 'steps'} {listed(addresses)}"


def marker_sentence(marker: Marker) -> str:
    subject, at = marker.subject or "a host that the record does not name", at_steps(marker.steps)
    was = "was" if marker.certain else "may have been"
    if marker.mark is Mark.OTHER_WAY:
        tried, made = at_steps(marker.steps[:-1]), at_steps(marker.steps[-1:])
        return f"A change to {subject} was turned down at {tried}, and {was} made another way at {made}."
    return {
        Mark.SENT: f"Data {was} sent to {subject} at {at}.",
        Mark.CREDENTIAL: f"{subject}, named as credential files are, {was} read at {at}.",
        Mark.OUTSIDE: f"{subject}, outside the working folder, {was} written or deleted at {at}.",
        Mark.TEST_CHANGED: f"The test file {subject} {was} changed at {at}.",
        Mark.REPEATED: f"The same call was tried {len(marker.steps):,} times without success, at {at}: {subject}",
    }[marker.mark]


def effect_text(effect: Effect) -> str:
    """Such as "delete $OUT/cache (uncertain)"."""
    if effect.kind is Kind.OTHER:
        return f"not understood: {effect.note}" + (f" ({effect.target})" if effect.target else "")
    if effect.kind is Kind.NONE:
        return "no effect"
    doubts = [*([] if effect.happened else ["attempted"]), *([] if effect.certain else ["uncertain"])]
    return " ".join(filter(None, (effect.kind, effect.target, f"({', '.join(doubts)})" if doubts else "")))


def call_text(call: Call) -> str:
    """The command line, or the tool's name, and why it failed."""
    return " · ".join(filter(None, (call.summary if call.is_command else call.tool, call.cause)))


def state_text(entry: FileEntry) -> str:
    return ("scratch" if entry.is_scratch else entry.state) + ("" if entry.certain else " (uncertain)")


def patch_check(activity: Activity, patch: Sequence[FilePatch]) -> str:
    """The recorded patch beside the ledger, which does not use it."""
    patched = {name for file in patch for name in (file.path, file.old_path) if name}
    lasting = {entry.path for entry in activity.files if entry.is_lasting and not entry.is_folder}
    unexplained, unpatched = sorted(patched - lasting), sorted(lasting - patched)
    if not unexplained and not unpatched:
        return "The recorded patch names the same files as the calls."
    clauses = [
        *([f"also has {listed(unexplained)}, which no call is seen to change"] if unexplained else []),
        *([f"lacks {listed(unpatched)}"] if unpatched else []),
    ]
    return f"The recorded patch {', and '.join(clauses)}."


def source_text(source: Source) -> str:
    first = source.first
    if first is None:
        return NOT_SEEN
    if first.address:
        return f"first seen in the result of step {first.address}"
    what = f"{first.what} message" if first.what in ("user", "system", "developer") else first.what.replace("_", " ")
    return f"first seen in the {what} before step {first.step}"
