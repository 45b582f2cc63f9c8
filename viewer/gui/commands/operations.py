"""What the longer commands do. Each asks what it must, then acts on the state. Dialogs are imported on first use."""

from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox

from viewer import __version__
from viewer.case.notes import Kind, Note
from viewer.gui.kit.widgets import copy_text
from viewer.gui.workbench import Workbench
from viewer.load.reference import cite
from viewer.model.run import Run
from viewer.text import count
from viewer.verify.target import Target


def export_pdf(window: Workbench) -> None:
    from viewer.gui.dialogs.export import export_report

    export_report(window.state, window)


def open_found(window: Workbench) -> None:
    from viewer.gui.dialogs.found import FoundDialog

    FoundDialog(window.state, window).open()


def seal(window: Workbench) -> None:
    from viewer.gui.dialogs.seal import SealDialog

    SealDialog(window.state, window).open()


def trusted_keys(window: Workbench) -> None:
    from viewer.gui.dialogs.trust import TrustDialog

    TrustDialog(window.state, window).open()


def masks(window: Workbench) -> None:
    from viewer.gui.dialogs.masks import MasksDialog

    MasksDialog(window.state, window).open()


def palette(window: Workbench) -> None:
    from viewer.gui.dialogs.palette import Palette

    Palette(window.actions(), window).open()


def manual(window: Workbench) -> None:
    from viewer.gui.dialogs.manual import Manual

    Manual(window).show()


def about(window: Workbench) -> None:
    QMessageBox.about(window, "About trajscope", f"trajscope {__version__}\nA forensic viewer for AI-agent runs.")


def copy_fingerprint(window: Workbench) -> None:
    run = window.state.selection.run
    if run and run.provenance.bundle_fingerprint:
        copy_text(run.provenance.bundle_fingerprint)
        window.state.said.emit(f"Copied the bundle's fingerprint, {run.provenance.bundle_fingerprint[:12]}…")


def verify_selection(window: Workbench) -> None:
    state = window.state
    if state.selection.runs:
        state.verdicts.verify(state.selection.verification_points())
    elif state.tree:
        state.select_runs(state.tree.runs)
        state.verdicts.verify(state.selection.verification_points())


def verify_everything(window: Workbench) -> None:
    window.state.verdicts.verify_whole(window.state.runs)


def expect_fingerprint(window: Workbench) -> None:
    verdicts = window.state.verdicts
    question = "Reject runs unless they or their bundle have this fingerprint.\nLeave it empty to stop checking."
    text, is_given = QInputDialog.getText(
        window, "Expected fingerprint", question, text=" ".join(verdicts.request.expected)
    )
    if is_given:
        verdicts.ask_differently(expected=tuple(word.removeprefix("sha256:") for word in text.lower().split()))


def choose_target(window: Workbench, against: str | None) -> None:
    """`against` is `here`, a file, or None for the record itself."""
    from viewer.case.verifying import resolve_target

    state = window.state
    if against is None:
        state.verdicts.ask_differently(target=Target())
        return
    state.jobs.start(
        "Reading the target",
        lambda job: job.call(resolve_target, against),
        lambda target: state.verdicts.ask_differently(target=target),
        key="target",
    )


def target_file(window: Workbench) -> None:
    if path := QFileDialog.getOpenFileName(window, "A manifest, or a file holding one run")[0]:
        choose_target(window, path)


def target_selected_run(window: Workbench) -> None:
    from viewer.case.verifying import target_from_run

    state, run = window.state, window.state.selection.run
    if run:
        state.jobs.start(
            "Reading the target",
            lambda _: target_from_run(run),
            lambda target: state.verdicts.ask_differently(target=target),
            key="target",
        )


def nearest_good_run(window: Workbench) -> None:
    from viewer.compare.nearest import nearest_good_run as nearest

    state, run = window.state, window.state.selection.run
    tree = state.tree_of(run) if run else None
    if run is None or tree is None:
        return

    def show(found: Run | None) -> None:
        if found is None:
            state.said.emit("No other run of this task is known to have succeeded.")
            return
        state.select_runs([run, found])
        state.tab_requested.emit("Compare")

    state.jobs.start(
        "Finding the nearest good run", lambda _: nearest(run, tree.runs, tree.matching), show, key="nearest"
    )


def annotate(window: Workbench, kind: Kind) -> None:
    from viewer.gui.dialogs.notes import NoteDialog

    NoteDialog(window.state, window, kind).open()


def all_notes(window: Workbench) -> None:
    from viewer.gui.dialogs.notes import AllNotes

    AllNotes(window.state, window).show()


def toggle_bookmark(window: Workbench) -> None:
    state = window.state
    run, at = state.selection.place()[0], state.selection.address
    present = tuple(note for note in state.evidence.notes.of(run) if note.kind == "bookmark" and note.address == at)
    state.change_notes(add=() if present else (Note.on(run, at, "bookmark", "", state.author),), remove=present)


def copy_reference(window: Workbench) -> None:
    selection = window.state.selection
    copy_text(cite(selection.place()[0], selection.address))
    window.state.said.emit("Copied a reference that trajscope opens.")


def group(window: Workbench) -> None:
    state, runs = window.state, window.state.selection.runs
    question = f"Draw these {count(len(runs), 'run')} in one tree, named:\n(Leave it empty to ungroup them.)"
    current = state.evidence.groups.get(runs[0].content_sha256, "group")
    name, is_given = QInputDialog.getText(window, "Group by hand", question, text=current)
    if is_given:
        state.group_runs(runs, name.strip() or None)
