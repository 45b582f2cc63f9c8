"""The page on what each run left changed: a list, then the two patches, or the two calls, side by side."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from viewer.compare.changes import Changed
from viewer.compare.pair import Comparison
from viewer.compare.values import differences
from viewer.graph.changes import Change
from viewer.gui.compare.document import Build, Document, Field, escaped, paragraph, plain_table, prepared
from viewer.present.changes import (
    EXPECTED_TITLE,
    changed_text,
    changes_verdict,
    expected_rows,
    made_at,
    source_of_changes,
)
from viewer.present.patches import changes_lines
from viewer.text import count, one_line

# Qt lays text out on the window's thread, so what it is given is bounded.
_MOST_LISTED = 100
_MOST_LINES = 120
_MOST_LINES_IN_ALL = 1500
_LONGEST_LINE = 400
_CLASSES = {"+": "good-fill", "-": "bad-fill", "…": "plain"}
_BELOW = 'style="margin-bottom: 14px"'
_SIDES = (("A", "a"), ("B", "b"))

# Shows a step of A, or of B, among the aligned steps.
GoTo = Callable[[int | None, int | None], object]


def changes_page(comparison: Comparison, go_to: GoTo) -> Build:
    """Reads evidence, so it is made in a job."""
    changes, runs = comparison.changes, (comparison.a, comparison.b)
    items = changes.items[:_MOST_LISTED]
    sources = [f"{side}, from {source_of_changes(run)}" for side, run in zip("AB", runs, strict=True)]
    expected = expected_rows(*runs, comparison.matching.masks)[:_MOST_LISTED]
    panels = list(_panels(items, comparison))

    def build(page: Document) -> str:
        head = "".join(f'<th align="left">{escaped(title)}</th>' for title in ("Changed", "", *sources))
        rows = "".join(_row(page, item, go_to) for item in items)
        unlisted, unshown = len(changes.items) - len(items), len(items) - len(panels)
        return (
            paragraph(changes_verdict(changes), bold=True)
            + (
                f'<table width="100%" cellspacing="0" cellpadding="3" {_BELOW}><tr>{head}</tr>{rows}</table>'
                if items
                else ""
            )
            + (paragraph(f"and {unlisted:,} more", "plain") if unlisted else "")
            + (plain_table((EXPECTED_TITLE, "A", "B"), expected) if expected else "")
            + "".join(html + page.fields(fields) for html, fields in panels)
            + (paragraph(f"The lines of {count(unshown, 'more change')} are not shown.", "plain") if unshown else "")
        )

    return build


def _tone(item: Changed) -> str:
    if item.side != "both":
        return item.side
    return {True: "plain", False: "", None: "doubt"}[item.same]


def _row(page: Document, item: Changed, go_to: GoTo) -> str:
    def place(made: Sequence[Change], is_a: bool) -> str:
        if not made or not made[-1].addresses:
            return escaped(made_at(made))
        step = made[-1].step
        return page.link(made_at(made), partial(go_to, step, None) if is_a else partial(go_to, None, step))

    return (
        f"<tr><td>{escaped(one_line(item.target, 200))}</td>"
        f'<td style="white-space: nowrap" class="{_tone(item)}"><b>{changed_text(item)}</b></td>'
        f"<td>{place(item.a, True)}</td><td>{place(item.b, False)}</td></tr>"
    )


def _panels(items: Sequence[Changed], comparison: Comparison) -> Iterator[tuple[str, list[Field]]]:
    room = _MOST_LINES_IN_ALL
    for item in items:
        if room <= 0:
            return
        sides = [changes_lines(item.a), changes_lines(item.b)]
        room -= min(max(map(len, sides)), _MOST_LINES)
        title = (
            f'<p style="margin: 8px 0 4px 0"><b class="code">{escaped(one_line(item.target, 200))}</b> &nbsp; '
            f'<span class="{_tone(item)}">{changed_text(item)}</span></p>'
        )
        if len(item.a) == len(item.b) == 1 and item.is_record and item.a[0].tool == item.b[0].tool and not item.same:
            found = differences(*({"arguments": made[0].arguments} for made in (item.a, item.b)))
            yield title + paragraph(item.a[0].tool, "code"), prepared(found, comparison.matching)
            continue
        heads = "".join(f'<td width="50%" class="{tone} {tone}-fill"><b>{side}</b></td>' for side, tone in _SIDES)
        cells = "".join(f'<td width="50%" valign="top">{_patch(lines)}</td>' for lines in sides)
        yield f'{title}<table width="100%" cellspacing="0" cellpadding="4"><tr>{heads}</tr><tr>{cells}</tr></table>', []


def _patch(lines: list[tuple[str, str]]) -> str:
    if not lines:
        return '<span class="plain">No change is recorded.</span>'
    more = [("…", count(len(lines) - _MOST_LINES, "more line"))] if len(lines) > _MOST_LINES else []
    return "".join(
        f'<p class="code {_CLASSES.get(sign, "")}" style="margin: 0 0 0 28px; text-indent: -28px">'
        f"{escaped(sign + ' ' + text[:_LONGEST_LINE] + '…' * (len(text) > _LONGEST_LINE))}</p>"
        for sign, text in [*lines[:_MOST_LINES], *more]
    )
