"""Codex CLI rollouts: one file a run. `event_msg` lines mostly echo the response items, and are then left out."""

import re
from collections.abc import Iterator
from typing import Any

from viewer.formats.draft import Draft, optional_digest, prompt_task, section, stated
from viewer.formats.kit.model_calls import ModelCalls
from viewer.formats.reader import Reader
from viewer.formats.source import Node, Source
from viewer.formats.wire.chat import add_message, add_text, is_message
from viewer.formats.wire.settings import settings
from viewer.model.manifest import Json

_INJECTED = re.compile(r"\s*(<[a-z_]+( instructions)?>|# AGENTS\.md)")
_ECHOES = {"user_message": "user", "agent_message": "agent"}
_KEPT = ("error", "turn_aborted", "thread_rolled_back", "undo_completed")


def _is_early_header(entry: Node) -> bool:
    return entry.has("id", "timestamp") and "instructions" in entry.value and "type" not in entry.value


def _is_line(entry: Node) -> bool:
    return entry.has("payload") and entry["type"].value in ("session_meta", "turn_context", "response_item")


def recognises(source: Source) -> bool:
    entries = source.head()
    return source.holds(_is_line) or (len(entries) > 1 and _is_early_header(entries[0]))


def read(source: Source) -> Iterator[Draft]:
    draft = Draft(source, source.location.stem)
    rollout = _Rollout(draft, source)
    for line in source.entries():
        rollout.add(line)
    draft.manifest = rollout.manifest()
    yield draft


class _Rollout:
    def __init__(self, draft: Draft, source: Source) -> None:
        self._draft, self._calls = draft, ModelCalls(draft)
        self._meta = self._first_turn = self._turn = source.document().holding(None)
        self._total: Any = None
        # The model's items since its tokens were last counted.
        self._reply: list[Any] = []
        self._prompt: Any = None
        items = (line.lenient()["payload"] for line in source.entries() if line.has("payload"))
        roles = {str(item["role"].value) for item in items if item["type"].value == "message"}
        self._has_items = {"user": "user" in roles, "agent": "assistant" in roles}

    def add(self, line: Node) -> None:
        kind, payload, time = line["type"].text(), line["payload"], line["timestamp"].time()
        if kind == "session_meta" or _is_early_header(line):
            self._meta = self._meta or payload or line
        elif kind == "turn_context":
            self._change_turn(payload, time)
        elif kind == "compacted":
            self._draft.add("compaction", line, time=time, summary=payload["message"].value or None)
        elif kind == "event_msg":
            self._add_event(payload, time)
        elif (kind == "response_item" and payload["type"].value != "ghost_snapshot") or is_message(line):
            said = add_message(self._draft, payload or line, time=time)
            self._note_prompt(said.role, said.text)
            self._reply += [said.at.value] if said.role == "agent" and not said.results else []

    def _note_prompt(self, role: str | None, text: Any) -> None:
        if self._prompt is None and role == "user" and text and not _INJECTED.match(str(text)):
            self._prompt = text

    def _change_turn(self, turn: Node, time: str | None) -> None:
        self._first_turn, self._turn = self._first_turn or turn, turn
        name = self._calls.declare(turn["model"].text(), _parameters(turn))
        for path, value in (
            ("model", turn["model"].text()),
            (f"models.{name}.parameters", _parameters(turn)),
            ("environment.policy.effective", _policy(turn)),
            ("task.configuration.cwd", turn["cwd"].text()),
        ):
            self._calls.note(turn, path, value, time=time)

    def _add_event(self, event: Node, time: str | None) -> None:
        kind = event["type"].text() or ""
        if kind == "token_count":
            # The count is repeated whenever the rate limits change, so only a new total is a new call.
            total = event["info"]["total_token_usage"].value
            if total is not None and total != self._total:
                usage = event["info"]["last_token_usage"].value or _increase(self._total, total)
                output, self._reply = self._reply or None, []
                self._calls.add(event, self._turn["model"].text(), time=time, usage=usage, output=output)
                self._total = total
        elif kind in _ECHOES and not self._has_items[_ECHOES[kind]]:
            add_text(self._draft, event, _ECHOES[kind], event["message"].value, time=time)
            self._note_prompt(_ECHOES[kind], event["message"].value)
        elif kind in _KEPT:
            self._draft.add(kind, event, time=time, message=event.first("message", "reason", "num_turns").value)

    def manifest(self) -> Json:
        meta, git, turn = self._meta, self._meta["git"], self._first_turn
        instructions = meta.first("base_instructions", "instructions").lenient()
        return stated(
            {
                "run_id": meta["id"].name(),
                "started": meta["timestamp"].time(),
                "task": prompt_task(self._prompt, configuration=section(cwd=meta["cwd"].text() or turn["cwd"].text())),
                "environment": section(
                    repository=section(
                        remote=settings(git["repository_url"].text()),
                        commit=git["commit_hash"].text(),
                        branch=git["branch"].text(),
                    ),
                    policy=section(effective=_policy(turn)),
                    services=section(model=meta["model_provider"].text()),
                ),
                "agent": section(
                    name="codex",
                    version=meta["cli_version"].name(),
                    prompt_sha256=optional_digest(instructions["text"].value or instructions.value),
                ),
                "models": self._calls.models,
                "capture": section(
                    boundaries=["tool"], source=section(originator=meta["originator"].value, usage=self._total)
                ),
            }
        )


def _increase(before: Any, after: Any) -> Any:
    if not isinstance(before, dict) or not isinstance(after, dict):
        return after
    return {key: count - before[key] for key, count in after.items() if type(count) is type(before.get(key)) is int}


def _parameters(turn: Node) -> Json | None:
    return section(effort=turn["effort"].value, summary=turn["summary"].value)


def _policy(turn: Node) -> Json | None:
    return section(approval=turn["approval_policy"].value, sandbox=turn["sandbox_policy"].value)


READER = Reader("codex", "Codex CLI rollout", recognises, read)
