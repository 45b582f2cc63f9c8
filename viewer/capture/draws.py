"""Repeats a recorded draw. Evidence picks only from a fixed list of methods, and the work it asks for is counted first."""

import math
from typing import Any

from viewer.capture.generators import Family, Stream

# For each method, the name and position of the argument that says how much it draws.
_SizeArgument = tuple[str, int] | None
_CPYTHON: dict[str, _SizeArgument] = {
    **dict.fromkeys(("random", "randrange", "randint", "uniform", "triangular", "choice", "shuffle")),
    **dict.fromkeys(("gauss", "normalvariate", "lognormvariate", "expovariate")),
    "getrandbits": ("k", 0),
    "randbytes": ("n", 0),
    "sample": ("k", 1),
    "choices": ("k", 2),
}
_NUMPY_COMMON: dict[str, _SizeArgument] = {
    "random": ("size", 0),
    "standard_normal": ("size", 0),
    "bytes": ("length", 0),
    "permutation": ("x", 0),
    "shuffle": None,
    "choice": ("size", 1),
    "exponential": ("size", 1),
    "poisson": ("size", 1),
    "uniform": ("size", 2),
    "normal": ("size", 2),
    "binomial": ("size", 2),
}
_GENERATOR = _NUMPY_COMMON | {"integers": ("size", 2), "random_raw": ("size", 0)}
_SHAPED = ("rand", "randn")
METHODS: dict[Family, dict[str, _SizeArgument]] = {
    Family.CPYTHON: _CPYTHON,
    Family.RANDOM_STATE: _NUMPY_COMMON
    | {"random_sample": ("size", 0), "randint": ("size", 2)}
    | dict.fromkeys(_SHAPED),
    Family.NUMPY: _GENERATOR,
    Family.RANDOMGEN: _GENERATOR,
    Family.LCG: dict.fromkeys(("random", "next")),
}
_KEYWORDS = frozenset(
    [
        "a",
        "b",
        "k",
        "n",
        "p",
        "x",
        "mu",
        "sigma",
        "lambd",
        "start",
        "stop",
        "step",
        "population",
        "weights",
        "cum_weights",
        "seq",
        "low",
        "high",
        "mode",
        "size",
        "loc",
        "scale",
        "lam",
        "replace",
        "endpoint",
        "length",
        "dtype",
        "axis",
        "shuffle",
    ]
)
_DTYPES = frozenset(
    {"float32", "float64", "bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}
)


def can_draw(family: Family, method: str | None, keywords: dict[str, Any]) -> bool:
    has_plain_dtype = isinstance(dtype := keywords.get("dtype", "bool"), str) and dtype in _DTYPES
    return method in METHODS.get(family, {}) and keywords.keys() <= _KEYWORDS and has_plain_dtype


def draw_cost(family: Family, method: str, arguments: list[Any], keywords: dict[str, Any]) -> int:
    """An upper bound on the values that the draw makes."""
    asked: Any = arguments if method in _SHAPED else None
    if size_argument := METHODS[family][method]:
        name, position = size_argument
        asked = keywords.get(name, arguments[position] if position < len(arguments) else None)
    if method == "permutation" and isinstance(asked, list):
        asked = None
    cost = math.prod(
        max(abs(side), 1) for side in (asked if isinstance(asked, list) else [asked]) if isinstance(side, int)
    )
    given = [*arguments, *keywords.values()]
    if family is Family.CPYTHON:
        return cost + sum(len(value) for value in given if isinstance(value, list))
    # numpy broadcasts array arguments against each other, and may shuffle a whole population to choose from it.
    population = arguments[0] if arguments else keywords.get("a")
    if method == "choice":
        is_shuffled = not keywords.get("replace", arguments[2] if len(arguments) > 2 else True)
        rows = _leaves(population[:1]) if isinstance(population, list) else 1
        return (
            cost * rows
            + sum(map(_leaves, given))
            + (abs(population) if is_shuffled and isinstance(population, int) else 0)
        )
    return max(cost, math.prod(max(_leaves(value), 1) for value in given))


def _leaves(value: Any) -> int:
    return sum(map(_leaves, value)) if isinstance(value, list) else 1


def draw(stream: Stream, method: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    """The draw as JSON would hold it. For `shuffle`, which works in place, that is the shuffled list."""
    if method == "shuffle":
        items = list(arguments[0])
        stream.drawer.shuffle(items, **keywords)
        return items
    owner = stream.drawer.bit_generator if method == "random_raw" else stream.drawer
    return plain_draw(getattr(owner, method)(*arguments, **keywords))


def plain_draw(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.hex()
    return value.tolist() if hasattr(value, "tolist") else value
