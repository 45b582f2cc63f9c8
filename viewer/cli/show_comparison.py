"""A comparison of two runs as text."""

from itertools import groupby

from viewer.cli.terminal import badge, say, table
from viewer.compare.drift import equal_and_unrecorded
from viewer.compare.pair import Comparison
from viewer.compare.sentences import comparison_details, comparison_sentence
from viewer.compare.steps import step_content, step_differences
from viewer.compare.values import Difference, shown_sides
from viewer.model.run import Run
from viewer.text import count

_MOST_ROWS = 60
_MOST_FIELDS = 12


def show_comparison(comparison: Comparison) -> None:
    for side, run in (("A", comparison.a), ("B", comparison.b)):
        say(
            (f"{side}  {run.label}", "bold"),
            f"  {count(run.step_count, 'step')} · outcome {run.summary.outcome_text} · {run.integrity}",
        )
    say()
    say((comparison_sentence(comparison), "bold"))
    say(" ".join(comparison_details(comparison)))
    _show_drift(comparison)
    _show_fork(comparison)
    _show_alignment(comparison)
    say()
    say((f"shared: {comparison.shared} · environment: {comparison.environment} · {comparison.matching}", "dim"))


def _show_sides(difference: Difference) -> None:
    a, b = shown_sides(difference, 100)
    say("      ", (f"A  {a}", "red"))
    say("      ", (f"B  {b}", "green"))


def _show_drift(comparison: Comparison) -> None:
    say()
    say(
        ("Drift", "bold"),
        " (a candidate for the cause, not proof of it)" if comparison.drift else ": none in what was recorded",
    )
    for item in comparison.drift:
        say("  ", badge(item.category), f" {item.category}: {item.path}")
        _show_sides(item)
    for title, topics in zip(
        ("Equal", "Not recorded"), equal_and_unrecorded([comparison.a, comparison.b]), strict=True
    ):
        if topics:
            say((f"  {title}: {', '.join(topics)}", "dim"))


def _show_fork(comparison: Comparison) -> None:
    fork = comparison.fork
    if not (fork and fork.a_step and fork.b_step):
        return
    found = step_differences(step_content(comparison.a, fork.a_step), step_content(comparison.b, fork.b_step))
    if found:
        say()
        say((f"Step {fork.step}", "bold"))
    for difference in found[:_MOST_FIELDS]:
        say(f"  {difference.path}")
        _show_sides(difference)
    if len(found) > _MOST_FIELDS:
        say(f"  and {count(len(found) - _MOST_FIELDS, 'more field')}")


def _call(run: Run, step: int | None) -> str:
    return "" if step is None else f"{step:>3} {step_content(run, step).call_text(48)}"


def _show_alignment(comparison: Comparison) -> None:
    rows = []
    for same, group in groupby(comparison.alignment, key=lambda row: row.same):
        stretch = list(group)
        if same and len(stretch) > 3:
            rows.append(("=", f"    … {len(stretch) - 1:,} equal steps", ""))
            stretch = stretch[-1:]
        for row in stretch[: max(_MOST_ROWS - len(rows), 0)]:
            mark = "=" if same else "-" if row.b is None else "+" if row.a is None else "~"
            rows.append((mark, _call(comparison.a, row.a), _call(comparison.b, row.b)))
    if rows:
        say()
        table(("", "A", "B"), rows[:_MOST_ROWS], "  ")
    if len(rows) >= _MOST_ROWS:
        say("  … --json lists the whole alignment")
