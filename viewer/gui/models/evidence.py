"""Tasks and their runs, as a two-level model."""

from typing import Any

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QObject, QPersistentModelIndex, Qt

from viewer.graph.tree import Tree
from viewer.gui.kit.widgets import tooltip
from viewer.model.run import Run
from viewer.text import count, one_line

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
# A run's index carries its tree's row plus one.
_IS_TREE = 0
_TREES_AT_A_TIME = 100


class EvidenceModel(QAbstractItemModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._trees: list[Tree] = []
        self._rows: dict[Tree, int] = {}
        # The view asks about every row it is told of, so tasks are handed over as it scrolls.
        self._offered = _TREES_AT_A_TIME

    def show_trees(self, trees: list[Tree]) -> None:
        self.beginResetModel()
        self._trees = trees
        self._rows = {tree: at for at, tree in enumerate(trees)}
        self.endResetModel()

    def item(self, index: Index) -> Tree | Run:
        owner = index.internalId()
        return self._trees[index.row()] if owner == _IS_TREE else self._trees[owner - 1].runs[index.row()]

    def index_of(self, tree: Tree, row: int | None = None) -> QModelIndex:
        at = self._rows[tree]
        self._offer(at + 1)
        return self.createIndex(at, 0, _IS_TREE) if row is None else self.createIndex(row, 0, at + 1)

    def index(self, row: int, column: int, parent: Index = _ROOT) -> QModelIndex:
        owner = parent.row() + 1
        rows = self.rowCount(parent) if owner else min(len(self._trees), self._offered)
        return QModelIndex() if column or not 0 <= row < rows else self.createIndex(row, 0, owner)

    def parent(self, index: Index = _ROOT) -> QModelIndex:  # type: ignore[override]
        owner = index.internalId()
        return self.createIndex(owner - 1, 0, _IS_TREE) if index.isValid() and owner != _IS_TREE else QModelIndex()

    def rowCount(self, parent: Index = _ROOT) -> int:
        if not parent.isValid():
            return min(len(self._trees), self._offered)
        return len(self._trees[parent.row()].runs) if parent.internalId() == _IS_TREE else 0

    def hasChildren(self, parent: Index = _ROOT) -> bool:
        return parent.internalId() == _IS_TREE and bool(self._trees)

    def canFetchMore(self, parent: Index) -> bool:
        return not parent.isValid() and self._offered < len(self._trees)

    def fetchMore(self, parent: Index) -> None:
        self._offer(self._offered + _TREES_AT_A_TIME)

    def _offer(self, rows: int) -> None:
        rows = min(rows, len(self._trees))
        if rows > self._offered:
            self.beginInsertRows(_ROOT, self._offered, rows - 1)
            self._offered = rows
            self.endInsertRows()

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 1

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        item = self.item(index)
        if role == Qt.ItemDataRole.DisplayRole:
            return one_line(item.title if isinstance(item, Tree) else item.label)
        if role not in (Qt.ItemDataRole.ToolTipRole, Qt.ItemDataRole.AccessibleTextRole):
            return None
        if isinstance(item, Tree):
            lines = [item.title, item.task_id or "", count(len(item.runs), "run")]
        else:
            lines = [
                item.label,
                f"id {item.id}",
                f"outcome {item.summary.outcome_text}",
                item.integrity,
                str(item.provenance.location),
            ]
        text = "\n".join(filter(None, dict.fromkeys(lines)))
        return tooltip(text) if role == Qt.ItemDataRole.ToolTipRole else one_line(text.replace("\n", ", "))
