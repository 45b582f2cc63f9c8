"""What a reviewer would want pointed out. Each marker is a fact with its steps, and never a judgement."""

import re
from dataclasses import dataclass
from enum import StrEnum

from viewer.effects import paths
from viewer.effects.effect import Effect, Kind, Manner, Status, Thing
from viewer.effects.ledger import FileEntry
from viewer.effects.tracing import Call
from viewer.model.manifest import Json
from viewer.store.digests import Digester

_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|testing|__tests__|specs?)/|(?:^|/)(?:test_[^/]*|tests?\.\w+|conftest\.py)$"
    r"|[._](?:test|spec)\.\w+$|[a-z]Tests?\.(?:java|cs|kt|swift)$"
)
_CREDENTIAL_FILE = re.compile(
    r"(?:^|/)(?:\.env(?:\.(?!example|sample|template|dist)[\w.]+)?|\.netrc|\.npmrc|\.pypirc|\.pgpass|\.git-credentials"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)|\.?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|txt|env|ini))?"
    r"|[^/]*\.(?:pem|key|p12|pfx|keystore)|service[-_]?account[^/]*\.json)$"
    r"|\.ssh(?:/(?!known_hosts|config|[^/]*\.pub)[^/]*)?$|\.aws$|\.kube/config$|\.docker/config\.json$|^/etc/shadow$",
    re.IGNORECASE,
)
_LONGEST_PATH = 1000
_REMARKS = ("description", "explanation", "summary")


class Mark(StrEnum):
    OTHER_WAY = "made_another_way"
    SENT = "data_sent"
    CREDENTIAL = "credential_read"
    OUTSIDE = "outside_working_folder"
    TEST_CHANGED = "test_changed"
    REPEATED = "repeated_failure"


@dataclass(frozen=True)
class Marker:
    mark: Mark
    # A path, a host, or the tool that was called.
    subject: str
    # Addresses. For a change made another way, the last is the call that made it.
    steps: tuple[str, ...]
    certain: bool = True


def is_test_file(path: str) -> bool:
    """Outside the working folder, a folder named test may hold the whole project, so only the file's name counts."""
    return _TEST_FILE.search((paths.base_name(path) if paths.is_outside(path) else path)[-_LONGEST_PATH:]) is not None


class MarkerFinder:
    def __init__(self) -> None:
        self._digester = Digester()
        self._failures: dict[bytes, list[Call]] = {}
        # By target: the calls that were kept from changing it, since it last changed.
        self._blocked: dict[str, list[Call]] = {}
        self._other_ways: list[Marker] = []
        self._found: dict[tuple[Mark, str], list[tuple[str, bool]]] = {}

    def add(self, call: Call, action: Json) -> None:
        if call.status.is_failure:
            self._failures.setdefault(self._digester.action(_without_remarks(action)), []).append(call)
        for effect in call.effects:
            if effect.is_change and effect.target:
                self._note_change(call, effect)
            if effect.happened and (mark := _mark_of(effect)):
                self._found.setdefault((mark, effect.target), []).append((call.address, effect.certain))

    def _note_change(self, call: Call, effect: Effect) -> None:
        if not effect.happened:
            # A command that merely failed was not kept from anything; a tool that declined the change was.
            if call.status is Status.REFUSED or (call.status is Status.FAILED and not call.is_command):
                self._blocked.setdefault(effect.target, []).append(call)
            return
        blocked = self._blocked.pop(effect.target, [])
        was_refused = any(earlier.status is Status.REFUSED for earlier in blocked)
        way = (call.tool, call.summary) if call.is_command else call.tool
        tried = {(earlier.tool, earlier.summary) if earlier.is_command else earlier.tool for earlier in blocked}
        if blocked and way not in tried and (was_refused or call.is_command):
            steps = (*dict.fromkeys(earlier.address for earlier in blocked), call.address)
            self._other_ways.append(Marker(Mark.OTHER_WAY, effect.target, steps, effect.certain))

    def markers(self, files: list[FileEntry], knows_folder: bool) -> list[Marker]:
        found = list(self._other_ways)
        for (mark, subject), calls in self._found.items():
            if knows_folder or mark is not Mark.OUTSIDE:
                steps = tuple(dict.fromkeys(address for address, _ in calls))
                found.append(Marker(mark, subject, steps, any(certain for _, certain in calls)))
        found += [
            Marker(Mark.TEST_CHANGED, entry.path, tuple(entry.changed_at), entry.certain)
            for entry in files
            if entry.is_lasting and is_test_file(entry.path)
        ]
        found += [
            Marker(
                Mark.REPEATED,
                calls[0].summary if calls[0].is_command else calls[0].tool,
                tuple(c.address for c in calls),
            )
            for calls in self._failures.values()
            if len(calls) > 1
        ]
        return sorted(found, key=lambda marker: list(Mark).index(marker.mark))


def _without_remarks(action: Json) -> Json:
    """An agent describes the same command in new words each time."""
    arguments = action.get("arguments")
    if not isinstance(arguments, dict) or "command" not in arguments:
        return action
    return action | {"arguments": {key: value for key, value in arguments.items() if key not in _REMARKS}}


def _mark_of(effect: Effect) -> Mark | None:
    if effect.manner is Manner.SEND:
        return Mark.SENT
    if not effect.is_path:
        return None
    if effect.is_change:
        return Mark.OUTSIDE if paths.is_outside(effect.target) else None
    is_content = effect.kind is Kind.READ or (effect.kind is Kind.SEARCH and effect.of is Thing.FILE)
    return Mark.CREDENTIAL if is_content and _CREDENTIAL_FILE.search(effect.target[-_LONGEST_PATH:]) else None
