"""tau2-bench results: one simulation a run. The seed goes to the models, so it is a model parameter."""

from collections.abc import Iterator

from viewer.files.jsontext import parse_embedded
from viewer.formats.draft import Draft, optional_digest, reward_outcome, section, stated
from viewer.formats.kit.benchmarks import totals
from viewer.formats.kit.model_calls import token_usage
from viewer.formats.node import Node, record_type
from viewer.formats.reader import Reader
from viewer.formats.source import Source
from viewer.formats.wire.chat import add_text, batch_for
from viewer.formats.wire.settings import sampling
from viewer.model.manifest import Json

_MODEL_OF_ROLE = {"assistant": "agent", "user": "user"}
# The other reasons that end in "error" are a participant's breach of the rules, which the benchmark scores.
_CRASHES = ("infrastructure_error", "unexpected_error")


def _is_results(document: Node) -> bool:
    return document["info"].has("agent_info", "user_info")


def _is_simulation(document: Node) -> bool:
    return document.has("task_id", "termination_reason") and (document.has("messages") or document.has("ticks"))


def _is_ours(entry: Node) -> bool:
    return _is_results(entry) or _is_simulation(entry)


def recognises(source: Source) -> bool:
    return source.holds(_is_ours)


def read(source: Source) -> Iterator[Draft]:
    for document in source.matching(_is_ours):
        if _is_simulation(document.lenient()):
            draft = _run(source, document["info"].holding(None), {}, document, among_others=False)
            draft.may_be_part = True
            yield draft
            continue
        tasks = {task.lenient().name_at("id"): task for task in document["tasks"].each()}
        simulations = list(document["simulations"])
        read_ids = set()
        for simulation in simulations or _simulations_beside(source):
            if simulation.has("task_id") or (simulation.is_broken and isinstance(simulation.value, dict)):
                read_ids.add(simulation.lenient().name_at("id"))
                yield _run(source, document["info"], tasks, simulation, among_others=len(simulations) != 1)
            elif simulation:
                simulation.stray()
        for listed in document["simulation_index"].lenient():
            if (name := listed.name_at("id")) not in read_ids:
                lack = listed.remark(f"lists a simulation that is not among the opened files ({name})")
                source.log.unshown.add((source.location, lack))


def _simulations_beside(source: Source) -> Iterator[Node]:
    """Newer versions write `results.json`, and a file for each simulation in a folder beside it."""
    storage, folder = source.log.storage, source.location.parent
    if source.location.stem.lower() == "results" and "simulations" in storage.children(folder).folders:
        for name in storage.children(folder / "simulations").files:
            if ".json" in name.lower() and not name.startswith("."):
                yield source.log.open(folder / "simulations" / name).document()


def _run(source: Source, info: Node, tasks: dict[str | None, Node], simulation: Node, among_others: bool) -> Draft:
    task_id = simulation.name_at("task_id")
    label = source.location.stem if simulation.source is source else source.location.parent.name
    if among_others:
        label += f" · task {task_id} · trial {simulation['trial'].value}"
    draft = Draft(source, label, simulation if simulation.source is source else info)
    draft.uses(simulation.source)
    first_replies: dict[str, Node] = {}
    for message in simulation["messages"]:
        _add_message(draft, message, first_replies)
    if not simulation.get("messages"):
        for tick in simulation["ticks"]:
            _add_tick(draft, tick)
    draft.manifest = _manifest(info, tasks.get(task_id), simulation, first_replies)
    return draft


def _add_tick(draft: Draft, tick: Node) -> None:
    """One slice of a voice run, in which both sides may speak and act."""
    time = tick["timestamp"].time()
    for side, role in (("user", "user"), ("agent", "assistant")):
        chunk = tick[f"{side}_chunk"]
        add_text(draft, chunk, role, chunk.get("content"), time=time)
        _add_calls(draft, tick[f"{side}_tool_calls"], role, time)
        for result in tick[f"{side}_tool_results"]:
            _add_result(draft, result, is_users=role == "user")


def _add_message(draft: Draft, message: Node, first_replies: dict[str, Node]) -> None:
    role, time = message.text_at("role"), message["timestamp"].time()
    if role == "tool":
        for result in message["tool_messages"] if message["tool_messages"] else [message]:
            _add_result(draft, result, is_users=result.get("requestor") == "user")
        return
    if role not in (*_MODEL_OF_ROLE, "system"):
        draft.unread(message, record_type(message))
        return
    model, reply = _MODEL_OF_ROLE.get(role or ""), message["raw_data"]
    if model and (reply or message["usage"]):
        first_replies.setdefault(model, reply)
        draft.add(
            "model_call",
            message,
            time=time,
            model=model,
            served=reply.text_at("model"),
            fingerprint=reply.text_at("system_fingerprint"),
            output=section(content=message.get("content"), tool_calls=message.get("tool_calls")),
            usage=token_usage(message.get("usage")),
            cost=message["cost"].number(),
        )
    add_text(draft, message, role, message.get("content"), time=time)
    _add_calls(draft, message["tool_calls"], role, time)


def _add_calls(draft: Draft, calls: Node, role: str | None, time: str | None) -> None:
    batch = batch_for(draft, calls)
    for call in calls:
        name, arguments = call.text_at("name"), parse_embedded(call.get("arguments"))
        if name is None:
            call.fault("is a tool call without a name")
        elif role == "assistant":
            draft.add("action", call, time=time, id=call.name_at("id"), name=name, arguments=arguments, batch=batch)
        else:
            # The simulated user's own tools change the world too, but are not the agent's steps.
            draft.add("user_action", call, time=time, name=name, arguments=arguments)


def _add_result(draft: Draft, result: Node, is_users: bool) -> None:
    fields: Json = {"time": result["timestamp"].time(), "error": result.get("error") or None}
    if is_users:
        draft.add("user_observation", result, output=result.get("content"), **fields)
    else:
        draft.add_result(result, result.get("content"), id=result.name_at("id"), **fields)


def _manifest(info: Node, task: Node | None, simulation: Node, first_replies: dict[str, Node]) -> Json:
    environment, user = info["environment_info"], info["user_info"]
    domain, task_id = environment.text_at("domain_name"), simulation.name_at("task_id")
    policy = simulation.get("policy") or environment.get("policy")
    return stated(
        {
            "run_id": simulation.name_at("id"),
            "started": simulation["start_time"].time(),
            "task": section(
                id="/".join(filter(None, (domain or "tau2", task_id))),
                name=" / ".join(filter(None, (domain, task_id))) or None,
                configuration=(task.without("id", "description", "evaluation_criteria") if task else {})
                | stated(
                    {
                        "policy_sha256": optional_digest(policy),
                        "max_steps": info.get("max_steps"),
                        "max_errors": info.get("max_errors"),
                        "user_simulator": user.text_at("implementation"),
                        "user_guidelines_sha256": optional_digest(user.get("global_simulation_guidelines")),
                    }
                )
                or None,
            ),
            "environment": section(repository=section(commit=info.text_at("git_commit"))),
            "agent": section(name=info["agent_info"].text_at("implementation"), tools=environment.get("tool_defs")),
            "models": section(
                agent=_model(info["agent_info"], simulation, first_replies.get("agent")),
                user=_model(user, simulation, first_replies.get("user")),
            ),
            "capture": {
                "boundaries": ["tool"],
                "source": stated(
                    {
                        "master_seed": info.get("seed"),
                        "policy": policy,
                        "expected_actions": _expected(info, task, simulation),
                        "totals": totals(cost=simulation.get("agent_cost")),
                        **{key: simulation.get(key) for key in ("trial", "end_time", "agent_cost", "user_cost")},
                    }
                ),
            },
            "outcome": _outcome(simulation),
        }
    )


def _outcome(simulation: Node) -> Json | None:
    reward, reason = simulation["reward_info"], simulation.text_at("termination_reason")
    outcome = reward_outcome(reward["reward"].number(), message=reason, details=reward.without("reward") or None)
    if reason not in _CRASHES:
        return outcome
    cause = simulation["info"].lenient().text_at("error")
    return (outcome or {}) | {"status": "error", "message": ": ".join(filter(None, (reason, cause)))}


def _expected(info: Node, task: Node | None, simulation: Node) -> list[Json] | None:
    """The calls that the task asks of the agent. A simulation opened alone has them only in its checks."""
    if task is not None and task["evaluation_criteria"].has("actions"):
        actions = list(task["evaluation_criteria"]["actions"])
    elif simulation["reward_info"].has("action_checks"):
        actions = [check["action"] for check in simulation["reward_info"]["action_checks"]]
    else:
        return None
    # A solo agent has the user's tools as well.
    is_solo = "solo" in (info["agent_info"].text_at("implementation") or "")
    own = (action for action in actions if is_solo or action.get("requestor") != "user")
    return [{"name": action.text_at("name"), "arguments": action.get("arguments") or {}} for action in own]


def _model(participant: Node, simulation: Node, first_reply: Node | None) -> Json | None:
    if not participant["llm"]:
        return None
    return section(
        requested=participant.text_at("llm"),
        served=first_reply.text_at("model") if first_reply else None,
        fingerprint=first_reply.text_at("system_fingerprint") if first_reply else None,
        parameters=sampling(participant["llm_args"].object(), {"seed": simulation.get("seed")}),
    )


READER = Reader("tau2", "tau2-bench results", recognises, read, version="2")
