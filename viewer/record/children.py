"""Follows a recorded command's Python children, only to notice one that calls a model.

Its call is not recorded, so it leaves word for a gap. In an exact replay it is ended before it sends anything.
"""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from viewer.capture.importing import when_imported
from viewer.record.interpreter import joining, starts_python
from viewer.record.journal import CHILD_CALLED, Journal
from viewer.record.session import Session
from viewer.record.traffic import watch_traffic
from viewer.record.traffic.patching import Patches
from viewer.record.values import Json


def follow_children(folder: str, is_exact: bool) -> None:
    """For the rest of this process's life."""
    patches = Patches(ExitStack())

    def variables(environment: Mapping[str, str]) -> dict[str, str]:
        return joining({"child_of": folder, "is_exact": is_exact}, environment)

    def start_command(real: Callable[..., None], child: Any, *arguments: Any, **keywords: Any) -> None:
        if len(arguments) <= 1 and starts_python(arguments[0] if arguments else keywords.get("args")):
            environment = os.environ if keywords.get("env") is None else keywords["env"]
            keywords["env"] = {**environment, **variables(environment)}
        real(child, *arguments, **keywords)

    def spawn(real: Callable[..., Any], *arguments: Any) -> Any:
        # It takes no environment but the process's own. `os.environ` is left as the program knows it.
        added = variables(os.environ)
        for name, value in added.items():
            os.putenv(name, value)
        try:
            return real(*arguments)
        finally:
            for name in added:
                os.putenv(name, os.environ[name]) if name in os.environ else os.unsetenv(name)

    def follow_workers(module: ModuleType) -> None:
        for kind in (getattr(module, name) for name in ("SpawnProcess", "ForkServerProcess") if hasattr(module, name)):
            kind._Popen = staticmethod(partial(spawn, kind._Popen))

    when_imported("subprocess", lambda module: patches.around(module.Popen, "__init__", start_command))
    when_imported("multiprocessing.context", follow_workers)


class _ChildSession(Session):
    """Writes no events."""

    def __init__(self, folder: Path, is_exact: bool) -> None:
        super().__init__(cast(Journal, None), {"capture": {"root_seed": 0}}, {})
        self._folder = folder
        self._is_exact = is_exact

    def note(self, event: Json) -> None:
        return

    def takes_request(self, is_to_model: bool) -> bool:
        if is_to_model:
            with suppress(OSError):
                (self._folder / CHILD_CALLED).touch()
            if self._is_exact:
                print(
                    "trajscope: a child process was about to call a model, and was ended", file=sys.stderr, flush=True
                )
                os._exit(1)
        return False


def attach_child(settings: Json) -> None:
    watch_traffic(_ChildSession(Path(settings["child_of"]), settings["is_exact"]), is_whole_process=True)
    follow_children(settings["child_of"], settings["is_exact"])
