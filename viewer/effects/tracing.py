"""Follows a run's calls in the order they were made, and gives each its status and effects."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from viewer.effects import paths, windowed
from viewer.effects.effect import Effect, Kind, Status, not_understood
from viewer.effects.identifying import Identified, identify, recorded_hints
from viewer.effects.shell.launchers import INLINE, follow_script
from viewer.effects.shell.line import Word
from viewer.effects.shell.outcome import shell_effects
from viewer.effects.shell.walk import Walk
from viewer.effects.shell.windows import looks_like_cmd, looks_like_powershell
from viewer.effects.status import cause_of_failure
from viewer.effects.table import Table, Tool
from viewer.effects.tools import Arguments, tool_effects
from viewer.effects.workspace import Workspace
from viewer.model.manifest import Json
from viewer.model.placeholders import is_placeholder
from viewer.model.run import Run
from viewer.model.transcript import StepFlag, Transcript
from viewer.store.calls import CallPlace, calls_of
from viewer.store.digests import normal_arguments
from viewer.store.events import read_events
from viewer.text import show_value
from viewer.text.times import nanoseconds

MAIN_AGENT = "main"
_FOLDER_PATH = "task.configuration.cwd"
_CALLS_AT_ONCE = 2000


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


def statuses(run: Run, table: Table) -> Iterator[tuple[CallPlace, Status]]:
    """How each call ended, without the cost of its effects."""
    hints = recorded_hints(run.raw_manifest())
    for place, events in _with_events(run.transcript, calls_of(run.transcript)):
        yield place, identify(events[place.action], events.get(place.result), table, hints).status


def _with_events(transcript: Transcript, places: list[CallPlace]) -> Iterator[tuple[CallPlace, dict[int, Json]]]:
    for start in range(0, len(places), _CALLS_AT_ONCE):
        some = places[start : start + _CALLS_AT_ONCE]
        positions = sorted({at for place in some for at in (place.action, place.result, place.started_by)} - {-1})
        events = dict(zip(positions, read_events(transcript, positions), strict=True))
        yield from ((place, events) for place in some)


def trace(run: Run, table: Table) -> Iterator[tuple[Call, Json]]:
    """Each call with its action event. Effects hold the text of their edits, so keep only what is needed."""
    return _Tracer(run, table).calls()


class _Tracer:
    def __init__(self, run: Run, table: Table) -> None:
        self._transcript, self._table = run.transcript, table
        manifest = run.raw_manifest()
        root = working_folder(manifest)
        self._place = Workspace(root, root)
        self._hints = recorded_hints(manifest)
        self._window = windowed.Window()
        # Where commands start, and where each agent's own shell was left.
        self._base = root
        self._shell_folders: dict[int, str] = {}
        self._agents = {-1: MAIN_AGENT}

    def calls(self) -> Iterator[tuple[Call, Json]]:
        moves = self._moves()
        for place, events in _with_events(self._transcript, self._in_order()):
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
        for place, events in _with_events(self._transcript, [place._replace(result=-1) for place in places]):
            if (time := nanoseconds(events[place.action].get("time"))) is None:
                return places
            times[place.action] = time
        return sorted(places, key=lambda place: times[place.action])

    def _moves(self) -> list[tuple[int, str]]:
        """Where the record says that the working folder changed, the last first."""
        steps = self._transcript.steps.flagged(StepFlag.TRANSITION)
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
        made = identify(action, result, self._table, self._hints)
        tool, status, stated = made.tool, made.status, action.get("cwd")
        self._place.folder = paths.joined(self._base, stated) if isinstance(stated, str) and stated else self._base
        if tool is None:
            effects = [not_understood("the tool is not known", made.name)]
        elif made.is_command or tool.kind == "python":
            if tool.keeps_folder and not stated:
                self._place.folder = self._shell_folders.get(place.started_by, self._base)
            effects = self._run(place, tool, made)
        else:
            effects = _unless_failed(tool_effects(made.name, tool, made.arguments, self._place), status)
        if status is Status.REFUSED:
            effects = list(map(Effect.undone, effects))
        self._place.apply(effects)
        return Call(
            place,
            self._agents[place.started_by],
            action.get("time") if type(action.get("time")) in (str, int, float) else None,
            made.name,
            made.summary,
            status,
            _once_each(effects if made.is_certain else list(map(Effect.doubted, effects))),
            made.is_command,
            cause_of_failure(result, made.output) if status.is_failure else "",
            bool(tool and tool.is_users),
        )

    def _run(self, place: CallPlace, tool: Tool, made: Identified) -> list[Effect]:
        if made.is_typed and made.name in windowed.COMMANDS:
            effects = self._window.effects(made.name, made.arguments.whole or "", made.output, self._place)
            return _unless_failed(effects, made.status)
        if workdir := made.arguments.text("workdir"):
            self._place.folder = paths.joined(self._place.folder, workdir)
        start = self._start(tool, made)
        if start is None:
            return [not_understood("no command was recorded")]
        effects, folder = shell_effects(start, self._place, made.status, made.output)
        if made.status is not Status.REFUSED and not workdir:
            self._shell_folders[place.started_by] = folder
        return effects

    def _start(self, tool: Tool, made: Identified) -> Callable[[Walk], object] | None:
        if tool.kind == "python":
            code = made.arguments.text("code", tool.target) or made.arguments.whole
            return lambda walk: follow_script(walk, Effect(Kind.RUN, INLINE), code, "python")
        command = made.command
        if isinstance(command, list):
            return lambda walk: walk.call(list(map(Word, command)), None)
        if command is None or is_placeholder(command):
            return None
        is_windows = (
            tool.kind == "powershell"
            or looks_like_powershell(command)
            or (paths.is_windows(self._place.root) and looks_like_cmd(command))
        )
        return lambda walk: walk.follow(command, is_windows, is_sourced=True)


def _once_each(effects: list[Effect]) -> tuple[Effect, ...]:
    """Changes all stay, since their order decides a file's last state."""
    if len(effects) == 1:
        return tuple(effects)
    looks = dict.fromkeys((effect, effect.is_change and at) for at, effect in enumerate(effects))
    return tuple(effect for effect, _ in looks) or (Effect(Kind.NONE),)


def _unless_failed(effects: list[Effect], status: Status) -> list[Effect]:
    return list(map(Effect.undone, effects)) if status.is_failure else effects
