"""tau2-bench results: one simulation a run. The seed goes to the models, so it is a model parameter."""

from collections.abc import Iterator

from viewer.formats.chat import add_call, add_text, batch_for
from viewer.formats.draft import Draft, Reader, optional_digest, reward_outcome, section, stated
from viewer.formats.source import Node, Source
from viewer.model.manifest import Json

_MODEL_OF_ROLE = {"assistant": "agent", "user": "user"}


def _is_results(document: Node) -> bool:
    return document.has("info", "tasks", "simulations") and document["info"].has("agent_info", "user_info")


def recognises(source: Source) -> bool:
    return any(map(_is_results, source.entries()))


def read(source: Source) -> Iterator[Draft]:
    for document in filter(_is_results, source.entries()):
        tasks = {task["id"].name(): task for task in document["tasks"]}
        simulations = list(document["simulations"])
        for simulation in simulations:
            if simulation.object() is None:
                source.claim_faults()
                continue
            task_id = simulation["task_id"].name()
            label = source.location.stem
            if len(simulations) > 1:
                label += f" · task {task_id} · trial {simulation['trial'].value}"
            draft = Draft(source, label)
            first_replies: dict[str, Node] = {}
            for message in simulation["messages"]:
                _add_message(draft, message, first_replies)
            if simulation["ticks"] and not draft.events:
                draft.add(
                    "gap", simulation["ticks"], what="events", why="unsupported", note="Voice ticks are not read."
                )
            draft.manifest = _manifest(document["info"], tasks.get(task_id), simulation, first_replies)
            yield draft


def _add_message(draft: Draft, message: Node, first_replies: dict[str, Node]) -> None:
    role, time = message["role"].text(), message["timestamp"].text()
    if role == "tool":
        for result in message["tool_messages"] if message["tool_messages"] else [message]:
            _add_result(draft, result)
        return
    model, reply = _MODEL_OF_ROLE.get(role or ""), message["raw_data"]
    if model and (reply or message["usage"]):
        first_replies.setdefault(model, reply)
        draft.add(
            "model_call",
            message,
            time=time,
            model=model,
            served=reply["model"].text(),
            fingerprint=reply["system_fingerprint"].text(),
            output=section(content=message["content"].value, tool_calls=message["tool_calls"].value),
            usage=section(
                input_tokens=message["usage"]["prompt_tokens"].number(),
                output_tokens=message["usage"]["completion_tokens"].number(),
            ),
            cost=message["cost"].number(),
        )
    add_text(draft, message, role, message["content"].value, time=time)
    calls = list(message["tool_calls"])
    batch = batch_for(draft, calls)
    for call in calls:
        if role == "assistant":
            add_call(draft, call, call["name"], call["arguments"], time=time, id=call["id"].name(), batch=batch)
        else:
            # The simulated user's own tools change the world too, but are not the agent's steps.
            draft.add("user_action", call, time=time, name=call["name"].text(), arguments=call["arguments"].value)


def _add_result(draft: Draft, result: Node) -> None:
    fields = {"time": result["timestamp"].text(), "error": result["error"].value or None}
    if result["requestor"].value == "user":
        draft.add("user_observation", result, output=result["content"].value, **fields)
    else:
        draft.add_result(result, result["content"].value, id=result["id"].name(), **fields)


def _manifest(info: Node, task: Node | None, simulation: Node, first_replies: dict[str, Node]) -> Json:
    environment, user = info["environment_info"], info["user_info"]
    domain, task_id = environment["domain_name"].text(), simulation["task_id"].name()
    reward = simulation["reward_info"]
    outcome = reward_outcome(
        reward["reward"].number(),
        message=simulation["termination_reason"].text(),
        details=reward.without("reward") or None,
    )
    return stated(
        {
            "run_id": simulation["id"].name(),
            "started": simulation["start_time"].text(),
            "task": section(
                id=f"{domain}/{task_id}",
                name=f"{domain} / {task_id}",
                rules_sha256=optional_digest(environment["policy"].value),
                configuration=section(
                    max_steps=info["max_steps"].value,
                    max_errors=info["max_errors"].value,
                    user_simulator=user["implementation"].text(),
                    user_guidelines_sha256=optional_digest(user["global_simulation_guidelines"].value),
                    **(task.without("id", "description", "evaluation_criteria") if task else {}),
                ),
            ),
            "environment": section(repository=section(commit=info["git_commit"].text())),
            "agent": section(name=info["agent_info"]["implementation"].text(), tools=environment["tool_defs"].value),
            "models": section(
                agent=_model(info["agent_info"], simulation, first_replies.get("agent")),
                user=_model(user, simulation, first_replies.get("user")),
            ),
            "capture": {
                "boundaries": ["tool"],
                "source": stated(
                    {
                        "master_seed": info["seed"].value,
                        "policy": environment["policy"].value,
                        **{key: simulation[key].value for key in ("trial", "end_time", "agent_cost", "user_cost")},
                    }
                ),
            },
            "outcome": outcome,
        }
    )


def _model(participant: Node, simulation: Node, first_reply: Node | None) -> Json | None:
    if not participant["llm"]:
        return None
    return section(
        requested=participant["llm"].text(),
        served=first_reply["model"].text() if first_reply else None,
        fingerprint=first_reply["system_fingerprint"].text() if first_reply else None,
        parameters=section(**(participant["llm_args"].without("api_key") | stated({"seed": simulation["seed"].value}))),
    )


READER = Reader("tau2", "tau2-bench results", recognises, read)
