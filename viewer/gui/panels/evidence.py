"""The left pane: tasks and their runs, with outcome, seal and verdict."""

import sys

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QModelIndex, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTreeView, QWidget

from viewer.graph.names import bare_model, short_names, task_names
from viewer.graph.tree import Tree
from viewer.gui.following import MANY_RUNS, next_turn, show_selected
from viewer.gui.freshness import STALE
from viewer.gui.kit.theme import FADED, font, tone_of
from viewer.gui.kit.widgets import column, heading
from viewer.gui.models.evidence import EvidenceModel, Index
from viewer.gui.state import State
from viewer.model.run import Integrity, Run
from viewer.text import count, one_line

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_MOST_RUNS_EXPANDED = 40
# A larger selection is marked only where the list is scrolled to, at its start.
_MOST_MIRRORED, _START_MIRRORED = 500, 100
_AFTER_A_REPAINT_MS = 20
# The margins, the outcome mark and the number of steps.
_BESIDE_NAME = 118
_LINE = 17
# The margins, the arrow and the number of runs.
_BESIDE_TITLE = 60
# In characters. A longer title loses what it shares with the others.
_TITLE_LINE = 26
_SEALS = {Integrity.INTACT: "sealed", Integrity.BROKEN: "seal broken", Integrity.UNSEALED: "unsealed"}


class _Rows(QStyledItemDelegate):
    def __init__(self, state: State, model: EvidenceModel, view: QTreeView) -> None:
        super().__init__(view)
        self._state, self._model, self._view = state, model, view
        # For each task, the width of its longest name, and the short names.
        self.names: dict[Tree, tuple[int, dict[Run, str]]] = {}
        self.titles: dict[Tree, str] = {}
        self.has_several_models = self.has_seals = False

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        item = self._model.item(index)
        if isinstance(item, Tree):
            return QSize(100, 30 + _LINE * self._has_two_lines(item))
        return QSize(100, 28 + _LINE * (any(self._remarks(item)) + bool(self._state.verdicts.checked_at(item))))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        item, theme, box = self._model.item(index), self._state.theme, option.rect.adjusted(6, 1, -6, -1)
        painter.save()
        painter.fillRect(option.rect, QColor(theme.background))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        is_selected = bool(option.state & QStyle.StateFlag.State_Selected)
        has_focus = bool(option.state & QStyle.StateFlag.State_HasFocus)
        if is_selected or has_focus or item is self._state.tree:
            painter.setPen(QColor(theme.accent) if has_focus else Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.selection if is_selected else theme.surface))
            painter.drawRoundedRect(box, 6, 6)
        if not (is_selected or self._state.search.narrow(list(item.runs) if isinstance(item, Tree) else [item])):
            painter.setOpacity(FADED)
        if isinstance(item, Tree):
            self._paint_tree(painter, box.adjusted(8, 0, -8, 0), item, self._view.isExpanded(index))
        else:
            self._paint_run(painter, box.adjusted(18, 2, -8, 0), item)
        painter.restore()

    def _paint_tree(self, painter: QPainter, box: QRect, tree: Tree, is_expanded: bool) -> None:
        theme = self._state.theme
        is_broken = any(run.integrity is Integrity.BROKEN for run in tree.runs)
        found = len(self._state.search.narrow(list(tree.runs)))
        runs = f"{found:,} of {len(tree.runs):,}" if found < len(tree.runs) else f"{len(tree.runs):,}"
        line = QRect(box.left(), box.top(), box.width(), 28)
        if found < len(tree.runs) or (len(tree.runs) > 1 and not is_expanded):
            _write_right(painter, line, runs, theme.muted)
        if is_broken and not is_expanded:
            _write_right(painter, line, "seal broken", theme.bad)
        _write(painter, line, "▾" if is_expanded else "▸", theme.muted, 13)
        line.adjust(12, 0, 0, 0)
        title = self._title(tree)
        for text in _two_lines(title, line.width()) if self._has_two_lines(tree) else [title]:
            _write(painter, line, text, theme.text, 12, bold=True)
            line = QRect(line.left(), line.top() + _LINE, box.right() - line.left(), line.height())

    def _has_two_lines(self, tree: Tree) -> bool:
        if len(title := self._title(tree)) <= _TITLE_LINE:
            return False
        return QFontMetrics(font(12, bold=True)).horizontalAdvance(title) > self._view.width() - _BESIDE_TITLE

    def _title(self, tree: Tree) -> str:
        if len(tree.title) <= _TITLE_LINE:
            return one_line(tree.title)
        self.titles = self.titles or task_names(self._state.trees, 2 * _TITLE_LINE - 4)
        return self.titles.get(tree) or one_line(tree.title, 200)

    def _name(self, run: Run) -> str:
        """Whole if every name of its task has room and is its own, so that a task's runs are all named alike."""
        if (tree := self._state.tree_of(run)) is None:
            return _whole_name(run)
        if tree not in self.names:
            widest = QFontMetrics(font(13)).horizontalAdvance(max(map(_whole_name, tree.runs), key=len))
            are_distinct = len({run.label for run in tree.runs}) == len(tree.runs)
            self.names[tree] = widest if are_distinct else sys.maxsize, short_names(tree.runs)
        widest, short = self.names[tree]
        return _whole_name(run) if widest <= self._view.viewport().width() - _BESIDE_NAME else short[run]

    def _paint_run(self, painter: QPainter, box: QRect, run: Run) -> None:
        theme, summary = self._state.theme, run.summary
        line = QRect(box.left(), box.top(), box.width(), 22)
        _write(painter, line, summary.outcome_mark, theme.tone(tone_of(summary.believed))[0], 13)
        line.adjust(20, 0, 0, 0)
        below = line.translated(0, 19).adjusted(0, 0, 0, -2)
        name = self._name(run)
        if QFontMetrics(font(13)).horizontalAdvance(name) <= self._view.viewport().width() - _BESIDE_NAME:
            _write_right(painter, line, count(run.step_count, "step"), theme.muted)
        _write(painter, line, name, theme.text, 13)
        result = self._state.verdicts.furthest(run)
        remark, seal = self._remarks(run)
        second = QRect(below)
        _write_right(painter, second, seal, theme.bad if seal == _SEALS[Integrity.BROKEN] else theme.muted, 11)
        _write(painter, second, remark, theme.muted, 11)
        below.translate(0, _LINE if remark or seal else 0)
        if result:
            text = f"{result.verdict.mark} {result.verdict} · {result.signer}"
            _write(painter, below, text, theme.tone(tone_of(result.verdict))[0], 11)
        elif self._state.verdicts.is_stale(run):
            _write(painter, below, f"? {STALE}", theme.tone("doubt")[0], 11)

    def _remarks(self, run: Run) -> tuple[str, str]:
        """The model and the seal, each left out where it would be the same on every row."""
        result = self._state.verdicts.furthest(run)
        integrity = result.integrity if result else run.integrity
        remark = bare_model(run) if self.has_several_models else ""
        if result and result.step < result.step_count:
            remark = f"up to step {result.step}:" if result.step else "at the start:"
        elif remark and self._name(run).startswith(remark):
            remark = ""
        return remark, _SEALS[integrity] if self.has_seals else ""


def _two_lines(text: str, room: int) -> list[str]:
    """Broken after the last word that fits."""
    width = QFontMetrics(font(12, bold=True)).horizontalAdvance
    fitting = next((end for end in range(len(text), 0, -1) if width(text[:end]) <= room), 0)
    word_ends = [at + 1 for at in range(fitting // 2, fitting) if not text[at].isalnum()]
    end = fitting if fitting == len(text) or not word_ends else word_ends[-1]
    return [text[:end], text[end:].lstrip()]


def _whole_name(run: Run) -> str:
    return one_line(run.label if run.id == run.recorded_id else f"{run.label}@{run.content_sha256[:6]}", 200)


def _write(painter: QPainter, box: QRect, text: str, colour: str, size: int, bold: bool = False) -> None:
    painter.setFont(font(size, bold))
    painter.setPen(QColor(colour))
    painter.drawText(box, _LEFT, painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, box.width()))


def _write_right(painter: QPainter, box: QRect, text: str, colour: str, size: int = 12) -> None:
    """Takes the room it uses off the box."""
    painter.setFont(font(size))
    painter.setPen(QColor(colour))
    painter.drawText(box, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, text)
    box.adjust(0, 0, -painter.fontMetrics().horizontalAdvance(text) - 8, 0)


class EvidencePanel(QWidget):
    menu_requested = Signal(QPoint)

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._is_mirroring = False
        self.model = EvidenceModel(self)
        self.view = view = QTreeView()
        self._rows = _Rows(state, self.model, view)
        view.setProperty("role", "bare")
        view.setAccessibleName("Tasks and runs")
        view.setModel(self.model)
        view.setItemDelegate(self._rows)
        view.setHeaderHidden(True)
        view.setIndentation(0)
        view.setExpandsOnDoubleClick(False)
        view.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        view.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        title = column(heading("Evidence"), margins=(14, 12, 0, 2))
        self.setLayout(column(title, view))
        view.selectionModel().selectionChanged.connect(self._chosen)
        view.clicked.connect(self._clicked)
        view.doubleClicked.connect(self._double_clicked)
        view.customContextMenuRequested.connect(lambda at: self.menu_requested.emit(view.viewport().mapToGlobal(at)))
        state.trees_changed.connect(self._show_trees)
        self._later = next_turn(self, self._mirror)
        self._later.setInterval(_AFTER_A_REPAINT_MS)
        state.selection_changed.connect(self._mirror_soon)
        state.tree_shown.connect(view.viewport().update)
        state.search.changed.connect(view.viewport().update)
        state.verdicts.changed.connect(self._show_verdicts)

    def _show_trees(self) -> None:
        state, scrolled = self._state, self.view.verticalScrollBar().value()
        self._rows.names.clear()
        self._rows.titles.clear()
        self._rows.has_several_models = len({run.summary.model for run in state.runs}) > 1
        self._rows.has_seals = any(run.integrity is not Integrity.UNSEALED for run in state.runs)
        self.model.show_trees(state.trees)
        if len(state.runs) <= _MOST_RUNS_EXPANDED:
            self.view.expandAll()
        elif state.tree:
            self.view.expand(self.model.index_of(state.tree))
        self.view.verticalScrollBar().setValue(scrolled)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._rows.titles and event.size().width() != event.oldSize().width():
            self.view.scheduleDelayedItemsLayout()

    def _show_verdicts(self) -> None:
        # A verdict makes a row taller, but laying out asks the model about every row, so it is not done in this turn.
        self.view.scheduleDelayedItemsLayout()
        self.view.viewport().update()

    def _clicked(self, index: QModelIndex) -> None:
        if isinstance(self.model.item(index), Tree):
            is_on_arrow = self.view.viewport().mapFromGlobal(self.cursor().pos()).x() in range(28)
            self.view.setExpanded(index, not (is_on_arrow and self.view.isExpanded(index)))

    def _double_clicked(self, index: QModelIndex) -> None:
        if isinstance(self.model.item(index), Tree):
            self.view.collapse(index)
        else:
            self._state.tab_requested.emit("Transcript")

    def _chosen(self) -> None:
        if self._is_mirroring:
            return
        items = [self.model.item(index) for index in self.view.selectionModel().selectedIndexes()]
        self._is_mirroring = True
        if len(items) == 1 and isinstance(items[0], Tree):
            self._state.show_tree(items[0])
        else:
            runs = (run for item in items for run in (item.runs if isinstance(item, Tree) else [item]))
            # Going from one run to another keeps the step, so that the same place can be read in each.
            self._state.select_runs(list(dict.fromkeys(runs)), self._state.selection.step if len(items) == 1 else None)
        self._is_mirroring = False

    def _mirror_soon(self) -> None:
        """Scrolling to a run lays out the rows, which on top of the rest of a large selection would stall."""
        if len(self._state.selection.runs) > MANY_RUNS and not self._is_mirroring:
            self._later.start()
        else:
            self._later.stop()
            self._mirror()

    def _mirror(self) -> None:
        if self._is_mirroring:
            return
        state, wanted = self._state, QItemSelection()
        runs = state.selection.pair if state.selection.nodes and state.selection.pair else state.selection.runs
        indexes = [
            self.model.index_of(tree, tree.runs.index(run))
            for run in (runs if len(runs) <= _MOST_MIRRORED else runs[:_START_MIRRORED])
            if (tree := state.tree_of(run))
        ]
        for index in indexes:
            wanted.select(index, index)
        self._is_mirroring = True
        show_selected(self.view, wanted)
        if indexes:
            self.view.selectionModel().setCurrentIndex(indexes[0], QItemSelectionModel.SelectionFlag.NoUpdate)
            self.view.scrollTo(indexes[0])
        self._is_mirroring = False
