"""The commands of an examiner's job, from a key to a handover. Dialogs are imported on first use."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from viewer.gui.workbench import Workbench


def conclude(window: Workbench) -> None:
    from viewer.gui.dialogs.case import ConclusionDialog

    ConclusionDialog(window.state, window).open()


def custody(window: Workbench) -> None:
    from viewer.gui.dialogs.case import CustodyDialog

    CustodyDialog(window.state, window).open()


def make_key(window: Workbench) -> None:
    from viewer.gui.dialogs.keys import NewKeyDialog

    NewKeyDialog(window.state, window).open()


def sign(window: Workbench) -> None:
    from viewer.gui.dialogs.keys import SignDialog

    SignDialog(window.state, window).open()


def hand_over(window: Workbench) -> None:
    from viewer.gui.dialogs.handover import HandoverDialog

    HandoverDialog(window.state, window).open()


def recheck(window: Workbench) -> None:
    """The open handover's own report, or else one that the user chooses."""
    from viewer.gui.dialogs.recheck import RecheckDialog

    if len(window.state.evidence.held().outer_handovers) == 1:
        RecheckDialog(window.state, window, None).open()
    elif name := QFileDialog.getOpenFileName(window, "The report to recheck", "", "Reports (*.pdf *.json)")[0]:
        RecheckDialog(window.state, window, Path(name)).open()
