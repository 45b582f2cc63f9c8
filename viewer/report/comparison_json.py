"""What a comparison finds beyond the fork and the drift, as JSON. Keys may be added, but never changed."""

from dataclasses import asdict

from viewer.compare.changes import Changed, Changes
from viewer.compare.checks import outcome_checks, same_actions_test
from viewer.compare.discrepancy import Discrepancy
from viewer.compare.pair import Comparison
from viewer.compare.reference import expected_of
from viewer.compare.shown import candidate_drift, earliest_shown_differently
from viewer.compare.steps import all_differences
from viewer.compare.values import Difference
from viewer.graph.masks import Mask, MaskingDigester
from viewer.model.manifest import Json
from viewer.model.run import Run
from viewer.present.discrepancies import discrepancy_sentence


def _difference_json(difference: Difference) -> Json:
    return {"path": difference.path, "change": difference.change, "a": difference.a, "b": difference.b}


def _discrepancy_json(comparison: Comparison, item: Discrepancy) -> Json:
    steps = {"step": item.step, "a_step": item.a_step, "b_step": item.b_step}
    return {"what": item.what, **steps, **_difference_json(item), "sentence": discrepancy_sentence(comparison, item)}


def changes_json(changes: Changes) -> Json:
    def row(item: Changed, name: str, same: str) -> Json:
        steps = {side: [at for one in made for at in one.addresses] for side, made in (("a", item.a), ("b", item.b))}
        return {name: item.target, "in": item.side, same: item.same if item.a and item.b else None, "steps": steps}

    return {
        "same": changes.same,
        "files": [row(item, "path", "same_lines") for item in changes.items if not item.is_record],
        "records": [row(item, "record", "same_calls") for item in changes.items if item.is_record],
    }


def _expected_json(run: Run, masks: tuple[Mask, ...]) -> list[Json] | None:
    expected = expected_of(run, masks)
    if expected is None:
        return None
    return [{"name": e.name, "arguments": e.arguments, "fate": e.fate, "step": e.step} for e in expected]


def details_json(comparison: Comparison) -> Json:
    fork, shown = comparison.fork, earliest_shown_differently(comparison)
    masks = comparison.matching.masks
    digester = MaskingDigester(masks)
    at_fork = []
    if fork and fork.a_step and fork.b_step:
        at_fork = all_differences(comparison.a, fork.a_step, comparison.b, fork.b_step)
    return {
        "sameness": comparison.sameness,
        "differences": [_discrepancy_json(comparison, item) for item in comparison.differences],
        "cannot_tell": [_discrepancy_json(comparison, item) | {"why": item.doubt} for item in comparison.doubts],
        "all_listed": comparison.is_listed_whole,
        "rejoins": [{"a": row.a, "b": row.b} for row in comparison.rejoins],
        "links": [{"a": link.a, "b": link.b} for link in comparison.links],
        "changes": changes_json(comparison.changes),
        "expected": {"a": _expected_json(comparison.a, masks), "b": _expected_json(comparison.b, masks)},
        "fork_differences": [
            _difference_json(item) | {"masked": digester.hides(item.parts, item.a, item.b)} for item in at_fork
        ],
        "shown_differently": shown
        and {"what": shown.what, "a_step": shown.a_step, "b_step": shown.b_step} | _difference_json(shown.difference),
        "candidate_drift": [item.path for item in candidate_drift(comparison)],
        "mid_run_drift": [
            {"run": side, **asdict(change)}
            for side, changes in zip("ab", comparison.mid_run, strict=True)
            for change in changes
        ],
        "same_actions": asdict(same_actions_test(comparison)),
        "outcome_checks": list(map(asdict, outcome_checks(comparison))),
    }
