"""A table of any length whose cells are made when they come into sight, and may hold a mark, code and a note."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from viewer.effects.activity import Role
from viewer.effects.effect import Status
from viewer.gui.following import Index, RowTable
from viewer.gui.kit.marks import paint_mark
from viewer.gui.kit.theme import font
from viewer.gui.kit.widgets import tooltip
from viewer.gui.state import State
from viewer.text import visible

_ROLE = Qt.ItemDataRole
# As plain numbers: reading an enum's member is slow.
_DISPLAY, _TIP, _SPOKEN = (role.value for role in (_ROLE.DisplayRole, _ROLE.ToolTipRole, _ROLE.AccessibleTextRole))
_MIDDLE = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
_CUT_END, _CUT_START = Qt.TextElideMode.ElideRight, Qt.TextElideMode.ElideLeft
PADDING = 8
MARK_ROOM = 16
_LONGEST = 2000


class Cell(NamedTuple):
    text: str
    # `ink` and `fill` name colours of the theme.
    ink: str = "text"
    is_code: bool = False
    is_bold: bool = False
    # A path keeps its end where there is no room.
    is_path: bool = False
    role: Role | None = None
    # Muted words that follow the text, and a reviewer's note at the right.
    after: str = ""
    note: str = ""
    fill: str = ""
    tip: str = ""

    @property
    def font(self) -> QFont:
        return font(12 if self.is_code else 13, self.is_bold, self.is_code)

    @property
    def words(self) -> str:
        return "  ".join(filter(None, (self.text, self.after, self.note)))


class Column(NamedTuple):
    title: str
    cell: Callable[[Any], Cell]
    width: int
    # Its share of the room that is left over.
    share: int = 0
    # It is left out of a table narrower than this.
    needs: int = 0


class _Model(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[Any] = ()
        self.columns: Sequence[Column] = ()

    def cell(self, index: Index) -> Cell:
        return self.columns[index.column()].cell(self.rows[index.row()])

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        is_title = role == _DISPLAY and orientation == Qt.Orientation.Horizontal and section < len(self.columns)
        return self.columns[section].title if is_title else None

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _TIP, _SPOKEN):
            return None
        cell = self.cell(index)
        tip = cell.tip or cell.words
        return visible(cell.words) if role != _TIP else tooltip(tip[:_LONGEST]) if tip else None


class _Painter(QStyledItemDelegate):
    def __init__(self, state: State, model: _Model) -> None:
        super().__init__(model)
        self._state, self._model = state, model
        self.is_ruled = True

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        cell, theme, box = self._model.cell(index), self._state.theme, option.rect
        if fill := "selection" if option.state & QStyle.StateFlag.State_Selected else cell.fill:
            painter.fillRect(box, QColor(getattr(theme, fill)))
        elif self.is_ruled:
            painter.fillRect(box.x(), box.bottom(), box.width(), 1, QColor(theme.surface))
        box = box.adjusted(PADDING, 0, -2, 0)
        if cell.role is not None:
            paint_mark(painter, QRectF(box.x(), box.center().y() - 7, 9, 16), cell.role, Status.DONE, theme)
            box.setLeft(box.x() + MARK_ROOM)
        if cell.note:
            painter.setFont(font(12))
            room = min(painter.fontMetrics().horizontalAdvance(cell.note[:300]) + PADDING, box.width() * 2 // 3)
            _write(painter, QRect(box.right() - room, box.y(), room, box.height()), cell.note, theme.accent)
            box.setWidth(box.width() - room - PADDING)
        painter.setFont(cell.font)
        written = _write(painter, box, cell.text, getattr(theme, cell.ink), _CUT_START if cell.is_path else _CUT_END)
        if cell.after:
            painter.setFont(font(12))
            _write(painter, box.adjusted(written + PADDING if written else 0, 0, 0, 0), cell.after, theme.muted)


def _write(painter: QPainter, box: QRect, text: str, ink: str, cut: Qt.TextElideMode = _CUT_END) -> int:
    metrics = painter.fontMetrics()
    shown = metrics.elidedText(visible(text[:_LONGEST]).replace("\n", " "), cut, box.width())
    painter.setPen(QColor(ink))
    painter.drawText(box, _MIDDLE, shown)
    return metrics.horizontalAdvance(shown)


class Grid(RowTable):
    # The user went to a row, by mouse or keys.
    reached = Signal(object)

    def __init__(self, state: State, name: str, is_plain: bool = False) -> None:
        """A plain one has no header and no rules."""
        self._model = _Model()
        super().__init__(self._model, name)
        self._state, self._is_mirroring = state, False
        self.nothing = ""
        painter = _Painter(state, self._model)
        painter.is_ruled = not is_plain
        self.setItemDelegate(painter)
        self.setSelectionMode(RowTable.SelectionMode.SingleSelection)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        # Or it asks about every cell whether its whole column is selected.
        header.setSelectionModel(QItemSelectionModel(self._model, self))
        header.setSectionsClickable(False)
        header.setVisible(not is_plain)
        self.verticalHeader().setMinimumSectionSize(16)
        self.verticalHeader().setDefaultSectionSize(20 if is_plain else 24)
        self.setMinimumHeight(20)
        self.selectionModel().selectionChanged.connect(self._moved)

    @property
    def rows(self) -> Sequence[Any]:
        return self._model.rows

    @property
    def current(self) -> Any:
        return next((self.rows[at] for at in self.selected_rows()), None)

    def show_rows(self, rows: Sequence[Any], columns: Sequence[Column], nothing: str = "") -> None:
        """`nothing` is said where there are no rows."""
        self._model.beginResetModel()
        self._model.rows, self._model.columns, self.nothing = rows, columns, nothing
        self._model.endResetModel()
        self.scrollToTop()
        self._share_width()
        # Or scrolling to a row stops at the old rows' end.
        self.updateGeometries()

    def mirror(self, at: int | None) -> None:
        """Marks the row that was selected elsewhere."""
        if self.selected_rows() == ([] if at is None else [at]):
            return
        self._is_mirroring = True
        if at is None:
            self.clearSelection()
        else:
            index = self._model.index(at, max(self.columnAt(0), 0))
            if not self.viewport().rect().contains(self.visualRect(index).center()):
                self.scrollTo(index, RowTable.ScrollHint.PositionAtCenter)
            self.setCurrentIndex(index)
        self._is_mirroring = False

    def _moved(self) -> None:
        if not self._is_mirroring and (row := self.current) is not None:
            self.reached.emit(row)

    def _share_width(self) -> None:
        room = self.viewport().width()
        shown = [column for column in self._model.columns if column.needs <= self.width()]
        spare = max(room - sum(column.width for column in shown), 0)
        shares = sum(column.share for column in shown) or 1
        for at, column in enumerate(self._model.columns):
            self.setColumnHidden(at, column not in shown)
            self.setColumnWidth(at, column.width + spare * column.share // shares)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._share_width()
        if event.size().height() < event.oldSize().height() and self.selected_rows():
            self.scrollTo(self.currentIndex())

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(self._state.theme.muted))
                box = self.viewport().rect().adjusted(PADDING, 10, -PADDING, 0)
                painter.drawText(box, Qt.TextFlag.TextWordWrap, visible(self.nothing))
