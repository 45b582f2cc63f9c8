"""Watches for randomness that goes around the seeded generators.

Audit hooks do not fire for most sources, so those are wrapped while any watch is open, along with the names that
modules have already imported them under. A profile function would also see references held elsewhere, but it
slows every call and displaces debuggers. Native code and other processes cannot be seen, so a child process, a seed
from the clock and a generator that threads share are reported as open questions.
"""

import os
import random
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cache, partial, wraps
from types import ModuleType
from typing import Any

from viewer.capture.children import draws_nothing
from viewer.capture.entropy_sites import Bypass, trace, trace_child, trace_clock
from viewer.capture.importing import when_imported
from viewer.capture.rebinding import swap_everywhere
from viewer.capture.sharing import Turns

WATCHED = ("os.urandom", "uuid", "secrets", "random", "numpy.random", "/dev/urandom", "subprocess")
PYTHON_GLOBAL, NUMPY_GLOBAL = "random", "numpy.random"
NUMPY_DEFAULT = "numpy.random.default_rng"
_DEVICES = ("/dev/urandom", "/dev/random")
_NOT_DRAWS = frozenset({"seed", "getstate", "setstate", "get_state", "set_state"})
_RESCUE_BYTES = 32
# The audit events that start a command, and which of their arguments it is.
_COMMANDS = {"subprocess.Popen": 1, "os.system": 0, "os.posix_spawn": 1, "os.spawn": 2}
UNWATCHED_CHILD = "a child process was started, and what it draws is not watched"
_RACED = "several threads or tasks draw from it, so their timing decides who gets which draw"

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
        self.turns = {name: Turns() for name in (PYTHON_GLOBAL, NUMPY_GLOBAL)}
        # For each of those, the first draw that can have steered the run; None once a race for it is reported.
        self.steering: dict[str, Bypass | None] = {}

    def bypassed(self, bypass: Bypass, draw: Draw | None) -> bytes | None:
        """Where the source gives bytes, `draw` gets them, and any that are returned are used in their place."""
        raise NotImplementedError

    def seeded(self, name: str, seed: Any) -> None:
        """The program seeded a generator by itself."""

    def is_in_call(self) -> bool:
        """Whether the program is inside a call whose result is recorded, where a command is part of the world."""
        return False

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
        if shared and shared in watch.seeded_globals:
            _take_turn(watch, shared, source)
            continue
        with unwatched():
            if bypass := trace(source, sys._getframe(1), watch.own, watch.harmless):
                if reason := note or _excuse.get():
                    bypass = replace(bypass, critical=False, note=reason)
                drawn = watch.bypassed(bypass, draw if drawn is None else partial(bytes, drawn)) or drawn
    return drawn


def _take_turn(watch: Watch, shared: str, source: str) -> None:
    watch.turns[shared].take()
    if shared not in watch.steering and not _excuse.get():
        drawer = trace(source, sys._getframe(1), watch.own, watch.harmless)
        if drawer and drawer.critical is not False:
            watch.steering[shared] = drawer
    if watch.turns[shared].is_raced and (drawer := watch.steering.get(shared)):
        watch.steering[shared] = None
        with unwatched():
            watch.bypassed(replace(drawer, critical=None, note=_RACED), None)


def _report_doubt(find: Callable[[Watch], Bypass | None]) -> None:
    """Of something that may have steered the run, which is as much as can be told."""
    for watch in _watches():
        with unwatched():
            if bypass := find(watch):
                reason = _excuse.get()
                watch.bypassed(replace(bypass, critical=False, note=reason) if reason else bypass, None)


def _report_child(source: str, command: Any = None) -> None:
    """Without a command, the child runs the program's own code."""

    def find(watch: Watch) -> Bypass | None:
        found = trace_child(source, sys._getframe(), watch.own, watch.harmless)
        is_harmless = command is not None and (watch.is_in_call() or draws_nothing(command))
        critical = False if is_harmless or (found and found.critical is False) else None
        return found and replace(found, critical=critical, note=UNWATCHED_CHILD)

    _report_doubt(find)


def _report_clock(name: str, seed: Any) -> None:
    _report_doubt(lambda watch: trace_clock(name, seed, sys._getframe(), watch.own, watch.harmless))


def _report_seed(name: str, seed: Any) -> None:
    _report_clock(name, seed)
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
        elif a is not None and type(self) is random.Random and _watches():
            _watch_sharing(self)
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
    _undo.callback(when_imported("uuid", _install_uuid))
    _undo.callback(when_imported("ssl", _install_ssl))
    _undo.callback(when_imported("multiprocessing.process", _install_multiprocessing))


def _install_uuid(module: ModuleType) -> None:
    """The other versions are either hashes, or draw from `os.urandom`."""
    real = module.uuid1

    @wraps(real)
    def uuid1(*arguments: Any, **keywords: Any) -> Any:
        _report("uuid.uuid1")
        with unwatched():
            return real(*arguments, **keywords)

    _swap([(real, uuid1)])


def _install_ssl(module: ModuleType) -> None:
    _swap([(module.RAND_bytes, _byte_source("ssl.RAND_bytes", module.RAND_bytes))])


def _watch_sharing(generator: random.Random) -> None:
    """For one that the program seeded by itself. Its other methods all draw through these two."""
    draw = _taking_turns("random.Random")
    for name in ("random", "getrandbits"):
        vars(generator)[name] = partial(draw, getattr(random.Random, name), generator)


def _taking_turns(source: str) -> Callable[..., Any]:
    """Makes the draws of one generator, and reports once if they race."""
    turns = Turns()

    def race(watch: Watch) -> Bypass | None:
        drawer = trace(source, sys._getframe(), watch.own, watch.harmless)
        return replace(drawer, critical=None, note=_RACED) if drawer and drawer.critical is not False else None

    def draw(real: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        if _open and not turns.is_raced:
            turns.take()
            if turns.is_raced:
                _report_doubt(race)
        return real(*arguments, **keywords)

    return draw


def _watched_numpy(generator: Any) -> Any:
    """The compiled class takes no attributes, so a subclass of the same name draws from the same stream."""
    kind: type = type(generator)
    watched, draw = _open_subclass(kind)(generator.bit_generator), _taking_turns(NUMPY_DEFAULT)
    for name, real in vars(kind).items():
        if not name.startswith("_") and callable(real):
            vars(watched)[name] = partial(draw, getattr(generator, name))
    return watched


@cache
def _open_subclass(kind: type) -> type:
    return type(kind.__name__, (kind,), {})


def _install_multiprocessing(module: ModuleType) -> None:
    """No audit event tells of a child that is spawned. One that is forked keeps the watch."""
    real_start = module.BaseProcess.start

    @wraps(real_start)
    def start(self: Any) -> None:
        real_start(self)
        if getattr(self._popen, "method", None) != "fork":
            _report_child("multiprocessing")

    module.BaseProcess.start = start
    _undo.callback(setattr, module.BaseProcess, "start", real_start)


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

    real_default = module.default_rng

    @wraps(real_default)
    def default_rng(seed: Any = None) -> Any:
        if seed is None:
            return real_default()
        _report_seed(NUMPY_DEFAULT, seed)
        with unwatched():
            made = real_default(seed)
        return _watched_numpy(made) if made is not seed and _watches() else made

    # numpy's generators are compiled classes, which cannot be wrapped, but each passes its seed through this.
    if real_coerce := getattr(module.bit_generator, "_coerce_to_uint32_array", None):

        def coerce(seed: Any) -> Any:
            if isinstance(seed, int):
                _report_clock("numpy.random.SeedSequence", seed)
            return real_coerce(seed)

        module.bit_generator._coerce_to_uint32_array = coerce
        _undo.callback(setattr, module.bit_generator, "_coerce_to_uint32_array", real_coerce)

    aliases = [(getattr(module, name), name) for name in ("sample", "ranf") if hasattr(module, name)]
    _swap(
        [
            (real_seed, seed_numpy),
            (real_default, default_rng),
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
    """Until the last watch ends."""
    _undo.callback(swap_everywhere(pairs))


@cache
def _add_hooks() -> None:
    """Once only, because these cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if not _open:
            return
        if event == "open" and isinstance(arguments[0], str | bytes | os.PathLike):
            if (path := os.fsdecode(arguments[0])) in _DEVICES:
                _report(path)
        elif event in _COMMANDS:
            _report_child(event, arguments[_COMMANDS[event]])
        elif event == "os.fork":
            _report(event, note="a forked child keeps the watch, and leaves a gap if it draws")

    def forget_seed() -> None:
        # CPython gives a forked child's global generator a new seed from the operating system. numpy's keeps its
        # place, so that which child gets which work decides the draws.
        for watch in _open:
            watch.seeded_globals.clear()

    sys.addaudithook(hook)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=forget_seed)
