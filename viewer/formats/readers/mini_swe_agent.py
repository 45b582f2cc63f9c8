"""mini-swe-agent trajectories: one file a run, every action a `bash` command."""

import re
from collections.abc import Iterator
from itertools import pairwise

from viewer.formats.draft import Draft, optional_digest, prompt_task, section, stated
from viewer.formats.kit.model_calls import ModelCalls, reply_facts
from viewer.formats.reader import Reader
from viewer.formats.source import Node, Source
from viewer.formats.wire.chat import add_words, batch_for, is_message, opening_of, read_message
from viewer.formats.wire.settings import sampling, settings
from viewer.model.manifest import Json

_FAMILY = "mini-swe-agent"
_COMMAND = re.compile(r"```(?:bash|mswea_bash_command)\s*\n(.*?)\n```", re.DOTALL)
_WRAPPED = re.compile(r"<returncode>(-?\d{1,9})</returncode>\s*<output>\n(.*)</output>\s*", re.DOTALL)


def _is_trajectory(document: Node) -> bool:
    # The format's name comes last, so a file that was cut off has only the version.
    return str(document["trajectory_format"].value).startswith(_FAMILY) or document["info"].has("mini_version")


def _is_bare(messages: list[Node]) -> bool:
    """Early versions wrote only the messages."""
    if not messages or not is_message(messages[0]):
        return False
    said = [read_message(message.lenient()) for message in messages[:40]]
    return any(
        first.role == "agent" and _COMMAND.search(str(first.text)) and "<returncode>" in str(second.text)
        for first, second in pairwise(said)
    )


def recognises(source: Source) -> bool:
    return source.holds(_is_trajectory) or _is_bare(source.head())


def read(source: Source) -> Iterator[Draft]:
    label = source.location.stem.removesuffix(".traj")
    if source.entries() and is_message(source.entries()[0]):
        yield _run(Draft(source, label), source.document().holding(None), source.entries())
        return
    for document in source.matching(_is_trajectory):
        written = document["trajectory_format"]
        if re.fullmatch(_FAMILY + r"-([2-9]|\d\d).*", str(written.value)):
            written.remark(f"is {written.value}, newer than this trajscope knows; whatever it added is not shown")
        yield _run(Draft(source, label, document), document, list(document["messages"]))


def _run(draft: Draft, document: Node, messages: list[Node]) -> Draft:
    model = document["info"]["config"]["model"]
    calls, requested = ModelCalls(draft), model["model_name"].text()
    calls.declare(requested, sampling(model["model_kwargs"].value))
    waiting: list[str] = []
    for message in messages:
        extra = message["extra"]
        time = extra["timestamp"].time() or message["timestamp"].time()
        if message["role"].value == "assistant" or extra.has("actions"):
            if response := extra["response"].lenient() or (message.lenient() if message.has("output") else None):
                reply = response["choices"].each()[:1] or [response["output"]]
                time = time or response["created"].time()
                facts = reply_facts(response)
                calls.add(extra, requested, time=time, output=reply[0].value, cost=extra["cost"].number(), **facts)
            waiting = _add_reply(draft, message, time)
        elif message["role"].value == "exit":
            # Submitting ends the run, so the last command is answered by the submission itself.
            if waiting and extra["exit_status"].value == "Submitted":
                draft.add_result(message, message["content"].value, id=waiting.pop(0))
        else:
            _add_answer(draft, message, waiting, time)
    submission = document["info"]["submission"]
    if submission.value:
        draft.add("artifact", submission, name="submission", content=submission.value)
    draft.manifest = _manifest(draft, document, calls)
    return draft


def _add_reply(draft: Draft, message: Node, time: str | None) -> list[str]:
    """Returns the ids of the commands that it ran."""
    items = list(message["output"]) if message.has("output") else [message]
    for item in items:
        add_words(draft, read_message(item), time=time)
    if message["extra"].has("actions"):
        actions = [(one, one["command"].value, one["tool_call_id"].name()) for one in message["extra"]["actions"]]
    else:
        # No block, or several, is a format error: nothing ran.
        blocks = _COMMAND.findall(str(read_message(message).text))
        actions = [(message, blocks[0].strip(), None)] if len(blocks) == 1 else []
    batch, ids = batch_for(draft, message), []
    for at, command, call_id in actions:
        ids.append(call_id or f"call-{len(draft.events)}")
        draft.add("action", at, time=time, id=ids[-1], name="bash", arguments={"command": command}, batch=batch)
    return ids


def _add_answer(draft: Draft, message: Node, waiting: list[str], time: str | None) -> None:
    said, extra = read_message(message), message["extra"]
    named = next((result.id for result in said.results), None)
    if not waiting or (named and named not in waiting):
        said.parts += [result.output for result in said.results]
        add_words(draft, said, time=time)
        return
    call_id = waiting.pop(waiting.index(named) if named else 0)
    output, code = said.results[0].output if said.results else said.text, extra["returncode"].value
    is_shortened = False
    if extra.has("raw_output"):
        output = extra["raw_output"].value
    elif isinstance(output, str) and (wrapped := _WRAPPED.fullmatch(output)):
        code, output = int(wrapped[1]), wrapped[2]
    else:
        is_shortened = isinstance(output, str) and "<elided_chars>" in output
    error = extra["exception_info"].value or None
    draft.add_result(
        message, output, id=call_id, time=time, exit_code=code, error=error, truncated=is_shortened or None
    )


def _manifest(draft: Draft, document: Node, calls: ModelCalls) -> Json:
    info, config = document["info"], document["info"]["config"]
    system, prompt = opening_of(draft)
    instance, status = document["instance_id"].name(), info["exit_status"].name()
    configuration = settings(config["environment"].without("image", "pull_timeout"))
    task = section(id=instance, configuration=configuration)
    return stated(
        {
            "started": next((event["time"] for event in draft.events if "time" in event), None),
            "task": task if instance else prompt_task(prompt, configuration=configuration),
            "environment": section(runtime=section(os_image=config["environment"]["image"].text())),
            "agent": section(
                name=_FAMILY,
                version=info["mini_version"].name(),
                prompt_sha256=optional_digest(system),
                settings=settings(config["agent"].without("output_path")),
                model_settings=settings(config["model"].without("model_name", "model_kwargs")),
            ),
            "models": calls.models,
            "capture": section(boundaries=["tool"], source=section(model_stats=info["model_stats"].value)),
            "outcome": section(status="error" if status and "error" in status.lower() else status, message=status),
        }
    )


READER = Reader(_FAMILY, "mini-swe-agent trajectory", recognises, read)
