"""SWE-agent trajectories: one file a run, with command lines as actions. Whether the patch was right is not recorded."""

from collections.abc import Iterator
from typing import Any

from viewer.formats.chat import add_text
from viewer.formats.draft import Draft, Reader, optional_digest, section, stated
from viewer.formats.source import Node, Source
from viewer.model.manifest import Json


def _is_trajectory(document: Node) -> bool:
    return document.has("trajectory", "history", "info")


def recognises(source: Source) -> bool:
    return any(map(_is_trajectory, source.entries()))


def read(source: Source) -> Iterator[Draft]:
    for document in filter(_is_trajectory, source.entries()):
        # Every run of a task has the same file name, so the folder is what tells them apart.
        draft = Draft(source, "/".join(filter(None, (source.location.parent.name, source.location.stem))))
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
    add_text(draft, turn, "agent", turn["thought"].value)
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
    sampling = {key: model[key].value for key in ("temperature", "top_p")} | model["completion_kwargs"].without(
        "api_key"
    )
    return stated(
        {
            "task": section(
                id=statement["id"].name() or file_stem,
                configuration=section(problem_statement_sha256=optional_digest(statement["text"].value)),
            ),
            "environment": section(
                repository=section(
                    commit=config["env"]["repo"]["base_commit"].text(),
                    remote=config["env"]["repo"]["github_url"].text(),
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
                tool_settings=agent["tools"]["env_variables"].value,
                history_processor=agent["history_processor"].value or agent["history_processors"].value,
            ),
            "models": section(main=section(requested=model["name"].text(), parameters=section(**sampling))),
            "capture": section(boundaries=["tool"], source=section(model_stats=info["model_stats"].value)),
            "outcome": section(status="error" if status and "error" in status.lower() else status, message=status),
        }
    )


READER = Reader("swe-agent", "SWE-agent trajectory", recognises, read)
