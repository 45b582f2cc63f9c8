"""Imports a large package a slice at a time, for one that has to be imported on the window's thread.

A slice runs the package's `__init__` from the top, and stops it at one of its own imports once time is up. Submodules
that were finished are kept, so each slice gets further. Between slices none of it is in `sys.modules`, so an ordinary
import meanwhile finds nothing half made.

At once, pyqtgraph stalls the window for 125 ms of CPU time, where the goal is 100; its longest slice takes 20 ms.
"""

import sys
import time
from importlib.util import find_spec, module_from_spec
from types import FrameType, ModuleType


class _TimeIsUp(BaseException):
    pass


class SlicedImport:
    def __init__(self, name: str, seconds: float) -> None:
        self._name, self._seconds = name, seconds
        self._made: dict[str, ModuleType] = {}
        self._deadline: float | None = None

    def advance(self) -> bool:
        """Whether the package is now imported."""
        if self._name in sys.modules:
            return True
        spec = find_spec(self._name)
        if spec is None or spec.loader is None:
            raise ModuleNotFoundError(f"No module named {self._name!r}")
        package = self._made.get(self._name) or module_from_spec(spec)
        sys.modules.update(self._made | {self._name: package})
        self._made, self._deadline = {self._name: package}, None
        # Never changed in place: another thread that is going through the list would skip a finder.
        sys.meta_path = [self, *sys.meta_path]
        try:
            spec.loader.exec_module(package)
        except BaseException as error:
            own = [name for name in list(sys.modules) if name.partition(".")[0] == self._name]
            self._made = {name: sys.modules.pop(name) for name in own}
            if not isinstance(error, _TimeIsUp):
                raise
        finally:
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        return self._name in sys.modules

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        """Finds nothing. It is asked about every module that is not imported yet, and so can stop the slice."""
        if name.startswith(f"{self._name}.") and self._is_asked_by_package(sys._getframe(1)):
            # The clock starts at the first new module, so that every slice finishes one.
            if self._deadline is None:
                self._deadline = time.monotonic() + self._seconds
            elif time.monotonic() > self._deadline:
                raise _TimeIsUp

    def _is_asked_by_package(self, frame: FrameType | None) -> bool:
        while frame and "importlib" in frame.f_code.co_filename:
            frame = frame.f_back
        return frame is not None and frame.f_globals is vars(self._made[self._name])
