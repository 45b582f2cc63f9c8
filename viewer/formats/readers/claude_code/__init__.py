"""Claude Code: sessions with their sub-agents, and what `claude -p` prints as JSON."""

from collections.abc import Iterator

from viewer.formats.draft import Draft
from viewer.formats.node import Node
from viewer.formats.reader import Reader
from viewer.formats.readers.claude_code.session import Session
from viewer.formats.readers.claude_code.subagents import Subagents
from viewer.formats.readers.claude_code.threads import Survey
from viewer.formats.source import Source


def _is_session_line(entry: Node) -> bool:
    return entry.has("sessionId", "type") and ("parentUuid" in entry.value or entry.has("uuid", "message"))


def _is_printed_line(entry: Node) -> bool:
    if not entry.has("session_id", "type"):
        return False
    # Other agents print lines of these types too, most of them with none of these keys.
    if entry.get("type") == "system":
        return entry.get("subtype") == "init" and (entry.has("claude_code_version") or entry.has("tools", "cwd"))
    if entry.get("type") == "result":
        return entry.has("num_turns") and (entry.has("total_cost_usd") or entry.has("cost_usd"))
    return "parent_tool_use_id" in entry.value and entry["message"].has("role", "content")


def recognises(source: Source) -> bool:
    return source.holds(lambda entry: _is_session_line(entry) or _is_printed_line(entry))


def read(source: Source) -> Iterator[Draft]:
    is_printed = not source.holds(_is_session_line) and source.holds(_is_printed_line)
    for rows in _printed_sessions(source) if is_printed else [range(len(source.stream()))]:
        draft = Draft(source, source.location.stem)
        survey = Survey(source, rows)
        # A sub-agent's own file, opened alone, is a run.
        draft.may_be_part = survey.is_all_sidechain
        main, inline = survey.threads()
        Session(draft, source, Subagents(draft, survey, inline), survey.denied).read(main)
        yield draft


def _printed_sessions(source: Source) -> list[list[int]]:
    """The rows of each session, since the output of several commands may be appended to one file."""
    sessions: dict[str | None, list[int]] = {}
    session = next(filter(None, (entry.name_at("session_id") for entry in source.head())), None)
    for row, line in enumerate(map(Node.lenient, source.stream())):
        if not line.has("parent_tool_use_id"):
            session = line.name_at("session_id") or session
        sessions.setdefault(session, []).append(row)
    return list(sessions.values())


READER = Reader("claude-code", "Claude Code session, or the output of claude -p", recognises, read, version="2")
