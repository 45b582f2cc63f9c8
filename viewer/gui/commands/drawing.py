"""Saves the graph, or the comparison where that is in front, as SVG."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from viewer.files.atomic import write_atomically
from viewer.gui.kit.jobs import Job
from viewer.gui.workbench import Workbench
from viewer.seal.protection import refuse_writing_into_evidence


def save_svg(w: Workbench) -> None:
    state = w.state
    pair = state.selection.pair if w.tabs.tabText(w.tabs.currentIndex()) == "Compare" else None
    graph = w.graph(show=pair is None)
    name = "comparison.svg" if pair else "graph.svg"
    if not (chosen := QFileDialog.getSaveFileName(w, "Save as SVG", name, "SVG (*.svg)")[0]):
        return
    path, places = Path(chosen), state.evidence.places(state.verdicts.request.target)
    matching, theme, canvas = state.matching, state.theme, graph.canvas
    lead = graph.headline.plain, graph.details.plain
    shown = canvas.index.scene, *lead, replace(canvas.item.look, hovered=None), canvas.camera.stretch

    def work(job: Job) -> None:
        from viewer.report.render.comparison_svg import pair_svg
        from viewer.report.render.svg import scene_svg

        refuse_writing_into_evidence(path, places=places)
        write_atomically(path, job.call(pair_svg, *pair, matching, theme) if pair else scene_svg(*shown))

    state.jobs.start("Saving the SVG", work, lambda _: state.said.emit(f"Saved {path.name}."))
