"""Opens the evidence for a command, and reports its problems however the command ends."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import click

from viewer.case.evidence import Evidence
from viewer.case.json import grading_json, problems_json
from viewer.case.reopen import Batches
from viewer.cli.exits import Exit
from viewer.cli.options import JSON_OWED, chosen_format
from viewer.cli.outcomes import chosen_outcomes
from viewer.cli.progress import with_progress
from viewer.errors import TrajscopeError
from viewer.files.jsonforms import dump_strict
from viewer.grades.wording import sheet_sentence
from viewer.model.manifest import Json
from viewer.model.problem import Problem
from viewer.model.run import Run
from viewer.text import one_line


@dataclass
class Opened:
    evidence: Evidence
    # The JSON to print if nothing can be read; None without --json.
    empty_json: Json | None

    def runs(self, references: Sequence[str], may_be_none: bool = False, only_listing: bool = False) -> list[Run]:
        """In the order they are stored. Nothing readable at all ends the command."""
        runs = self.evidence.open_to_list(references) if only_listing else self.evidence.open(references)
        if not runs and (self.missed_input or not may_be_none):
            raise TrajscopeError("no run could be read")
        return runs

    @property
    def missed_input(self) -> bool:
        return any(problem.unreadable for problem in self.evidence.problems)

    def print_json(self, content: Json, *more: Problem) -> None:
        click.get_current_context().meta[JSON_OWED] = False
        if self.evidence.sheets:
            content = content | grading_json(self.evidence.grading)
        click.echo(dump_strict(content | problems_json([*self.evidence.problems, *more])))


def _watching(meanwhile: Callable[[], object], batches: Batches) -> Batches:
    for loaded, share in with_progress(batches):
        if loaded.runs:
            meanwhile()
        yield loaded, share


@contextmanager
def opened(as_json: bool = False, meanwhile: Callable[[], object] = bool, **empty_json: object) -> Iterator[Opened]:
    """`meanwhile` is called as runs arrive: a slow import costs less while workers read the rest."""
    with Evidence(chosen_format(), partial(_watching, meanwhile)) as evidence:
        result = Opened(evidence, empty_json if as_json else None)
        try:
            evidence.read_grades(chosen_outcomes())
            yield result
        except TrajscopeError as error:
            if result.empty_json is not None:
                result.print_json(
                    result.empty_json, *([Problem.refusal(error, "")] if error.file or not evidence.problems else [])
                )
            raise
        finally:
            if evidence.sheets and not as_json:
                for joined in evidence.grading.sheets:
                    click.echo(f"note: {one_line(sheet_sentence(joined))}", err=True)
            for problem in evidence.problems:
                click.echo(f"problem: {one_line(str(problem))}", err=True)


def finish(code: Exit) -> None:
    click.get_current_context().exit(code)
