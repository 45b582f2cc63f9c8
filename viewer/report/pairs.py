"""Chooses which runs a report compares, and words each comparison."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from operator import itemgetter

from viewer.compare.alignment import Row
from viewer.compare.checks import outcome_checks, same_actions_test
from viewer.compare.discrepancy import Discrepancy
from viewer.compare.pair import Comparison, results_differ
from viewer.compare.steps import StepContent, all_differences, result_differences, step_content, step_differences
from viewer.graph.tree import Tree
from viewer.model.manifest import Json, ReplayOf
from viewer.model.run import Integrity, Run
from viewer.present.changes import changes_verdict
from viewer.present.discrepancies import discrepancy_sentence
from viewer.present.story import pair_lead
from viewer.report.changes_data import changes_data
from viewer.report.options import Options, Section
from viewer.report.wording import Wording, tidied
from viewer.text import code_line
from viewer.text.redact import Redactor

_CONTEXT = 2


def chosen_pairs(trees: Sequence[Tree], most: int) -> tuple[list[tuple[Run, Run]], int]:
    """The pairs to compare, and how many there would be with no limit. Every tree gets a turn before any gets two."""
    runs = [run for tree in trees for run in tree.runs]
    if len(runs) == 2:
        return [(runs[0], runs[1])], 1
    turns = [(turn, at, pair) for at, tree in enumerate(trees) for turn, pair in enumerate(_pairs_of(tree))]
    chosen = sorted(sorted(turns, key=itemgetter(0))[:most], key=itemgetter(1))
    return [pair for _, _, pair in chosen], len(turns)


def _pairs_of(tree: Tree) -> Iterator[tuple[Run, Run]]:
    """One pair fewer than the tree has runs, which links them all: at each fork, earliest first, every other way
    against the most typical run; then the runs that never part."""
    alike = Counter(item for run in tree.runs for item in run.summary.section_digests.items())
    replayed = {named.run_id if isinstance(named := run.manifest().replay_of, ReplayOf) else named for run in tree.runs}
    company = Counter[Run]()
    for branch in tree.branches:
        company.update(dict.fromkeys(branch.runs, len(branch) * (len(branch.runs) - 1)))
    rank = {
        run: (
            run.integrity is Integrity.BROKEN,
            run.recorded_id not in replayed,
            -sum(alike[item] for item in run.summary.section_digests.items()),
            -company[run],
            at,
        )
        for at, run in enumerate(tree.runs)
    }
    for fork in tree.forks:
        leaders = [min(child.runs, key=rank.__getitem__) for child in tree.children(fork)]
        reference = min(leaders, key=rank.__getitem__)
        yield from ((reference, other) for other in leaders if other is not reference)
    for branch in tree.branches:
        if not tree.children(branch):
            reference = min(branch.runs, key=rank.__getitem__)
            yield from ((reference, other) for other in branch.runs if other is not reference)


def comparison_data(comparison: Comparison, options: Options, wording: Wording, among: int) -> Json:
    fork, limits = comparison.fork, options.limits
    lead = pair_lead(comparison, wording.redactor.text)
    data: Json = {
        "a": comparison.a.id,
        "b": comparison.b.id,
        "summary": lead.headline,
        "details": lead.details,
        "shared": comparison.shared,
        "environment": comparison.environment,
        "prefix": comparison.prefix,
        "fork": fork and {"step": fork.step, "kind": fork.kind},
        "first_result_difference": comparison.first_result_difference,
        "sameness": comparison.sameness,
        **_discrepancies("differences", comparison, comparison.differences, options, wording),
        **_discrepancies("cannot_tell", comparison, comparison.doubts, options, wording),
        "drift_count": len(comparison.drift),
        "drift": [],
    }
    shown: Counter[tuple[str, bool]] = Counter()
    for item in comparison.drift:
        shown[heading := (item.category, item.is_certain)] += 1
        if shown[heading] <= limits.drift:
            worded = wording.difference(item)
            if Section.DRIFT not in options.sections:
                worded |= {"a": None, "b": None}
            data["drift"].append(
                {"category": item.category, **worded} | ({} if item.is_certain else {"certain": False})
            )
    if Section.STEPS in options.sections:
        most = max(limits.steps // among, limits.fewest_steps)
        data |= _steps(comparison, options, wording, most)
        # Apart from the lines, so that it can be rechecked even where they are redacted.
        data["same_changes"] = {"same": comparison.changes.same, "sentence": changes_verdict(comparison.changes)}
        data["changes"] = changes_data(comparison, wording, options.limits.fields, most)
    if Section.CHECKS in options.sections:
        test = same_actions_test(comparison)
        data["same_actions"] = {"verdict": test.verdict, "sentence": test.sentence}
        data["checks"] = [asdict(check) for check in outcome_checks(comparison)]
    return data


def _discrepancies(
    key: str, comparison: Comparison, items: list[Discrepancy], options: Options, wording: Wording
) -> Json:
    hidden = {} if Section.STEPS in options.sections else {"a": None, "b": None}
    shown = [
        {"step": item.step, "sentence": discrepancy_sentence(comparison, item), **wording.difference(item), **hidden}
        for item in items[: options.limits.fields]
    ]
    return {key: shown, f"{key}_count": len(items)}


def _steps(comparison: Comparison, options: Options, wording: Wording, most: int) -> Json:
    """The differing rows nearest to the fork, each with a little context."""
    rows = comparison.alignment
    differing = [at for at, row in enumerate(rows) if _differs(comparison, row)]
    fork_at = comparison.fork_row
    centres = differing if fork_at is None else [fork_at, *differing]
    near = {at + offset for at in centres for offset in range(-_CONTEXT, _CONTEXT + 1)}
    centre = centres[0] if centres else 0
    wanted = sorted(
        (at for at in range(len(rows)) if options.full or len(rows) <= most == options.limits.steps or at in near),
        key=lambda at: (at not in differing[:1], abs(at - centre), at),
    )
    chosen, unequal = sorted(wanted[:most]), set(differing)
    return {
        "step_rows": len(rows),
        "differing_rows": len(differing),
        "steps": [
            {"row": at + 1, "is_fork": at == fork_at, "differs": at in unequal}
            | _row(comparison, rows[at], at in unequal, options, wording)
            for at in chosen
        ],
    }


def _differs(comparison: Comparison, row: Row) -> bool:
    """Calls that only have the same effect are not expected to give the same result."""
    if not (row.same and row.a and row.b):
        return True
    return comparison.literal is None and results_differ(comparison.steps[0], row.a, comparison.steps[1], row.b)


def _row(comparison: Comparison, row: Row, differs: bool, options: Options, wording: Wording) -> Json:
    sides = ((comparison.a, row.a), (comparison.b, row.b))
    # Redacted whole, since a field that differs may no longer show what it is.
    a, b = (_redacted(step_content(run, step), wording.redactor) if step else None for run, step in sides)
    found = step_differences(a, b) if a and b and differs else []
    if row.a and row.b and a and b and differs and a.name == b.name and not found:
        found = result_differences(comparison.a, row.a, comparison.b, row.b)
        found = found or all_differences(comparison.a, row.a, comparison.b, row.b)
    return {
        "same_action": row.same,
        **({"rule": comparison.rule} if comparison.literal else {}),
        "a": _side(row.a, a, wording),
        "b": _side(row.b, b, wording),
        "field_count": len(found),
        "fields": [wording.difference(item) for item in found[: options.limits.fields]],
    }


def _redacted(content: StepContent, redactor: Redactor) -> StepContent:
    return StepContent(*redactor.value([content.name, content.arguments, content.result]))


def _side(step: int | None, content: StepContent | None, wording: Wording) -> Json | None:
    if content is None:
        return None
    result = content.result
    if result is not None and list(result) == ["output"]:
        result = result["output"]
    return {
        "step": step,
        "tool": content.name,
        "call": tidied(code_line(content.command or content.call_text(wording.characters), wording.characters)),
        "result": None if content.result is None else wording.shown(result, wording.characters // 2),
    }
