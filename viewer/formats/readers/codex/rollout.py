"""Makes events of a rollout's lines. `event_msg` lines mostly echo the response items, and are then left out."""

import re
from collections.abc import Iterable
from itertools import islice, takewhile
from typing import Any

from viewer.formats.draft import Draft, optional_digest, prompt_task, section, stated
from viewer.formats.kit.model_calls import ModelCalls
from viewer.formats.node import Node, record_type
from viewer.formats.readers.codex.family import Family, Relative, header_of, is_early_header, spawn_fact
from viewer.formats.readers.codex.items import add_missing_subagent, add_output, read_report, tool_name
from viewer.formats.readers.codex.outputs import Output, read_output
from viewer.formats.source import Source
from viewer.formats.wire.chat import Result, add_said, add_text, is_message, read_message
from viewer.formats.wire.settings import settings
from viewer.model.manifest import Json
from viewer.text.times import time_text

_DEEPEST = 30
_INJECTED = re.compile(r"\s*(<[a-z_]+( [^>\n]*)?>|# AGENTS\.md)")
_IN_AN_EDITOR = re.compile(r"\A\s*# .*?^## My request(?: for Codex)?:", re.DOTALL | re.MULTILINE)
_IMAGE_TAG = re.compile(r"</?image( [^>\n]*)?>")
_SPAWNED = re.compile(r'"(?:agent_id|task_name)"\s*:\s*"([^"]+)"')
_ECHOES = {"user_message": "user", "agent_message": "agent", "UserMessage": "user", "AgentMessage": "agent"}
_KEPT = (
    *("error", "stream_error", "warning", "turn_aborted", "thread_rolled_back", "undo_completed", "model_reroute"),
    *("entered_review_mode", "exited_review_mode", "thread_goal_updated", "guardian_assessment"),
)
_KEPT_FIELDS = ("message", "reason", "num_turns", "user_facing_hint", "review_output", "status")
_MESSAGES = ("message", "agent_message", "tool_search_output")
_BOOKKEEPING = frozenset(
    {
        *("session_meta", "turn_context", "world_state", "state", "token_usage_record", "ghost_snapshot"),
        *("inter_agent_communication_metadata", "session_configured", "thread_settings_applied", "thread_name_updated"),
        *("task_started", "turn_started", "task_complete", "turn_complete", "token_count", "shutdown_complete"),
        # Echoes of response items.
        *_ECHOES,
        *("agent_reasoning", "agent_reasoning_raw_content", "agent_reasoning_section_break", "Reasoning", "Plan"),
        *("context_compacted", "ContextCompaction", "compaction", "context_compaction", "compaction_summary"),
        *("web_search_begin", "web_search_end", "WebSearch", "image_generation_end", "ImageGeneration", "HookPrompt"),
        *("view_image_tool_call", "ImageView", "plan_update", "turn_diff", "EnteredReviewMode", "ExitedReviewMode"),
        *("exec_command_begin", "exec_command_output_delta", "patch_apply_begin", "mcp_tool_call_begin"),
        *("dynamic_tool_call_request", "item_started", "sub_agent_activity", "SubAgentActivity"),
        *("collab_agent_spawn_end", "collab_agent_interaction_end", "collab_waiting_end"),
        *("collab_close_end", "collab_resume_end"),
    }
)
# These run a program that calls other tools, which only Codex's reports then show.
_SCRIPT_TOOLS = ("exec", "js_repl")


def read_rollout(source: Source) -> Draft:
    draft, family = Draft(source, source.location.stem), Family(source)
    thread = _Thread(draft, ModelCalls(draft), family, source)
    draft.may_be_part = thread.is_subagent
    thread.add_all()
    draft.manifest = thread.manifest()
    return draft


def _type_of(line: Node) -> str | None:
    """The innermost type, which is the one that says what a line is."""
    kind = record_type(line) or line.text_at("record_type")
    if kind not in ("event_msg", "response_item"):
        return kind
    inner = line["payload"].text_at("type")
    return (line["payload"]["item"].text_at("type") if inner == "item_completed" else inner) or kind


class _Thread:
    """One agent's rollout. `parent` is what its events name, and `above` the thread that started it."""

    def __init__(
        self,
        draft: Draft,
        calls: ModelCalls,
        family: Family,
        source: Source,
        parent: str | None = None,
        above: "_Thread | None" = None,
    ) -> None:
        self._draft, self._calls, self._family, self._source = draft, calls, family, source
        self._parent, self._above = parent, above
        self._depth: int = above._depth + 1 if above else 0
        self._header = header_of(source)
        self.is_subagent = bool(spawn_fact(self._header, "parent_thread_id"))
        self._children = family.children(source, self._header.name_at("id"))
        self._first_turn = self._turn = Node(source, None, None, lenient=True)
        self._total: Any = None
        # The model's items since its tokens were last counted.
        self._reply: list[Any] = []
        self._prompt: Any = None
        self._outcome: Json | None = None
        self._has_items: dict[str, bool] = {}
        self._names: dict[str | None, str] = {}
        # By call: what Codex reported before the result came, the thread it spawned, and results that may yet fail.
        self._reports: dict[str | None, Output] = {}
        self._spawned: dict[str | None, str | None] = {}
        self._running: dict[str | None, Json | None] = {}
        self._follows_result = False
        self._script: str | None = None

    def add_all(self) -> None:
        start = 0
        if self.is_subagent:
            start = self._family.own_start(self._source, self._header, self._above._source if self._above else None)
            if start and not self._above:
                self._drop_copied_steps(start)
        elif self._header.has("history_base"):
            self._add_base(self._header["history_base"], 0)
            self._draft.renumbering.new.update(range(len(self._draft.events)))
        self._add_lines(islice(self._source.stream(), start, None))
        for child in self._children:
            self._add_child(child, None)

    def _drop_copied_steps(self, start: int) -> None:
        items = (line["payload"] for line in map(Node.lenient, islice(self._source.stream(), start)))
        said = [read_message(item) for item in items if is_message(item)]
        if calls := sum(len(one.calls) for one in said):
            self._draft.mark_dropped(calls)
        elif any(one.role == "agent" for one in said):
            self._draft.mark_unmappable()

    def _add_base(self, base: Node, depth: int) -> None:
        """A fork's first lines are in the file of the thread that it left."""
        thread, end = base.name_at("thread_id"), base["end_ordinal_exclusive"].number()
        source = self._family.take(self._family.find(thread)) if depth < _DEEPEST else None
        if source is None or end is None:
            base.fault(f"names the thread that holds this one's start ({thread}), which is not among the opened files")
            return
        self._draft.uses(source)
        if (header := header_of(source)).has("history_base"):
            self._add_base(header["history_base"], depth + 1)
        if (source.stream()[-1].lenient()["ordinal"].number() or 0) < end - 1:
            base.fault(f"names more lines of the thread {thread} than its file holds")
        self._add_lines(takewhile(lambda line: (line.lenient()["ordinal"].number() or 0) < end, source.stream()))

    def _add_lines(self, lines: Iterable[Node]) -> None:
        for line in self._draft.each(lines, _BOOKKEEPING, _type_of, self._parent):
            if not isinstance(line.value, dict):
                continue
            kind, payload = line.get("type"), line["payload"]
            place = {"time": time_text(line.get("timestamp")), "parent": self._parent}
            if kind == "event_msg":
                self._add_event(payload, place)
            elif kind == "response_item" or is_message(line):
                self._add_item(payload or line, place)
            elif kind == "turn_context":
                self._change_turn(payload, place)
            elif kind == "compacted":
                self._draft.add("compaction", line, summary=payload.get("message") or None, **place)
            elif kind == "inter_agent_communication":
                add_text(self._draft, line, "other agent", payload.get("content") or payload.value, **place)
            elif is_early_header(line):
                self._draft.used()

    def _add_item(self, item: Node, place: Json) -> None:
        if not is_message(item) and item.lenient().get("type") not in _MESSAGES:
            return
        self._draft.used()
        said = read_message(item)
        if self._follows_result and not (said.results or self._depth) and self._draft.settle():
            self._running = dict.fromkeys(self._running)
        self._follows_result = bool(said.results)
        if said.results:
            for result in said.results:
                self._add_result(result, place)
            said.results = []
        elif said.role == "agent":
            self._reply.append(item.value)
            self._outcome = None
        elif said.role == "user":
            self._note_prompt(said.parts)
        if said.calls and item.has("namespace"):
            said.calls = [call._replace(name=tool_name(item.text_at("namespace"), call.name)) for call in said.calls]
        add_said(self._draft, said, **place)
        for call in said.calls:
            self._names[call.id] = call.name
            if item.has("namespace"):
                self._draft.events[-1]["namespace"] = item.get("namespace")
            self._script = call.id if call.name in _SCRIPT_TOOLS else self._script

    def _add_result(self, result: Result, place: Json) -> None:
        output = read_output(result.output)
        if report := self._reports.pop(result.id, None):
            output.exit_code = report.exit_code if output.exit_code is None else output.exit_code
            output.has_failed |= report.has_failed
            output.is_refused |= report.is_refused
        output.has_failed |= bool(result.error)
        if self._names.get(result.id) == "spawn_agent" and not output.has_failed:
            named = _SPAWNED.search(str(result.output))
            self._add_spawned(result, self._spawned.get(result.id) or (named[1] if named else None))
        observation = add_output(self._draft, result.at, result.id, output, **place)
        if output.is_running and not report and self._names.get(result.id) == "exec_command":
            self._running[result.id] = observation

    def _add_spawned(self, result: Result, name: str | None) -> None:
        known = (child for child in self._children if name and name in (child.id, child.path))
        if not self._add_child(next(known, None) or self._family.find(name), result.id) and name:
            add_missing_subagent(self._draft, result.at, result.id)

    def _add_child(self, child: Relative | None, call: str | None) -> bool:
        source = self._family.take(child) if self._depth < _DEEPEST else None
        if source is None:
            return False
        self._draft.uses(source)
        parent = call or f"agent-{len(self._draft.events)}"
        if call is None:
            header = header_of(source)
            name = spawn_fact(header, "agent_nickname") or header.name_at("id")
            self._draft.add("subagent", header, id=parent, name=name, parent=self._parent)
        _Thread(self._draft, self._calls, self._family, source, parent, self).add_all()
        return True

    def _note_prompt(self, parts: list[Any]) -> None:
        if self._prompt is None:
            texts = (_IMAGE_TAG.sub("", part) for part in parts if isinstance(part, str))
            typed = "\n".join(_IN_AN_EDITOR.sub("", text) for text in texts if not _INJECTED.match(text))
            self._prompt = typed.strip() or None

    def _change_turn(self, turn: Node, place: Json) -> None:
        self._first_turn, self._turn = self._first_turn or turn, turn
        name = self._calls.declare(turn.text_at("model"), _parameters(turn))
        for path, value in (
            ("model", turn.text_at("model")),
            (f"models.{name}.parameters", _parameters(turn)),
            ("environment.policy.effective", _policy(turn)),
            ("task.configuration.cwd", turn.text_at("cwd")),
        ):
            self._calls.note(turn, path, value, **place)

    def _add_event(self, event: Node, place: Json) -> None:
        kind = event.text_at("type")
        if kind == "item_completed":
            event, kind = event["item"], event["item"].text_at("type")
        if kind == "token_count":
            self._count_tokens(event, place)
        elif kind in _ECHOES:
            self._add_echo(event, _ECHOES[kind], place)
        elif kind in _KEPT:
            self._draft.add(kind, event, message=event.get_first(*_KEPT_FIELDS), **place)
            if kind == "error":
                self._outcome = section(status="error", message=event.lenient().text_at("message"))
        elif kind in ("task_complete", "turn_complete") and event.has("error"):
            self._outcome = section(status="error", message=event.lenient()["error"].text_at("message"))
        elif kind in ("collab_agent_spawn_end", "sub_agent_activity", "SubAgentActivity"):
            thread = event.first("new_thread_id", "agent_thread_id").name()
            self._spawned.setdefault(event.first("call_id", "event_id", "id").name(), thread)
        elif kind == "Extension":
            self._draft.add("hosted_tool", event, kind=event.get("kind"), content=event.without("id", "type"), **place)
        else:
            self._add_report(event, kind, place)

    def _count_tokens(self, event: Node, place: Json) -> None:
        # The count is repeated whenever the rate limits change, so only a new total is a new call.
        total = event["info"].get("total_token_usage")
        if total is not None and total != self._total:
            usage = event["info"].get("last_token_usage") or _increase(self._total, total)
            output, self._reply = self._reply or None, []
            self._calls.add(event, self._turn.text_at("model"), usage=usage, output=output, **place)
            self._total = total

    def _add_echo(self, event: Node, role: str, place: Json) -> None:
        """Shown only in a file that has been stripped of the items themselves."""
        if role not in self._has_items:
            items = (line["payload"] for line in map(Node.lenient, self._source.stream()))
            wanted = "message", "user" if role == "user" else "assistant"
            self._has_items[role] = any((item.get("type"), item.get("role")) == wanted for item in items)
        if not self._has_items[role]:
            text = event.get("message") or "\n".join(filter(None, (part.text_at("text") for part in event["content"])))
            add_text(self._draft, event, role, text, **place)
            self._note_prompt([text] if role == "user" else [])

    def _add_report(self, event: Node, kind: str | None, place: Json) -> None:
        """A report of no known call, outside any script, is left unread: it stands for a call that the log lacks."""
        if (report := read_report(event, kind)) is None:
            return
        draft, call = self._draft, event.first("call_id", "id").name()
        if call in self._running:
            ending = {"exit_code": report.output.exit_code, "error": report.output.has_failed or None}
            # In a long rollout the result may be in the spool by now.
            result = self._running.pop(call) or draft.add("process_exit", event, id=call, **place)
            result.update(stated(ending))
        elif call in self._names:
            report.output.content = None
            self._reports[call] = report.output
        elif event.get("source") == "user_shell":
            fields = {"name": report.name, "arguments": report.arguments, "output": report.output.content}
            draft.add("other_action", event, actor="user", **fields, **place)
        elif self._script:
            inner = place | {"parent": self._script}
            cwd = (event.lenient().text_at("cwd") or "").removeprefix("file://") or None
            draft.add("action", event, id=call, name=report.name, arguments=report.arguments, cwd=cwd, **inner)
            add_output(draft, event, call, report.output, **inner)
        else:
            return
        draft.used()

    def manifest(self) -> Json:
        header, git, turn = self._header, self._header["git"], self._first_turn
        instructions = header.first("base_instructions", "instructions").lenient()
        cwd = header.text_at("cwd") or turn.text_at("cwd")
        return stated(
            {
                "run_id": header.name_at("id"),
                "started": header["timestamp"].time(),
                "task": prompt_task(self._prompt, configuration=section(cwd=cwd)),
                "environment": section(
                    repository=section(
                        remote=settings(git.text_at("repository_url")),
                        commit=git.text_at("commit_hash"),
                        branch=git.text_at("branch"),
                    ),
                    policy=section(effective=_policy(turn)),
                    services=section(model=header.text_at("model_provider")),
                ),
                "agent": section(
                    name="codex",
                    version=header.name_at("cli_version"),
                    prompt_sha256=optional_digest(instructions.get("text") or instructions.value),
                ),
                "models": self._calls.models,
                "capture": section(
                    boundaries=["tool"], source=section(originator=header.get("originator"), usage=self._total)
                ),
                "outcome": self._outcome,
            }
        )


def _increase(before: Any, after: Any) -> Any:
    if not isinstance(before, dict) or not isinstance(after, dict):
        return after
    return {key: count - before[key] for key, count in after.items() if type(count) is type(before.get(key)) is int}


def _parameters(turn: Node) -> Json | None:
    return section(effort=turn.get("effort"), summary=turn.get("summary"))


def _policy(turn: Node) -> Json | None:
    return section(
        approval=turn.get("approval_policy"),
        sandbox=turn.get("sandbox_policy"),
        permissions=turn.get("permission_profile"),
    )
