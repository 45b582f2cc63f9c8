"""The sections on how the runs differ: graph, drift, steps and outcome checks."""

import re
from collections.abc import Iterator

from viewer.model.manifest import Json
from viewer.model.sections import Category
from viewer.present.changes import CHANGES_TITLE, EXPECTED_TITLE
from viewer.present.discrepancies import DIFFERENCES_TITLE, DOUBTS_TITLE
from viewer.present.legends import DRIFT_CAVEAT, paper_legend
from viewer.report.document import Block, Cell, Column, Figure, Heading, Line, Style, Table, cell
from viewer.report.sections.reading import STYLES, Reading, known_category
from viewer.text import count, listed, one_line
from viewer.text.escape import LINE_END

_CODE_LINE = re.compile(f"[^{LINE_END}]+{LINE_END}*|{LINE_END}+")
_NOTHING_COMPARED = Line("No two runs share a start, so nothing was compared.")
_MEANINGS = {
    Category.ENVIRONMENT: "the task, code, runtime, policy and services",
    Category.ALGORITHM: "the agent, its models and its random generators",
    Category.PARAMETER: "sampling parameters and seeds",
}


def graph(reading: Reading, figures: list[list[Json]]) -> Iterator[Block]:
    trees = reading.data["trees"]
    yield Line(paper_legend(), "quiet")
    for tree, parts in zip(trees, figures, strict=False):
        title = one_line(tree["title"], 80)
        yield Heading(title, 2)
        yield Line(" ".join([tree["summary"], *tree["details"]]))
        for number, part in enumerate(parts, 1):
            place = f"Part {number} of {part['of']} (row {part['row']}, column {part['column']}) of {title}."
            place += " A lane continues at the black tag with the same number"
            place += ", or in the row above or below." if parts[-1]["row"] > 1 else "."
            yield Figure(part["svg"], part["width"], part["height"], place if part["of"] > 1 else "")
        yield from reading.omit(parts[0]["of"] - len(parts), "part of a drawing", "parts of drawings")
    yield from reading.omit(len(trees) - len(figures), "task's drawing", "tasks' drawings")


def graph_in_words(reading: Reading) -> Iterator[Block]:
    trees, omitted = reading.some(reading.data["trees"], "task")
    for tree in trees:
        yield Heading(one_line(tree["title"], 80), 2)
        yield Line(" ".join([tree["summary"], *tree["details"]]))
        forks, omitted_forks = reading.some(tree["forks"], "fork")
        rows = [
            (cell(fork["after_step"]), [Line(reading.names(way), "plain", "→") for way in fork["branches"]])
            for fork in forks
        ]
        yield from [Table([Column("Fork after step", 80), Column("Ways")], rows)] if rows else []
        yield from omitted_forks
    yield from omitted


def _code(text: str, style: Style, label: str) -> list[Line]:
    """An excerpt, with a line for each of its own."""
    first, *rest = _CODE_LINE.findall(text or "") or [text]
    return [Line(first, style, label), *(Line(line, style, label and " ") for line in rest)]


def _sides(difference: Json) -> list[Line]:
    path = Line(one_line(difference["path"], 200), "strong")
    return [path, *_code(difference["a"], "a", "A"), *_code(difference["b"], "b", "B")]


def _drift_rows(reading: Reading, category: Category | None) -> list[list[Cell]]:
    """Without a category, the fields that one run alone records."""
    rows: list[list[Cell]] = []
    for comparison in reading.comparisons:
        found = [item for item in comparison["drift"] if known_category(item) == category]
        if found:
            rows += [[cell(reading.pair(comparison), "quiet") + _sides(found[0])]]
            rows += [[_sides(item)] for item in found[1:]]
    return rows


def drift(reading: Reading) -> Iterator[Block]:
    if not reading.comparisons:
        yield _NOTHING_COMPARED
        return
    yield Line(f"Where two runs' manifests differ, they have drifted. {DRIFT_CAVEAT}")
    if len(trees := reading.data["trees"]) == 1:
        for title, topics in (("Equal in all runs", trees[0]["equal"]), ("Recorded by no run", trees[0]["unrecorded"])):
            yield from [Line(f"{title}: {listed(topics, 20)}.")] if topics else []
    for category in Category:
        yield Heading(f"{category.capitalize()} drift", 2, category)
        shown, omitted = reading.some(_drift_rows(reading, category), "drifted field")
        if shown:
            yield Table([Column(f"Differences in {_MEANINGS[category]}")], shown)
        else:
            yield Line(f"None in what was recorded of {_MEANINGS[category]}.")
        yield from omitted
    shown, omitted = reading.some(_drift_rows(reading, None), "field")
    if shown:
        yield Heading("Recorded by one run only", 2)
        yield Table([Column("Cannot tell whether these drifted")], shown)
    yield from omitted
    yield from reading.omit(
        sum(each["drift_count"] - len(each["drift"]) for each in reading.comparisons), "drifted field"
    )


def steps(reading: Reading) -> Iterator[Block]:
    if not reading.comparisons:
        yield _NOTHING_COMPARED
        return
    chosen = "At each fork, every other way is compared with the most typical run. " * (len(reading.runs) > 2)
    yield Line(f"{chosen}The first two columns give each run's own step number, and → marks a result.", "quiet")
    for comparison in reading.comparisons:
        yield Heading(reading.pair(comparison), 2)
        yield Line(" ".join([comparison["summary"], *comparison["details"]]))
        yield from _changes(reading, comparison) if "changes" in comparison else ()
        if comparison["steps"]:
            columns = [Column("A", 29), Column("B", 29), Column("Match", 42), Column("Call and result")]
            yield Table(columns, list(_step_rows(reading, comparison)))
        differing = comparison["differing_rows"] - sum(row["differs"] for row in comparison["steps"])
        equal = comparison["step_rows"] - len(comparison["steps"]) - differing
        yield from reading.omit(differing, "differing step") + reading.omit(equal, "equal step")
        for key, title in (("differences", DIFFERENCES_TITLE), ("cannot_tell", DOUBTS_TITLE)):
            rows = [[cell(item["sentence"]) + _sides(item)] for item in comparison.get(key, ())]
            yield from [Table([Column(title)], rows)] if rows else []
            yield from reading.omit(comparison.get(f"{key}_count", 0) - len(rows), "field")


def _changes(reading: Reading, comparison: Json) -> Iterator[Block]:
    changes, verdict = comparison["changes"], comparison["same_changes"]["sentence"]
    rows: list[list[Cell]] = []
    for item in changes["items"]:
        lines = [Line(one_line(item["target"], 200), "strong")]
        sides: tuple[tuple[Style, str], ...] = (("a", "A"), ("b", "B"))
        for side, name in sides:
            if made := item[side]:
                lines.append(Line(made["made_at"], "quiet", name))
                lines += [Line(text, side) for text in made["lines"]]
                lines += reading.omit(made["line_count"] - len(made["lines"]), "changed line")
        rows.append([cell(item["likeness"], "strong"), lines])
    if rows:
        yield Line(f"{verdict} A's are read from {changes['a_from']}, and B's from {changes['b_from']}.")
        yield Table([Column("Match", 70), Column(CHANGES_TITLE)], rows)
        yield from reading.omit(changes["count"] - len(rows), "change")
    if expected := [[cell(text) for text in row] for row in changes["expected"]]:
        yield Table([Column(EXPECTED_TITLE), Column("A", 120), Column("B", 120)], expected)
        yield from reading.omit(changes["expected_count"] - len(expected), "expected action")


def _step_rows(reading: Reading, comparison: Json) -> Iterator[list[Cell]]:
    last = comparison["steps"][0]["row"] - 1
    for row in comparison["steps"]:
        if skipped := row["row"] - last - 1:
            yield [cell(f"… {count(skipped, 'step')} not shown", "quiet")]
        last = row["row"]
        numbers = [cell(row[side]["step"] if row[side] else "") for side in ("a", "b")]
        altered = [
            Line(f"This step of {side.upper()} was changed after sealing.", "bad")
            for side in ("a", "b")
            if row[side] and row[side]["step"] in reading.run(comparison[side])["altered_steps"]
        ]
        yield [
            *numbers,
            _match(row) + cell("◇ fork", "strong") * row["is_fork"],
            [*_step_lines(reading, row), *altered],
        ]


def _match(row: Json) -> list[Line]:
    if not (row["a"] and row["b"]):
        return cell("only A" if row["a"] else "only B", "strong")
    if row["differs"]:
        return cell("result differs" if row["same_action"] else "differs", "strong")
    return cell(f"same {row.get('rule', '')}".strip(), "quiet")


def _step_lines(reading: Reading, row: Json) -> Iterator[Line]:
    a, b = row["a"], row["b"]
    if a and b and a["call"] == b["call"]:
        yield from _code(a["call"], "code", "")
        if not row["differs"] and a["result"] == b["result"]:
            yield from _code(a["result"], "code", "→") if a["result"] is not None else []
        elif not row["fields"]:
            yield from _code(a["result"] or "(no result)", "a", "A→")
            yield from _code(b["result"] or "(no result)", "b", "B→")
    else:
        for side in ("a", "b"):
            if row[side]:
                yield from _code(row[side]["call"], side, side.upper())
                yield from _code(row[side]["result"], "code", "→") if row[side]["result"] is not None else []
    for difference in row["fields"]:
        yield from _sides(difference)
    yield from reading.omit(row["field_count"] - len(row["fields"]), "differing field")


def checks(reading: Reading) -> Iterator[Block]:
    if not reading.comparisons:
        yield _NOTHING_COMPARED
        return
    yield Line("Whether the runs came to the same end. What either run did not record is never taken as equal.")
    # Comparisons with the same answers share a table.
    groups: dict[tuple[tuple[str, str, str], ...], list[Json]] = {}
    for comparison in reading.comparisons:
        test = comparison["same_actions"]
        answers = [(check["title"], check["answer"], check["sentence"]) for check in comparison["checks"]]
        answers.append(("Same actions give the same results", test["verdict"], test["sentence"]))
        groups.setdefault(tuple(answers), []).append(comparison)
    for group, (first, *others) in groups.items():
        yield Heading(reading.pair(first), 3)
        if others:
            yield Line(f"The same answers hold for: {'; '.join(map(reading.pair, others))}.", "quiet")
        rows = [
            (cell(title), cell(answer.replace("_", " "), STYLES.get(answer, "strong")), cell(sentence))
            for title, answer, sentence in group
        ]
        yield Table([Column("Check", 130), Column("Answer", 76), Column("Why")], rows)
