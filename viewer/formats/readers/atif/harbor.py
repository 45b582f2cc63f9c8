"""Harbor's trial folders. `result.json` and `config.json` supply the task and outcome that ATIF lacks.

One attempt at a trial is one run, whether it left a trajectory, one for each of its steps, or none.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from viewer.files.location import Location
from viewer.formats.draft import Draft, reward_outcome, section, stated
from viewer.formats.kit.benchmarks import total_of, totals
from viewer.formats.node import Node
from viewer.formats.reader import Folder, FolderLog, Score
from viewer.formats.readers.atif.trajectory import Trajectories, check_version, json_files_near
from viewer.formats.source import Log, Source
from viewer.formats.wire.settings import settings
from viewer.model.manifest import Json

_RESULT, _CONFIG, _TRAJECTORY = "result.json", "config.json", "agent/trajectory.json"
_TRAJECTORY_PATH = re.compile(r"(.*?/)??(attempts/[^/]+/)?(?:steps/[^/]+/)?agent/trajectory\.json(?:\.gz|\.zst)?")
_MEMBER = re.compile(
    r"(?:attempts/[^/]+/)?(?:(?:result|config)\.json(?:\.gz|\.zst)?|(?:steps/[^/]+/)?(?:user-)?agent/.+)", re.DOTALL
)
# For results from before `reward_valid`: the exceptions that are the provider's or the harness's, not the agent's.
_VOIDS_REWARD = re.compile(
    r"^Api|API|RateLimit|InternalServer|ServiceUnavailable|Network|Authentication|BadRequest|ModelNotFound"
    r"|Environment|Sandbox|Setup|Healthcheck|Verifier|RewardFile|Cancelled"
)


def is_result(entry: Node) -> bool:
    return entry.has("task_name", "trial_name") and any(map(entry.has, ("task_checksum", "trial_uri", "agent_info")))


def find_trials(folder: Folder) -> Iterator[FolderLog]:
    """Those with a trajectory take in the agent's own logs, which tell the same story again."""
    matches = filter(None, (_TRAJECTORY_PATH.fullmatch(name) for name in folder.names if "agent/trajectory" in name))
    members: dict[str, list[str]] = {}
    for above, attempt in dict.fromkeys(match.groups("") for match in matches):
        if (prefix := next((one for one in (above, above + attempt) if _is_trial(folder, one)), None)) is not None:
            members[prefix] = []
    for name in folder.names if members else ():
        cuts = (0, *(slash.end() for slash in re.finditer("/", name)))
        cut = next((cut for cut in cuts if name[:cut] in members and _MEMBER.fullmatch(name, cut)), None)
        if cut is not None:
            members[name[:cut]].append(name[cut:])
    return (FolderLog(prefix, inner, Score.DISTINCT) for prefix, inner in members.items())


def _is_trial(folder: Folder, prefix: str) -> bool:
    names = (prefix + name + packed for name in (_RESULT, _CONFIG) for packed in ("", ".gz", ".zst"))
    sources = filter(None, (folder.peek(name) for name in names if name in folder.names))
    return any(_task_name(document, document) for document in (source.document().lenient() for source in sources))


def read_folder(log: Log, names: Collection[str]) -> Iterator[Draft]:
    return _attempts(log, log.root, _open(log, log.root, _RESULT), names)


def read_result(result: Node, is_alone: bool) -> Iterator[Draft]:
    """A result that was opened by itself, or whose trial left no trajectory."""
    source = result.source
    if is_alone and source.location.stem.lower() == "result":
        yield from _attempts(source.log, source.location.parent, source, ())
    else:
        draft = Draft(source, source.location.stem, result)
        _add_lack(draft, result, "The trial's trajectory is not in this file.")
        _describe(draft, result, result["config"])
        yield draft


def _open(log: Log, folder: Location, name: str) -> Source | None:
    location = log.find(folder, name)
    return location and log.open(location)


def _folders_in(log: Log, folder: Location, name: str) -> list[str]:
    if name not in log.storage.children(folder).folders:
        return []
    return sorted(log.storage.children(folder / name).folders, key=lambda inner: (len(inner), inner))


def _attempts(log: Log, trial: Location, result: Source | None, names: Collection[str]) -> Iterator[Draft]:
    config, attempts = _open(log, trial, _CONFIG), _folders_in(log, trial, "attempts")
    uri = (result.document().lenient().text_at("trial_uri") or "") if result else ""
    graded = next((name for name in attempts if uri.rstrip("/").endswith(f"attempts/{name}")), None)
    places = {f"attempts/{name}/": trial / "attempts" / name for name in attempts}
    if not places or log.find(trial, _TRAJECTORY) or _folders_in(log, trial, "steps"):
        places[""] = trial
    final = f"attempts/{graded}/" if graded else list(places)[-1]
    for prefix, folder in places.items():
        own = _open(log, folder, _RESULT) if prefix and not (prefix == final and result) else None
        records = [one for one in (own or result, config or _open(log, folder, _CONFIG)) if one]
        if not records:
            continue
        draft = _attempt(log, folder, records, is_graded=bool(own) or prefix == final)
        if prefix != final:
            draft.label += f" · attempt {folder.name}"
            if "run_id" in draft.manifest:
                draft.manifest["run_id"] += f"/{folder.name}"
        used = {source.location for source in draft.sources}
        others = [name for name in names if name.startswith(prefix) and "agent/" in name and trial / name not in used]
        draft.manifest["capture"]["source"] |= stated({"agent_logs": others or None})
        yield draft


def _attempt(log: Log, folder: Location, records: list[Source], is_graded: bool) -> Draft:
    """`records` are the result and the configuration, or whichever of them there is."""
    result = records[0].document()
    listed = [step.name_at("step_name") for step in result["step_results"]] if is_graded else []
    steps = list(dict.fromkeys([*filter(None, listed), *_folders_in(log, folder, "steps")]))
    parts = {step: _open(log, folder, f"steps/{step}/{_TRAJECTORY}") for step in steps}
    found: dict[str | None, Source | None] = dict(parts.items())
    if not any(parts.values()):
        found = {None: _open(log, folder, _TRAJECTORY)}
    draft = Draft(next(filter(None, found.values()), records[0]), folder.name)
    trajectories = Trajectories(draft)
    for step, source in found.items():
        if source is None:
            _add_lack(draft, result, f"The {f'step {step}' if step else 'trial'} has no trajectory.")
            continue
        check_version(source)
        draft.uses(source)
        trajectories.add(source.document())
    for source in filter(None, found.values()):
        for location in json_files_near(log.storage, source.location.parent):
            trajectories.add_unreferenced(log, location)
    for source in records:
        draft.uses(source)
    if len(found) > 1:
        draft.mark_unmappable()
    draft.manifest = trajectories.manifest()
    config = result["config"] or records[-1].document()
    _describe(draft, result, config)
    if not is_graded:
        draft.manifest.pop("outcome", None)
    return draft


def _add_lack(draft: Draft, at: Node, note: str) -> None:
    draft.add("gap", at, what="events", why="not recorded", note=note)


def _task_name(result: Node, config: Node) -> str | None:
    task = config["task"]
    path = (task.text_at("path") or "").replace("\\", "/").rstrip("/")
    return result.text_at("task_name") or path.rpartition("/")[2] or task.text_at("name")


def _describe(draft: Draft, result: Node, config: Node) -> None:
    task, agent, manifest = config["task"], config["agent"], draft.manifest
    facts = manifest.setdefault("capture", {}).setdefault("source", {})
    if not (name := _task_name(result, config)):
        return
    draft.label = result.text_at("trial_name") or draft.label
    manifest["task"] = section(
        id=f"harbor/{name}",
        name=name,
        rules_sha256=result.text_at("task_checksum"),
        configuration=section(
            environment=_without_variables(config.get("environment")),
            timeout_multiplier=config.get("timeout_multiplier"),
            **manifest.get("task", {}).get("configuration", {}),
        ),
    )
    repository = section(
        remote=settings(task.text_at("git_url") or result["task_id"].lenient().text_at("git_url")),
        commit=task.text_at("git_commit_id") or result["task_id"].lenient().text_at("git_commit_id"),
    )
    info = result["agent_info"]
    named = stated({"name": info.text_at("name") or agent.text_at("name"), "version": info.name_at("version")})
    arguments = stated({"arguments": _without_variables(agent.get("kwargs"))})
    manifest |= stated(
        {
            "run_id": result.name_at("id"),
            "started": result["started_at"].time(),
            "environment": section(repository=repository),
            "agent": named | manifest.get("agent", {}) | arguments or None,
            "outcome": _outcome(result),
        }
    )
    if requested := agent.text_at("model_name") or info["model_info"].text_at("name"):
        manifest.setdefault("models", {}).setdefault("main", {}).setdefault("requested", requested)
    facts |= stated({key: result.get(key) for key in ("trial_name", "finished_at")} | {"totals": _totals(result)})


def _without_variables(value: Any) -> Any:
    """The `env` maps may hold secrets under any name."""
    if isinstance(value, dict):
        kept = {key: _without_variables(item) for key, item in value.items() if key not in ("env", "extra_env")}
        return settings(kept)
    return settings(value)


def _totals(result: Node) -> Json | None:
    parts = [result] if result.has("agent_result") else list(result["step_results"])
    keys = ("n_input_tokens", "n_output_tokens", "cost_usd")
    return totals(*(total_of(part["agent_result"][key] for part in parts) for key in keys))


def _outcome(result: Node) -> Json | None:
    rewards = result["verifier_result"]["rewards"]
    failures = [part["exception_info"] for part in (result, *result["step_results"]) if part["exception_info"]]
    kinds = [failure.text_at("exception_type") or "" for failure in failures]
    names = list(rewards.without())
    is_valid = result.get("reward_valid") if result.has("reward_valid") else not any(map(_VOIDS_REWARD.search, kinds))
    cause = failures and ": ".join(filter(None, (kinds[0], failures[0].text_at("exception_message"))))
    if not is_valid and (failures or names):
        return {"status": "error", "message": cause or "the reward is marked invalid"}
    reward = rewards[names[0] if len(names) == 1 else "reward"].number()
    outcome = reward_outcome(reward, rewards=rewards.value if len(names) > 1 else None) or {}
    return ({"status": "error"} | outcome | {"message": cause} if failures else outcome) or None
