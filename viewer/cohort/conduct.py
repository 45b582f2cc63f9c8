"""How the groups behaved and fared, in sentences and a table. The window, the terminal and the JSON all use these."""

from viewer.cohort.behaviour import Behaviour, Contrast
from viewer.cohort.measures import Measure
from viewer.cohort.study import Cohort
from viewer.cohort.wording import Table, headline, p_text, percent, points
from viewer.model.tally import Estimate, Tally
from viewer.text import count, listed, one_line

_MOST_IN_HEADLINE = 2


def side_names(behaviour: Behaviour) -> list[str]:
    """Without the provider, where that tells nothing apart."""
    short = [name.rpartition("/")[2] for name in behaviour.sides]
    return [one_line(name, 40) for name in (short if len(set(short) - {""}) == len(short) else behaviour.sides)]


def number_text(value: float, measure: Measure, sign: str = "") -> str:
    if measure.is_share:
        return f"{round(value * 100):{sign}d}" + "%" * (not sign)
    for size, unit in ((1e6, "M"), (1e3, "k")):
        if abs(value) >= size * 0.9995:
            return f"{value / size:{sign}.3g}{unit}"
    return f"{value:{sign}.3g}" if measure.key == "cost" else f"{round(value, 1) + 0:{sign}.1f}"


def estimate_text(estimate: Estimate, measure: Measure, sign: str = "") -> str:
    value, low, high = (None if number is None else number_text(number, measure, sign) for number in estimate)
    return f"{value}" if low is None else f"{value} ({low} to {high})"


def outcome_text(outcomes: Tally) -> str:
    if outcomes.runs == 1:
        return "✓ passed" if outcomes.successes else "✕ failed"
    return f"{outcomes} passed" if outcomes.runs else "–"


def behaviour_table(behaviour: Behaviour) -> Table:
    rows = []
    for one in behaviour.contrasts:
        rows.append([one.measure.title, f"{len(one.values):,}", *(estimate_text(m, one.measure) for m in one.means)])
        if one.difference:
            rows[-1] += [estimate_text(one.difference, one.measure, "+"), one.reading]
    compared = ["difference", ""] * (len(behaviour.sides) == 2)
    return ["mean (95% interval)", "tasks", *side_names(behaviour), *compared], rows


def tasks_sentence(behaviour: Behaviour) -> str:
    tasks = count(len(behaviour.matchups), "task")
    if len(behaviour.sides) < 2:
        return f"{tasks}. Where a task has both, a failure is compared with a success."
    if all(one.gap is None for one in behaviour.matchups):
        return f"Both groups ran {tasks}, but none is graded for both."
    return f"Of the {tasks} that both groups ran, they fare differently on {len(behaviour.disagreements):,}."


def lead(cohort: Cohort) -> list[str]:
    """The headline, then what it has no room for."""
    behaviour = cohort.behaviour
    if not behaviour.matchups:
        every_run_crashed = all(run.summary.is_crash for run in cohort.runs)
        return ["Every run died of an API or harness error." if every_run_crashed else headline(cohort)]
    tasks, names = count(len(behaviour.matchups), "task"), side_names(behaviour)
    if len(names) == 1:
        group = cohort.groups[0]
        if group.rate is None:
            return [f"{count(len(group.runs), 'run')} of {tasks}, in one group.", "No run has a grade."]
        successes, runs = group.outcomes
        return [f"{successes:,} of {count(runs, 'run')} on {tasks} succeeded: {percent(group.rate)}."]
    found = [one for one in behaviour.contrasts if one.is_significant]
    if found:
        sentences = [f"On the {tasks} that both ran, {_clauses(found[:_MOST_IN_HEADLINE], names)}."]
        for side, name in enumerate(names):
            if higher := [one.measure.title.lower() for one in found[_MOST_IN_HEADLINE:] if _higher(one) == side]:
                sentences.append(f"{name} is higher in {listed(higher, 20)}.")
    elif any(one.difference and one.difference.low is not None for one in behaviour.contrasts):
        sentences = [f"On the {tasks} that both ran, {listed(names)} differ in no measure of behaviour beyond chance."]
    else:
        sentences = [f"{listed(names)} share {tasks}, too few to tell their behaviour apart."]
    sentences.append(_success(cohort, names))
    if len(cohort.groups) > 2:
        sentences.append(f"Of the {len(cohort.groups):,} groups, these two share the most tasks.")
    return sentences


def _higher(contrast: Contrast) -> int:
    return int(contrast.means[1].value > contrast.means[0].value)


def _clauses(contrasts: list[Contrast], names: list[str]) -> str:
    clauses, last = [], None
    for one in contrasts:
        more = _higher(one)
        high, low = (number_text(one.means[at].value, one.measure) for at in (more, 1 - more))
        subject, than = (f"{names[more]} ", f" than {names[1 - more]}" * (last is None)) if more != last else ("", "")
        clauses.append(f"{subject}{one.measure.more}{than} ({high} against {low})")
        last = more
    return listed(clauses)


def _success(cohort: Cohort, names: list[str]) -> str:
    behaviour, gap = cohort.behaviour, cohort.success_gap
    if gap is None:
        sides = zip(names, zip(*(one.tallies for one in behaviour.matchups), strict=True), strict=True)
        totals = {name: Tally(*map(sum, zip(*tallies, strict=True))) for name, tallies in sides}
        known = [f"{name} passes {total} here" for name, total in totals.items() if total.runs]
        lacking = [name for name, total in totals.items() if not total.runs]
        if not known:
            return "Neither has grades, so success cannot be compared."
        cause = f"{lacking[0]} has no grades" if lacking else "no task is graded for both"
        return f"{listed(known)}; {cause}, so success cannot be compared."
    ahead = [sum((one.gap or 0) * sign > 0 for one in behaviour.matchups) for sign in (1, -1)]
    return (
        f"Of {count(gap.tasks, 'task')} graded for both, {names[0]} does better on {ahead[0]:,} and {names[1]} on "
        f"{ahead[1]:,}: a gap in success rate of {points(gap.gap)} points (p {p_text(gap.p)})."
    )
