"""A comparison of two runs as text."""

from itertools import groupby

from viewer.cli.terminal import SIDE_STYLES, Piece, badge, say, table
from viewer.compare.checks import outcome_checks, same_actions_test
from viewer.compare.discrepancy import Discrepancy
from viewer.compare.drift import equal_and_unrecorded
from viewer.compare.pair import Comparison
from viewer.compare.shown import earliest_shown_differently, explanation
from viewer.compare.steps import step_content, step_differences
from viewer.compare.values import Change, Difference, shown_sides
from viewer.compare.words import as_text, folded, word_differences
from viewer.graph.deeds import deeds_of
from viewer.graph.masks import MaskingDigester
from viewer.graph.match import MatchRule
from viewer.model.run import Run
from viewer.present.authenticity import with_alteration
from viewer.present.changes import (
    CHANGES_TITLE,
    EXPECTED_TITLE,
    changed_text,
    changes_verdict,
    expected_rows,
    made_at,
    source_of_changes,
)
from viewer.present.discrepancies import DIFFERENCES_TITLE, DOUBTS_TITLE, SAMENESS, discrepancy_sentence
from viewer.present.legends import DRIFT_CAVEAT
from viewer.present.sentences import split_sentence
from viewer.present.story import pair_lead
from viewer.text import code_line, count, one_line

_MOST_ROWS = 60
_MOST_FIELDS = 12
_MOST_SPANS = 24


def show_comparison(comparison: Comparison) -> None:
    for side, run in _sides(comparison):
        say(
            (f"{side}  {run.label}", "bold"),
            f"  {count(run.step_count, 'step')} · outcome {run.summary.outcome_text} · {run.integrity}",
        )
    say()
    lead = pair_lead(comparison)
    say((lead.headline, "bold"))
    say(" ".join(lead.details))
    if split := split_sentence(comparison):
        say(split)
    _show_changes(comparison)
    _show_expected(comparison)
    _show_explanation(comparison)
    _show_discrepancies(comparison, DIFFERENCES_TITLE, comparison.differences)
    _show_discrepancies(comparison, DOUBTS_TITLE, comparison.doubts)
    _show_drift(comparison)
    _show_fork(comparison)
    _show_alignment(comparison)
    _show_checks(comparison)
    say()
    say((SAMENESS[comparison.sameness], "bold"))
    say((f"shared: {comparison.shared} · environment: {comparison.environment} · {comparison.matching}", "dim"))


def _show_changes(comparison: Comparison) -> None:
    changes = comparison.changes
    if not changes.items:
        return
    say()
    say((CHANGES_TITLE, "bold"), f"  {changes_verdict(changes)}")
    rows = [(one_line(i.target, 70), changed_text(i), made_at(i.a), made_at(i.b)) for i in changes.items[:_MOST_ROWS]]
    table(("Changed", "", *(f"{side}, by {source_of_changes(run)}" for side, run in _sides(comparison))), rows, "  ")
    if len(changes.items) > _MOST_ROWS:
        say(f"  and {len(changes.items) - _MOST_ROWS:,} more; --json lists them")


def _sides(comparison: Comparison) -> tuple[tuple[str, Run], ...]:
    return ("A", comparison.a), ("B", comparison.b)


def _show_expected(comparison: Comparison) -> None:
    if rows := expected_rows(comparison.a, comparison.b, comparison.matching.masks):
        say()
        table((EXPECTED_TITLE, "A", "B"), [(f"  {one_line(what, 70)}", a, b) for what, a, b in rows[:_MOST_ROWS]])


def _show_explanation(comparison: Comparison) -> None:
    shown = earliest_shown_differently(comparison)
    if sentences := explanation(comparison, shown):
        say()
        say(sentences[0])
        if shown:
            _show_sides(shown.difference)
        say(*sentences[1:])


def _show_discrepancies(comparison: Comparison, title: str, items: list[Discrepancy]) -> None:
    if items:
        say()
        say((title, "bold"))
    for item in items[:_MOST_FIELDS]:
        say(f"  {discrepancy_sentence(comparison, item)}", ("" if item.doubt else f"  {item.path}", "dim"))
        _show_sides(item)
    if len(items) > _MOST_FIELDS:
        say(f"  and {len(items) - _MOST_FIELDS:,} more; --json lists them")


def _show_checks(comparison: Comparison) -> None:
    say()
    say(("Same-actions test", "bold"))
    say("  ", same_actions_test(comparison).sentence)
    say()
    checks = outcome_checks(comparison)
    table(("Outcome checks", "", ""), [(f"  {check.title}", check.answer.label, check.sentence) for check in checks])


def _show_words(difference: Difference) -> None:
    """Marked as git marks words, so that it reads without colour."""
    spans = folded(word_differences(as_text(difference.a), as_text(difference.b)), 30)
    pieces: list[tuple[str, str]] = []
    for span in spans[:_MOST_SPANS]:
        if span.same:
            pieces.append((span.a, ""))
            continue
        pieces += [(f"[-{code_line(span.a, 200)}-]", SIDE_STYLES["A"])] if span.a else []
        pieces += [(f"{{+{code_line(span.b, 200)}+}}", SIDE_STYLES["B"])] if span.b else []
    lines: list[list[Piece]] = [[]]
    for text, style in [*pieces, (" …" if len(spans) > _MOST_SPANS else "", "")]:
        first, *rest = text.split("\n")
        lines[-1].append((code_line(first), style))
        lines += [[(code_line(line), style)] for line in rest]
    for line in lines:
        say("      ", *line)


def _show_sides(difference: Difference) -> None:
    values = difference.a, difference.b
    is_long_text = all(isinstance(value, str) for value in values) and max(map(len, values)) > 100
    if difference.change is Change.CHANGED and is_long_text:
        _show_words(difference)
        return
    a, b = shown_sides(difference, 100)
    say("      ", (f"A  {a}", SIDE_STYLES["A"]))
    say("      ", (f"B  {b}", SIDE_STYLES["B"]))


def _show_drift(comparison: Comparison) -> None:
    say()
    if comparison.known_drift or any(comparison.mid_run):
        say((DRIFT_CAVEAT, "bold"))
    else:
        say(("Drift", "bold"), ": none in what was recorded")
    for item in comparison.known_drift:
        say("  ", badge(item.category), f" {item.category}: {item.path}")
        _show_sides(item)
    for side, changes in zip("AB", comparison.mid_run, strict=True):
        for change in changes[:_MOST_FIELDS]:
            say("  ", badge(change.category), f" within {side}, at step {change.step}: {change}")
        if len(changes) > _MOST_FIELDS:
            say(f"  and {count(len(changes) - _MOST_FIELDS, 'more change')} within {side}")
    for item in comparison.one_sided:
        say(f"  Recorded by one run only: {item.path}")
        _show_sides(item)
    for title, topics in zip(
        ("Equal", "Not recorded"), equal_and_unrecorded([comparison.a, comparison.b]), strict=True
    ):
        if topics:
            say((f"  {title}: {', '.join(topics)}", "dim"))


def _show_fork(comparison: Comparison) -> None:
    fork = comparison.fork
    if not (fork and fork.a_step and fork.b_step) or comparison.rule is MatchRule.EFFECT:
        return
    found = step_differences(step_content(comparison.a, fork.a_step), step_content(comparison.b, fork.b_step))
    digester = MaskingDigester(comparison.matching.masks)
    if found:
        say()
        say((f"Steps {fork.a_step} and {fork.b_step}" if comparison.literal else f"Step {fork.step}", "bold"))
    for difference in found[:_MOST_FIELDS]:
        is_masked = digester.hides(difference.parts, difference.a, difference.b)
        say(f"  {difference.path}", (" (masked)" if is_masked else "", "dim"))
        _show_sides(difference)
    if len(found) > _MOST_FIELDS:
        say(f"  and {count(len(found) - _MOST_FIELDS, 'more field')}")


def _call(run: Run, step: int | None, rule: MatchRule) -> str:
    if step is None:
        return ""
    text = deeds_of(run).label(step) if rule.needs_effects else step_content(run, step).line_text(48)
    return with_alteration(f"{step:>3} {text}", run, step)


def _show_alignment(comparison: Comparison) -> None:
    rows = []
    linked = {(link.a, link.b) for link in comparison.links}
    for same, group in groupby(comparison.alignment, key=lambda row: row.same):
        stretch = list(group)
        if same and len(stretch) > 3:
            rows.append(("=", f"    … {len(stretch) - 1:,} equal steps", ""))
            stretch = stretch[-1:]
        for row in stretch[: max(_MOST_ROWS - len(rows), 0)]:
            mark = "=" if same else "-" if row.b is None else "+" if row.a is None else "~"
            mark = "≈" if not same and row[:2] in linked else mark
            rows.append(
                (mark, _call(comparison.a, row.a, comparison.rule), _call(comparison.b, row.b, comparison.rule))
            )
    if rows:
        say()
        table(("", "A", "B"), rows[:_MOST_ROWS], "  ")
    if len(rows) >= _MOST_ROWS:
        say("  … --json lists the whole alignment")
