"""What a run did, as JSON and as flat rows. Scripts depend on the keys: they may be added to, but never changed."""

from collections.abc import Iterator

from viewer.effects.activity import Activity
from viewer.effects.effect import Effect
from viewer.effects.ledger import FileEntry
from viewer.effects.tracing import Call
from viewer.model.manifest import Json
from viewer.present.activity import changes_sentence, effect_text, lead_sentence, marker_sentence

CALL_COLUMNS = (
    "run",
    "step",
    "agent",
    "time",
    "tool",
    "status",
    "kind",
    "target",
    "certain",
    "effects",
    "summary",
    "cause",
)


def _effect_json(effect: Effect) -> Json:
    stated: Json = {"kind": effect.kind.value, "target": effect.target, "certain": effect.certain}
    return stated | {"happened": effect.happened, "note": effect.note[:300] or None}


def _call_json(call: Call) -> Json:
    return {
        "step": call.address,
        "agent": call.agent,
        "time": call.time,
        "tool": call.tool,
        "summary": call.summary,
        "status": call.status.value,
        "cause": call.cause or None,
        "effects": list(map(_effect_json, call.effects)),
    }


def file_json(entry: FileEntry) -> Json:
    stated: Json = {"path": entry.path, "state": entry.state.value, "steps": entry.steps}
    return stated | {"certain": entry.certain, "scratch": entry.is_scratch}


def activity_json(run_id: str, activity: Activity) -> Json:
    return {
        "id": run_id,
        "summary": f"{lead_sentence([activity])} {changes_sentence([activity])}",
        "folder": activity.folder or None,
        "calls": list(map(_call_json, activity.calls)),
        "files": list(map(file_json, activity.files)),
        "hosts": list(activity.hosts),
        "markers": [
            {
                "kind": marker.mark.value,
                "subject": marker.subject,
                "steps": marker.steps,
                "text": marker_sentence(marker),
            }
            for marker in activity.markers
        ],
        "user_table": activity.users_tools,
    }


def call_row(run_id: str, activity: Activity, call: Call) -> Json:
    """`kind`, `target` and `certain` are those of the effect that did most; `effects` lists them all."""
    effect, _ = activity.leading(call)
    values = (
        *(run_id, call.address, call.agent, call.time, call.tool, call.status.value),
        *(effect.kind.value, effect.target, effect.certain, "; ".join(map(effect_text, call.effects))),
        *(call.summary, call.cause),
    )
    return dict(zip(CALL_COLUMNS, values, strict=True))


def call_rows(run_id: str, activity: Activity) -> Iterator[Json]:
    return (call_row(run_id, activity, call) for call in activity.calls)
