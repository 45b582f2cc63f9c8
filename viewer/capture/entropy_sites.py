"""Says who asked for entropy, and whether that can have steered the run."""

import ast
import inspect
import re
import sys
from collections.abc import Collection
from dataclasses import dataclass
from types import FrameType

from viewer.capture.seed_origin import call_at, callee_of, is_from_clock

# These only pass a request on, so the caller is whoever called them.
_CONDUITS = frozenset({"os", "random", "secrets", "uuid", "pathlib", "pathlib._local", "subprocess"})
_OWN_MODULES = ("viewer.capture.", "viewer.record.", "viewer.files.", "viewer.seal.")
# Libraries whose draws are for idempotency keys, retry jitter, boundaries and trace ids.
_PLUMBING = frozenset(
    {"openai", "anthropic", "botocore", "backoff", "tenacity", "opentelemetry", "sentry_sdk", "numpy", "_pytest"}
    | {"aiohttp", "anyio", "h2", "httpcore", "httpcore2", "httpx", "httpx2", "requests", "urllib3", "websockets"}
)
_NUMPY_SEEDERS = frozenset(
    {"default_rng", "RandomState", "SeedSequence", "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"}
)
_UNKNOWN = object()
_STARTERS = ("multiprocessing", "concurrent", "asyncio", "subprocess", "os", "pty")
_HOOKS = ("viewer.capture.entropy", "viewer.record.children", "viewer.record.traffic.patching")
BY_LIBRARY = "drawn by the library"
_FROM_CLOCK = "its seed comes from the clock or the process, so another run gets another"


@dataclass(frozen=True)
class Bypass:
    source: str
    # A file and line, without the folders above its package.
    site: str
    # None where that cannot be told.
    critical: bool | None
    note: str

    def __str__(self) -> str:
        return f"{self.source} at {self.site}"


def trace(source: str, frame: FrameType | None, own: str, harmless: Collection[str]) -> Bypass | None:
    """None if the recorder itself asked. `own` is the user's package, which may be installed like a library."""
    while frame and ((module := _module_of(frame)) in _CONDUITS or module == "viewer.capture.entropy"):
        if module in ("secrets", "uuid"):
            source = f"{module}.{frame.f_code.co_name}"
        elif module == "random" and source == "os.urandom":
            source = "random.SystemRandom"
        frame = frame.f_back
    if frame is None:
        return Bypass(source, "native code", None, "no Python code made this call")
    if module.startswith(_OWN_MODULES):
        return None
    site = _site(frame, module)
    if source == "random.SystemRandom" and (call := call_at(frame.f_code, frame.f_lasti)):
        callee = callee_of(call)
        source = f"numpy.random.{callee}" if callee in _NUMPY_SEEDERS else source
        # Given a seed, RandomState still reads OS entropy, and then throws it away.
        if callee == "RandomState" and (seed := _first_argument(call, frame)) is not None:
            if seed is _UNKNOWN:
                return Bypass(source, site, None, "whether its seed was None cannot be told")
            if is_from_clock(seed, frame):
                return Bypass(source, site, None, _FROM_CLOCK)
            return Bypass(source, site, False, "numpy discards it, because a seed was given")
    if any(name in (site, site.rpartition(":")[0]) or f"{module}.".startswith(f"{name}.") for name in harmless):
        return Bypass(source, site, False, "declared harmless")
    return Bypass(source, site, *_weigh(frame, module.partition(".")[0], own))


def trace_child(source: str, frame: FrameType | None, own: str, harmless: Collection[str]) -> Bypass | None:
    """Past the modules that start a process on their caller's behalf."""
    while frame and frame.f_back and _is_starter(_module_of(frame)):
        frame = frame.f_back
    return trace(source, frame, own, harmless)


def _is_starter(module: str) -> bool:
    return module in _HOOKS or module.partition(".")[0] in _STARTERS


def trace_clock(
    source: str, seed: object, frame: FrameType | None, own: str, harmless: Collection[str]
) -> Bypass | None:
    """None unless the seed is the time or the process id, by its value or by how the program worked it out."""
    while frame and (_module_of(frame) in _CONDUITS or _module_of(frame) == "viewer.capture.entropy"):
        frame = frame.f_back
    found = frame and trace(source, frame, own, harmless)
    if not (frame and found) or found.critical is False or not is_from_clock(seed, frame):
        return None
    return Bypass(source, found.site, None, _FROM_CLOCK)


def _weigh(frame: FrameType, package: str, own: str) -> tuple[bool | None, str]:
    is_installed = re.search(r"[/\\](site|dist)-packages[/\\]", frame.f_code.co_filename)
    if package == own or not (is_installed or package in sys.stdlib_module_names):
        return True, "drawn by the program's own code"
    if package in sys.stdlib_module_names or package in _PLUMBING:
        return False, f"drawn by {package} for its own housekeeping"
    if _is_importing(frame):
        return False, f"drawn while {package} was being imported"
    return None, f"{BY_LIBRARY} {package}, which may or may not act on it"


def _is_importing(frame: FrameType | None) -> bool:
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    if frame is None or frame.f_back is None:
        return False
    # A runner's own top level is module code too, and the whole program runs below it.
    return "importlib._bootstrap" in frame.f_back.f_code.co_filename and "-packages" in frame.f_code.co_filename


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _site(frame: FrameType, module: str) -> str:
    parts = re.split(r"[/\\]", frame.f_code.co_filename)
    depth = module.count(".") + 1 + (parts[-1] == "__init__.py")
    return f"{'/'.join(parts[-depth:])}:{frame.f_lineno}"


def _first_argument(call: ast.Call, frame: FrameType) -> object:
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    return _value_of(given[0], frame) if given else None


def _value_of(node: ast.expr, frame: FrameType) -> object:
    """Without running any of the program's code."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.Name):
        return frame.f_locals.get(node.id, frame.f_globals.get(node.id, _UNKNOWN))
    if isinstance(node, ast.Attribute):
        found = inspect.getattr_static(_value_of(node.value, frame), node.attr, _UNKNOWN)
        return _UNKNOWN if hasattr(type(found), "__get__") else found
    return node if isinstance(node, ast.BinOp | ast.List | ast.Tuple) else _UNKNOWN
