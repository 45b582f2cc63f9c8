"""SWE-agent trajectories: one file a run, with command lines as actions."""

from collections.abc import Iterator
from typing import Any

from viewer.formats.draft import Draft, folder_label, optional_digest, section, stated
from viewer.formats.reader import Reader
from viewer.formats.source import Node, Source
from viewer.formats.wire.chat import add_text
from viewer.formats.wire.settings import sampling, settings
from viewer.model.manifest import Json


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
        for number, turn in enumerate(document["trajectory"], 1):
            _add_turn(draft, turn, number)
        submission = document["info"]["submission"]
        if submission.value:
            draft.add("artifact", submission, name="submission.patch", content=_unix_lines(submission.value))
        draft.manifest = _manifest(document, prompt, source.location.stem)
        yield draft


def _unix_lines(value: Any) -> Any:
    # Newer versions read results from a terminal, which ends lines with CRLF.
    return value.replace("\r\n", "\n") if isinstance(value, str) else value


def _add_opening(draft: Draft, history: Node) -> Any:
    """Adds the messages before the agent's first turn, and returns the system prompt."""
    prompt = None
    for message in history:
        role = message["role"].text()
        if message["is_demo"].value:
            continue
        if role == "assistant":
            break
        if role == "system":
            prompt = message["content"].value
        add_text(draft, message, role, message["content"].value)
    return prompt


def _add_turn(draft: Draft, turn: Node, number: int) -> None:
    add_text(draft, turn["thought"], "agent", turn["thought"].value)
    command = (turn["action"].text() or "").strip()
    observation = _unix_lines(turn["observation"].value)
    if not command:
        add_text(draft, turn["observation"], "environment", observation)
        return
    draft.add("action", turn["action"], id=number, name=command.split(maxsplit=1)[0], arguments=command)
    if "observation" in (turn.object() or {}):
        draft.add_result(turn["observation"], observation, id=number, duration=turn["execution_time"].number())


def _manifest(document: Node, prompt: Any, file_stem: str) -> Json:
    info, config = document["info"], document["replay_config"].parsed()
    agent, model, statement = config["agent"], config["agent"]["model"], config["problem_statement"]
    status = info["exit_status"].name()
    parameters = sampling({key: model[key].value for key in ("temperature", "top_p")}, model["completion_kwargs"].value)
    return stated(
        {
            "task": section(
                id=statement["id"].name() or file_stem,
                configuration=section(problem_statement_sha256=optional_digest(statement["text"].value)),
            ),
            "environment": section(
                repository=section(
                    commit=config["env"]["repo"]["base_commit"].text(),
                    remote=settings(config["env"]["repo"]["github_url"].text()),
                ),
                runtime=section(os_image=config["env"]["deployment"]["image"].text()),
            ),
            "agent": section(
                name="swe-agent",
                version=info["swe_agent_version"].name(),
                commit=info["swe_agent_hash"].text(),
                prompt_sha256=optional_digest(prompt),
                templates=agent["templates"].without() or None,
                command_docs=agent["tools"]["command_docs"].value,
                action_parser=agent["tools"]["parse_function"]["type"].value,
                tool_settings=settings(agent["tools"]["env_variables"].value),
                history_processor=agent["history_processor"].value or agent["history_processors"].value,
            ),
            "models": section(main=section(requested=model["name"].text(), parameters=parameters)),
            "capture": section(boundaries=["tool"], source=section(model_stats=info["model_stats"].value)),
            "outcome": section(status="error" if status and "error" in status.lower() else status, message=status),
        }
    )


READER = Reader("swe-agent", "SWE-agent trajectory", recognises, read)
