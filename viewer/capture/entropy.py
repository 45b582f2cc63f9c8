"""Watches for randomness that goes around the seeded generators.

Audit hooks do not fire for most sources, so those are wrapped while any watch is open, along with the names that
modules have already imported them under. A profile function would also see references held elsewhere, but it
slows every call and displaces debuggers. Native code, clocks and other processes cannot be seen.
"""

import os
import random
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cache, partial, wraps
from types import ModuleType
from typing import Any

from viewer.capture.entropy_sites import Bypass, trace
from viewer.capture.importing import when_imported

WATCHED = ("os.urandom", "uuid", "secrets", "random", "numpy.random", "/dev/urandom", "subprocess")
PYTHON_GLOBAL, NUMPY_GLOBAL = "random", "numpy.random"
_DEVICES = ("/dev/urandom", "/dev/random")
_NOT_DRAWS = frozenset({"seed", "getstate", "setstate", "get_state", "set_state"})
_RESCUE_BYTES = 32

Draw = Callable[[], bytes]

_open: list["Watch"] = []
_lock = threading.Lock()
_undo = ExitStack()
_innermost: ContextVar["Watch | None"] = ContextVar("trajscope_watch", default=None)
_excuse: ContextVar[str | None] = ContextVar("trajscope_excuse", default=None)
_is_busy: ContextVar[bool] = ContextVar("trajscope_busy", default=False)


class Watch:
    """Subclasses say what to do about a bypass."""

    def __init__(self, own: str, harmless: Collection[str] = ()) -> None:
        self.own = own
        self.harmless = harmless
        # The process-wide generators that have been given a seed since the watch began.
        self.seeded_globals: set[str] = set()
        self.saw_global_draw = False

    def bypassed(self, bypass: Bypass, draw: Draw | None) -> bytes | None:
        """Where the source gives bytes, `draw` gets them, and any that are returned are used in their place."""
        raise NotImplementedError

    def seeded(self, name: str, seed: Any) -> None:
        """The program seeded a generator by itself."""

    def start(self) -> None:
        with _lock:
            if not _open:
                _install()
            _open.append(self)
        self._outer = _innermost.get()
        self._global_state = random.getstate()
        _innermost.set(self)

    def stop(self) -> None:
        with _lock:
            _open.remove(self)
            is_alone = not _open
            if is_alone:
                _undo.close()
        _innermost.set(self._outer)
        is_explained = self.saw_global_draw or PYTHON_GLOBAL in self.seeded_globals
        if is_alone and not is_explained and random.getstate() != self._global_state:
            note = "the global generator moved, through a reference taken before the watch began"
            self.bypassed(Bypass(PYTHON_GLOBAL, "an unknown place", None, note), None)


@contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


excused = partial(_setting, _excuse)
unwatched = partial(_setting, _is_busy, True)


def _watches() -> list[Watch]:
    """A thread that no watch's context reaches could be working for any of them."""
    if _is_busy.get():
        return []
    innermost = _innermost.get()
    return [innermost] if innermost is not None and innermost in _open else list(_open)


def _report(source: str, draw: Draw | None = None, shared: str | None = None, note: str | None = None) -> bytes | None:
    drawn = None
    for watch in _watches():
        if shared in watch.seeded_globals:
            continue
        with unwatched():
            if bypass := trace(source, sys._getframe(1), watch.own, watch.harmless):
                if reason := note or _excuse.get():
                    bypass = replace(bypass, critical=False, note=reason)
                drawn = watch.bypassed(bypass, draw if drawn is None else partial(bytes, drawn)) or drawn
    return drawn


def _report_seed(name: str, seed: Any) -> None:
    for watch in _watches():
        with unwatched():
            if name in (PYTHON_GLOBAL, NUMPY_GLOBAL):
                watch.seeded_globals.add(name)
            caller = trace(name, sys._getframe(1), watch.own, watch.harmless)
            if caller and (caller.critical or name in watch.seeded_globals):
                watch.seeded(name, seed)


def _byte_source(source: str, real: Callable[..., bytes]) -> Callable[..., bytes]:
    @wraps(real)
    def read(*arguments: Any, **keywords: Any) -> bytes:
        draw = partial(real, *arguments, **keywords)
        return _report(source, draw) or draw()

    return read


def _global_draw(shared: str, name: str, real: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(real)
    def draw(*arguments: Any, **keywords: Any) -> Any:
        if shared == PYTHON_GLOBAL:
            for watch in _open:
                watch.saw_global_draw = True
        _report(f"{shared}.{name}", shared=shared)
        return real(*arguments, **keywords)

    # So that pickle finds it under the name it stands in for.
    draw.__module__, draw.__qualname__ = shared, name
    return draw


def _seed_or_rescue(name: str, seed: Any) -> Any:
    """Without a seed, a watch may draw one itself, so that it can be kept."""
    if seed is not None:
        _report_seed(name, seed)
        return seed
    return _report(f"{name}.seed(None)", lambda: os.urandom(_RESCUE_BYTES))


def _install() -> None:
    _add_hooks()
    real_seed, shared = random.Random.seed, vars(random)["_inst"]

    @wraps(real_seed)
    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        if self is shared:
            for watch in _open:
                watch.saw_global_draw = True
        real_seed(self, _seed_or_rescue(PYTHON_GLOBAL if self is shared else "random.Random", a), version)

    random.Random.seed = seed  # type: ignore[method-assign,assignment,unused-ignore]
    _undo.callback(setattr, random.Random, "seed", real_seed)
    swaps: list[tuple[Any, Any]] = [(random.seed, seed.__get__(shared)), *_global_draws(random, shared)]
    swaps += [
        (getattr(os, name), _byte_source(f"os.{name}", getattr(os, name)))
        for name in ("urandom", "getrandom")
        if hasattr(os, name)
    ]
    _swap(swaps)
    _undo.callback(when_imported(NUMPY_GLOBAL, _install_numpy))


def _install_numpy(module: ModuleType) -> None:
    real_seed = module.seed

    @wraps(real_seed)
    def seed_numpy(seed: Any = None) -> None:
        if seed is None:
            _report(f"{NUMPY_GLOBAL}.seed(None)")
        else:
            _report_seed(NUMPY_GLOBAL, seed)
        with unwatched():
            real_seed(seed)

    aliases = [(getattr(module, name), name) for name in ("sample", "ranf") if hasattr(module, name)]
    _swap(
        [
            (real_seed, seed_numpy),
            *_global_draws(module, module.mtrand._rand),
            *((real, _global_draw(NUMPY_GLOBAL, name, real)) for real, name in aliases),
        ]
    )


def _global_draws(module: ModuleType, shared: object) -> list[tuple[Any, Any]]:
    return [
        (real, _global_draw(module.__name__, name, real))
        for name, real in vars(module).items()
        if getattr(real, "__self__", None) is shared and name not in _NOT_DRAWS
    ]


def _swap(pairs: list[tuple[Any, Any]]) -> None:
    """In every loaded module, under whatever name, until the last watch ends."""
    before = sys.modules.copy()
    changed = _rebind(before.values(), pairs)

    def put_back() -> None:
        since = [module for name, module in sys.modules.copy().items() if before.get(name) is not module]
        _rebind([*changed, *since], [(new, old) for old, new in pairs])

    _undo.callback(put_back)


def _rebind(modules: Iterable[object], pairs: list[tuple[Any, Any]]) -> list[object]:
    by_id = {id(old): new for old, new in pairs}
    kinds = {type(old) for old, _ in pairs}
    changed = []
    for module in modules:
        try:
            # Not `vars`, which would wake a lazily loaded module.
            names = object.__getattribute__(module, "__dict__")
        except AttributeError:
            continue
        if kinds.isdisjoint(map(type, list(names.values()))):
            continue
        found = {name: by_id[id(old)] for name, old in list(names.items()) if type(old) in kinds and id(old) in by_id}
        if found:
            names.update(found)
            changed.append(module)
    return changed


@cache
def _add_hooks() -> None:
    """Once only, because these cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if not _open:
            return
        if event == "open" and isinstance(arguments[0], str | bytes | os.PathLike):
            if (path := os.fsdecode(arguments[0])) in _DEVICES:
                _report(path)
        elif event in ("subprocess.Popen", "os.system", "os.fork"):
            _report(event, note="a child process was started, and what it draws is not watched")

    def forget_seed() -> None:
        # CPython gives a forked child's global generator a new seed from the operating system.
        for watch in _open:
            watch.seeded_globals.discard(PYTHON_GLOBAL)

    sys.addaudithook(hook)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=forget_seed)
