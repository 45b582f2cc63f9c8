"""Reads and clicks tables and pages of text."""

from PySide6.QtTest import QTest

from tests.gui.driver import LEFT


def cells(view):
    model = view.model()
    return [[model.index(row, at).data() for at in range(model.columnCount())] for row in range(model.rowCount())]


def click_cell(user, view, row, column, twice=False):
    index = view.model().index(row, column)
    view.scrollTo(index)
    QTest.mouseClick(view.viewport(), LEFT, pos=view.visualRect(index).center())
    if twice:
        QTest.mouseDClick(view.viewport(), LEFT, pos=view.visualRect(index).center())
    user.settle()


def click_link(user, page, text):
    cursor = page.document().find(text)
    cursor.setPosition(cursor.selectionStart() + 2)
    QTest.mouseClick(page.viewport(), LEFT, pos=page.cursorRect(cursor).center())
    user.settle()
