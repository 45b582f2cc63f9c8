"""Says which tool a call used, with what arguments, and how it ended."""

from dataclasses import dataclass
from typing import Any

from viewer.effects.effect import Kind, Status, Thing
from viewer.effects.status import Speaker, result_text, status_of
from viewer.effects.table import Table, Tool
from viewer.effects.tools import Arguments, guessed_tool
from viewer.effects.windowed import editor_arguments
from viewer.model.manifest import Json
from viewer.store.digests import normal_arguments

_LONGEST_SUMMARY = 300
_TYPED_LINE = Tool("shell", keeps_folder=True)
_SHELLS = ("shell", "powershell")


@dataclass(slots=True)
class Identified:
    name: str
    tool: Tool | None
    # False where the tool was guessed.
    is_certain: bool
    # SWE-agent records a typed line, and names the call after its first word.
    is_typed: bool
    given: Any
    arguments: Arguments
    output: str
    status: Status

    @property
    def is_command(self) -> bool:
        return self.tool is not None and self.tool.kind in _SHELLS

    @property
    def command(self) -> str | list[str] | None:
        """A line, or the words of one command."""
        if self.tool is None or not self.is_command:
            return None
        value = self.arguments.value("command", self.tool.target)
        if isinstance(value, list):
            words = list(map(str, value))
            return "\n".join(words) if len(words) == 1 or "commands" in self.arguments.fields else words
        return value if isinstance(value, str) else self.arguments.whole

    @property
    def summary(self) -> str:
        return _summary(self.command, self.given)


def recorded_hints(manifest: Json) -> dict[str, Json]:
    """What MCP servers said of their tools, by name."""
    agent = manifest.get("agent")
    tools = agent.get("tools") if isinstance(agent, dict) else None
    if isinstance(tools, list):
        tools = {str(tool.get("name")): tool for tool in tools if isinstance(tool, dict)}
    listed = tools.items() if isinstance(tools, dict) else ()
    stated = ((name, tool.get("annotations", tool)) for name, tool in listed if isinstance(tool, dict))
    return {name: hints for name, hints in stated if isinstance(hints, dict)}


def identify(action: Json, result: Json | None, table: Table, hints: dict[str, Json]) -> Identified:
    name, given = action["name"], normal_arguments(action.get("arguments"))
    is_typed = isinstance(given, str) and given.split(maxsplit=1)[:1] == [name]
    tool, is_certain = table.tool(name)
    if is_typed and tool and tool.kind == "editor":
        given = editor_arguments(given)
    elif is_typed:
        tool, is_certain = _TYPED_LINE, True
    arguments = Arguments(given, table)
    if tool is None:
        own = action.get("annotations")
        tool = guessed_tool(name, arguments, own if isinstance(own, dict) else hints.get(name, {}))
    output = result_text(result.get("output")) if result else ""
    status = status_of(action, result, output, table, _speaker(tool))
    return Identified(name, tool, is_certain, is_typed, given, arguments, output, status)


def _speaker(tool: Tool | None) -> Speaker:
    if tool and tool.of in (Thing.FILE, Thing.FOLDER) and tool.kind in (Kind.READ, Kind.SEARCH):
        return "file"
    return "program" if tool and tool.kind in _SHELLS else "tool"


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
