"""Rows as CSV in which evidence stays text: a spreadsheet never takes a cell for a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from viewer.text.escape import one_line

# A spreadsheet runs a cell that starts with one of these, in its ASCII or its full-width form.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.6g}"
    if not isinstance(value, str):
        return value
    text = one_line(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def as_csv(rows: Iterable[dict[str, Any]], columns: Sequence[str] = ()) -> bytes:
    """Text is quoted, so that no separator inside it can start a cell. `columns` is the header if there are no rows."""
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    for at, row in enumerate(rows):
        if not at:
            writer.writerow(map(_cell, row))
        writer.writerow(map(_cell, row.values()))
    if columns and not out.tell():
        writer.writerow(columns)
    return out.getvalue().encode()
