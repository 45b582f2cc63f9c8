"""Writes a cohort's tables, figures, graph and methods into a folder."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from xml.sax.saxutils import escape, unescape

import networkx as nx

from viewer.cohort import tables, wording
from viewer.cohort.grid import Grid
from viewer.cohort.ranking import RankedFork
from viewer.cohort.rates import tally
from viewer.cohort.study import Cohort
from viewer.files.atomic import write_atomically
from viewer.files.jsonforms import dump_line
from viewer.graph.match import Matching
from viewer.graph.merge import build_trees
from viewer.graph.tree import Branch, Environment
from viewer.model.run import Run
from viewer.report.cohort import figures
from viewer.seal.protection import refuse_writing_into_evidence
from viewer.text import count, one_line
from viewer.text.redact import Redactor
from viewer.text.tables import as_csv

_MOST_TOOLS = 50
_SVG_TEXT = re.compile(r"(?<=>)[^<>]+(?=</text>)")


def as_graphml(runs: Iterable[Run], matching: Matching, redactor: Redactor) -> bytes:
    """The trees, with a node for each environment and each unbroken stretch of steps."""
    graph: nx.DiGraph[str] = nx.DiGraph(matching=one_line(str(matching)))
    for number, tree in enumerate(build_trees(runs, matching), 1):
        nodes: list[Branch | Environment] = [*tree.environments, *tree.branches]
        names = {node: f"t{number}n{at}" for at, node in enumerate(nodes)}
        for node, name in names.items():
            outcomes = tally(node.runs)
            graph.add_node(
                name,
                kind="environment",
                task=one_line(tree.title),
                runs=len(node.runs),
                successes=outcomes.successes,
                failures=outcomes.runs - outcomes.successes,
                run_ids=dump_line(sorted(one_line(run.id) for run in node.runs)).decode(),
            )
        for branch in tree.branches:
            run = branch.runs[0]
            positions = range(branch.first, branch.last + 1)
            tools = [run.transcript.steps.names[tree.step_of(run, at) - 1] for at in positions[:_MOST_TOOLS]]
            graph.nodes[names[branch]].update(
                kind="fork" if tree.children(branch) else "end",
                first_step=branch.first,
                last_step=branch.last,
                label=one_line(", ".join(tools) + (", …" if len(positions) > _MOST_TOOLS else "")),
            )
        for source, target in tree.graph.edges:
            graph.add_edge(names[source], names[target], weight=min(len(source.runs), len(target.runs)))
    for attributes in (graph.graph, *graph.nodes.values()):
        attributes.update(redactor.value(attributes))
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *nx.generate_graphml(graph), ""]).encode()


def _files(
    cohort: Cohort, fork: RankedFork | None, grid: Grid | None, redactor: Redactor
) -> Iterator[tuple[str, bytes]]:
    methods = redactor.text(" ".join([wording.methods(cohort), *wording.warnings(cohort)]))
    rows = {
        "groups": tables.group_rows(cohort),
        "behaviour": tables.behaviour_rows(cohort),
        "tasks": tables.task_rows(cohort),
        "disagreements": tables.disagreement_rows(cohort),
        "agreement": tables.agreement_rows(cohort),
        "steps": tables.step_rows(cohort),
        "pairs": tables.pair_rows(cohort),
        "unpaired": tables.unpaired_rows(cohort),
        "forks": tables.fork_rows(cohort),
    }
    for name, table in (rows | ({"grid": tables.grid_rows(grid)} if grid else {})).items():
        yield f"{name}.csv", as_csv(redactor.value(list(table)), tables.COLUMNS.get(name, ()))
    yield "graph.graphml", as_graphml(cohort.runs, cohort.matching, redactor)
    drawings = {}
    if cohort.series:
        drawings["together"] = figures.together_svg(cohort.series, cohort.matching)
        drawings["first-fork"] = figures.first_fork_svg(cohort.series, cohort.matching)
    if fork := fork or next(iter(cohort.ranking.forks), None):
        drawings["outcomes"] = figures.outcomes_svg(fork, cohort.matching)
    for name, drawing in drawings.items():
        svg = _SVG_TEXT.sub(lambda text: escape(redactor.text(unescape(text[0]))), drawing)
        yield f"{name}.svg", svg.encode()
        yield f"{name}.png", figures.as_png(svg)
    redactions = f"Credentials are redacted: {count(len(redactor.secrets), 'value')}, and any in the labels of forks."
    yield "methods.txt", f"{one_line(methods)} {redactions}\n".encode()


def export_cohort(
    cohort: Cohort, folder: Path, places: Collection[str], fork: RankedFork | None = None, grid: Grid | None = None
) -> list[Path]:
    """`fork` is the one whose outcomes are drawn, by default the best. Nothing is written into `places`."""
    redactor = Redactor()
    contents = dict(_files(cohort, fork, grid, redactor))
    if redactor.secrets:
        # One may have stood bare before the place that shows it to be a secret.
        contents = dict(_files(cohort, fork, grid, redactor))
    files = {folder / name: data for name, data in contents.items()}
    for path in files:
        refuse_writing_into_evidence(path, places=places)
    for path, data in files.items():
        write_atomically(path, data)
    return list(files)
