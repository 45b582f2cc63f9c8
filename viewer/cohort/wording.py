"""What a cohort shows, in sentences. The window, the terminal and the exports all use these."""

from viewer.cohort.agreement import MOST_RUNS, Series
from viewer.cohort.ranking import is_rankable
from viewer.cohort.statistics import ALPHA, FEWEST_TASKS, RESAMPLES, SHUFFLES
from viewer.cohort.study import Cohort
from viewer.graph.match import MatchRule
from viewer.model.identity import environment_anchors
from viewer.model.run import Integrity
from viewer.model.sections import Category
from viewer.model.tally import Estimate
from viewer.text import count, listed, one_line

# A header and its rows.
Table = tuple[list[str], list[list[str]]]


def percent(estimate: Estimate) -> str:
    return f"{estimate.value:.0%}" + ("" if estimate.low is None else f" ({estimate.low:.0%} to {estimate.high:.0%})")


def points(estimate: Estimate) -> str:
    """A difference of rates, in percentage points."""
    value, *bounds = (None if number is None else f"{round(number * 100):+d}" for number in estimate)
    return f"{value}" if estimate.low is None else f"{value} ({bounds[0]} to {bounds[1]})"


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def _unit(cohort: Cohort) -> str:
    return "changes" if cohort.matching.rule is MatchRule.CHANGE else "steps"


def headline(cohort: Cohort) -> str:
    test = cohort.baseline_test
    if not cohort.series:
        return "No task was run by two groups." if len(cohort.groups) > 1 else "No two runs share a task."
    if len(cohort.groups) == 1:
        series = cohort.series[0]
        pairs = count(len(series.pairs), "pair")
        shared = f"{series.mean_prefix:.1f} {_unit(cohort)}"
        return f"Runs of the same task stay together for {shared} on average, over {pairs}."
    these = "The two groups" if len(cohort.groups) == 2 else f"The {len(cohort.groups):,} groups"
    if test is None:
        shared = f"{cohort.series[0].mean_prefix:.1f} {_unit(cohort)}"
        return f"{these} stay together for {shared} on average; there is no baseline."
    if not test.has_enough_runs:
        return "There are too few runs to say whether the groups differ more than each differs from itself."
    if test.p <= ALPHA:
        return f"{these} differ from each other more than each differs from itself."
    return f"{these} are not shown to part sooner than each parts from itself."


def _do(number: int, verb: str) -> str:
    return f"{number:,} {verb}{'s' * (number == 1)}"


def series_sentence(series: Series) -> str:
    first, _, rejoin = series.calls_only
    sentence = (
        f"Of {count(len(series.pairs), 'pair')}, {_do(series.share_first_step, 'share')} a first step, "
        f"{_do(series.never_part, 'never part')} and {_do(series.rejoin, 'rejoin')} after parting."
    )
    if (first or rejoin) and (first, rejoin) != (series.share_first_step, series.rejoin):
        return f"{sentence} Counting tool calls only, {_do(first, 'share')} the first and {_do(rejoin, 'rejoin')}."
    return sentence


def details(cohort: Cohort) -> list[str]:
    sentences = []
    if test := cohort.baseline_test:
        sentences.append(
            f"Over {count(test.tasks, 'task')}, pairs share {test.between:.1f} {_unit(cohort)} across groups and "
            f"{test.within:.1f} within one (p {p_text(test.p)})."
        )
    elif len(cohort.groups) > 1 and cohort.series:
        sentences.append("No group ran a paired task twice, so how much one differs from itself is unknown.")
    elif cohort.series:
        sentences.append(series_sentence(cohort.series[0]))
    return sentences


def group_table(cohort: Cohort, most: int) -> Table:
    rows = []
    for group in cohort.groups[:most]:
        succeeded = f"{group.outcomes}  {percent(group.rate)}" if group.rate else "not recorded"
        rows.append([group.name, f"{len(group.runs):,}", f"{group.tasks:,}", f"{group.crashes:,}", succeeded])
    return [cohort.field, "runs", "tasks", "crashed", "succeeded (95% interval)"], rows


def series_table(cohort: Cohort) -> Table:
    rows = []
    for one in cohort.series:
        counts = [f"{number:,}" for number in (len(one.pairs), one.share_first_step, one.rejoin, one.never_part)]
        rows.append([one.name, *counts, f"{one.mean_prefix:.1f}"])
    return ["pairs of", "pairs", "same first step", "rejoin", "never part", "mean shared prefix"], rows


def ranking_sentences(cohort: Cohort) -> list[str]:
    ranking = cohort.ranking
    if not ranking.runs:
        return ["No run records both its task and its success or failure, so forks cannot be ranked."]
    if not ranking.mixed_tasks:
        return ["No task has both a success and a failure, so forks cannot be ranked."]
    if not ranking.tested:
        return ["The runs that succeeded and those that failed never part."]
    following = sum(fork.follows_groups for fork in ranking.forks)
    aside = [f"{count(following, 'fork')} only {'follows' if following == 1 else 'follow'} the groups."] * bool(
        following
    )
    if not ranking.mixed_within_groups:
        return [
            "No group has both a success and a failure in one task, so no fork can be told from the groups.",
            *aside,
        ]
    tested, found = count(ranking.tested, "fork"), len(ranking.significant)
    if found:
        verb = "separates" if found == 1 else "separate"
        verdict = f"{found:,} of {tested} {verb} success from failure beyond chance."
    elif ranking.has_enough_runs:
        verdict = f"Of {tested}, none separates success from failure beyond chance."
    else:
        verdict = f"There are too few runs to tell any of {tested} from chance."
    return [
        verdict,
        *aside,
        f"Perfect splits within a task: {ranking.perfect:,}; shuffled outcomes give {ranking.shuffled_perfect:,.1f}, "
        f"and a best uncorrected p of {p_text(ranking.shuffled_best_p)}.",
    ]


def warnings(cohort: Cohort) -> list[str]:
    found = []
    for group in (group for group in cohort.groups if group.is_sampled):
        whose = "These runs" if len(cohort.groups) == 1 else f"The runs of {group.name}"
        mended = "" if group.reweighted is None else f" Weighted by sample rate, it is {group.reweighted:.0%}."
        found.append(f"{whose} were kept according to their outcome, so the success rate is biased.{mended}")
    if found:
        found.append("The same sampling biases the rates by branch and the shares of pairs.")
    runs = cohort.runs
    if broken := sum(run.integrity is Integrity.BROKEN for run in runs):
        found.append(f"The figures include {count(broken, 'run')} with a broken seal.")
    if taskless := sum(run.summary.task_id is None for run in runs):
        found.append(f"Not paired, for want of a recorded task: {count(taskless, 'run')}.")
    if crashes := sum(group.crashes for group in cohort.groups):
        found.append(f"Left out of rates and behaviour, for an API or harness error: {count(crashes, 'run')}.")
    if unmeasured := cohort.behaviour.unmeasured:
        found.append(f"Left out of behaviour, for want of a whole transcript: {count(unmeasured, 'run')}.")
    if cohort.behaviour.by_users_table:
        found.append("Your own table of tools was used to tell what calls did.")
    for group in cohort.groups if cohort.field == "model" else ():
        if len(spellings := sorted({str(run.summary.model) for run in group.runs})) > 1:
            found.append(f"Taken as one model: {listed(spellings)}.")
    unranked = sum(not (is_rankable(run) or run.summary.is_crash) for task in cohort.tasks for run in task.runs)
    if unranked and cohort.ranking.runs:
        found.append(f"Not ranked, for want of an outcome or a whole transcript: {count(unranked, 'run')}.")
    if cut := sum(series.cut_short for series in cohort.series):
        found.append(f"Followed only as far as the evidence goes: {count(cut, 'pair')}.")
    if cohort.capped_tasks:
        found.append(f"In {count(cohort.capped_tasks, 'task')}, only {MOST_RUNS} runs of each group were paired.")
    return found


def unpaired_sentence(cohort: Cohort) -> str | None:
    if not cohort.unpaired:
        return None
    why = "run by one group only" if len(cohort.groups) > 1 else "run only once"
    return f"Unpaired, {why}: {listed(one_line(task.title, 40) for task in cohort.unpaired)}."


def _environments(cohort: Cohort) -> str:
    unpaired = set(cohort.unpaired)
    paired = [task for task in cohort.tasks if task not in unpaired]
    differing = unknown = 0
    for task in paired:
        if len({run.summary.section_digests[Category.ENVIRONMENT] for run in task.runs}) > 1:
            differing += 1
        elif not environment_anchors(task.runs[0].manifest()):
            unknown += 1
    states = {"the same": len(paired) - differing - unknown, "different": differing, "not identified": unknown}
    parts = [f"{state} in {count(number, 'task')}" for state, number in states.items() if number]
    return f"; the recorded environment was {listed(parts)}" if parts else ""


def methods(cohort: Cohort) -> str:
    """A paragraph for a paper: what the runs shared, under which rule, and how the figures were made."""
    matching = cohort.matching
    masks = f"after masking {listed(map(str, matching.masks), 99)}" if matching.masks else "with no masks"
    groups = listed((f"{group.name} ({count(len(group.runs), 'run')})" for group in cohort.groups), 8)
    pairs = sum(len(series.pairs) for series in cohort.series)
    sentences = [
        f"We compared {count(len(cohort.group_of), 'run')} of {count(len(cohort.tasks), 'task')} with trajscope"
        + ("." if cohort.field == "none" else f", grouped by {cohort.field}: {groups}."),
        f"Paired runs ({count(pairs, 'pair')}) shared a task id and task seed{_environments(cohort)}.",
        f"Two steps were the same when they agreed in {matching.rule.meaning} (match rule {matching.rule}), {masks}; "
        "calls issued together were unordered.",
    ]
    if graded := [run.summary.grade.source for run in cohort.runs if run.summary.grade]:
        sources = listed(sorted(set(graded)))
        sentences.append(f"The outcomes of {count(len(graded), 'run')} are outside grades, from {sources}.")
    if matching.rule.needs_effects:
        sentences.append("In a task with no effect that is understood, steps were matched by action.")
    if any(one.difference for one in cohort.behaviour.contrasts):
        sentences.append(
            "Behaviour was compared as the mean of per-task differences, by a sign-flip test and the 95% interval "
            "that inverts it, with Holm's correction over the measures."
        )
    if any(series.tasks >= FEWEST_TASKS for series in cohort.series):
        sentences.append(f"Bands are 95% intervals from {RESAMPLES:,} resamples of tasks.")
    if cohort.baseline_test:
        sentences.append(f"Groups were tested against their own baseline by {SHUFFLES} shuffles within tasks.")
    if cohort.ranking.tested:
        sentences.append(
            "Forks were tested within task and group, by Fisher's exact test or, over several of those, the "
            f"Cochran-Mantel-Haenszel test, holding the family-wise error rate at {ALPHA:.0%} by {SHUFFLES} shuffles "
            "(Westfall-Young); they show association, not cause."
        )
    return " ".join(sentences)
