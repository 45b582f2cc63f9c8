"""`trajscope replay`: runs the user's command again, with the recorded replies of its models fed back to it."""

import json
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewer.capture.entropy import UNWATCHED_CHILD
from viewer.formats.wire.settings import PARAMETERS
from viewer.model.transcript import DIGEST_BYTES, Steps
from viewer.record.admission import Original, open_original
from viewer.record.closing import complete, seal_in_place
from viewer.record.command import Launch
from viewer.record.errors import RecordingError
from viewer.record.interpreter import runtime_of
from viewer.record.journal import EVENTS, MANIFEST, claim
from viewer.record.lifecycle import refuse_evidence, say
from viewer.record.opening import is_of_command, new_run_id
from viewer.record.options import Options
from viewer.record.playback import is_kept_whole
from viewer.record.privacy import Privacy
from viewer.record.repeats import CHANGED, UNCHANGED
from viewer.record.tape import Tape
from viewer.record.values import Json, read_from
from viewer.text import count, listed, one_line, show_value
from viewer.verify.exhibit import place_events

if TYPE_CHECKING:
    from viewer.seal.keys import PrivateKey

_MOST_LISTED = 20


@dataclass(frozen=True)
class Plan:
    run_tools: bool = False
    from_step: int | None = None
    changes: Json = field(default_factory=dict)
    repeats: int | None = None
    accept: str = "undetermined"

    def __post_init__(self) -> None:
        if self.changes and self.from_step is None:
            raise RecordingError("--set needs --from-step, since without that no request goes to the model")
        if self.repeats and not self.changes:
            raise RecordingError("--repeats needs --from-step and --set: it compares a change with no change")
        if not isinstance(self.changes.get("model", ""), str):
            raise RecordingError("--set model takes the name of a model")


@dataclass(frozen=True)
class Replayed:
    # Of the last run.
    exit_code: int
    fingerprint: str
    manifests: list[Json]


class ToolsWouldRun(RecordingError):
    """Nothing was started. `last_time` lists what the tools did in the original."""

    def __init__(self, last_time: list[str]) -> None:
        super().__init__("the agent's tools would really run again, so nothing was started; allow it with --run-tools")
        self.last_time = last_time


def replay_command(
    origin: str, command: Sequence[str], destination: Path, options: Options, plan: Plan, key: "PrivateKey | None"
) -> Replayed:
    original, folder = open_original(origin), Path(os.path.abspath(destination))
    refuse_evidence(folder, original.exhibit.seal.root)
    tape = original.tape
    launch = Launch(command, _inherited(tape, origin, options))
    _refuse_unknown(plan.changes, tape)
    with tempfile.TemporaryDirectory(prefix="trajscope-replay-") as scratch:
        replay_of = _admit(original, launch, plan, Path(scratch))
        if not plan.run_tools and (last_time := _tool_work(tape, plan)):
            raise ToolsWouldRun(last_time)
        tape.write(Path(scratch))
        feed = {"tape": scratch, "live_from": _live_from(tape, plan.from_step), "runs_tools": plan.run_tools}

        def run(place: Path, run_id: str | None, changes: Json, more: Json) -> int:
            stated = replay_of | ({"set": changes} if changes else {}) | more
            session, code = launch.run(place, run_id, stated, feed | {"changes": changes})
            complete(session, lambda: _judge(session.manifest, place, original.exhibit.steps))
            return code

        if plan.repeats:
            code, places = _repeat(run, folder, plan, options)
        else:
            code, places = run(folder, None, plan.changes, {}), [folder]
    manifests = [json.loads((place / MANIFEST).read_bytes()) for place in places]
    return Replayed(code, seal_in_place(folder, places, key), manifests)


def _inherited(tape: Tape, origin: str, options: Options) -> Options:
    if not is_of_command(tape.manifest):
        raise RecordingError("was recorded with the library; replay it with `viewer.record.replay`", origin)
    if "watched" not in tape.manifest["capture"]:
        raise RecordingError("holds no model traffic to feed back: its command was seen only from outside", origin)
    if any(map(_is_child, tape.events)) and not any(event["type"] == "model_call" for event in tape.events):
        message = "holds no model traffic to feed back; if a child process calls the model, record that command"
        raise RecordingError(message, origin)
    kept = {
        "entropy": any(event["type"] == "entropy_bypass" and "value" in event for event in tape.events),
        "bodies": any(event["type"] == "external_read" and "replay" in event for event in tape.events),
        "patches": any(event["type"] == "artifact" for event in tape.events),
    }
    keep = (*options.get("keep", ()), *(name for name, was_kept in kept.items() if was_kept))
    task, seed = str(tape.manifest["task"].get("id")), tape.manifest["capture"].get("root_seed")
    return {**options, "task": task, "seed": seed, "keep": keep}


def _refuse_unknown(changes: Json, tape: Tape) -> None:
    """A server may ignore a name that is misspelt, and the what-if would then seem to make no difference."""
    models = tape.manifest.get("models") or {}
    known = {"model", *PARAMETERS, *(name for model in models.values() for name in model.get("parameters") or ())}
    known |= {"topP", "topK", "maxTokens", "maxOutputTokens", "stopSequences", "thinkingConfig", "service_tier"}
    for name in changes:
        if name.partition(".")[0] not in known:
            raise RecordingError(f"--set cannot change {name}; choose from {listed(sorted(known), len(known))}")


def _is_child(event: Json) -> bool:
    return event.get("note") == UNWATCHED_CHILD and event.get("critical") is None


def _is_redone(event: Json, tape: Tape) -> bool:
    """What belongs to the tools, which run again."""
    if event["type"] == "external_read":
        return not is_kept_whole(event, tape)
    if event["type"] == "gap":
        return event.get("what") == "external" or read_from(event) is not None
    return event["type"] == "entropy_bypass" and "value" not in event


def _admit(original: Original, launch: Launch, plan: Plan, scratch: Path) -> Json:
    runtime = launch.interpreter and runtime_of(launch.interpreter, scratch)
    if not runtime:
        message = "cannot be fed replies: only Python 3.11 or later, without -I, -E or -S, can"
        raise RecordingError(message, launch.command[0])
    here = launch.manifest | {"environment": launch.manifest["environment"] | {"runtime": runtime}}
    replay_of, reason = original.without(lambda event: _is_redone(event, original.tape)).admit(
        Privacy("secrets" in launch.options["keep"]).clean_manifest(here),
        "exact" if plan.from_step is None else "live",
        plan.from_step or 1,
        plan.accept,
    )
    say(launch.options, reason)
    return replay_of


def _tool_work(tape: Tape, plan: Plan) -> list[str]:
    done = []
    for event, step in zip(tape.events, tape.steps, strict=True):
        if event["type"] == "action":
            done.append(f"step {step}: {event['name']} {show_value(event.get('arguments'), 100)}")
        elif event["type"] == "external_read" and not is_kept_whole(event, tape):
            request: Any = event.get("request") or {}
            done.append(f"request: {request.get('method')} {event.get('service')}{request.get('path')}")
        elif _is_child(event):
            done.append(f"a child process, started at {event.get('site')}")
        elif event["type"] == "gap" and _is_redone(event, tape):
            done.append(str(event.get("note")))
    offered = (event["input"] for event in tape.events if event["type"] == "model_call")
    if not done and plan.from_step and any({"tools", "functions", "toolConfig"} & sent.keys() for sent in offered):
        done.append("nothing, but the model is offered tools and may call them this time")
    more = [f"and {count(len(done) - _MOST_LISTED, 'other')}"] if len(done) > _MOST_LISTED else []
    return [one_line(line) for line in done[:_MOST_LISTED]] + more


def _live_from(tape: Tape, step: int | None) -> int | None:
    """The position on the tape of the request that chose the step."""
    if step is None:
        return None
    own = [event for event, at in zip(tape.events, tape.steps, strict=True) if at == step and "parent" not in event]
    actions = [event for event in own if event["type"] == "action"]
    chosen = actions or [event for event in own if event["type"] == "message" and event.get("role") == "agent"]
    chooser = read_from(chosen[0]) if chosen else None
    return next((at for at, event in enumerate(tape.events) if chooser and event.get("id") == chooser), 0)


def _judge(manifest: Json, place: Path, original: Steps) -> None:
    """Sealed with the run, so that repeats can be counted without the original at hand."""
    steps = place_events((place / EVENTS).read_bytes(), frozenset(), lines_are_evidence=True)[1]
    manifest["replay_of"]["same_actions"] = _actions(steps) == _actions(original)


def _actions(steps: Steps) -> list[list[bytes]]:
    batches = groupby(range(len(steps)), key=steps.batch.__getitem__)
    return [sorted(steps.action_digests[at * DIGEST_BYTES :][:DIGEST_BYTES] for at in rows) for _, rows in batches]


def _repeat(
    run: Callable[[Path, str | None, Json, Json], int], folder: Path, plan: Plan, options: Options
) -> tuple[int, list[Path]]:
    """The arms take turns, so that a provider's drift over time falls on both."""
    claim(folder)
    (folder / EVENTS).unlink()
    name, places, code = options.get("run_id") or new_run_id(), [], 0
    for number in range(1, (plan.repeats or 0) + 1):
        for arm, changes in ((CHANGED, plan.changes), (UNCHANGED, {})):
            experiment = {"id": name, "arm": arm, "repeats": plan.repeats, "set": plan.changes}
            places.append(folder / f"{arm}-{number}")
            code = run(places[-1], f"{name}-{arm}-{number}", changes, {"experiment": experiment})
            # Every further run would stop at the same place, or the user wants no more.
            if code > 128 or "stopped" in json.loads((places[-1] / MANIFEST).read_bytes())["replay_of"]:
                return code, places
    return 0, places
