"""Loads the libraries that the first tree needs, which all at once would stall the window for half a second."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from types import ModuleType

from PySide6 import QtCore, QtGui, QtWidgets

from viewer.gui.kit.jobs import Job
from viewer.gui.sliced_import import SlicedImport

_FOR_DRAWING = (
    "viewer.present.call_table",
    "viewer.effects.history",
    "numpy",
    "numpy.ma",
    "viewer.graph.merge",
    "viewer.graph.layout",
    "viewer.verify.engine",
)
_FOR_WORKING = (
    "deepdiff",
    "viewer.query.filtering",
    "viewer.query.syntax",
    "viewer.report.export",
    "viewer.cohort.study",
    "viewer.present.timeline",
)
_CANVAS = "viewer.gui.canvas.tab"
_CLASSES_AT_A_TIME = 40
_PYQTGRAPH = SlicedImport("pyqtgraph", seconds=0.01)


def _make_classes(module: ModuleType, names: Sequence[str]) -> None:
    for name in names:
        getattr(module, name)


def prepare_drawing(job: Job) -> None:
    """PySide makes each class on first use, and crashes if two threads do, so those steps are the window's."""
    if _CANVAS in sys.modules:
        return
    for name in _FOR_DRAWING:
        import_module(name)
    # pyqtgraph asks for every class.
    for module in (QtCore, QtGui, QtWidgets):
        names = job.in_window(partial(dir, module))
        for start in range(0, len(names), _CLASSES_AT_A_TIME):
            job.in_window(partial(_make_classes, module, names[start : start + _CLASSES_AT_A_TIME]))
    while not job.in_window(_PYQTGRAPH.advance):
        pass
    job.in_window(partial(import_module, _CANVAS))


def prepare_working() -> None:
    for name in _FOR_WORKING:
        import_module(name)
