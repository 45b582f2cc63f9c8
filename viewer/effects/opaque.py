"""Tells, without following every call, that none of a run's calls has an effect that is known.

Such a run may be a simulation's, and very long. Without this, comparing two takes several times as long.
"""

from viewer.effects.identifying import identify, recorded_hints
from viewer.effects.table import Table
from viewer.model.run import Run
from viewer.model.transcript import StepFlag, digest_at
from viewer.store.events import events_at, positions_holding


def is_opaque(run: Run, table: Table) -> bool:
    """False too where it would take more to tell."""
    transcript, steps = run.transcript, run.transcript.steps
    if not steps or steps.are_replies or steps.flagged(StepFlag.NESTED):
        return False
    if any(table.tool(name)[0] for name in set(steps.names)):
        return False
    # A call's name and arguments decide its tool, unless it bears hints of its own.
    distinct = {digest_at(steps.action_digests, step): at for step, at in enumerate(steps.action_event, 1)}
    hints = recorded_hints(run.raw_manifest())
    if any(identify(action, None, table, hints).tool for action in events_at(transcript, sorted(distinct.values()))):
        return False
    return not positions_holding(transcript, [b'"annotations"'])
