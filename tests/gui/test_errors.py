"""An error dialog never shows evidence, though the text of an unexpected error often quotes some."""

import sys

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMessageBox

from viewer.gui.app import report_errors_in

EVIDENCE = "card 4111-1111"


def in_a_job(user):
    user.state.jobs.start("Counting", lambda job: int(EVIDENCE))
    user.settle()
    user.failures.pop()


def in_a_handler(user):
    report_errors_in(user.window)
    QTimer.singleShot(0, lambda: int(EVIDENCE))
    user.settle()


@pytest.mark.parametrize("fail", [in_a_job, in_a_handler])
def test_a_bug_is_shown_by_its_kind_and_place_only(user, fail, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    fail(user)
    box = user.dialog(QMessageBox)
    assert "ValueError" in box.text() and "test_errors.py" in box.detailedText()
    assert EVIDENCE not in box.text() + box.detailedText()
