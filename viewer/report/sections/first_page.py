"""Page one, for the reader who reads nothing else. Every list on it is bounded, so that it stays one page."""

from collections import Counter
from collections.abc import Iterator

from viewer.model.manifest import Json
from viewer.model.sections import Category
from viewer.present.legends import DRIFT_CAVEAT
from viewer.report.document import Block, Column, Heading, Line, Table, cell, facts
from viewer.report.options import Scope
from viewer.report.sections import doing, examining
from viewer.report.sections.reading import STYLES, Reading, known_category
from viewer.text import count, listed, one_line
from viewer.verify.finding import Mode, Verdict
from viewer.verify.leading import MOST_LEADING

_MOST_RUNS = 7
_MOST_WAYS = 4


def first_page(reading: Reading) -> list[Block]:
    lead, *details = _shared(reading)
    return [
        facts(("Examined", cell(_examined(reading))), ("Authenticity", list(examining.leading_authenticity(reading)))),
        Line(lead, "lead"),
        Line(" ".join(details)),
        facts(
            ("Conclusion", list(examining.leading_conclusion(reading))),
            ("Notes", list(examining.leading_notes(reading))),
            (doing.leading_title(reading), list(doing.leading(reading))),
            ("Where they part", list(_parting(reading))),
            ("What drifted", list(_drifted(reading))),
            ("Replay", cell(_replay(reading))),
            ("In the way", list(_reasons(reading))),
        ),
        Heading("Verdicts", 3),
        *_verdicts(reading),
        Line("Admissible means fit for replay. It is not a legal finding." + _redactions(reading.data), "quiet"),
    ]


def _shared(reading: Reading) -> list[str]:
    trees = reading.data["trees"]
    if len(reading.runs) == 1 and (did := reading.runs[0].get("activity")):
        return [did["summary"], did["details"]]
    if len(reading.runs) == 2:
        return [reading.comparisons[0]["summary"], *reading.comparisons[0]["details"]]
    if len(trees) == 1:
        return [trees[0]["summary"], *trees[0]["details"]]
    several = [tree for tree in trees if len(tree["runs"]) > 1]
    forked = sum(bool(tree["forks"]) for tree in several)
    return [
        f"These {len(reading.runs):,} runs start from {len(trees):,} different tasks or task seeds.",
        f"Of the {count(len(several), 'start')} with more than one run, the runs part in {forked:,}."
        if several
        else "No two share a start.",
        "Only runs that share a start are compared.",
    ]


def _examined(reading: Reading) -> str:
    data, runs = reading.data, reading.runs
    scope = {
        Scope.PAIR: "Two runs",
        Scope.FORK: f"The {count(len(runs), 'run')} through the fork after step {data['fork_after']}",
        Scope.SELECTION: f"A selection of {count(len(runs), 'run')}",
        Scope.CASE: f"The whole case, {count(len(runs), 'run')}",
    }[data["scope"]]
    tasks = listed((one_line(tree["title"], 50) for tree in data["trees"]), 2)
    sources = listed(dict.fromkeys(one_line(run["source"], 50) for run in runs), 4)
    method = data["method"]
    masks = count(len(method["masks"]), "mask") if method["masks"] else "no masks"
    matched = f" Steps were matched by {method['match']}, with {masks}." if len(runs) > 1 else ""
    what = "A run is the record of an AI agent at work on one task."
    return f"{scope}, from {sources}. {what} Task: {tasks.removesuffix('.')}.{matched}"


def _parting(reading: Reading) -> Iterator[Line]:
    trees = reading.data["trees"]
    if len(reading.runs) == 1:
        return
    if len(reading.runs) == 2:
        yield from _pair_parting(reading, reading.comparisons[0])
        return
    forks = [fork for tree in trees for fork in tree["forks"]]
    if not forks:
        yield Line("Nowhere: no runs with the same start take different steps.")
    elif len(trees) > 1:
        steps = [tree["forks"][0]["after_step"] + 1 for tree in trees if tree["forks"]]
        span = f"step {min(steps)}" if min(steps) == max(steps) else f"steps {min(steps)} to {max(steps)}"
        yield Line(f"There are {count(len(forks), 'fork')} in all. A task's runs first part at {span}.")
    else:
        ways = list(zip(forks[0]["branches"], trees[0]["first_ways"], strict=True))
        yield Line(f"At step {forks[0]['after_step'] + 1} they go {len(ways):,} ways:")
        most = _MOST_WAYS if len(ways) == _MOST_WAYS else _MOST_WAYS - 1
        for ids, step in ways[:most]:
            who = reading.name(ids[0]) if len(ids) == 1 else count(len(ids), "run")
            yield Line(f"{who}: {one_line(step or 'no further step', 64)}", "plain", "→")
        if len(ways) > most:
            yield Line(f"and {len(ways) - most:,} more", "plain", "→")
        if later := dict.fromkeys(str(fork["after_step"] + 1) for fork in forks[1:]):
            yield Line(f"They part again at {'step' if len(later) == 1 else 'steps'} {listed(later)}.")


def _pair_parting(reading: Reading, comparison: Json) -> Iterator[Line]:
    fork, first = comparison["fork"], comparison["first_result_difference"]
    if not fork:
        differing = f"Their steps match, but results differ from step {first}."
        yield Line(differing if first else "Nowhere among the steps that were recorded.")
        return
    yield Line(
        f"At step {fork['step']}. A is {reading.name(comparison['a'])} and B is {reading.name(comparison['b'])}."
    )
    for row in (row for row in comparison.get("steps", ()) if row["is_fork"]):
        for side in ("a", "b"):
            text = "no step here" if row[side] is None else row[side]["call"]
            if row["fields"]:
                text = f"{row[side]['tool']}: {row['fields'][0]['path']} = {row['fields'][0][side]}"
            yield Line(one_line(text, 140), side, side.upper())


def _paths(drift: list[Json]) -> str:
    paths = (
        one_line(item["path"].partition("[")[0], 50) + ("" if item["change"] == "changed" else " (in one run only)")
        for item in drift
    )
    return listed(dict.fromkeys(paths), 3)


def _drifted(reading: Reading) -> Iterator[Line]:
    if len(reading.runs) == 1:
        return
    trees = reading.data["trees"]
    items = [item for comparison in reading.comparisons for item in comparison["drift"]]
    found = [item for item in items if known_category(item)]
    drifted = {item["category"] for item in found}
    if len(reading.comparisons) < reading.data["comparison_count"]:
        drifted = drifted.union(*(tree["drift"] for tree in trees))
    for category in (category for category in Category if category in drifted):
        paths = _paths([item for item in found if item["category"] == category])
        yield Line(f"{category.capitalize()}: {paths or 'in runs not compared here'}.", badge=category)
    summary = DRIFT_CAVEAT if drifted else "Nothing that was recorded."
    if one_sided := _paths([item for item in items if not known_category(item)]):
        summary += f" Cannot tell: {one_sided}."
    if unrecorded := [topic for topic in trees[0]["unrecorded"] if all(topic in tree["unrecorded"] for tree in trees)]:
        summary += f" Not recorded, so not compared: {listed(unrecorded, 12)}."
    yield Line(summary)


def _replay(reading: Reading) -> str:
    method = reading.data["method"]
    mode = Mode(method["mode"])
    sound = [run for run in reading.runs if run["integrity"] != "broken"]
    verdicts = Counter(run["modes"][mode]["verdict"] for run in sound)
    tally = listed(f"{verdict} for {count(verdicts[verdict], 'run')}" for verdict in Verdict if verdicts[verdict])
    text = f"{mode.question} Taking the record at its word, {mode} replay is {tally}." if sound else mode.question
    if broken := len(reading.runs) - len(sound):
        text += f" That cannot be told of {count(broken, 'run')} whose seal is broken."
    return f"{text} Target: {one_line(method['target'], 100)}."


def _reasons(reading: Reading) -> Iterator[Line]:
    for finding, ids in reading.reasons[:MOST_LEADING]:
        who = f" ({one_line(reading.names(ids, 2), 40)})" if len(reading.runs) > 1 else ""
        yield Line(f"{finding.result.mark} {one_line(finding.message, 130)}{who}")


def _outcome(run: Json) -> str:
    is_claimed = run["authenticity"]["integrity"] == "broken" and run["outcome"] != "not recorded"
    return f"claimed {run['outcome']}" if is_claimed else str(run["outcome"])


def _verdict_table(reading: Reading) -> Table:
    mode = reading.data["method"]["mode"]
    columns = [
        Column("Run"),
        Column("Outcome", 66),
        Column("Integrity", 52),
        Column(f"{mode.capitalize()} replay", 124),
    ]
    rows = [
        (
            cell(reading.name(run["id"]), "strong"),
            cell(one_line(_outcome(run), 28)),
            cell(run["integrity"], STYLES.get(run["integrity"], "plain")),
            reading.replay(run, mode),
            [
                Line(f"{Verdict(run['verdict']).mark} {run['verdict'].capitalize()}", STYLES[run["verdict"]]),
                Line(run["signer_text"], "quiet"),
            ],
        )
        for run in reading.runs
    ]
    return Table([*columns, Column("Verdict and signer", 124)], rows)


def _verdicts(reading: Reading) -> Iterator[Block]:
    if len(reading.runs) <= _MOST_RUNS:
        yield _verdict_table(reading)
        return
    groups: dict[tuple[str, str], list[str]] = {}
    for run in sorted(reading.runs, key=lambda run: list(Verdict).index(run["verdict"])):
        groups.setdefault((run["verdict"], run["signer_text"]), []).append(run["id"])
    rows = [
        (
            [Line(f"{Verdict(verdict).mark} {verdict.capitalize()}", STYLES[verdict]), Line(signer, "quiet")],
            cell(f"{len(ids):,}"),
            cell(reading.names(ids, 3)),
        )
        for (verdict, signer), ids in groups.items()
    ]
    yield Table([Column("Verdict and signer", 150), Column("Runs", 40), Column("Which")], rows)


def redaction_sentence(data: Json) -> str:
    redaction = data["redaction"]
    if not redaction["credentials"] and not redaction["own_patterns"]:
        return "Redaction was turned off."
    if not redaction["secrets"]:
        return "Nothing needed redacting."
    return f"Redacted: {count(redaction['secrets'], 'distinct value')}, in {count(redaction['places'], 'place')}."


def _redactions(data: Json) -> str:
    return f" {redaction_sentence(data)} The last section says what this report does not show."
