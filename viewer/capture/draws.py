"""Repeats a recorded draw. Evidence picks only from a fixed list of methods, and what it asks for is counted first."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from viewer.capture.generators import Family, Stream

# For each method, the name and position of the argument that says how much it draws.
_SizeArgument = tuple[str, int] | None
_CPYTHON: dict[str, _SizeArgument] = {
    **dict.fromkeys(("random", "randrange", "randint", "uniform", "triangular", "choice", "shuffle", "gauss")),
    **dict.fromkeys(("normalvariate", "lognormvariate", "expovariate", "paretovariate", "weibullvariate")),
    **dict.fromkeys(("betavariate", "gammavariate", "vonmisesvariate")),
    "getrandbits": ("k", 0),
    "randbytes": ("n", 0),
    "sample": ("k", 1),
    "choices": ("k", 2),
}
_NUMPY_COMMON: dict[str, _SizeArgument] = {
    "shuffle": None,
    "bytes": ("length", 0),
    "permutation": ("x", 0),
    **dict.fromkeys(("random", "standard_normal", "standard_exponential"), ("size", 0)),
    **dict.fromkeys(("choice", "exponential", "poisson", "geometric", "dirichlet"), ("size", 1)),
    **dict.fromkeys(("uniform", "normal", "lognormal", "laplace", "logistic", "gumbel"), ("size", 2)),
    **dict.fromkeys(("binomial", "multinomial", "beta", "gamma"), ("size", 2)),
    "triangular": ("size", 3),
}
_GENERATOR = _NUMPY_COMMON | {"integers": ("size", 2), "random_raw": ("size", 0)}
# Every argument of these is a side of the result.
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
    {"a", "b", "k", "n", "p", "x", "mu", "sigma", "lambd", "alpha", "beta", "kappa", "start", "stop", "step", "seq"}
    | {"population", "weights", "cum_weights", "low", "high", "mode", "left", "right", "size", "loc", "scale", "lam"}
    | {"mean", "shape", "pvals", "replace", "endpoint", "length", "dtype", "axis", "shuffle"}
)
_DTYPES = frozenset(
    {"float32", "float64", "bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}
)
# These draw until a candidate is accepted, which with NaN or an extreme parameter may be never.
_RETRYING = frozenset(
    {"betavariate", "gammavariate", "vonmisesvariate"}
    | {"beta", "gamma", "dirichlet", "binomial", "multinomial", "poisson", "geometric"}
)
_TAME = (1e-30, 1e12)
# These pick from their first argument, which may hold anything. All other arguments are numbers.
_PICKING = frozenset({"choice", "choices", "sample", "shuffle", "permutation"})
_POPULATION_KEYWORDS = ("seq", "population", "a", "x")
# Python refuses to write a number of more than 4,300 digits.
_MOST_BITS = 14_000
_CHARACTERS_PER_VALUE = 8


def can_draw(family: Family, method: str | None, keywords: dict[str, Any], arguments: Sequence[Any] = ()) -> bool:
    """Whether the call is a listed one, with arguments for which `draw_cost` bounds the work."""
    if method not in METHODS.get(family, {}) or not keywords.keys() <= _KEYWORDS:
        return False
    rest = dict(keywords)
    if method in _PICKING:
        rest = {name: value for name, value in rest.items() if name not in _POPULATION_KEYWORDS}
    values = [*(arguments[1:] if method in _PICKING else arguments), *rest.values()]
    numbers = [leaf for leaf in _leaves(values) if leaf is not None and not (isinstance(leaf, str) and leaf in _DTYPES)]
    if not all(isinstance(number, int | float) for number in numbers):
        return False
    if method in _RETRYING and not all(number == 0 or _TAME[0] <= abs(number) <= _TAME[1] for number in numbers):
        return False
    sides = _sides(family, str(method), arguments, keywords)
    if not all(type(side) is int for side in sides):
        return False
    return method != "getrandbits" or all(side <= _MOST_BITS for side in sides)


def _sides(family: Family, method: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> list[Any]:
    asked: Any = list(arguments) if method in _SHAPED else None
    if size_argument := METHODS[family][method]:
        name, position = size_argument
        asked = keywords.get(name, arguments[position] if position < len(arguments) else None)
    if asked is None or (method == "permutation" and isinstance(asked, list)):
        return []
    return asked if isinstance(asked, list) else [asked]


def draw_cost(family: Family, method: str, arguments: list[Any], keywords: dict[str, Any]) -> int:
    """An upper bound on the values that a draw makes beyond those its arguments hold. Long text counts as several."""
    sides = _sides(family, method, arguments, keywords)
    size = 1
    for side in sides:
        # Capped, so that thousands of huge sides are not multiplied out.
        size = min(size * max(abs(side), 1), 2**128)
    given = [*arguments, *keywords.values()]
    if method == "getrandbits":
        return 1 + size // 64
    if method in _PICKING:
        return _picking_cost(family, method, size, arguments, keywords)
    spread = math.prod(value_count(value) for value in given if value is not sides)
    # numpy broadcasts array arguments against each other. Two methods give a whole row for each draw.
    return size * spread if method in ("dirichlet", "multinomial") else max(size, spread)


def _picking_cost(family: Family, method: str, size: int, arguments: list[Any], keywords: dict[str, Any]) -> int:
    named = (keywords[name] for name in _POPULATION_KEYWORDS if name in keywords)
    population = arguments[0] if arguments else next(named, None)
    if not isinstance(population, list):
        # To choose without replacement from a number, numpy may shuffle that many values.
        is_shuffled = method == "choice" and not keywords.get("replace", arguments[2] if len(arguments) > 2 else True)
        return size + (abs(population) if is_shuffled and isinstance(population, int) else 0)
    heaviest = max(map(_weight, population), default=1)
    if family is Family.CPYTHON:
        return size * heaviest
    # numpy pads every item to the longest, and along another axis one pick is a slice through them all.
    padded = value_count(population) * max(map(_weight, _leaves(population)), default=1)
    is_nested = any(isinstance(item, list) for item in population)
    return size * (max(padded, 1) if is_nested else heaviest) + max(padded - _weight(population), 0)


def _leaves(value: Any) -> Iterator[Any]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            # An empty row still takes a place in the result.
            pending.extend(item or [None])
        else:
            yield item


def value_count(value: Any) -> int:
    return sum(1 for _ in _leaves(value))


def _weight(value: Any) -> int:
    if isinstance(value, dict):
        return 1 + sum(map(_weight, (*value, *value.values())))
    if isinstance(value, list):
        return 1 + sum(map(_weight, value))
    length = len(value) if isinstance(value, str) else value.bit_length() // 8 if isinstance(value, int) else 0
    return 1 + length // _CHARACTERS_PER_VALUE


def draw(stream: Stream, method: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    """The draw as JSON would hold it. For `shuffle`, which works in place, that is the shuffled list."""
    if method == "shuffle":
        items = list(arguments[0] if arguments else keywords["x"])
        stream.drawer.shuffle(items, **{name: value for name, value in keywords.items() if name != "x"})
        return items
    owner = stream.drawer.bit_generator if method == "random_raw" else stream.drawer
    return plain_draw(getattr(owner, method)(*arguments, **keywords))


def plain_draw(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.hex()
    return value.tolist() if hasattr(value, "tolist") else value
