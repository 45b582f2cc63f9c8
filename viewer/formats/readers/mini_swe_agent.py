"""mini-swe-agent trajectories: one file a run, every action a `bash` command."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from viewer.formats.draft import Draft, optional_digest, prompt_task, section, stated
from viewer.formats.kit.benchmarks import add_submission, exit_fields, totals
from viewer.formats.kit.model_calls import ModelCalls, reply_facts
from viewer.formats.node import Node, record_type
from viewer.formats.reader import Reader
from viewer.formats.source import Source
from viewer.formats.wire.chat import add_words, batch_for, is_message, messages_in, opening_of, read_message
from viewer.formats.wire.settings import sampling, settings
from viewer.model.manifest import Json
from viewer.text.times import time_text

_FAMILY = "mini-swe-agent"
# Line by line up to the closing fence, which is many times as fast as `.*?`.
_COMMAND = re.compile(r"```(?:bash|mswea_bash_command)\s*\n(.*+(?:\n(?!```).*+)*)\n```")
_WRAPPED = re.compile(r"<returncode>(-?\d{1,9})</returncode>\s*<output>\n(.*)</output>\s*", re.DOTALL)
_EXIT_CODE = re.compile(r"(?:<exception>.*?</exception>\s*)?<returncode>(-?\d{1,9})</returncode>", re.DOTALL)
_TIMED_OUT = re.compile(r"The last command <command>.*</command> timed out", re.DOTALL)
_REJECTED = ("Command not executed.", "Commands not executed.")
_NOT_RUN = "action was not executed"
_ROLES = ("system", "developer", "user", "tool")
# The status of a run that crashed is the name of the exception. A format error is the model's doing.
_CRASH = re.compile(r"(?<!Format)Error|Exception|Timeout", re.IGNORECASE)


def _is_trajectory(document: Node) -> bool:
    # The format's name comes last, so a file that was cut off has only the version.
    return str(document.get("trajectory_format")).startswith(_FAMILY) or document["info"].has("mini_version")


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
    reading = _Messages(draft, document["info"]["config"]["model"])
    for message in messages:
        reading.add(message)
    submission = document["info"]["submission"]
    add_submission(draft, submission, submission.value)
    draft.manifest = _manifest(draft, document, reading.calls)
    return draft


class _Messages:
    def __init__(self, draft: Draft, model: Node) -> None:
        self._draft, self._requested, self.calls = draft, model.text_at("model_name"), ModelCalls(draft)
        self.calls.declare(self._requested, sampling(model.get("model_kwargs")))
        self._nothing = model.holding({})
        # Of the latest reply: its actions, the ids of those not yet answered, and the results that say "not run".
        self._actions: list[Json] = []
        self._waiting: list[str] = []
        self._not_run: list[Json] = []

    def add(self, message: Node) -> None:
        role = message.get("role")
        # Most messages of version 1 have no `extra`, so one empty node serves them all.
        extra = message["extra"] if message.get("extra") is not None else self._nothing
        stamp = extra.get("timestamp") or message.get("timestamp")
        time = time_text(stamp) if stamp else None
        if role == "assistant" or extra.get("actions") is not None:
            response = extra.get("response") or (message.value if message.get("output") is not None else None)
            self._add_reply(
                message,
                extra,
                self._add_model_call(message if extra is self._nothing else extra, response, time)
                if response
                else time,
            )
        elif role == "exit":
            self._add_exit(message)
        elif role in _ROLES or message.get("type") == "function_call_output":
            if extra.get("response"):
                self._add_unusable_reply(extra, time)
            self._add_answer(message, extra, time)
        else:
            self._draft.unread(message, record_type(message))

    def _add_model_call(self, extra: Node, given: Any, time: str | None) -> str | None:
        """Returns its time."""
        fields = given if isinstance(given, dict) else {}
        choices, facts = fields.get("choices"), reply_facts(extra.holding(fields))
        reply = choices[0] if isinstance(choices, list) and choices else fields.get("output")
        if isinstance(reply, dict) and isinstance(words := reply.get("message"), dict) and words.get("reasoning"):
            # OpenRouter gives the reasoning a second time there, beside an encrypted copy that never recurs.
            words.pop("reasoning_details", None)
        cost = None if extra.get("cost") is None else extra["cost"].number()
        if cost is None and isinstance(facts["usage"], dict):
            cost = facts["usage"].get("cost")
        time = time or time_text(fields.get("created"))
        self.calls.add_given(extra, self._requested, None, None, {"time": time, "output": reply, "cost": cost} | facts)
        return time

    def _add_unusable_reply(self, extra: Node, time: str | None) -> None:
        """A reply that caused a format error is kept only inside the message that complains of it."""
        response = extra["response"].lenient()
        time, start = self._add_model_call(extra, response.value, time), len(self._draft.events)
        for item in messages_in(response):
            add_words(self._draft, read_message(item), time=time)
        self._draft.mark_new(*self._draft.events[start:])

    def _add_reply(self, message: Node, extra: Node, time: str | None) -> None:
        draft = self._draft
        items = list(map(read_message, [message] if message.get("output") is None else message["output"]))
        for said in items:
            add_words(draft, said, time=time)
        if extra.get("actions") is not None:
            asked = []
            for one in extra["actions"]:
                if isinstance(one.value, dict) and "command" in one.value:
                    asked.append((one, one.value["command"], one.name_at("tool_call_id")))
                else:
                    draft.unread(one, record_type(one))
        else:
            # No block, or several, is a format error: nothing ran.
            blocks = [block for said in items for block in _COMMAND.findall(str(said.text))]
            asked = [(message, blocks[0].strip(), None)] if len(blocks) == 1 else []
        batch, self._actions, self._waiting, self._not_run = batch_for(draft, message), [], [], []
        for at, command, given_id in asked:
            call_id, arguments = given_id or f"call-{len(draft.events)}", {"command": command}
            self._waiting.append(call_id)
            action = draft.add("action", at, time=time, id=call_id, name="bash", arguments=arguments, batch=batch)
            self._actions.append(action)

    def _add_exit(self, message: Node) -> None:
        """Submitting ends the run, so the last command is answered by the submission itself."""
        if message["extra"].get("exit_status") != "Submitted":
            return
        if self._waiting:
            self._draft.add_result(message, message.get("content"), id=self._waiting.pop(0))
        elif self._not_run:
            # The interactive agent says "not run" of the command that submitted, too.
            del self._not_run[0]["error"]
            self._not_run.pop(0).pop("exit_code", None)

    def _add_answer(self, message: Node, extra: Node, time: str | None) -> None:
        said, waiting, interrupt = read_message(message), self._waiting, extra.get("interrupt_type")
        named, output = (said.results[0].id, said.results[0].output) if said.results else (None, said.text)
        if interrupt == "UserRejection" or (waiting and isinstance(output, str) and output.startswith(_REJECTED)):
            for action in self._actions:
                action["accepted"] = False
        if not waiting or (named and named not in waiting) or interrupt not in (None, "UserRejection"):
            said.parts += [result.output for result in said.results]
            add_words(self._draft, said, time=time)
            return
        code, error, is_shortened = extra.get("returncode"), extra.get("exception_info"), False
        if extra.get("raw_output") is not None:
            output = extra.get("raw_output")
        elif isinstance(output, str):
            if wrapped := _WRAPPED.fullmatch(output):
                code, output = int(wrapped[1]), wrapped[2]
            elif opening := _EXIT_CODE.match(output):
                code = int(opening[1])
            elif _TIMED_OUT.match(output):
                error = "timed out"
            is_shortened = not wrapped and "<elided_chars>" in output
        call_id = waiting.pop(waiting.index(named) if named else 0)
        fields = exit_fields(code, error)
        self._draft.add_result(message, output, id=call_id, time=time, truncated=is_shortened or None, **fields)
        if error == _NOT_RUN:
            self._not_run.append(self._draft.events[-1])


def _manifest(draft: Draft, document: Node, calls: ModelCalls) -> Json:
    info, config = document["info"], document["info"]["config"]
    system, prompt = opening_of(draft)
    instance, status = document.name_at("instance_id"), info.name_at("exit_status")
    configuration = settings(config["environment"].without("image", "pull_timeout"))
    stats, has_crashed = info["model_stats"].lenient(), info.has("traceback") or _CRASH.search(status or "")
    task = section(id=instance, configuration=configuration)
    return stated(
        {
            "started": next((event["time"] for event in draft.events if "time" in event), None),
            "task": task if instance else prompt_task(prompt, configuration=configuration),
            "environment": section(runtime=section(os_image=config["environment"].text_at("image"))),
            "agent": section(
                name=_FAMILY,
                version=info.name_at("mini_version"),
                prompt_sha256=optional_digest(system),
                settings=settings(config["agent"].without("output_path")),
                model_settings=settings(config["model"].without("model_name", "model_kwargs")),
            ),
            "models": calls.models,
            "capture": section(
                boundaries=["tool"],
                source=section(model_stats=stats.value, totals=totals(cost=stats.get("instance_cost"))),
            ),
            "outcome": section(status="error" if has_crashed else status, message=status),
        }
    )


READER = Reader(_FAMILY, "mini-swe-agent trajectory", recognises, read, version="2")
