"""A comparison as one SVG file: the lead, the two lanes, what each run left changed, and the aligned steps."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from viewer.compare.outline import outline
from viewer.compare.pair import Comparison, compare
from viewer.compare.steps import step_content
from viewer.graph.changes import Change
from viewer.graph.lettering import shortened
from viewer.graph.match import Matching
from viewer.graph.merge import build_tree
from viewer.graph.names import short_names
from viewer.graph.scene import Face
from viewer.model.run import Run
from viewer.present.changes import changed_text, changes_verdict, expected_rows, made_at
from viewer.present.drawing.surface import Dress
from viewer.present.palette import LIGHT, Theme
from viewer.present.story import pair_lead
from viewer.report.render.svg import WIDTH, Sheet, measure, scene_of
from viewer.report.render.svg_surface import SvgSurface
from viewer.text import code_line, count, show_value

_MIDDLE = 190
_SIDE = (WIDTH - _MIDDLE) / 2
_LINE = 19
_LONGEST = 90
_MOST_ROWS = 400
_MOST_LINES_A_CHANGE = 40


class _Row(NamedTuple):
    a: str
    middle: str
    b: str
    face: Face = Face.CODE
    is_shaded: bool = False


def pair_svg(a: Run, b: Run, matching: Matching, theme: Theme) -> bytes:
    return comparison_svg(compare(a, b, matching), theme)


def comparison_svg(comparison: Comparison, theme: Theme = LIGHT) -> bytes:
    a, b, lead = comparison.a, comparison.b, pair_lead(comparison)
    runs = list(dict.fromkeys((a, b)))
    sheet, names = Sheet(theme, lead.headline), short_names(runs)
    sheet.add_graph(
        scene_of(build_tree(runs, comparison.matching)), lead.headline, " ".join(lead.details), Dress(theme)
    )
    sides = _Row(f"A  {names[a]}", "", f"B  {names[b]}", Face.BOLD)
    expected = expected_rows(a, b, comparison.matching.masks)
    tables = {
        changes_verdict(comparison.changes): list(_changes(comparison)),
        "Expected actions" * bool(expected): [
            _Row(f"{what}: {x}", "", f"{what}: {y}", Face.PLAIN) for what, x, y in expected
        ],
    }
    for title, rows in tables.items():
        if title:
            _table(sheet, title, sides, rows, len(rows))
    lines = outline(comparison)
    steps = [_Row(_step(a, each.a), each.note, _step(b, each.b), is_shaded=each.differs) for each in lines[:_MOST_ROWS]]
    _table(sheet, f"Steps, matched by {comparison.rule}", sides, steps, len(lines))
    return sheet.as_bytes()


def _changes(comparison: Comparison) -> Iterator[_Row]:
    for item in comparison.changes.items:
        a, b = (f"{item.target} · {made_at(side)}" if side else "" for side in (item.a, item.b))
        yield _Row(a, changed_text(item), b, Face.BOLD, is_shaded=True)
        yield from (_Row(x, "", y) for x, y in zip_longest(_lines(item.a), _lines(item.b), fillvalue=""))


def _lines(changes: Sequence[Change]) -> list[str]:
    lines = []
    for change in changes:
        if change.is_record:
            arguments = change.arguments if isinstance(change.arguments, dict) else {"": change.arguments}
            lines += [change.tool, *(f"  {key}: {show_value(value, _LONGEST)}" for key, value in arguments.items())]
        for block in change.blocks:
            signed = zip(" -+ ", (block.above[-1:], block.removed, block.added, block.below[:1]), strict=True)
            lines += [f"{sign} {line.expandtabs(4)}" for sign, some in signed for line in some]
    left_out = len(lines) - _MOST_LINES_A_CHANGE
    return [*lines[:_MOST_LINES_A_CHANGE], f"… {count(left_out, 'more line')}"] if left_out > 0 else lines


def _step(run: Run, step: int | None) -> str:
    if step is None or step > run.step_count:
        return "end" if step else ""
    content = step_content(run, step)
    return f"{step:>3} {code_line(content.command, _LONGEST) if content.command else content.call_text(_LONGEST)}"


def _table(sheet: Sheet, title: str, sides: _Row, rows: Sequence[_Row], total: int) -> None:
    theme, surface = sheet.theme, SvgSurface()
    shown = [sides, *rows[:_MOST_ROWS]] if rows else []
    if total > _MOST_ROWS:
        shown.append(_Row(f"… {count(total - _MOST_ROWS, 'more row')}", "", "", Face.PLAIN))
    for at, row in enumerate(shown):
        y = at * _LINE
        if row.is_shaded:
            surface.box(WIDTH / 2, y - 4, WIDTH, _LINE - 1, 2, theme.surface)
        for left, text in ((6.0, row.a), (_SIDE + _MIDDLE, row.b)):
            text = shortened(text[:_LONGEST], row.face, _SIDE - 12, measure)
            surface.text(left, y, text, row.face, theme.text)
        note = shortened(row.middle, Face.PLAIN, _MIDDLE - 8, measure)
        surface.text((WIDTH - measure(note, Face.PLAIN)) / 2, y, note, Face.PLAIN, theme.muted)
    sheet.write(title, Face.TITLE, theme.text, WIDTH, gap=8)
    sheet.add(surface, gap=28)
