"""The inspector's account of two runs: their drift, and the step where they part."""

import os
from collections.abc import Sequence
from functools import partial

from viewer.compare.drift import Drift, equal_and_unrecorded
from viewer.compare.pair import Comparison
from viewer.compare.steps import StepContent, step_content, step_differences
from viewer.compare.values import Difference, shown_sides
from viewer.graph.match import MatchRule
from viewer.graph.scene import BADGE_SIZE
from viewer.gui.kit.widgets import Disclosure, Label, Member, badge, card, column, heading, holding, row
from viewer.gui.panels.run_facts import too_large
from viewer.model.run import Run
from viewer.present.discrepancies import DIFFERENCES_TITLE, DOUBTS_TITLE, discrepancy_sentence
from viewer.present.legends import DRIFT_CAVEAT
from viewer.text import count, one_line, short_digest

_MOST_DRIFT_SHOWN = 6
_MOST_DRIFT_LISTED = 200
_MOST_FIELDS = 5
_MOST_DISCREPANCIES = 3
_LINE_CHARACTERS = 30
_MOST_CODE = 160
_MOST_CODE_LINES = 4
_TONES = ("a", "b")


def _sides(names: tuple[str, str], shown: tuple[str, str], whole: tuple[str, str]) -> list[Member]:
    """Each value beside its run's name, or under it where they would not fit on a line."""
    width = max(map(len, names))
    fits = width + max(map(len, shown)) <= _LINE_CHARACTERS and "\n" not in "".join(shown)
    texts = [
        f"{name:<{width}}  {text}" if fits else f"{name}:\n{text}" for name, text in zip(names, shown, strict=True)
    ]
    return [Label(text, "side", tone, whole=full) for text, full, tone in zip(texts, whole, _TONES, strict=True)]


def _values(names: tuple[str, str], difference: Difference) -> list[Member]:
    if isinstance(difference.a, str) and isinstance(difference.b, str) and _is_code(difference):
        return _sides(names, _from_difference(difference.a, difference.b), (difference.a, difference.b))
    shown = shown_sides(difference, 70)
    a, b = (text if (short := short_digest(text, 12)) == text else short + "…" for text in shown)
    return _sides(names, (a, b) if a != b else shown, shown_sides(difference, 100_000))


def _is_code(difference: Difference) -> bool:
    return difference.parts[-1] in ("command", "cmd") or "\n" in (difference.a + difference.b).strip()


def _from_difference(a: str, b: str) -> tuple[str, str]:
    """A few lines of each, from the one on which they first differ."""
    differs_at = len(os.path.commonprefix([a, b]))
    start = max(a.rfind("\n", 0, differs_at) + 1, differs_at - _MOST_CODE // 2)

    def excerpt(text: str) -> str:
        kept = "\n".join(text[start : start + _MOST_CODE].split("\n")[:_MOST_CODE_LINES])
        return "… " * bool(start) + kept + " …" * (start + len(kept) < len(text.rstrip()))

    return excerpt(a), excerpt(b)


def drift_section(comparison: Comparison, all_names: dict[Run, str], opened: set[str]) -> list[Member]:
    names = all_names[comparison.a], all_names[comparison.b]
    drift, one_sided = comparison.known_drift, comparison.one_sided

    def entries(items: Sequence[Drift]) -> list[Member]:
        members: list[Member] = []
        for item in items[:_MOST_DRIFT_LISTED]:
            title = row(badge(item.category) if item.is_certain else BADGE_SIZE + 8, Label(item.path, "code"))
            title.setStretch(1, 1)
            members += [title, column(*_values(names, item), spacing=2, margins=(26, 0, 0, 4))]
        if beyond := items[_MOST_DRIFT_LISTED:]:
            members.append(Label(f"and {len(beyond):,} more, in the Compare tab", "small"))
        return members

    def folded(title: str, items: Sequence[Drift]) -> list[Member]:
        return [Disclosure(title, lambda: holding(column(*entries(items))), opened)] if items else []

    rest = drift[_MOST_DRIFT_SHOWN:]
    members: list[Member] = [
        heading("Drift"),
        *entries(drift[:_MOST_DRIFT_SHOWN]),
        *folded(count(len(rest), "more difference"), rest),
        Label(DRIFT_CAVEAT if drift else "None in what was recorded.", "small"),
        *folded(f"{count(len(one_sided), 'field')} recorded by one run only", one_sided),
    ]
    for title, topics in zip(
        ("Equal", "Not recorded"), equal_and_unrecorded([comparison.a, comparison.b]), strict=True
    ):
        members += [Label(f"{title}: {', '.join(topics)}", "small")] if topics else []
    return members


def discrepancy_section(comparison: Comparison, all_names: dict[Run, str]) -> list[Member]:
    names = all_names[comparison.a], all_names[comparison.b]
    members: list[Member] = []
    for title, items in ((DIFFERENCES_TITLE, comparison.differences), (DOUBTS_TITLE, comparison.doubts)):
        members += [heading(title)] if items else []
        for item in items[:_MOST_DISCREPANCIES]:
            members += [Label(discrepancy_sentence(comparison, item), "small"), *_values(names, item)]
        if (more := len(items) - _MOST_DISCREPANCIES) > 0:
            members.append(Label(f"and {more:,} more, in the Compare tab", "small"))
    return members


def fork_section(comparison: Comparison, all_names: dict[Run, str]) -> list[Member]:
    fork, names = comparison.fork, (all_names[comparison.a], all_names[comparison.b])
    steps = (fork.a_step, fork.b_step) if fork else None
    if steps is None and comparison.first_result_difference:
        steps = next(
            (pair for pair in comparison.action_pairs if min(pair) == comparison.first_result_difference), None
        )
    if steps is None or not any(steps):
        return []
    title = heading(f"Step {fork.step if fork else comparison.first_result_difference}")
    if comparison.rule is MatchRule.CHANGE and len(set(filter(None, steps))) > 1:
        title = heading(f"Steps {steps[0]} and {steps[1]}")
    sides = list(zip((comparison.a, comparison.b), steps, strict=True))
    if large := next((remark for run, step in sides if step and (remark := too_large(run, step))), None):
        return [title, card(large)]
    a, b = (step_content(run, step) if step else None for run, step in sides)
    found = step_differences(a, b) if a and b else []
    members: list[Member] = []
    if a and found:
        members.append(Label(one_line(a.name, 80), "code"))
        for difference in found[:_MOST_FIELDS]:
            members += [Label(difference.path, "small"), *_values(names, difference)]
        more = len(found) - _MOST_FIELDS
        members.append(
            Label(f"and {count(more, 'more field')}" if more > 0 else "All other fields are equal.", "small")
        )
    else:
        absent = "no other change" if comparison.rule is MatchRule.CHANGE else "ends here"
        shown, whole = (
            (text(a) if a else absent, text(b) if b else absent)
            for text in (partial(StepContent.line_text, limit=110), StepContent.code_text)
        )
        members += _sides(names, shown, whole)
    return [title, card(*members)]
