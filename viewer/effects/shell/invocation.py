"""One program being called: its arguments and input, and the effects that its handler finds."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, Protocol

from viewer.effects import paths
from viewer.effects.effect import Edit, Effect, Kind, Manner, Thing
from viewer.effects.shell.line import Word
from viewer.effects.workspace import Workspace


class Stream(NamedTuple):
    """What flows through a pipe, as far as the record shows."""

    text: str | None = None
    # Stands for the file names in it.
    names: Word | None = None


class Shell(Protocol):
    place: Workspace

    def call(self, words: list[Word], given: Stream | None, is_package: bool = False) -> Stream | None:
        """Follows a command that another one starts. A package that is not known still counts as run."""

    def follow(self, text: str, is_windows: bool = False, is_certain: bool = True, is_sourced: bool = False) -> None:
        """Follows a whole line or script, in a shell of its own unless it is sourced."""

    def add(self, effect: Effect, script_line: int = 0) -> None: ...


@dataclass
class Options:
    given: dict[str, list[Word]] = field(default_factory=dict)
    operands: list[Word] = field(default_factory=list)

    def has(self, names: str) -> bool:
        return not self.given.keys().isdisjoint(_names(names))

    def values(self, names: str) -> list[Word]:
        return [word for name, words in self.given.items() if name in _names(names) for word in words]

    def value(self, names: str) -> Word | None:
        return next(reversed(self.values(names)), None)


@cache
def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


def split_options(words: list[Word], valued: str = "", stops: bool = False) -> Options:
    """`valued` lists the options that take a value. With `stops`, the first operand ends the options."""
    options, taking = Options(), _names(valued)
    remaining = iter(words)
    for word in remaining:
        text = word.text
        if text == "--":
            break
        if len(text) < 2 or text[0] != "-":
            options.operands.append(word)
            if stops:
                break
        elif text[1] == "-" or text in taking:
            name, equals, value = text.partition("=")
            found = word._replace(text=value) if equals else next(remaining, None) if name in taking else None
            options.given.setdefault(name, []).extend([found] if found else [])
        else:
            for at, letter in enumerate(text[1:], 2):
                values = options.given.setdefault(f"-{letter}", [])
                if f"-{letter}" in taking:
                    found = word._replace(text=text[at:]) if text[at:] else next(remaining, None)
                    values += [found] if found else []
                    break
    options.operands += remaining
    return options


@dataclass
class Invocation:
    shell: Shell
    name: str
    arguments: list[Word]
    # None where nothing is piped or redirected into it.
    given: Stream | None

    @property
    def place(self) -> Workspace:
        return self.shell.place

    @property
    def input_text(self) -> str | None:
        return self.given.text if self.given else None

    def options(self, valued: str = "", stops: bool = False) -> Options:
        return split_options(self.arguments, valued, stops)

    @contextmanager
    def inside(self, folder: Word | None) -> Iterator[None]:
        """For an option that names the folder to work in."""
        before = self.place.folder
        self.place.folder = paths.joined(before, folder.text) if folder else before
        try:
            yield
        finally:
            self.place.folder = before

    def text_of(self, file: Word) -> str | None:
        return (
            self.input_text if file.text in ("-", "/dev/stdin") else self.place.texts.get(self.place.target(file.text))
        )

    def touches(
        self,
        kind: Kind,
        files: Iterable[Word],
        of: Thing = Thing.FILE,
        manner: Manner | None = None,
        edits: tuple[Edit, ...] = (),
        note: str = "",
    ) -> None:
        for file in files:
            if file.text and not paths.is_device(file.text) and not file.text.startswith(("<(", ">(")):
                self.shell.add(self.place.at(kind, file.text, file.is_literal, of, manner, edits, note))

    def names(self, kind: Kind, target: str, certain: bool = True, note: str = "") -> None:
        self.shell.add(Effect(kind, target, certain, note=note))

    def reaches(self, address: Word, sends: bool = False) -> None:
        host = paths.host_of(address.text) or ""
        is_certain = bool(host) and "$" not in host and "%" not in host
        self.shell.add(Effect(Kind.NETWORK, host, is_certain, Thing.HOST, Manner.SEND if sends else None))


Handler = Callable[[Invocation], Stream | None]


def each(names: str, handler: Handler) -> dict[str, Handler]:
    return dict.fromkeys(names.split(), handler)
