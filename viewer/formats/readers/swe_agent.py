"""SWE-agent trajectories: one file a run, with command lines as actions."""

import re
from collections.abc import Iterator
from typing import Any

from viewer.formats.draft import Draft, folder_label, optional_digest, section, stated
from viewer.formats.kit.benchmarks import WorkingFolder, add_submission, totals
from viewer.formats.node import Node, record_type
from viewer.formats.reader import Reader
from viewer.formats.source import Source
from viewer.formats.wire.chat import add_text
from viewer.formats.wire.settings import sampling, settings
from viewer.model.manifest import Json

_CRASH = re.compile(r"error|exit_api|early_exit", re.IGNORECASE)
# No exit code is recorded, so a failure shows only in how SWE-agent's own tools, or the shell, begin their answer.
_TOOL_FAILURE = re.compile(
    r"\s*(?:Your proposed edit has introduced new syntax error|Your edit was not applied|No replacement was performed"
    r"|The path .* (?:does not exist|is not an absolute path|is a directory and)|File already exists at: "
    r"|The parent directory .* does not exist|Parameter `\w+` is required|Invalid `\w+`|No edit history found"
    r"|No file open|(?:File|Directory) \S+ not found|Error: |Usage: )"
)
_SHELL_FAILURE = re.compile(
    r"\s*(?:Traceback \(most recent call last\)|\S*bash: .*: command not found|EXECUTION TIMED OUT"
    r"|The command '(?s:.*)' was cancelled because it took more than)"
)
_OWN_TOOLS = (
    *("edit", "insert", "create", "open", "goto", "scroll_up", "scroll_down", "set_cursors", "str_replace_editor"),
    *("find_file", "search_dir", "search_file"),
)


def _is_trajectory(document: Node) -> bool:
    # History and info come last, so a file that was cut off has neither.
    has_turns = any(turn.has("action", "observation", "response") for turn in document["trajectory"])
    return document.has("trajectory", "history", "info") or has_turns


def _holds_runs(entry: Node) -> bool:
    return _is_trajectory(entry) or any(map(_is_trajectory, entry["attempts"]))


def recognises(source: Source) -> bool:
    return source.holds(_holds_runs)


def _runs(source: Source) -> Iterator[tuple[str, Node]]:
    for entry in source.matching(_holds_runs):
        # With retries, the top level repeats the attempt that was chosen.
        attempts = list(entry["attempts"])
        for number, document in enumerate(attempts or [entry], 1):
            yield folder_label(source) + (f" · attempt {number}" if len(attempts) > 1 else ""), document


def read(source: Source) -> Iterator[Draft]:
    for label, document in _runs(source):
        draft = Draft(source, label, document)
        prompt = _add_opening(draft, document["history"])
        folder = WorkingFolder()
        for number, turn in enumerate(document["trajectory"], 1):
            if turn.has("action") or turn.has("observation") or turn.has("thought"):
                _add_turn(draft, turn, number, folder)
            else:
                draft.unread(turn, record_type(turn))
        submission = document["info"]["submission"]
        add_submission(draft, submission, _unix_lines(submission.value))
        draft.manifest = _manifest(document, prompt, source.location.stem, folder.start)
        yield draft


def _unix_lines(value: Any) -> Any:
    # Newer versions read results from a terminal, which ends lines with CRLF.
    return value.replace("\r\n", "\n") if isinstance(value, str) else value


def _add_opening(draft: Draft, history: Node) -> Any:
    """Adds the messages before the agent's first turn, and returns the system prompt."""
    prompt = None
    for message in history:
        role = message.text_at("role")
        if message.get("is_demo"):
            continue
        if role == "assistant":
            break
        if role == "system":
            prompt = message.get("content")
        add_text(draft, message, role, message.get("content"))
    return prompt


def _add_turn(draft: Draft, turn: Node, number: int, folder: WorkingFolder) -> None:
    add_text(draft, turn["thought"], "agent", turn.get("thought"))
    command = (turn.text_at("action") or "").strip()
    observation = _unix_lines(turn.get("observation"))
    if not command:
        add_text(draft, turn["observation"], "environment", observation)
        return
    name, state, duration = command.split(maxsplit=1)[0], turn["state"], turn["execution_time"].number()
    stated_folder = state.parsed().lenient().text_at("working_dir")
    # Version 0 writes the state before the command, as text. Version 1 writes the state after it.
    if isinstance(state.value, str):
        folder.after("", stated_folder)
    # A command that the block list or the syntax check stopped is written down before anything is known of it.
    accepted = False if duration == 0 and not observation and state.value == {} else None
    draft.add("action", turn["action"], id=number, name=name, arguments=command, cwd=folder.now, accepted=accepted)
    folder.after(command, stated_folder)
    if "observation" in (turn.object() or {}):
        text = observation if isinstance(observation, str) else ""
        has_failed = _SHELL_FAILURE.match(text) or (name in _OWN_TOOLS and _TOOL_FAILURE.match(text))
        error = True if has_failed else None
        draft.add_result(turn["observation"], observation, id=number, duration=duration, error=error)


def _manifest(document: Node, prompt: Any, file_stem: str, cwd: str | None) -> Json:
    info, config = document["info"], document["replay_config"].parsed()
    agent, model, statement = config["agent"], config["agent"]["model"], config["problem_statement"]
    status, stats = info.name_at("exit_status"), info["model_stats"].lenient()
    used = totals(stats.get("tokens_sent"), stats.get("tokens_received"), stats.get("instance_cost"))
    parameters = sampling({key: model.get(key) for key in ("temperature", "top_p")}, model.get("completion_kwargs"))
    return stated(
        {
            "task": section(
                id=statement.name_at("id") or file_stem,
                configuration=section(problem_statement_sha256=optional_digest(statement.get("text")), cwd=cwd),
            ),
            "environment": section(
                repository=section(
                    commit=config["env"]["repo"].text_at("base_commit"),
                    remote=settings(config["env"]["repo"].text_at("github_url")),
                ),
                runtime=section(os_image=config["env"]["deployment"].text_at("image")),
            ),
            "agent": section(
                name="swe-agent",
                version=info.name_at("swe_agent_version"),
                commit=info.text_at("swe_agent_hash"),
                prompt_sha256=optional_digest(prompt),
                templates=agent["templates"].without() or None,
                command_docs=agent["tools"].get("command_docs"),
                action_parser=agent["tools"]["parse_function"].get("type"),
                tool_settings=settings(agent["tools"].get("env_variables")),
                history_processor=agent.get("history_processor") or agent.get("history_processors"),
            ),
            "models": section(main=section(requested=model.text_at("name"), parameters=parameters)),
            "capture": section(boundaries=["tool"], source=section(model_stats=stats.value, totals=used)),
            "outcome": section(status="error" if _CRASH.search(status or "") else status, message=status),
        }
    )


READER = Reader("swe-agent", "SWE-agent trajectory", recognises, read, version="2")
