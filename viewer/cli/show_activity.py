"""What a run did, as text."""

from viewer.cli.terminal import Piece, say, table
from viewer.effects.activity import Activity, final_patch
from viewer.effects.tracing import Call
from viewer.model.run import Run
from viewer.present import activity as wording
from viewer.text import listed, one_line

_MOST_EFFECTS = 3


def _row(call: Call) -> tuple[Piece, ...]:
    effects = listed(map(wording.effect_text, call.effects), _MOST_EFFECTS)
    status = (call.status, "red" if call.status.is_failure else "")
    return call.address, status, one_line(effects, 70), one_line(wording.call_text(call), 100)


def show_activity(run: Run, activity: Activity) -> None:
    say((run.label, "bold"))
    say(wording.lead_sentence([activity]), " ", wording.changes_sentence([activity]))
    for marker in activity.markers:
        say("  · ", wording.marker_sentence(marker))
    if activity.calls:
        say()
        table(("step", "result", "did", "call"), map(_row, activity.calls), "  ")
    if activity.files:
        say()
        rows = ((wording.state_text(entry), one_line(entry.path, 100), listed(entry.steps)) for entry in activity.files)
        table(("state", "file", "steps"), rows, "  ")
    if activity.hosts:
        say()
        table(("host", "steps"), ((host, listed(steps)) for host, steps in activity.hosts.items()), "  ")
    say()
    if (patch := final_patch(run)) is not None:
        say(wording.patch_check(activity, patch))
    say((f"{wording.CAVEAT} {wording.users_table_sentence([activity])}", "dim"))
    say()
