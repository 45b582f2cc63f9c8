"""The steps of a group of runs as a match rule sees them, for every rule, those that need effects included."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from viewer.effects.effect import Kind, Thing
from viewer.effects.verbs import words_of
from viewer.graph.changes import Change, same_change
from viewer.graph.deeds import Deeds, deeds_of
from viewer.graph.masks import Mask, MaskingDigester
from viewer.graph.match import Cursor, Matching, MatchRule, end_key, masked_steps, step_keys
from viewer.model.run import Run
from viewer.model.transcript import DIGEST_BYTES, Steps, digest_at
from viewer.store.digests import digest, normal_arguments
from viewer.store.events import read_events


@dataclass
class Track:
    # Under `effect` and `change` these stand in for the run's own, and are compared as actions are.
    steps: Steps
    rule: MatchRule
    # The run's own step for each key. Under `change` most steps have no key, and one may have several.
    numbers: Sequence[int]

    @cached_property
    def keys(self) -> list[bytes]:
        return step_keys(self.steps, self.rule)

    @property
    def end(self) -> bytes:
        return end_key(self.steps, self.rule)

    def cursor(self) -> Cursor:
        """It counts keys from 1; `numbers` gives the run's own step for each."""
        return Cursor(self.steps, self.rule)


def in_force(runs: Sequence[Run], matching: Matching) -> Matching:
    """`action`, where effects are asked for and none of the runs has any that are understood."""
    if matching.rule.needs_effects and not any(deeds_of(run).is_understood for run in runs):
        return replace(matching, rule=MatchRule.ACTION)
    return matching


def tracks_of(runs: Sequence[Run], matching: Matching) -> tuple[Matching, dict[Run, Track]]:
    """The matching in force, and each run's track. Keys can be compared only among the runs of one call."""
    matching = in_force(runs, matching)
    rule, masks = matching.rule, matching.masks
    if rule is MatchRule.CHANGE:
        return matching, _change_tracks(runs, masks)
    if rule is MatchRule.EFFECT:
        return matching, {run: effect_track(run, masks) for run in runs}
    return matching, {run: Track(masked_steps(run, masks), rule, range(1, run.step_count + 1)) for run in runs}


def _key(*parts: object) -> bytes:
    return digest(ascii(parts).encode())


def effect_track(run: Run, masks: tuple[Mask, ...]) -> Track:
    """A step whose effects do not say what it did, and to what, is matched by its action."""
    steps, digester = masked_steps(run, masks), MaskingDigester(masks)
    keys = []
    for step, calls in enumerate(deeds_of(run).steps, 1):
        effects = {effect for call in calls for effect in call.effects}
        effects = {effect for effect in effects if effect.kind is not Kind.NONE} or effects
        if not effects or any(e.kind is Kind.OTHER or (not e.target and e.kind is not Kind.NONE) for e in effects):
            keys.append(digest_at(steps.action_digests, step))
            continue
        hidden = set()
        if masks and (records := {effect.target for effect in effects if effect.of is Thing.RECORD}):
            [action] = read_events(run.transcript, [steps.action_event[step - 1]])
            given = normal_arguments(action.get("arguments"))
            whole, left = str(given), str(digester.arguments(given))
            hidden = {record for record in records if record in whole and record not in left}
        named = {(e.kind.value, "" if e.target in hidden else digester.content(e.target)) for e in effects}
        keys.append(_key(*sorted(named)))
    return Track(replace(steps, action_digests=b"".join(keys)), MatchRule.ACTION, range(1, len(keys) + 1))


def _change_tracks(runs: Sequence[Run], masks: tuple[Mask, ...]) -> dict[Run, Track]:
    """All of a run's changes are one batch, since the order of changes to different things does not matter."""
    variants: dict[str, list[tuple[Change, bytes]]] = defaultdict(list)
    tracks = {}
    for run in sorted(runs, key=lambda run: run.content_sha256):
        keyed = sorted(_change_keys(deeds_of(run), masks, variants), key=lambda pair: pair[0]) if run.step_count else []
        own, numbers = run.transcript.steps, [step for step, _ in keyed]
        steps = Steps(
            names=[own.names[step - 1] for step in numbers],
            batch=array("i", [1] * len(numbers)),
            flags=array("H", [*(own.flags[step - 1] for step in numbers), own.flags[-1] if own.flags else 0]),
            action_digests=b"".join(key for _, key in keyed),
        )
        tracks[run] = Track(steps, MatchRule.ACTION, numbers)
    return {run: tracks[run] for run in runs}


def _change_keys(
    deeds: Deeds, masks: tuple[Mask, ...], variants: dict[str, list[tuple[Change, bytes]]]
) -> list[tuple[int, bytes]]:
    actions = masked_steps(deeds.run, masks).action_digests
    keyed = []
    # A later change to the same part of a record overrides an earlier one, so there the order does matter.
    latest: dict[tuple[str, ...], bytes] = {}
    for change in deeds.masked_changes(masks):
        if change.is_record:
            part = (change.target, *words_of(change.tool)[1:])
            key = latest[part] = _key(latest.get(part), change.digest, change.certain)
        elif same_change(change, change):
            known = variants[change.target]
            key = next((key for other, key in known if same_change(change, other)), b"")
            if not key:
                known.append((change, key := _key(change.target, len(known))))
        else:
            # Without its lines, only the same actions up to there are taken for the same change.
            key = _key(change.target, digest(actions[: change.step * DIGEST_BYTES]))
        keyed.append((change.step, key))
    # A tool that is not understood may change anything.
    steps = {min(call.place.step, deeds.run.step_count) for call in deeds.unexplained if not call.is_command}
    return keyed + [(step, digest_at(actions, step)) for step in sorted(steps)]
