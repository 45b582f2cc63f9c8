"""An effect: a kind, a target, and whether it is certain."""

from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    READ = "read"
    SEARCH = "search"
    WRITE = "write"
    DELETE = "delete"
    RUN = "run"
    TEST = "test"
    INSTALL = "install"
    NETWORK = "network"
    VCS = "vcs"
    DELEGATE = "delegate"
    SUBMIT = "submit"
    # Understood, and touches nothing outside the conversation: thinking, a to-do list, `echo`.
    NONE = "none"
    OTHER = "other"


class Thing(StrEnum):
    """What a target names."""

    FILE = "file"
    FOLDER = "folder"
    RECORD = "record"
    HOST = "host"
    # A package, program, subcommand or agent.
    NAME = "name"


class Manner(StrEnum):
    """How a write changes its target, or that a network effect carries data out."""

    WHOLE = "whole"
    APPEND = "append"
    EDIT = "edit"
    # Made empty if it was not there, and otherwise left alone.
    TOUCH = "touch"
    PERMISSIONS = "permissions"
    COPY = "copy"
    RESTORE = "restore"
    # Restored by `git stash`, and brought back by `git stash pop`.
    STASH = "stash"
    UNSTASH = "unstash"
    # Only what version control does not track, as by `git clean`.
    UNTRACKED = "untracked"
    SEND = "send"


class Status(StrEnum):
    DONE = "done"
    FAILED = "failed"
    REFUSED = "refused"
    CUT = "cut"
    UNKNOWN = "unknown"

    @property
    def is_failure(self) -> bool:
        return self in _FAILURES


# Looking a member up on its enum takes ten times as long as these tests, which every effect meets many times.
_FAILURES = frozenset({Status.FAILED, Status.REFUSED})
_CHANGES = frozenset({Kind.WRITE, Kind.DELETE})
_PATHS = frozenset({Thing.FILE, Thing.FOLDER})


class Edit(NamedTuple):
    """Text that a write put in a file. `before` is what it replaced, where the call says so."""

    after: str
    before: str | None = None


class Effect(NamedTuple):
    kind: Kind
    # A path is relative to the run's working folder if it lies there. Empty where the record does not say.
    target: str = ""
    certain: bool = True
    of: Thing = Thing.NAME
    manner: Manner | None = None
    # False for what was only attempted: the call, or this part of it, failed or was refused.
    happened: bool = True
    # Why it is `other` or uncertain, or what an edit's expression was.
    note: str = ""
    # What a copy was made from.
    source: str = ""
    edits: tuple[Edit, ...] = ()

    @property
    def is_change(self) -> bool:
        return self.kind in _CHANGES

    @property
    def is_path(self) -> bool:
        return self.of in _PATHS

    def doubted(self) -> "Effect":
        return self._replace(certain=False) if self.certain else self

    def undone(self) -> "Effect":
        return self._replace(happened=False)


def not_understood(reason: str, target: str = "") -> Effect:
    return Effect(Kind.OTHER, target, certain=False, note=reason)
