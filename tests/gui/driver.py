"""Works the real window with drops, clicks and keys."""

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication

from viewer.graph.scene import Shape
from viewer.gui.dialogs.export import ExportDialog
from viewer.gui.dialogs.notes import NoteDialog
from viewer.gui.kit.widgets import Label

LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
CTRL = Qt.KeyboardModifier.ControlModifier


class Driver:
    def __init__(self, qtbot, window, failures):
        self.qtbot, self.window, self.state = qtbot, window, window.state
        # (title, message, traceback) of each failed job. A test that expects one takes it out.
        self.failures = failures

    def settle(self):
        """Waits until no job is left, including those that finished jobs start."""
        while True:
            self.qtbot.waitUntil(lambda: not self.state.jobs.running, timeout=90_000)
            self.qtbot.wait(5)
            if not self.state.jobs.running:
                return

    def drop(self, *paths, at=None, settle=True):
        """Sent to the native window, where a real drag arrives."""
        data, point = QMimeData(), at or QPoint(700, 400)
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        offered = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
        drop = QDropEvent(QPointF(point), offered, data, LEFT, NO_KEYS)
        for event in (QDragEnterEvent(point, offered, data, LEFT, NO_KEYS), drop):
            QApplication.sendEvent(self.window.windowHandle(), event)
        if settle:
            self.settle()
        return drop

    @property
    def canvas(self):
        return self.window.graph().canvas

    def marks(self, shape):
        return [mark for mark in self.canvas.index.scene.marks if mark.node.shape is Shape(shape)]

    def click_mark(self, mark, modifiers=NO_KEYS):
        self.canvas.camera.reveal(QPointF(mark.x, mark.y))
        self.qtbot.wait(1)
        QTest.mouseClick(self.canvas.viewport(), LEFT, modifiers, self.canvas.screen_point(mark), delay=1)
        self.settle()

    def move_mouse(self, widget, point, buttons=Qt.MouseButton.NoButton, modifiers=NO_KEYS):
        at, no_button = QPointF(point), Qt.MouseButton.NoButton
        move = QMouseEvent(QMouseEvent.Type.MouseMove, at, widget.mapToGlobal(at), no_button, buttons, modifiers)
        QApplication.sendEvent(widget, move)

    def write_note(self, text, kind="note", author=None):
        self.command(kind)
        dialog = self.dialog(NoteDialog)
        QTest.keyClicks(dialog.text, text)
        if author:
            dialog.author.setText(author)
        self.push("Save", dialog)

    def export_pdf(self, path):
        self.window.menus.refresh()
        self.window.commands["export"].trigger()
        dialog = self.dialog(ExportDialog)
        dialog.output.setText(str(path))
        self.push("Export", dialog)
        return path

    def run(self, label):
        return next(run for run in self.state.runs if label in (run.label, run.id))

    def click_run(self, label, modifiers=NO_KEYS):
        run, panel = self.run(label), self.window.evidence
        tree = self.state.tree_of(run)
        index = panel.model.index_of(tree, tree.runs.index(run))
        panel.view.scrollTo(index)
        QTest.mouseClick(panel.view.viewport(), LEFT, modifiers, panel.view.visualRect(index).center())
        self.settle()

    def press(self, keys):
        # With no window manager, nothing hands the focus back when a dialog or a list of completions closes.
        active = QApplication.activeWindow()
        if active is None or not active.isVisible():
            self.window.activateWindow()
            self.qtbot.waitUntil(self.window.isActiveWindow)
        QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(keys))
        self.settle()

    def command(self, name):
        self.window.menus.refresh()
        assert self.window.commands[name].isEnabled(), f"{name} is disabled"
        self.window.commands[name].trigger()
        self.settle()

    def push(self, text, within=None):
        buttons = (within or self.window).findChildren(QAbstractButton)
        QTest.mouseClick(next(b for b in buttons if b.isVisible() and text in b.text()), LEFT)
        self.settle()

    def dialog(self, kind):
        return next(found for found in self.window.findChildren(kind) if found.isVisible())

    def text(self, within=None):
        """Everything that the labels in a pane show."""
        return "\n".join(label.plain for label in (within or self.window).findChildren(Label) if label.isVisible())
