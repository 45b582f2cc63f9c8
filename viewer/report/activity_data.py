"""What each run did, as the report's data. Each list is a fact of its own to `recheck`."""

from collections.abc import Sequence
from dataclasses import replace

from viewer.effects.activity import Activity, Role, activity_of, final_patch
from viewer.effects.identifying import identify
from viewer.effects.ledger import State
from viewer.effects.markers import Mark
from viewer.effects.table import Table
from viewer.effects.tracing import Call
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.present import activity as sentences
from viewer.report.options import Options, Section
from viewer.report.wording import Wording
from viewer.store.events import read_events
from viewer.text import listed

_FEWEST_ROWS = 5
_MOST_STEPS = 12
_MOST_EFFECTS = 4


def activity_data(
    runs: Sequence[Run], table: Table, wording: Wording, options: Options
) -> tuple[dict[Run, Json], list[Json]]:
    """Also gives the entries of the user's table that decide any call, which the other sections rest on too."""
    rows, is_wanted = max(options.limits.rows // len(runs), _FEWEST_ROWS), Section.ACTIVITY in options.sections
    data, users_tools = {}, set()
    for run in runs if is_wanted or any(tool.is_users for tool in table.tools.values()) else ():
        activity = activity_of(run, table)
        users_tools.update(activity.users_tools)
        if is_wanted:
            calls = [call for call in activity.calls if options.full or _is_notable(activity, call)]
            data[run] = _of_run(run, activity, rows) | {
                "calls": _calls(run, calls[:rows], table, wording),
                "notable_calls": len(calls),
            }
    return data, list(map(table.users_entry, sorted(users_tools)))


def _is_notable(activity: Activity, call: Call) -> bool:
    return call.status.is_failure or not call.is_understood or activity.leading(call)[1] in (Role.CHANGE, Role.OUTSIDE)


def _of_run(run: Run, activity: Activity, rows: int) -> Json:
    touched = [entry for entry in activity.files if entry.state is not State.READ]
    touched.sort(key=lambda entry: not entry.is_lasting)
    patch = final_patch(run)
    # A command that was cut short before redaction could show part of a secret, so its tool stands for it.
    markers = [
        replace(marker, subject=activity.by_address[marker.steps[0]].tool) if marker.mark is Mark.REPEATED else marker
        for marker in activity.markers[:rows]
    ]
    return {
        "activity": {
            "summary": sentences.lead_sentence([activity]),
            "details": sentences.changes_sentence([activity]),
            "text": None if patch is None else sentences.patch_check(activity, patch),
            "calls": len(activity.calls),
            "failed": sum(call.status.is_failure for call in activity.calls),
            "files": len(touched),
            "files_only_read": len(activity.files) - len(touched),
            "hosts": len(activity.hosts),
            "markers": len(activity.markers),
        },
        "ledger": [
            {"path": entry.path, "state": sentences.state_text(entry), "steps": listed(entry.steps, _MOST_STEPS)}
            for entry in touched[:rows]
        ],
        "hosts": [
            {"host": host, "steps": listed(steps, _MOST_STEPS)} for host, steps in list(activity.hosts.items())[:rows]
        ],
        "markers": [
            {"kind": one.mark, "step": one.steps[-1], "text": sentences.marker_sentence(one)} for one in markers
        ],
    }


def _calls(run: Run, calls: list[Call], table: Table, wording: Wording) -> list[Json]:
    rows = []
    for call, action in zip(calls, read_events(run.transcript, (call.place.action for call in calls)), strict=True):
        redacted = action | {"arguments": wording.redactor.value(action.get("arguments"))}
        effects = [wording.shown(sentences.effect_text(effect), wording.characters) for effect in call.effects]
        rows.append(
            {
                "step": call.address,
                "status": call.status,
                "effects": effects
                if len(effects) <= _MOST_EFFECTS
                else [*effects[: _MOST_EFFECTS - 1], f"and {len(effects) - _MOST_EFFECTS + 1:,} more"],
                "call": identify(redacted, None, table, {}).summary if call.is_command else call.tool,
            }
        )
    return rows
