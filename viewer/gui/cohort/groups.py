"""The Groups page: every warning, the groups, where the grades came from, and the methods."""

from functools import partial

from viewer.cohort import wording
from viewer.cohort.study import Cohort
from viewer.grades.joining import Fate, JoinedSheet
from viewer.grades.wording import sheet_sentence
from viewer.gui.compare.document import Build, Document, escaped, paragraph, plain_table
from viewer.gui.kit.widgets import copy_text
from viewer.gui.state import State
from viewer.text import count, one_line

MOST_LISTED = 500
_MOST_CHOICES = 8


def groups_page(cohort: Cohort, state: State) -> Build:
    """Touches no widget, so a job may call it."""
    warnings = "".join(paragraph(warning, "doubt") for warning in wording.warnings(cohort))
    groups = plain_table(*wording.group_table(cohort, MOST_LISTED))
    rest = [plain_table(*wording.series_table(cohort))] if cohort.series else []
    if cohort.unpaired:
        rows = [(task.title, cohort.group_of[task.runs[0]], str(len(task.runs))) for task in cohort.unpaired]
        rest.append(plain_table((count(len(rows), "unpaired task"), "run only by", "runs"), rows[:MOST_LISTED]))
    methods = wording.methods(cohort)
    owners = cohort.group_names[:_MOST_CHOICES] if cohort.field in ("model", "folder") else []

    def build(page: Document) -> str:
        grades = "".join(_grades(page, state, joined, owners) for joined in state.evidence.grading.sheets)
        copy = page.link("copy", lambda: copy_text(methods))
        return f"{grades}{warnings}{groups}<p><b>Methods</b> &nbsp; {copy}</p>{paragraph(methods)}{''.join(rest)}"

    return build


def _grades(page: Document, state: State, joined: JoinedSheet, owners: list[str]) -> str:
    sheet = joined.sheet

    def change(of: str | None) -> None:
        others = [one for one in state.evidence.sheets if one.path != sheet.path]
        rows = [row.model_copy(update={"run_sha256": None}) for row in sheet.rows]
        state.grade(others if of is None else [*others, sheet.model_copy(update={"of": of, "rows": rows})])

    unused = sum(one.fate is not Fate.JOINED for one in joined.rows)
    sentence = sheet_sentence(joined) + f" Problems lists {count(unused, 'row')} not used." * bool(unused)
    links = [page.link(f"use for {one_line(name, 40)}", partial(change, name)) for name in owners if name != sheet.of]
    links.append(page.link("remove", partial(change, None)))
    return f"<p>{escaped(sentence)}<br>{' &nbsp;·&nbsp; '.join(links)}</p>"
