"""The pane that lists a search's hits. It is there only while a filter is."""

from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QColor, QPainter, QShowEvent
from PySide6.QtWidgets import QHeaderView, QSplitter, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from viewer.gui.find.bar import FindBar
from viewer.gui.following import ElidedLabel, Index, RowTable
from viewer.gui.kit.widgets import Label, button, column, heading, row, tooltip
from viewer.gui.state import State
from viewer.text import as_sentence, count, listed, one_line, visible

if TYPE_CHECKING:
    from viewer.query.search import Found, Hit

_TITLES = ("Run", "Step", "Event", "Text")
_HEIGHT = 220


def _pieces(hit: "Hit") -> list[str]:
    """The text before the match, the match, and the text after it."""
    if hit.excerpt is None:
        summary = hit.run.summary
        facts = (summary.task_name or summary.task_id, f"{summary.outcome_mark} {summary.outcome_text}", summary.model)
        return ["", "", one_line(" · ".join(filter(None, facts)), 200)]
    return [visible(piece.replace("\r", "").replace("\n", "  ").replace("\t", " ")) for piece in hit.excerpt[1:]]


class _Hits(QAbstractTableModel):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.hits: list[Hit] = []

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.hits)

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(_TITLES)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_title = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return _TITLES[section] if is_title else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(self.data(index))
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        hit = self.hits[index.row()]
        if index.column() == 0:
            return f"{hit.run.summary.outcome_mark}  {self._state.names.alone(hit.run)}"
        if index.column() == 1:
            if hit.address:
                return f"step {hit.address}"
            return "" if hit.step is None else f"step {hit.step:,}" if hit.step <= hit.run.step_count else "end"
        if index.column() == 2:
            return one_line(hit.excerpt.what, 60) if hit.excerpt else "the whole run"
        return "".join(_pieces(hit))


class _Marking(QStyledItemDelegate):
    def __init__(self, state: State, model: _Hits, parent: QWidget) -> None:
        super().__init__(parent)
        self._state, self._model = state, model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        theme, box, metrics = self._state.theme, option.rect.adjusted(4, 2, -4, -2), option.fontMetrics
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, QColor(theme.selection))
        before, match, after = _pieces(self._model.hits[index.row()])
        before = metrics.elidedText(before, Qt.TextElideMode.ElideLeft, box.width() // 2)
        for piece, is_match in ((before, False), (match, True), (after, False)):
            text = metrics.elidedText(piece, Qt.TextElideMode.ElideRight, box.width())
            width = metrics.horizontalAdvance(text)
            if is_match:
                painter.fillRect(box.x(), box.y(), width, box.height(), QColor(theme.accent))
            painter.setPen(QColor(theme.background if is_match else theme.text))
            painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, text)
            box.setLeft(box.left() + width)


class HitsPanel(QWidget):
    def __init__(self, state: State, bar: FindBar) -> None:
        super().__init__()
        self._state, self._model = state, _Hits(state)
        self._listed: Found | None = None
        self._is_stepping = False
        self.sentence, self.remark, self.pointer = ElidedLabel(), Label(tone="doubt"), Label(role="code", wrap=False)
        self.pointer.setMinimumWidth(1)
        self.list = RowTable(self._model, "Hits")
        self.list.setSelectionMode(RowTable.SelectionMode.ExtendedSelection)
        self.list.setItemDelegateForColumn(3, _Marking(state, self._model, self))
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.setMinimumHeight(24)
        header = self.list.horizontalHeader()
        header.hide()
        header.setSectionResizeMode(3, QHeaderView.ResizeMode.Stretch)
        for at, width in enumerate((290, 90, 170)):
            header.resizeSection(at, width)
        self._moves = button("‹ Previous", lambda: self.go(-1), "link"), button("Next ›", lambda: self.go(1), "link")
        top = row(heading("Found"), self.sentence, *self._moves, button("✕ Clear", bar.dismiss, "link"), spacing=14)
        top.setStretch(1, 1)
        layout = column(top, self.remark, self.pointer, self.list, None, spacing=2, margins=(14, 6, 14, 2))
        layout.setStretch(3, 1000)
        self.setLayout(layout)
        self.hide()
        self.list.selectionModel().currentRowChanged.connect(self._show_hit)
        self.list.clicked.connect(self._show_hit)
        self.list.activated.connect(lambda index: self._show_hit(index, in_transcript=True))
        bar.next_wanted.connect(lambda: self.go(1))
        bar.hits_wanted.connect(self.take_focus)
        state.search.changed.connect(self._refresh)

    def go(self, by: int) -> None:
        """To the next or previous hit, round the ends."""
        if total := len(self._model.hits):
            now = self.list.currentIndex().row()
            index = self._model.index((max(now, 0 if by < 0 else -1) + by) % total, 0)
            self._is_stepping = True
            self.list.setCurrentIndex(index)
            self._is_stepping = False
            self._show_hit(index, in_transcript=self._model.hits[index.row()].position is not None)

    def take_focus(self) -> None:
        self.list.setFocus()
        if not self.list.selectionModel().hasSelection():
            self.list.setCurrentIndex(self._model.index(0, 0))

    def _show_hit(self, index: QModelIndex, _previous: object = None, in_transcript: bool = False) -> None:
        if not index.isValid() or self._is_stepping:
            return
        state, hit = self._state, self._model.hits[index.row()]
        state.select_runs([hit.run], hit.address or (hit.step if hit.step and hit.step <= hit.run.step_count else None))
        if in_transcript:
            state.tab_requested.emit("Transcript")
        if hit.position is not None:
            state.search.hit_shown.emit(hit.position, hit.excerpt.match if hit.excerpt else "")

    def _refresh(self) -> None:
        from viewer.query.syntax import pointing

        search, found = self._state.search, self._state.search.found
        if found is not self._listed:
            self._model.beginResetModel()
            self._listed, self._model.hits = found, found.hits if found else []
            self._model.endResetModel()
        place = f"Column {search.error_column}: " if search.error_column else ""
        if search.is_busy:
            self.sentence.show_text("Searching…")
        elif search.error:
            self.sentence.show_text(f"{place}{search.error}" if place else as_sentence(search.error))
        elif found:
            self.sentence.show_text(_sentence(found, len(self._state.runs)))
        self.remark.show_text(" ".join(_remarks(found)) if found else "")
        self.pointer.show_text(pointing(search.text, search.error_column) if search.error_column else "")
        for label in (self.remark, self.pointer):
            label.setVisible(bool(label.plain))
        for widget in (self.list, *self._moves):
            widget.setVisible(bool(self._model.hits))
        self.setVisible(bool(search.text))

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if isinstance(splitter := self.parent(), QSplitter) and not event.spontaneous():
            sizes, at = splitter.sizes(), splitter.indexOf(self)
            height = min(_HEIGHT, splitter.height() // 5 + 10)
            if sizes[at] < height:
                sizes[0], sizes[at] = sizes[0] + sizes[at] - height, height
                splitter.setSizes(sizes)


def _sentence(found: "Found", total: int) -> str:
    if not found.runs:
        return f"No match in {count(total - len(found.problems), 'run')}."
    runs = f"{len(found.runs):,} of {count(total, 'run')}"
    is_placed = any(hit.excerpt for hit in found.hits)
    text = (
        f"{count(found.hit_count, 'hit')} in {runs}." if is_placed else f"{runs} match{'es' * (len(found.runs) == 1)}."
    )
    text = f"At least {text}" if found.has_more else text
    return text + (f" The first {len(found.hits):,} are listed." if len(found.hits) < found.hit_count else "")


def _remarks(found: "Found") -> list[str]:
    remarks = []
    if found.problems:
        remarks.append(
            f"{count(len(found.problems), 'run')} could not be searched: {one_line(str(found.problems[0]), 300)}."
        )
    if found.unrecorded:
        remarks.append(f"No open run records {listed(found.unrecorded)}. To search for it as text, put it in quotes.")
    return remarks
