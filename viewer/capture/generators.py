"""The generators that can be run again from a recorded seed.

An algorithm's name does not identify a stream: "MT19937, seed 42" has five. A stream is fixed by the
implementation's family, the algorithm, and the seed with its type.
"""

import json
import platform
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from hashlib import sha256
from importlib import import_module
from typing import Any

from viewer.capture.twister import mt19937_64, seed_seq_state

DERIVATION_SCHEME = "sha256-32"
_NUMPY_BIT_GENERATORS = {
    "MT19937": "MT19937",
    "PCG64": "PCG64",
    "PCG64DXSM": "PCG64DXSM",
    "PHILOX_4X64": "Philox",
    "SFC64": "SFC64",
}


class Family(StrEnum):
    CPYTHON = "cpython.random"
    RANDOM_STATE = "numpy.random.RandomState"
    NUMPY = "numpy.random.Generator"
    RANDOMGEN = "randomgen"
    CPP = "std::mt19937"
    TORCH = "torch"
    LCG = "lcg32"


_ALGORITHMS = {
    Family.CPYTHON: {"MT19937"},
    Family.RANDOM_STATE: {"MT19937"},
    Family.NUMPY: set(_NUMPY_BIT_GENERATORS),
    Family.RANDOMGEN: {"PHILOX_4X32", "PHILOX_4X64"},
    Family.CPP: {"MT19937", "MT19937-64"},
    Family.TORCH: {"MT19937"},
    Family.LCG: {"LCG32"},
}
_SPELLINGS = (
    (r"randomstate|numpy.*legacy|^(numpy|np)\.random\.(seed|mtrand)", (Family.RANDOM_STATE,)),
    (r"randomgen", (Family.RANDOMGEN,)),
    (r"^(numpy|np)(\.random)?$", (Family.NUMPY, Family.RANDOM_STATE)),
    (r"^(numpy|np)\b", (Family.NUMPY,)),
    (r"cuda", ()),
    (r"torch", (Family.TORCH,)),
    (r"std::|c\+\+|^cpp", (Family.CPP,)),
    (r"^c?python|^random(\.random)?$", (Family.CPYTHON,)),
    (r"lcg", (Family.LCG,)),
)


def families_named(implementation: str) -> tuple[Family, ...]:
    """What a recorded implementation name can mean. It is empty for one that cannot be run here."""
    name = implementation.strip().lower()
    return next((families for pattern, families in _SPELLINGS if re.search(pattern, name)), ())


def families_offering(algorithm: str) -> tuple[Family, ...]:
    return tuple(family for family, algorithms in _ALGORITHMS.items() if algorithm in algorithms)


def is_runnable(family: Family) -> bool:
    """The light install has neither numpy nor randomgen."""
    needed = {Family.CPYTHON: [], Family.LCG: [], Family.RANDOMGEN: ["numpy", "randomgen"]}.get(family, ["numpy"])
    try:
        for package in needed:
            import_module(package)
    except ImportError:
        return False
    return True


def installed_version(family: Family) -> str | None:
    from importlib import metadata

    if family is Family.CPYTHON:
        return platform.python_version()
    package = {
        Family.RANDOM_STATE: "numpy",
        Family.NUMPY: "numpy",
        Family.RANDOMGEN: "randomgen",
        Family.TORCH: "torch",
    }
    try:
        return metadata.version(package[family]) if family in package else None
    except metadata.PackageNotFoundError:
        return None


def derive_seed(root: int, identifier: str) -> int:
    """A child's seed depends on its name alone, so the order of tasks changes no stream."""
    return int.from_bytes(sha256(f"{root}:{identifier}".encode("utf-8", "surrogatepass")).digest()[:4])


def whole_number(text: str) -> int:
    text = text.strip()
    return int(text, 16) if text.lower().lstrip("+-").startswith("0x") else int(text)


class Lcg32:
    """The Numerical Recipes generator that hierarchical seed derivation uses."""

    def __init__(self, seed: int) -> None:
        self._state = seed % 2**32

    def word(self) -> int:
        self._state = (1664525 * self._state + 1013904223) % 2**32
        return self._state

    def random(self) -> float:
        return self.word() / 2**32

    next = random


@dataclass
class Stream:
    next_word: Callable[[], int]
    # The object whose methods give draws, or None where only raw words can be reproduced.
    drawer: Any


def seed_type_name(seed_type: str) -> str:
    name = seed_type.strip().lower()
    return {"integer": "int", "string": "str", "text": "str", "array": "list", "list[int]": "list"}.get(name, name)


def _typed_seed(seed: str, seed_type: str) -> Any:
    if seed_type == "str":
        return seed
    if seed_type == "bytes":
        return bytes.fromhex(seed)
    if seed_type == "float":
        return float(seed)
    if seed_type == "list" and seed.lstrip().startswith("["):
        return [int(word) for word in json.loads(seed)]
    number = whole_number(seed)
    if seed_type == "list":
        return [number >> shift & 0xFFFFFFFF for shift in range(0, max(number.bit_length(), 1), 32)]
    return number


SEED_TYPES = ("int", "str", "bytes", "float", "list", "key", "seed_seq")


def open_stream(family: Family, algorithm: str, seed: str, seed_type: str) -> Stream:
    """A fresh generator. Raises ValueError or TypeError if this family cannot take such a seed."""
    value = _typed_seed(seed, seed_type)
    is_keyed, is_philox = seed_type == "key", algorithm.startswith("PHILOX")
    if (is_keyed and not is_philox) or (seed_type == "seed_seq" and (family, algorithm) != (Family.CPP, "MT19937")):
        raise ValueError(f"{family} takes no seed of type {seed_type}")
    if family is Family.CPYTHON:
        python = random.Random(value)
        return Stream(partial(python.getrandbits, 32), python)
    if not isinstance(value, int | list) or (
        isinstance(value, list) and family in (Family.LCG, Family.CPP, Family.TORCH)
    ):
        raise TypeError(f"{family} takes no seed of type {seed_type}")
    if family is Family.LCG:
        lcg = Lcg32(whole_number(seed))
        return Stream(lcg.word, lcg)
    if algorithm == "MT19937-64":
        return Stream(mt19937_64(whole_number(seed)).__next__, None)
    if family in (Family.NUMPY, Family.RANDOMGEN):
        return _bit_generator_stream(family, algorithm, value, is_keyed)
    return _legacy_stream(family, value, seed_type)


def _bit_generator_stream(family: Family, algorithm: str, value: Any, is_keyed: bool) -> Stream:
    import numpy as np

    width = 32 if algorithm == "PHILOX_4X32" else 64
    # Both libraries advance the counter before the first block, so the top value gives the block for counter 0.
    seeding = {"key": value, "counter": 2 ** (4 * width) - 1} if is_keyed else {"seed": value}
    if family is Family.RANDOMGEN:
        import randomgen

        bits = randomgen.Philox(**seeding, number=4, width=width)
    else:
        bits = getattr(np.random, _NUMPY_BIT_GENERATORS[algorithm])(**seeding)
    return Stream(lambda: int(bits.random_raw()), np.random.Generator(bits))


def _legacy_stream(family: Family, value: Any, seed_type: str) -> Stream:
    import numpy as np

    state = np.random.RandomState(value if family is Family.RANDOM_STATE else value % 2**32)
    if seed_type == "seed_seq":
        state.set_state(("MT19937", np.array(seed_seq_state(value), np.uint32), 624, 0, 0.0))
    # C++ and torch share the words, but turn them into other draws.
    return Stream(
        lambda: int(state.randint(0, 2**32, dtype=np.uint32)), state if family is Family.RANDOM_STATE else None
    )
