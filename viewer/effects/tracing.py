"""Follows a run's calls in the order they were made, and gives each its status and effects."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from viewer.effects import paths, windowed
from viewer.effects.effect import Effect, Kind, Status, Thing, not_understood
from viewer.effects.shell.launchers import INLINE, follow_script
from viewer.effects.shell.line import Word
from viewer.effects.shell.outcome import shell_effects
from viewer.effects.shell.walk import Walk
from viewer.effects.shell.windows import looks_like_powershell
from viewer.effects.status import cause_of_failure, result_text, status_of
from viewer.effects.table import Table, Tool
from viewer.effects.tools import Arguments, guessed_tool, tool_effects
from viewer.effects.workspace import Workspace
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.model.transcript import StepFlag
from viewer.store.calls import CallPlace, calls_of
from viewer.store.digests import normal_arguments
from viewer.store.events import read_events
from viewer.text import show_value
from viewer.text.times import nanoseconds

MAIN_AGENT = "main"
_FOLDER_PATH = "task.configuration.cwd"
_CALLS_AT_ONCE = 2000
_LONGEST_SUMMARY = 300
_TYPED_LINE = Tool("shell", keeps_folder=True)


@dataclass(slots=True)
class Call:
    place: CallPlace
    # The name of the agent that made it.
    agent: str
    # As recorded.
    time: str | float | None
    tool: str
    # The command line, or else the arguments, on one line and cut short.
    summary: str
    status: Status
    effects: tuple[Effect, ...]
    is_command: bool = False
    # Why it failed or was refused, in the result's words.
    cause: str = ""
    by_users_table: bool = False

    @property
    def address(self) -> str:
        return self.place.address

    @property
    def is_understood(self) -> bool:
        return all(effect.kind is not Kind.OTHER for effect in self.effects)


def working_folder(manifest: Json) -> str:
    value: Any = manifest
    for key in _FOLDER_PATH.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    folder = paths.joined("", value) if isinstance(value, str) and value else ""
    return folder if paths.is_rooted(folder) else ""


def _hints(manifest: Json) -> dict[str, Json]:
    agent = manifest.get("agent")
    tools = agent.get("tools") if isinstance(agent, dict) else None
    entries = (
        tools.items()
        if isinstance(tools, dict)
        else ((None, tool) for tool in tools)
        if isinstance(tools, list)
        else ()
    )
    stated = (
        (name or tool.get("name"), tool.get("annotations", tool)) for name, tool in entries if isinstance(tool, dict)
    )
    return {name: hints for name, hints in stated if isinstance(name, str) and isinstance(hints, dict)}


def trace(run: Run, table: Table) -> Iterator[tuple[Call, Json]]:
    """Each call with its action event. Effects hold the text of their edits, so keep only what is needed."""
    return _Tracer(run, table).calls()


class _Tracer:
    def __init__(self, run: Run, table: Table) -> None:
        self._transcript, self._table = run.transcript, table
        manifest = run.raw_manifest()
        root = working_folder(manifest)
        self._place = Workspace(root, root)
        self._hints = _hints(manifest)
        self._window = windowed.Window()
        # Where commands start, and where each agent's own shell was left.
        self._base = root
        self._shell_folders: dict[int, str] = {}
        self._agents = {-1: MAIN_AGENT}

    def calls(self) -> Iterator[tuple[Call, Json]]:
        places, moves = self._in_order(), self._moves()
        for start in range(0, len(places), _CALLS_AT_ONCE):
            some = places[start : start + _CALLS_AT_ONCE]
            positions = sorted({at for place in some for at in (place.action, place.result, place.started_by)} - {-1})
            events = dict(zip(positions, read_events(self._transcript, positions), strict=True))
            for place in some:
                while moves and moves[-1][0] < place.action:
                    self._base, self._shell_folders = paths.joined(self._base, moves.pop()[1]), {}
                if place.started_by not in self._agents:
                    self._agents[place.started_by] = self._agent_name(events[place.started_by])
                yield self._call(place, events[place.action], events.get(place.result)), events[place.action]

    def _in_order(self) -> list[CallPlace]:
        """Sub-agents that ran side by side are stored one after another, so their times decide if all have one."""
        places = sorted(calls_of(self._transcript), key=lambda place: place.action)
        if all(place.started_by < 0 for place in places):
            return places
        times: dict[int, int] = {}
        for start in range(0, len(places), _CALLS_AT_ONCE):
            positions = [place.action for place in places[start : start + _CALLS_AT_ONCE]]
            for position, event in zip(positions, read_events(self._transcript, positions), strict=True):
                if (time := nanoseconds(event.get("time"))) is None:
                    return places
                times[position] = time
        return sorted(places, key=lambda place: times[place.action])

    def _moves(self) -> list[tuple[int, str]]:
        """Where the record says that the working folder changed, the last first."""
        steps = {
            step for step, flags in enumerate(self._transcript.steps.flags, 1) if flags & StepFlag.TRANSITION.value
        }
        positions = [at for at, step in enumerate(self._transcript.event_steps) if step in steps] if steps else []
        return [
            (position, event["after"])
            for position, event in zip(positions, read_events(self._transcript, positions), strict=True)
            if event["type"] == "transition"
            and event.get("path") == _FOLDER_PATH
            and isinstance(event.get("after"), str)
        ][::-1]

    def _agent_name(self, started_by: Json) -> str:
        described = Arguments(normal_arguments(started_by.get("arguments")), self._table).text("agent")
        return show_value(described or started_by.get("name") or "sub-agent", 80)

    def _call(self, place: CallPlace, action: Json, result: Json | None) -> Call:
        name, given = action["name"], normal_arguments(action.get("arguments"))
        # SWE-agent records a typed line, and names the call after its first word.
        is_typed = isinstance(given, str) and given.split(maxsplit=1)[:1] == [name]
        tool, is_certain = self._table.tool(name)
        if is_typed and tool and tool.kind == "editor":
            given = windowed.editor_arguments(given)
        elif is_typed:
            tool, is_certain = _TYPED_LINE, True
        arguments = Arguments(given, self._table)
        if tool is None:
            hints = action.get("annotations")
            tool = guessed_tool(name, arguments, hints if isinstance(hints, dict) else self._hints.get(name, {}))
        output = result_text(result.get("output")) if result else ""
        is_command = tool is not None and tool.kind in ("shell", "powershell")
        quotes = tool is not None and (
            is_command or (tool.of in (Thing.FILE, Thing.FOLDER) and tool.kind != Kind.WRITE)
        )
        status = status_of(action, result, output, self._table, quotes)
        stated = action.get("cwd")
        self._place.folder = paths.joined(self._base, stated) if isinstance(stated, str) and stated else self._base
        if tool is None:
            effects = [not_understood("the tool is not known", name)]
        elif is_command or tool.kind == "python":
            if tool.keeps_folder and not stated:
                self._place.folder = self._shell_folders.get(place.started_by, self._base)
            effects = self._run(place, name if is_typed else "", tool, arguments, status, output)
        else:
            effects = _unless_failed(tool_effects(name, tool, arguments, self._place), status)
        if status is Status.REFUSED:
            effects = list(map(Effect.undone, effects))
        self._place.apply(effects)
        command = _command(tool, arguments) if tool and is_command else None
        return Call(
            place,
            self._agents[place.started_by],
            action.get("time") if type(action.get("time")) in (str, int, float) else None,
            name,
            _summary(command, given),
            status,
            tuple(dict.fromkeys(effects if is_certain else map(Effect.doubted, effects))) or (Effect(Kind.NONE),),
            is_command,
            cause_of_failure(result, output) if status.is_failure else "",
            bool(tool and tool.is_users),
        )

    def _run(
        self, place: CallPlace, typed: str, tool: Tool, arguments: Arguments, status: Status, output: str
    ) -> list[Effect]:
        if typed in windowed.COMMANDS:
            return _unless_failed(self._window.effects(typed, arguments.whole or "", output, self._place), status)
        if workdir := arguments.text("workdir"):
            self._place.folder = paths.joined(self._place.folder, workdir)
        start = self._start(tool, arguments)
        if start is None:
            return [not_understood("no command was recorded")]
        effects, folder = shell_effects(start, self._place, status, output)
        if status is not Status.REFUSED and not workdir:
            self._shell_folders[place.started_by] = folder
        return effects

    def _start(self, tool: Tool, arguments: Arguments) -> Callable[[Walk], object] | None:
        if tool.kind == "python":
            code = arguments.text("code", tool.target) or arguments.whole
            return lambda walk: follow_script(walk, Effect(Kind.RUN, INLINE), code, "python")
        command = _command(tool, arguments)
        if isinstance(command, list):
            return lambda walk: walk.call(list(map(Word, command)), None)
        if command is None:
            return None
        is_windows = (
            tool.kind == "powershell"
            or looks_like_powershell(command)
            # Claude Code's shell is bash on Windows too.
            or (paths.is_windows(self._place.root) and "\\" in command and not tool.keeps_folder)
        )
        return lambda walk: walk.follow(command, is_windows, is_sourced=True)


def _command(tool: Tool, arguments: Arguments) -> str | list[str] | None:
    """A line, or the words of one command."""
    value = arguments.value("command", tool.target)
    if isinstance(value, list):
        words = list(map(str, value))
        return "\n".join(words) if len(words) == 1 or "commands" in arguments.fields else words
    return value if isinstance(value, str) else arguments.whole


def _unless_failed(effects: list[Effect], status: Status) -> list[Effect]:
    return list(map(Effect.undone, effects)) if status.is_failure else effects


def _summary(command: str | list[str] | None, arguments: Any) -> str:
    if command is not None:
        first, _, rest = (command if isinstance(command, str) else " ".join(command)).strip().partition("\n")
        return first[:_LONGEST_SUMMARY] + (" …" if rest or len(first) > _LONGEST_SUMMARY else "")
    fields = arguments.items() if isinstance(arguments, dict) else [("", arguments)]
    shown = (f"{key}={_brief(value)}" if key else _brief(value) for key, value in list(fields)[:12])
    return ", ".join(shown)[:_LONGEST_SUMMARY]


def _brief(value: Any) -> str:
    text = value if isinstance(value, str) else result_text(value, depth=3)
    first, _, rest = text[:121].partition("\n")
    return first[:120] + ("…" if rest or len(first) > 120 else "")
