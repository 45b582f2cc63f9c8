"""Where agents on this computer usually keep their logs. Only names are looked at: no log is opened."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

NONE_FOUND = "No agent keeps logs in its usual place on this computer."


class _Place(NamedTuple):
    agent: str
    format: str
    folder: Path
    # Patterns below the folder that match one file for each log.
    logs: tuple[str, ...]
    # What to open where the folder holds much else, such as settings and credentials.
    within: tuple[str, ...] = ()


class FoundLogs(NamedTuple):
    agent: str
    format: str
    folder: str
    logs: int
    bytes: int
    # What to open to get them.
    paths: list[str]


def _home(variable: str, *usual: str) -> Path:
    """An agent's own folder, which an environment variable can move."""
    return Path(os.path.expanduser(os.environ.get(variable) or Path("~", *usual)))


def _places() -> Iterator[_Place]:
    for home in (_home("CLAUDE_CONFIG_DIR", ".claude"), _home("XDG_CONFIG_HOME", ".config") / "claude"):
        yield _Place("Claude Code", "claude-code", home / "projects", ("*/*.jsonl",))
    for name in ("sessions", "archived_sessions"):
        yield _Place("Codex", "codex", _home("CODEX_HOME", ".codex") / name, ("**/rollout-*.jsonl*",))
    copilot = _home("COPILOT_HOME", ".copilot") / "session-state"
    yield _Place("Copilot CLI", "copilot-cli", copilot, ("*/events.jsonl", "*.jsonl"))
    editors = [platformdirs.user_config_path(name, False, roaming=True) for name in ("Code", "Code - Insiders")]
    for user in (editor / "User" for editor in (*editors, _home("VSCODE_AGENT_FOLDER", ".vscode-server") / "data")):
        agent = "Copilot in VS Code", "copilot-vscode"
        yield _Place(*agent, user / "workspaceStorage", ("*/chatSessions/*.json*",), ("*/chatSessions",))
        yield _Place(*agent, user / "globalStorage/emptyWindowChatSessions", ("*.json*",))
    gemini = _home("GEMINI_CLI_HOME") / ".gemini/tmp"
    yield _Place("Gemini CLI", "gemini-cli", gemini, ("*/chats/session-*.json*",), ("*/chats",))
    yield _Place("Qwen Code", "qwen-code", _home("QWEN_HOME", ".qwen") / "projects", ("*/chats/*.jsonl",))
    opencode = _home("XDG_DATA_HOME", ".local", "share") / "opencode"
    yield _Place("OpenCode", "opencode", opencode, ("opencode*.db",), ("opencode*.db",))
    yield _Place("OpenCode", "opencode", opencode / "storage", ("session/*/*.json",))
    transcripts = ("*/agent-transcripts/*.jsonl", "*/agent-transcripts/*/*.jsonl")
    yield _Place("Cursor", "cursor", _home("", ".cursor") / "projects", transcripts, ("*/agent-transcripts",))
    yield _Place("pi", "pi", _home("PI_CODING_AGENT_DIR", ".pi", "agent") / "sessions", ("*/*.jsonl",))
    claw = _home("OPENCLAW_STATE_DIR", ".openclaw") / "agents"
    claw_logs = ("*/sessions/*.jsonl", "*/agent/openclaw-agent.sqlite")
    yield _Place("OpenClaw", "pi", claw, claw_logs, ("*/sessions", claw_logs[1]))
    yield _Place("OpenHands", "openhands", _home("", ".openhands") / "conversations", ("*/base_state.json",))


def found_logs() -> list[FoundLogs]:
    """One for each usual folder that exists, though it may hold no log yet."""
    places = {place.folder: place for place in _places() if os.path.isdir(place.folder)}
    return list(map(_look_in, places.values()))


def _look_in(place: _Place) -> FoundLogs:
    sizes: dict[Path, int] = {}
    for file in (file for pattern in place.logs for file in _matches(place.folder, pattern)):
        with suppress(OSError):
            if file.is_file():
                sizes[file] = file.stat().st_size
    holders = {*sizes, *(folder for file in sizes for folder in file.parents)}
    parts = (path for pattern in place.within for path in _matches(place.folder, pattern))
    paths = [str(path) for path in (parts if place.within else [place.folder]) if path in holders]
    return FoundLogs(place.agent, place.format, str(place.folder), len(sizes), sum(sizes.values()), paths)


def _matches(folder: Path, pattern: str) -> list[Path]:
    try:
        return sorted(folder.glob(pattern))
    except OSError:
        return []
