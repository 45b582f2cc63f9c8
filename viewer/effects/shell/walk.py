"""Follows a command line from part to part, keeping track of the folder and of what flows through its pipes."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from viewer.effects import paths
from viewer.effects.effect import Edit, Effect, Kind, Manner, Thing, not_understood
from viewer.effects.shell import files, git, launchers, network, services, toolchains
from viewer.effects.shell.bash import parse_bash
from viewer.effects.shell.invocation import Handler, Invocation, Stream
from viewer.effects.shell.line import Command, Group, Line, Redirect, Unreadable, Word
from viewer.effects.shell.windows import parse_windows
from viewer.effects.workspace import Workspace

_HANDLERS: dict[str, Handler] = {
    name: handler
    for family in (files, git, network, services, toolchains, launchers)
    for name, handler in family.HANDLERS.items()
}
_INERT = frozenset(
    {"true", "false", ":", "test", "[", "sleep", "wait", "exit", "return", "set", "shopt", "shift", "read", "clear"}
    | {"date", "seq", "tr", "basename", "dirname", "realpath", "expr", "bc", "yes", "alias", "ulimit", "umask"}
    | {"break", "continue", "disown", "history", "hash", "mktemp", "man", "help", "deactivate", "export", "unset"}
)
_VERSIONED = re.compile(r"(python|pypy|pip|pytest|gcc|clang|perl|ruby|php)-?[\d.]+")
_SYSTEM_FOLDER = re.compile(r"(?:^|^[/~$].*|env[^/]*)/(?:s?bin|Scripts)/[^/]+$|node_modules/\.bin/|^[A-Za-z]:.*\.exe$")
_SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/]+)/")
_DEEPEST = 40
_MOST_WORK = 5000


@dataclass
class Stage:
    """One command of a line, with what it did."""

    # "&&" where it ran only if the stage before succeeded, "|" within a pipeline, and otherwise ";" or "||".
    after: str
    program: str = ""
    effects: list[Effect] = field(default_factory=list)
    # The shell does these before the program starts, so they stand even if it fails.
    redirected: list[Effect] = field(default_factory=list)
    script_lines: dict[Effect, int] = field(default_factory=dict)
    # Those of its effects that come from the commands in a script or substitution.
    enclosed: set[Effect] = field(default_factory=set)
    # Where the shell is after it.
    folder: str = ""


class Walk:
    def __init__(self, place: Workspace, is_unreachable: Callable[[str], bool]) -> None:
        """`is_unreachable` says whether the result complains of a `cd` to this folder."""
        self._is_unreachable = is_unreachable
        self._stops_on_error = False
        self.place = place
        self.stages: list[Stage] = [Stage(";", folder=place.folder)]
        self._functions: dict[str, Line] = {}
        self._pushed: list[str] = []
        self._previous = paths.ELSEWHERE
        self._after = ";"
        self._doubts = 0
        # Inside a script or substitution, whose commands count with the stage that started it.
        self._enclosed = 0
        self._depth = 0
        self._work = 0

    def add(self, effect: Effect, script_line: int = 0) -> None:
        self._count()
        self.stages[-1].effects.append(effect := self._applied(effect))
        if script_line:
            self.stages[-1].script_lines.setdefault(effect, script_line)
        elif self._enclosed:
            self.stages[-1].enclosed.add(effect)

    def _applied(self, effect: Effect) -> Effect:
        if effect.is_change:
            self.place.apply([effect])
        return effect.doubted() if self._doubts else effect

    def _count(self) -> None:
        self._work += 1
        if self._work > _MOST_WORK:
            raise Unreadable("it does too much to follow")

    @contextmanager
    def _scope(self, is_doubtful: bool = False, is_subshell: bool = False, is_enclosed: bool = False) -> Iterator[None]:
        if self._depth >= _DEEPEST:
            raise Unreadable("it is nested too deeply")
        before = self.place.folder, self._doubts, self._enclosed
        self._depth += 1
        self._doubts += is_doubtful
        self._enclosed += is_enclosed
        yield
        self._depth -= 1
        folder, self._doubts, self._enclosed = before
        if is_subshell:
            self.place.folder = self.stages[-1].folder = folder

    def follow(self, text: str, is_windows: bool = False, is_certain: bool = True, is_sourced: bool = False) -> None:
        self._count()
        try:
            line = parse_windows(text) if is_windows else parse_bash(text)
        except Unreadable as error:
            self.add(not_understood(str(error)))
            return
        with self._scope(not is_certain, not is_sourced, not is_certain):
            self._line(line, None)

    def _line(self, line: Line, given: Stream | None) -> Stream | None:
        output = None
        is_fallback = False
        for at, (after, item) in enumerate(line):
            if at:
                self._after = "&&" if after == ";" and self._stops_on_error else after
            # What follows `||` ran only if something failed, and the result does not show whether it did.
            is_fallback = after == "||" or (is_fallback and after == "|")
            self._doubts += is_fallback
            piped = (output or Stream()) if after == "|" and at else given
            folder = self.place.folder
            output = self._command(item, piped) if isinstance(item, Command) else self._group(item, piped)
            self._doubts -= is_fallback
            if after == "|" or (at + 1 < len(line) and line[at + 1].after == "|"):
                # Each command of a pipeline has a shell of its own.
                self.place.folder = self.stages[-1].folder = folder
        return output if len(line) == 1 or (line and line[-1].after == "|") else None

    def _group(self, group: Group, given: Stream | None) -> Stream | None:
        if group.defines:
            self._functions[group.defines] = group.line
            return None
        with self._scope(group.is_conditional, group.is_subshell):
            output = self._line(group.line, self._input(group.redirects) or given)
        self._output(group.redirects, None if group.is_conditional else output)
        return output

    def _command(self, command: Command, given: Stream | None) -> Stream | None:
        self._count()
        if not self._enclosed:
            self.stages.append(Stage(self._after, folder=self.place.folder))
            # The first command of a `bash -c` line goes on from this one.
            self._after = "&&"
        for word in (*command.evaluated, *command.words, *(redirect.word for redirect in command.redirects)):
            for line in word.substitutions:
                with self._scope(is_subshell=True, is_enclosed=True):
                    self._line(line, None)
        if not command.redirects:
            return self.call(list(command.words), given)
        output = self.call(list(command.words), self._input(command.redirects) or given)
        self._output(command.redirects, output if command.words else Stream(""))
        return None if any(redirect.operator[0] == ">" for redirect in command.redirects) else output

    def _input(self, redirects: tuple[Redirect, ...]) -> Stream | None:
        given = None
        for operator, word, _ in redirects:
            if operator == "<<":
                given = Stream(word.text)
            elif operator == "<" and not paths.is_device(word.text):
                given = Stream(self.place.texts.get(self.place.target(word.text)))
                self._redirect(self.place.at(Kind.READ, word.text, word.is_literal), word)
        return given

    def _output(self, redirects: tuple[Redirect, ...], output: Stream | None) -> None:
        for operator, word, takes_output in redirects:
            if operator[0] == ">" and not paths.is_device(word.text):
                edits = (Edit(output.text),) if takes_output and output and output.text is not None else ()
                manner = Manner.WHOLE if operator == ">" else Manner.APPEND
                self._redirect(self.place.at(Kind.WRITE, word.text, word.is_literal, Thing.FILE, manner, edits), word)

    def _redirect(self, effect: Effect, word: Word) -> None:
        if socket := _SOCKET.match(word.text):
            manner = Manner.SEND if effect.is_change else None
            effect = Effect(Kind.NETWORK, socket[1], word.is_literal, Thing.HOST, manner)
        if word.text.startswith(("<(", ">(")):
            return
        if self._enclosed:
            self.add(effect)
        else:
            self._count()
            self.stages[-1].redirected.append(self._applied(effect))

    def call(self, words: list[Word], given: Stream | None, is_package: bool = False) -> Stream | None:
        if not words:
            return None
        program = words[0]
        path = program.text.replace("\\", "/")
        name = _program_name(path)
        call = Invocation(self, name, words[1:], given)
        if not self._enclosed:
            self.stages[-1].program = name
        self._count()
        with self._scope():
            if program.text in self._functions:
                with self._scope(is_doubtful=True, is_enclosed=True):
                    return self._line(self._functions[program.text], given)
            if "/" in path and not (
                name in _HANDLERS and (_SYSTEM_FOLDER.search(path[:300]) or name in ("gradlew", "mvnw"))
            ):
                launchers.run_script(call, program)
            elif not program.is_literal:
                self.add(not_understood("a variable names the program", program.text))
            elif handler := _HANDLERS.get(name):
                return handler(call)
            elif is_package:
                toolchains.runs(call)
            else:
                self._built_in(call)
        return None

    def _built_in(self, call: Invocation) -> None:
        if call.name in ("cd", "pushd", "popd"):
            self._change_folder(call)
        elif call.name == "set" and not self._enclosed:
            self._stops_on_error |= call.options("-o").has("-e")
        elif call.name == "pwd":
            call.touches(Kind.SEARCH, [Word(".")], Thing.FOLDER)
        elif call.name == "django-admin":
            launchers.run_script(call, Word(call.name))
        elif call.name not in _INERT:
            self.add(not_understood("the program is not known", call.name))

    def _change_folder(self, call: Invocation) -> None:
        word = next(iter(call.options().operands), Word("~"))
        here = self.place.folder
        if self._is_unreachable(word.text):
            return
        if call.name == "popd":
            there = self._pushed.pop() if self._pushed else paths.ELSEWHERE
        elif word.text == "-":
            there = self._previous
        else:
            there = paths.joined(here, word.text) if word.is_literal or word.text[:1] == "$" else paths.ELSEWHERE
        if call.name == "pushd":
            self._pushed.append(here)
        self._previous = here
        self.place.folder = self.stages[-1].folder = there


def _program_name(path: str) -> str:
    name = path.rpartition("/")[2].lower().removesuffix(".exe").removesuffix(".cmd")
    versioned = _VERSIONED.fullmatch(name)
    return versioned[1] if versioned else name
