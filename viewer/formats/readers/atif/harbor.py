"""A Harbor trial folder's `result.json` and `config.json`, which supply the task and outcome that ATIF lacks."""

from typing import Any

from viewer.formats.draft import Draft, reward_outcome, section, stated
from viewer.formats.source import Node, Source
from viewer.formats.wire.settings import settings
from viewer.model.manifest import Json


def add_trial(draft: Draft, trajectory: Source) -> None:
    if trajectory.location.parent.name.lower() != "agent":
        return
    result, config = (_beside(draft, trajectory, name) for name in ("result.json", "config.json"))
    config = result["config"] or config
    task, agent, manifest = config["task"], config["agent"], draft.manifest
    name = result["task_name"].text() or (task["path"].text() or "").replace("\\", "/").rpartition("/")[2]
    if not name:
        return
    draft.label = result["trial_name"].text() or trajectory.location.parent.parent.name
    manifest["task"] = section(
        id=f"harbor/{name}",
        name=name,
        rules_sha256=result["task_checksum"].text(),
        configuration=section(
            environment=_without_variables(config["environment"].value),
            timeout_multiplier=config["timeout_multiplier"].value,
        ),
    )
    repository = section(
        remote=settings(task["git_url"].text() or result["task_id"].lenient()["git_url"].text()),
        commit=task["git_commit_id"].text() or result["task_id"].lenient()["git_commit_id"].text(),
    )
    arguments = stated({"arguments": _without_variables(agent["kwargs"].value)})
    manifest |= stated(
        {
            "run_id": result["id"].name(),
            "started": result["started_at"].time(),
            "environment": section(repository=repository),
            "agent": manifest.get("agent", {}) | arguments or None,
            "outcome": _outcome(result),
        }
    )
    if requested := agent["model_name"].text() or result["agent_info"]["model_info"]["name"].text():
        manifest.setdefault("models", {}).setdefault("main", {}).setdefault("requested", requested)
    manifest["capture"]["source"] |= stated({key: result[key].value for key in ("trial_name", "finished_at")})


def _beside(draft: Draft, trajectory: Source, name: str) -> Node:
    location = trajectory.log.find(trajectory.location.parent, f"../{name}")
    if location is None:
        return trajectory.document().holding(None)
    source = trajectory.log.open(location)
    draft.uses(source)
    return source.document()


def _without_variables(value: Any) -> Any:
    """The `env` maps may hold secrets under any name."""
    if isinstance(value, dict):
        kept = {key: _without_variables(item) for key, item in value.items() if key not in ("env", "extra_env")}
        return settings(kept)
    return settings(value)


def _outcome(result: Node) -> Json | None:
    rewards, failure = result["verifier_result"]["rewards"], result["exception_info"]
    names = list(rewards.without())
    reward = rewards[names[0] if len(names) == 1 else "reward"].number()
    outcome = reward_outcome(reward, rewards=rewards.value if len(names) > 1 else None) or {}
    if failure:
        cause = ": ".join(filter(None, (failure["exception_type"].text(), failure["exception_message"].text())))
        outcome = {"status": "error"} | outcome | {"message": cause}
    return outcome or None
