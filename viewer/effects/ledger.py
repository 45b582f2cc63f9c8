"""Each file's last state, from the calls alone."""

from dataclasses import dataclass, field
from enum import StrEnum

from viewer.effects import paths
from viewer.effects.effect import Effect, Kind, Manner, Status, Thing
from viewer.effects.tracing import Call


class State(StrEnum):
    CHANGED = "changed"
    DELETED = "deleted"
    RESTORED = "restored"
    READ = "read"
    ATTEMPTED = "attempted"


@dataclass(slots=True)
class FileEntry:
    path: str
    state: State
    # The addresses of the calls that touched it, in the order they were made.
    steps: list[str] = field(default_factory=list)
    # Those whose change to it still stands.
    changed_at: list[str] = field(default_factory=list)
    certain: bool = True
    # The run first met it by writing all of it. Only the record says so: it may have been there before.
    is_made: bool = False
    is_folder: bool = False
    # The file whose original text it holds, if it is an untouched copy.
    copy_of: str = ""

    @property
    def is_scratch(self) -> bool:
        return self.is_made and self.state is State.DELETED

    @property
    def is_lasting(self) -> bool:
        return self.state in (State.CHANGED, State.DELETED) and not self.is_scratch


_MAKING = (Manner.WHOLE, Manner.TOUCH, Manner.COPY)
_UNDOING = (Manner.RESTORE, Manner.STASH)


class Ledger:
    def __init__(self) -> None:
        self._entries: dict[str, FileEntry] = {}
        # Every folder that holds an entry, so that most deletes need no search.
        self._folders: set[str] = set()
        self._made_folders: set[str] = set()
        # Paths known to have been there before the run wrote to them.
        self._existing: set[str] = set()
        self._committed: dict[str, tuple[State, list[str]]] = {}
        self._stashes: list[dict[str, tuple[State, list[str]]]] = []

    @property
    def files(self) -> list[FileEntry]:
        return [entry for _, entry in sorted(self._entries.items())]

    def add(self, call: Call) -> None:
        is_sure = call.status not in (Status.UNKNOWN, Status.CUT)
        for effect in call.effects:
            if effect.kind is Kind.VCS and effect.target == "commit" and call.status is Status.DONE:
                self._committed = _saved(list(self._entries.values()))
            elif not effect.is_path or not effect.target:
                continue
            elif effect.is_change and effect.happened:
                self._change(effect if is_sure else effect.doubted(), call.address)
            elif effect.kind is Kind.READ or (effect.is_change and effect.of is Thing.FILE):
                entry = self._touch(effect, call.address)
                if effect.happened and entry.state is State.ATTEMPTED:
                    entry.state = State.READ
            elif effect.kind is Kind.DELETE:
                self._touch(effect, call.address)
            elif effect.kind is Kind.SEARCH and effect.target not in self._entries and call.status is Status.DONE:
                self._existing.add(effect.target)

    def _touch(self, effect: Effect, address: str) -> FileEntry:
        entry = self._entries.get(effect.target)
        if entry is None:
            entry = FileEntry(effect.target, State.ATTEMPTED, certain=effect.certain, copy_of=effect.target)
            entry.is_folder = effect.of is Thing.FOLDER
            self._entries[effect.target] = entry
            folder = effect.target
            while (folder := folder.rpartition("/")[0]) and folder not in self._folders:
                self._folders.add(folder)
        if entry.steps[-1:] != [address]:
            entry.steps.append(address)
        return entry

    def _below(self, target: str) -> list[FileEntry]:
        if target in (".", "/") or target in self._folders or paths.is_pattern(target):
            return [entry for path, entry in self._entries.items() if path != target and paths.covers(target, path)]
        return []

    def _change(self, effect: Effect, address: str) -> None:
        if effect.kind is Kind.DELETE:
            self._delete(effect, address)
        elif effect.manner in _UNDOING:
            self._restore(effect, address)
        elif effect.manner is Manner.UNSTASH:
            for path, (state, changed_at) in (self._stashes.pop() if self._stashes else {}).items():
                entry = self._touch(effect._replace(target=path), address)
                entry.state, entry.changed_at, entry.copy_of = state, changed_at, ""
        elif effect.of is Thing.FOLDER and effect.manner is Manner.TOUCH:
            if effect.target not in self._folders and effect.target not in self._existing:
                self._made_folders.add(effect.target)
        elif effect.manner is Manner.COPY and effect.source in self._folders:
            for entry in self._below(effect.source):
                if entry.state in (State.CHANGED, State.READ):
                    moved = effect.target + entry.path[len(effect.source) :]
                    self._write(effect._replace(target=moved, source=entry.path), address)
        elif effect.target != ".":
            self._write(effect, address)

    def _write(self, effect: Effect, address: str) -> None:
        entry, source = self._touch(effect, address), self._entries.get(effect.source)
        is_new = entry.state is State.ATTEMPTED and effect.target not in self._existing
        if effect.manner is Manner.TOUCH and not is_new and entry.state is not State.DELETED:
            entry.state = State.READ if entry.state is State.ATTEMPTED else entry.state
            return
        entry.is_made |= is_new and effect.manner in _MAKING
        entry.copy_of = (source.copy_of if source else effect.source) if effect.manner is Manner.COPY else ""
        if entry.copy_of == entry.path:
            entry.state, entry.changed_at, entry.certain = State.RESTORED, [], effect.certain
            return
        entry.certain = effect.certain or (entry.state is State.CHANGED and entry.certain)
        entry.changed_at = [] if entry.state is State.DELETED else entry.changed_at
        entry.state = State.CHANGED
        if entry.changed_at[-1:] != [address]:
            entry.changed_at.append(address)

    def _is_in_made_folder(self, path: str) -> bool:
        while path := path.rpartition("/")[0]:
            if path in self._made_folders:
                return True
        return False

    def _delete(self, effect: Effect, address: str) -> None:
        inside = [entry for entry in self._below(effect.target) if entry.state is not State.ATTEMPTED]
        if effect.manner is Manner.UNTRACKED:
            inside += filter(None, [self._entries.get(effect.target)])
            inside = [entry for entry in inside if entry.is_made and entry.path not in self._committed]
        elif not (paths.is_pattern(effect.target) and inside and all(entry.is_made for entry in inside)):
            entry = self._touch(effect, address)
            is_own = effect.target in self._made_folders or self._is_in_made_folder(effect.target)
            entry.is_made |= is_own
            inside.append(entry)
        for entry in inside:
            if entry.state is not State.DELETED:
                self._touch(effect._replace(target=entry.path), address)
                entry.state, entry.changed_at, entry.certain = State.DELETED, [address], effect.certain

    def _restore(self, effect: Effect, address: str) -> None:
        # Version control leaves alone a file that it does not track, unless that file is named.
        restored = [
            e for e in self._below(effect.target) if e.is_lasting and (not e.is_made or e.path in self._committed)
        ]
        if (
            effect.of is Thing.FILE
            and effect.target not in (".", *self._folders)
            and not paths.is_pattern(effect.target)
        ):
            restored = [self._touch(effect, address)]
        if effect.manner is Manner.STASH:
            self._stashes.append(_saved(restored))
        for entry in restored:
            self._touch(effect._replace(target=entry.path), address)
            state, changed_at = self._committed.get(entry.path, (State.RESTORED, []))
            entry.state, entry.changed_at, entry.certain = state, list(changed_at), effect.certain
            entry.is_made &= entry.path in self._committed
            entry.copy_of = entry.path if state is State.RESTORED else ""


def _saved(entries: list[FileEntry]) -> dict[str, tuple[State, list[str]]]:
    return {entry.path: (entry.state, list(entry.changed_at)) for entry in entries if entry.is_lasting}
