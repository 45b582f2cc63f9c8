"""A pane of formatted text. Evidence enters it only through `escaped`, and its links only call back into the window."""

import html
from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt, QUrl
from PySide6.QtWidgets import QFrame, QTextBrowser

from viewer.compare.ignoring import mask_for
from viewer.compare.values import ABSENT, Change, Difference
from viewer.compare.words import Span, as_text, folded, word_differences
from viewer.graph.masks import Mask, MaskingDigester
from viewer.graph.match import Matching
from viewer.gui.kit.theme import MONO
from viewer.gui.state import State
from viewer.text import count, one_line, show_value, visible

# Qt lays text out on the window's thread, so what it is given is bounded.
_MOST_CHARACTERS = 6000
_MOST_IN_ALL = 60_000
_MOST_FIELDS = 60
_SPACED = 'width="100%" cellspacing="0" cellpadding="3" style="margin-bottom: 14px"'

Build = Callable[["Document"], str]


def escaped(text: str) -> str:
    return html.escape(visible(text))


class Field:
    """A difference made ready to show. Making one is slow, so it is done in a job."""

    def __init__(self, difference: Difference, matching: Matching | None = None) -> None:
        self.path, a, b = difference.path, difference.a, difference.b
        self.is_masked = False
        self.mask: Mask | None = None
        if matching:
            self.is_masked = bool(matching.masks) and MaskingDigester(matching.masks).hides(difference.parts, a, b)
            self.is_masked &= (a, b) != (None, None)
            self.mask = None if self.is_masked else mask_for(difference)
        self.absent = {Change.ONLY_A: "b", Change.ONLY_B: "a"}.get(difference.change)
        if self.absent is None and type(a) is type(b) and isinstance(a, str | dict | list):
            self.spans = word_differences(as_text(a), as_text(b))
        else:
            self.spans = [Span(*(_whole(value) for value in (a, b)))]


def _whole(value: object) -> str:
    return as_text(value) if isinstance(value, dict | list) or len(str(value)) > 80 else show_value(value)


class Document(QTextBrowser):
    def __init__(self, state: State, name: str) -> None:
        super().__init__()
        self._state = state
        self._build: Build = lambda _: ""
        self._links: list[Callable[[], object]] = []
        self._unfolded: set[Field] = set()
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setOpenLinks(False)
        self.document().setDocumentMargin(12)
        self.setViewportMargins(6, 0, 0, 0)
        self.horizontalScrollBar().rangeChanged.connect(self._offer_scrolling)
        self.anchorClicked.connect(self._follow)
        state.theme_changed.connect(self._render)

    def _offer_scrolling(self, _: int, hidden: int) -> None:
        """Two halves of an odd width are rounded up, which hides only margin."""
        policy = Qt.ScrollBarPolicy
        is_needed = hidden > self.document().documentMargin()
        self.setHorizontalScrollBarPolicy(policy.ScrollBarAsNeeded if is_needed else policy.ScrollBarAlwaysOff)

    def show_page(self, build: Build) -> None:
        self._build = build
        self._unfolded.clear()
        self._render()

    def _render(self) -> None:
        theme = self._state.theme
        tones = "".join(
            f".{tone} {{ color: {theme.tone(tone)[0]}; }} .{tone}-fill {{ background-color: {theme.tone(tone)[1]}; }}"
            for tone in ("good", "bad", "doubt", "plain", "a", "b")
        )
        self.document().setDefaultStyleSheet(
            f"{tones} a {{ color: {theme.accent}; text-decoration: none; }} p {{ margin: 0 0 5px 0; }}"
            f"th {{ color: {theme.muted}; font-weight: normal; text-align: left; }}"
            f".code {{ font-family: '{MONO[0]}'; font-size: 12px; white-space: pre-wrap; }}"
        )
        self._links.clear()
        self.setHtml(self._build(self))

    def _follow(self, url: QUrl) -> None:
        self._links[int(url.fragment())]()

    def link(self, text: str, follow: Callable[[], object]) -> str:
        self._links.append(follow)
        return f'<a href="#{len(self._links) - 1}">{escaped(text)}</a>'

    def _unfold(self, field: Field) -> None:
        place = self.verticalScrollBar().value()
        self._unfolded.add(field)
        self._render()
        self.verticalScrollBar().setValue(place)

    def _ignore(self, mask: Mask) -> None:
        self._state.add_mask(mask)
        self._state.said.emit(f"Now ignoring {one_line(str(mask), 80)}. Compare › Masks takes it back.")

    def fields(self, fields: Sequence[Field], total: int | None = None) -> str:
        """Each difference side by side, with its changed words marked."""
        parts: list[str] = []
        for field in fields[:_MOST_FIELDS]:
            if sum(map(len, parts)) > _MOST_IN_ALL and not self._unfolded:
                break
            parts.append(self._field(field))
        more = (total or len(fields)) - len(parts)
        return "".join(parts) + (f'<p class="plain">and {count(more, "more field")}</p>' if more else "")

    def _field(self, field: Field) -> str:
        is_whole = field in self._unfolded
        spans = field.spans if is_whole else folded(field.spans)
        most = _MOST_IN_ALL if is_whole else _MOST_CHARACTERS
        notes = ['<span class="plain">masked</span>'] if field.is_masked else []
        if mask := field.mask:
            notes.append(self.link("ignore this", lambda: self._ignore(mask)))
        is_cut = any(sum(len(span[side]) for span in spans) > most for side in (0, 1))
        if not is_whole and (is_cut or spans != field.spans):
            notes.append(self.link("show all", lambda: self._unfold(field)))
        cells = (
            f'<span class="plain">{ABSENT}</span>'
            if field.absent == side
            else _marked(spans, side, "plain" if field.is_masked else side, most)
            for side in ("a", "b")
        )
        return (
            f'<p style="margin: 4px 0 0 0"><b class="code">{escaped(one_line(field.path, 200))}</b>'
            + "".join(f" &nbsp; {note}" for note in notes)
            + '</p><table width="100%" cellspacing="0" cellpadding="3"><tr>'
            + "".join(f'<td width="50%" class="code">{cell}</td>' for cell in cells)
            + "</tr></table>"
        )


def _marked(spans: Sequence[Span], side: str, tone: str, room: int) -> str:
    pieces = []
    for span in spans:
        text = span.a if side == "a" else span.b
        piece = escaped(text[:room])
        pieces.append(piece if span.same else f'<b class="{tone} {tone}-fill">{piece}</b>')
        if len(text) > room:
            return "".join(pieces) + '<span class="plain"> … cut here</span>'
        room -= len(text)
    return "".join(pieces)


def prepared(differences: Sequence[Difference], matching: Matching | None = None) -> list[Field]:
    return [Field(difference, matching) for difference in differences[:_MOST_FIELDS]]


def paragraph(text: str, tone: str = "", bold: bool = False) -> str:
    return f'<p class="{tone}">{f"<b>{escaped(text)}</b>" if bold else escaped(text)}</p>'


def plain_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = ["".join(f'<th align="left">{escaped(cell)}</th>' for cell in header)]
    lines += ["".join(f"<td>{escaped(cell)}</td>" for cell in row) for row in rows]
    return f"<table {_SPACED}><tr>{'</tr><tr>'.join(lines)}</tr></table>"
