"""Words for what differs outside the steps and the drift, and for what cannot be told. They hold no recorded value."""

from viewer.compare.discrepancy import Discrepancy, Doubt
from viewer.compare.pair import Comparison, Sameness
from viewer.compare.values import Change
from viewer.text import as_sentence, count, one_line

DIFFERENCES_TITLE = "Also different"
DOUBTS_TITLE = "Cannot tell"
SAMENESS = {
    Sameness.SAME: "Nothing recorded differs but noise.",
    Sameness.DIFFERENT: "The runs differ.",
    Sameness.UNDETERMINED: "Whether the runs are the same cannot be told.",
}

_DOUBTS = {
    Doubt.WITHHELD: "is redacted or was not kept",
    Doubt.CUT: "is cut",
    Doubt.GAP: "cannot be compared, since events are missing",
    Doubt.ONE_SIDED: "is not recorded alike in both",
    Doubt.ALIAS: "only echoes the alias that was requested",
}
_MOST_LEADING = 3
_ONLY = {Change.ONLY_A: "A", Change.ONLY_B: "B"}


def _place(comparison: Comparison, item: Discrepancy) -> str:
    sides = ((item.a_step, comparison.a), (item.b_step, comparison.b))
    if item.step is None:
        return ""
    if all(step is None or step > run.step_count for step, run in sides):
        return " after the last step"
    if item.a_step and item.b_step and item.a_step != item.b_step:
        return f" at step {item.a_step} of A and step {item.b_step} of B"
    return f" at step {item.step}"


def discrepancy_clause(comparison: Comparison, item: Discrepancy) -> str:
    """Such as "the system prompt differs at step 1"."""
    place, only = _place(comparison, item), _ONLY.get(item.change)
    is_plural = item.what.endswith(("schemas", "calls", "words")) or item.parts[0] == "arguments"
    if item.parts[0] in ("gap", "gaps"):
        return f"the record of {only} has a gap{place}"
    if item.doubt is Doubt.ONE_SIDED and only:
        return f"only {only} records {item.what if len(item.parts) == 1 else one_line(item.path, 80)}{place}"
    if item.doubt:
        if item.doubt is Doubt.ALIAS:
            return f"{item.what}{place} {_DOUBTS[item.doubt]}"
        return f"in {item.what}{place}, {one_line(item.path, 80)} {_DOUBTS[item.doubt]}"
    if only and len(item.parts) == 1:
        return f"only {only} has {item.what}{place}"
    return f"{item.what} {'differ' if is_plural else 'differs'}{place}"


def discrepancy_sentence(comparison: Comparison, item: Discrepancy) -> str:
    return as_sentence(discrepancy_clause(comparison, item))


def leading_discrepancies(comparison: Comparison) -> list[str]:
    """The first differences, or else the first doubt."""
    sentences = list(dict.fromkeys(discrepancy_sentence(comparison, item) for item in comparison.differences))
    if len(sentences) > _MOST_LEADING:
        return [*sentences[:_MOST_LEADING], f"And {count(len(sentences) - _MOST_LEADING, 'more difference')}."]
    if sentences:
        return sentences
    if comparison.doubts and comparison.sameness is Sameness.UNDETERMINED:
        return [f"Cannot tell whether they are the same: {discrepancy_clause(comparison, comparison.doubts[0])}."]
    return []
