"""Reads from the program's source, without running any of it, whether a seed was worked out from the clock."""

import ast
import linecache
import re
import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from types import CodeType, FrameType

# Calls whose value differs from one run to the next.
_UNREPEATABLE = re.compile(r"(time|perf_counter|monotonic|process_time)(_ns)?|(utc)?now|today|strftime|getp?pid|id")
_CLOCK_UNITS = (1, 1e3, 1e6, 1e9)
_RECENT_SECONDS = 3600
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def is_from_clock(seed: object, frame: FrameType) -> bool:
    """`frame` is giving the seed to a generator."""
    now = time.time()
    if isinstance(seed, int | float) and any(
        (now - _RECENT_SECONDS) * unit <= seed <= (now + _RECENT_SECONDS) * unit for unit in _CLOCK_UNITS
    ):
        return True
    is_found, parameters = _reads_clock(frame.f_code, frame.f_lasti, None, frozenset())
    while parameters and not is_found and (caller := frame.f_back):
        is_found, parameters = _reads_clock(caller.f_code, caller.f_lasti, frame.f_code, parameters)
        frame = caller
    return is_found


@lru_cache(maxsize=256)
def _reads_clock(
    code: CodeType, offset: int, called: CodeType | None, wanted: frozenset[str]
) -> tuple[bool, frozenset[str]]:
    """Whether the call's arguments do, and which of its own function's parameters they come from.

    Given what it `called`, only the arguments for the `wanted` parameters of that count.
    """
    if (call := call_at(code, offset)) is None:
        return False, frozenset()
    module = _parsed(code.co_filename)
    given = _passed_as(call, called, wanted) if called else [*call.args, *call.keywords]
    named = (node for node in ast.walk(module) if isinstance(node, _Function) and node.name == code.co_name)
    own: ast.AST = next((node for node in named if node.lineno >= code.co_firstlineno), ast.Pass())
    pending = [(node, own) for node in given]
    followed: set[tuple[str, ast.AST]] = set()
    while pending:
        expression, scope = pending.pop()
        for node in _bearing_on_seed(expression):
            if isinstance(node, ast.Call) and _UNREPEATABLE.fullmatch(callee_of(node) or ""):
                return True, frozenset()
            if isinstance(node, ast.Name) and (node.id, scope) not in followed:
                followed.add((node.id, scope))
                is_local = node.id in code.co_varnames if scope is own else any(_sources(node.id, scope))
                pending += _sources(node.id, scope if is_local else module)
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return False, frozenset(name for name in parameters if (name, own) in followed)


def _bearing_on_seed(node: ast.AST) -> Iterator[ast.AST]:
    """Of settings that name their seed, only that: beside it, they often hold the time of the run."""
    yield node
    named: list[tuple[object, ast.expr]] = []
    if isinstance(node, ast.Dict):
        named = [(getattr(key, "value", None), value) for key, value in zip(node.keys, node.values, strict=True)]
    elif isinstance(node, ast.Call):
        named = [(keyword.arg, keyword.value) for keyword in node.keywords]
    for child in [value for name, value in named if "seed" in str(name).lower()] or ast.iter_child_nodes(node):
        yield from _bearing_on_seed(child)


def _passed_as(call: ast.Call, called: CodeType, wanted: frozenset[str]) -> list[ast.expr | ast.keyword]:
    names = [name for name in called.co_varnames[: called.co_argcount] if name not in ("self", "cls")]
    by_place = (value for name, value in zip(names, call.args, strict=False) if name in wanted)
    return [*by_place, *(keyword for keyword in call.keywords if keyword.arg in wanted)]


def _sources(name: str, scope: ast.AST) -> Iterator[tuple[ast.expr, ast.AST]]:
    """What is assigned to the name there, or returned by a function of that name, each with its scope."""
    for node in _statements(scope):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(getattr(target, "id", None) == name for target in targets):
                yield node.value, scope
        elif isinstance(node, _Function) and node.name == name:
            yield from ((one.value, node) for one in _statements(node) if isinstance(one, ast.Return) and one.value)


def _statements(scope: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(scope):
        yield node
        if not isinstance(node, _Function | ast.expr):
            yield from _statements(node)


@lru_cache(maxsize=8)
def _parsed(path: str) -> ast.AST:
    try:
        return ast.parse("".join(linecache.getlines(path)))
    except (SyntaxError, ValueError):
        return ast.Pass()


def callee_of(call: ast.Call) -> str | None:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", None)


@lru_cache(maxsize=256)
def call_at(code: CodeType, offset: int) -> ast.Call | None:
    """The call being made, from the source: numpy's compiled functions leave no frame of their own."""
    first, last, start, end = next(islice(code.co_positions(), offset // 2, None), (None,) * 4)
    if first is None or last is None:
        return None
    lines = [linecache.getline(code.co_filename, number).encode() for number in range(first, last + 1)]
    lines[-1] = lines[-1][:end]
    try:
        node = ast.parse(b"(" + b"".join(lines)[start:] + b")", mode="eval").body
    except (SyntaxError, ValueError):
        return None
    return node if isinstance(node, ast.Call) else None
