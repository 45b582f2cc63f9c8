"""Reads what a drawing shows of its runs' calls. It parses their commands, so the window leaves it to a worker."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from viewer.compare.reference import expected_of
from viewer.effects.activity import Activity, Role
from viewer.effects.effect import Effect, Kind, Status, Thing
from viewer.effects.paths import base_name, is_rooted
from viewer.effects.tracing import Call
from viewer.errors import TrajscopeError
from viewer.graph.changes import Change, Known
from viewer.graph.deeds import Deeds, deeds_of
from viewer.graph.doings import Did, Doings, Expectation, is_worth_reading
from viewer.graph.links import links_between
from viewer.graph.match import MatchRule
from viewer.graph.reference_lane import neighbours
from viewer.graph.tree import Branch, Tree
from viewer.model.transcript import StepFlag
from viewer.present.activity import lead_sentence
from viewer.present.story import Lead, tree_lead
from viewer.text import count, one_line, show_value

_FAILURES = {Status.FAILED: StepFlag.ERROR.value, Status.REFUSED: StepFlag.REFUSED.value}
_MOST_LINKED_LANES = 40
_LONGEST_DETAIL = 24


def read_story(trees: Sequence[Tree], focus: Branch | None) -> tuple[Doings, Lead | None]:
    """Only one tree by itself has a lead."""
    return read_doings(trees, focus), lead_over(trees[0], focus) if len(trees) == 1 else None


def lead_over(tree: Tree, focus: Branch | None = None, may_read: bool = True) -> Lead:
    """A run by itself leads with what it did, as in its Activity tab and its report."""
    lead = tree_lead(tree, focus, may_read=may_read)
    if may_read and len(tree.runs) == 1 and (deeds := deeds_of(tree.runs[0])).is_understood:
        return Lead(lead_sentence([deeds.activity]), [lead.headline, *lead.details])
    return lead


def doings_if_readable(trees: Sequence[Tree]) -> Doings | None:
    """Without them a tree is still drawn, by its tools' names."""
    try:
        return read_doings(trees) if is_worth_reading([run for tree in trees for run in tree.runs]) else None
    except TrajscopeError:
        return None


def read_doings(trees: Sequence[Tree], focus: Branch | None = None) -> Doings:
    doings = Doings()
    for tree in trees:
        root, masks = focus or tree.trunk, tree.matching.masks
        for run in root.runs:
            deeds, key = deeds_of(run), run.content_sha256
            doings.steps[key] = [_step(deeds, step, calls) for step, calls in enumerate(deeds.steps, 1)]
            if tree.rule is MatchRule.CHANGE:
                doings.changes[key] = defaultdict(list)
                for change in deeds.masked_changes(masks):
                    doings.changes[key][change.step].append(_change(deeds, change))
            expected = expected_of(run, masks) or []
            if tree.rule is MatchRule.CHANGE:
                expected = [each for each in expected if each.is_change] or expected
            doings.expected[key] = [
                Expectation(
                    each.name,
                    show_value(each.arguments, 400),
                    Role.CHANGE if each.is_change else Role.READ,
                    each.fate.value,
                    each.step,
                )
                for each in expected
            ]
        if len(trees) == 1 and len(pairs := neighbours(tree, root)) < _MOST_LINKED_LANES:
            doings.links = {(a.content_sha256, b.content_sha256): list(links_between(a, b)) for a, b in pairs}
    return doings


def _call(deeds: Deeds, call: Call) -> Did:
    """Where there is a final patch, what a call wrote in the working folder lasts only if the patch has it."""
    activity = deeds.activity
    did = _did(activity, call)
    if not (deeds.patched and did.is_lasting):
        return did
    patched = {change.target for change in deeds.patched}
    kept = tuple(e for e in call.effects if not _is_local_write(e) or e.target in patched)
    if not any(activity.is_lasting(call, effect) for effect in kept):
        return did._replace(role=Role.SCRATCH, is_lasting=False, note="Not in the final patch.")
    return _as_patched(_did(activity, replace(call, effects=kept)), deeds.patched)


def _as_patched(did: Did, changes: Sequence[Change]) -> Did:
    """A file that was written whole was still only edited, if the patch keeps some of its lines."""
    edited = (f"write {change.label}" for change in changes if any(edit.before for edit in change.edits))
    return did._replace(label="edit" + did.label.removeprefix("write")) if did.label in edited else did


def _is_local_write(effect: Effect) -> bool:
    return effect.kind is Kind.WRITE and effect.is_path and bool(effect.target) and not is_rooted(effect.target)


def _did(activity: Activity, call: Call) -> Did:
    effect, role = activity.leading(call)
    label, detail = activity.label(call), ""
    if effect.of is Thing.RECORD and not call.is_command:
        label, detail = call.tool, one_line(label.removeprefix(call.tool).strip(), _LONGEST_DETAIL)
    is_lasting = role is Role.CHANGE and activity.is_lasting(call, effect)
    source = f"{effect.target} {call.summary}"
    return Did(call.address, label, detail, source, role, is_lasting, _FAILURES.get(call.status, 0))


def _step(deeds: Deeds, step: int, calls: Sequence[Call]) -> Did | None:
    if not calls:
        return None
    dids = [_call(deeds, call) for call in calls]
    inner = tuple(did for did in dids if "." in did.address)
    if not inner:
        return dids[0]
    agent = next(call.agent for call in calls if "." in call.address)
    own = Did(str(step), agent, "", agent, Role.DELEGATE) if "." in dids[0].address else dids[0]
    if own.role is Role.DELEGATE:
        own = own._replace(label=one_line(agent, 40), target=f"{agent} {own.target}")
    lasting = sum(did.is_lasting for did in inner)
    failed = sum(bool(did.failure) for did in inner)
    detail = count(len(inner), "call") + (f", {count(lasting, 'change')}" if lasting else "")
    detail += f", {failed:,} failed" if failed else ""
    if lasting:
        own = own._replace(role=Role.CHANGE, is_lasting=True)
    return own._replace(detail=detail, inner=inner)


def _change(deeds: Deeds, change: Change) -> Did:
    activity = deeds.activity
    did = Did(str(change.step), f"change {base_name(change.target)}", "", change.target, Role.CHANGE, is_lasting=True)
    call = activity.by_address.get(change.addresses[-1]) if change.addresses else None
    effects = (
        tuple(effect for effect in call.effects if effect.is_change and effect.target == change.target) if call else ()
    )
    if call and (effects or change.is_record):
        did = _did(activity, replace(call, effects=effects or call.effects))._replace(role=Role.CHANGE, is_lasting=True)
    return _as_patched(did, [change]) if change.known is Known.PATCH else did
