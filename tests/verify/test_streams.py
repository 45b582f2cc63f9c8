"""Recorded draws are made again from the seed, within a bound."""

import math
import random

import numpy as np
import pytest
import randomgen

from tests.seal.tampering import verified
from tests.support import call, write_run
from viewer.capture.draws import METHODS
from viewer.capture.generators import Family

CARDS = ["ace", "king", "queen", "jack"]
PYTHON_CALLS = {
    "random": [],
    "randrange": [10**30],
    "randint": [1, 6],
    "uniform": [-1, 2.5],
    "triangular": [0, 10, 3],
    "choice": [[{"id": 1}, {"id": 2}]],
    "choices": [CARDS, [1, 2, 3, 4]],
    "sample": [CARDS, 2],
    "shuffle": [CARDS],
    "getrandbits": [128],
    "randbytes": [4],
    "expovariate": [2],
    "paretovariate": [2],
    **{name: [2, 3] for name in METHODS[Family.CPYTHON] if name.endswith("variate") and name[:3] not in "exp par"},
    "gauss": [0, 1],
}
NUMPY_CALLS = {
    **{name: [[2, 2]] for name in ("random", "standard_normal", "standard_exponential", "random_sample")},
    **{name: [0.5, 3] for name in ("exponential", "poisson", "geometric")},
    **{
        name: [1, [2, 3]]
        for name in ("uniform", "normal", "lognormal", "laplace", "logistic", "gumbel", "beta", "gamma")
    },
    **{name: [0, 100, 3] for name in ("integers", "randint")},
    **{name: [2, 3] for name in ("rand", "randn")},
    "bytes": [5],
    "random_raw": [2],
    "permutation": [5],
    "shuffle": [CARDS],
    "choice": [CARDS, 2, False],
    "binomial": [10, 0.5],
    "multinomial": [10, [0.5, 0.5], 2],
    "dirichlet": [[0.1, 0.2]],
    "triangular": [0, 1, 2],
}
GENERATORS = {
    "cpython": (Family.CPYTHON, "MT19937", lambda: random.Random(42)),
    "legacy": (Family.RANDOM_STATE, "MT19937", lambda: np.random.RandomState(42)),
    "pcg64": (Family.NUMPY, "PCG64", lambda: np.random.default_rng(42)),
    "dxsm": (Family.NUMPY, "PCG64DXSM", lambda: np.random.Generator(np.random.PCG64DXSM(42))),
    "philox64": (Family.NUMPY, "Philox", lambda: np.random.Generator(np.random.Philox(42))),
    "philox32": (
        Family.RANDOMGEN,
        "Philox4x32-10",
        lambda: np.random.Generator(randomgen.Philox(42, number=4, width=32)),
    ),
}


def really_drawn(source, method, arguments):
    if method == "shuffle":
        source.shuffle(value := list(arguments[0]))
    else:
        value = getattr(source.bit_generator if method == "random_raw" else source, method)(*arguments)
    value = value.hex() if isinstance(value, bytes) else value.tolist() if hasattr(value, "tolist") else value
    return {"method": method, "arguments": arguments, "value": value}


def stream_finding(folder, name, draws, **changes):
    """Each draw gets a step of its own."""
    family, algorithm, _ = GENERATORS[name]
    version = randomgen.__version__ if family is Family.RANDOMGEN else np.__version__
    generator = {
        "algorithm": algorithm,
        "implementation": family,
        "version": "3.11.7" if name == "cpython" else version,
    }
    generator |= {"seed": "42", "seed_type": "int", "parameters": {"sides": 6}} | changes
    events = [event for drawn in draws for event in ({"type": "random"} | drawn, *call("roll"))]
    run = verified(write_run(folder, events, generators={"dice": generator}))[folder.name]
    (finding,) = (finding for finding in run["findings"] if finding["rule"] == "generator.stream")
    return finding


@pytest.mark.parametrize("name", GENERATORS)
def test_every_listed_method_is_repeated_and_the_first_wrong_draw_named(name, tmp_path):
    family, _, make = GENERATORS[name]
    source, arguments = make(), PYTHON_CALLS if family is Family.CPYTHON else NUMPY_CALLS
    draws = [really_drawn(source, method, arguments[method]) for method in METHODS[family]]
    finding = stream_finding(tmp_path / "sound", name, draws)
    assert (finding["result"], f"{len(draws)} draws" in finding["message"]) == ("pass", True), finding
    true_value, draws[8]["value"], draws[9]["value"] = draws[8]["value"], -1, -1
    finding = stream_finding(tmp_path / "wrong", name, draws)
    assert (finding["result"], finding["step"], finding["seq"], finding["expected"]) == ("fail", 9, 24, true_value)
    assert finding["message"].startswith("Draw 9 of generator dice")


def test_keywords_are_passed_on(tmp_path):
    value = np.random.default_rng(42).integers(1, 6, size=3, dtype="uint8", endpoint=True).tolist()
    keywords = {"size": 3, "dtype": "uint8", "endpoint": True}
    draws = [{"method": "integers", "arguments": [1, 6], "keywords": keywords, "value": value}]
    assert stream_finding(tmp_path / "a", "pcg64", draws)["result"] == "pass"


@pytest.mark.parametrize("name", ["cpython", "legacy"])
def test_an_unrecorded_implementation_is_found_by_trying_each(name, tmp_path):
    source = GENERATORS[name][2]()
    draws = [really_drawn(source, "randint", [1, 1000]) for _ in range(3)]
    assert stream_finding(tmp_path / "sound", name, draws, implementation=None)["result"] == "pass"
    draws[2]["value"] = 0
    finding = stream_finding(tmp_path / "wrong", name, draws, implementation=None)
    assert (finding["result"], finding["step"]) == ("fail", 3)


@pytest.mark.parametrize(
    ("name", "version", "method", "result"),
    [
        ("pcg64", "1.17.0", "normal", "unknown"),
        ("pcg64", "1.17.0", "random_raw", "fail"),
        ("legacy", "1.16.6", "normal", "fail"),
        ("cpython", "2.7.18", "gauss", "unknown"),
        ("cpython", "2.7.18", "random", "fail"),
    ],
)
def test_a_mismatch_that_another_version_could_explain_is_no_failure(name, version, method, result, tmp_path):
    assert stream_finding(tmp_path / "a", name, [{"method": method, "value": 5}], version=version)["result"] == result


LONG = "x" * 100_000
COLUMN = [[0]] * 3000
UNBOUNDED = {
    "unlisted-method": ("cpython", "__init__", [1], {}),
    "unlisted-keyword": ("cpython", "sample", [CARDS, 1], {"counts": [10**12] * 4}),
    "many-bits": ("cpython", "getrandbits", [100_000], {}),
    "many-bytes": ("cpython", "randbytes", [10**12], {}),
    "many-choices": ("cpython", "choices", [CARDS], {"k": 10**12}),
    "long-item-many-times": ("cpython", "choices", [[LONG]], {"k": 10**6}),
    "text-for-weights": ("cpython", "choices", [[0] * 3000, ["x" * 100] * 3000], {}),
    "never-accepting-nan": ("cpython", "gammavariate", [math.nan, 1], {}),
    "never-accepting-huge": ("cpython", "gammavariate", [1e308, 1], {}),
    "never-accepting-kappa": ("cpython", "vonmisesvariate", [0, math.nan], {}),
    "arguments-not-kept": ("cpython", "choice", None, {}),
    "arguments-in-artifact": ("cpython", "shuffle", [{"$artifact": "0" * 64}], {}),
    "large-shape": ("pcg64", "random", [[10**5, 10**5]], {}),
    "large-empty-shape": ("pcg64", "random", [[10**10, 0]], {}),
    "size-as-float": ("pcg64", "bytes", [1e12], {}),
    "large-shape-by-sides": ("legacy", "rand", [10**5, 10**5], {}),
    "large-permutation": ("pcg64", "permutation", [10**12], {}),
    "large-population": ("legacy", "choice", [10**12, 1, False], {}),
    "broadcast": ("pcg64", "normal", [COLUMN, [1] * 3000], {}),
    "broadcast-of-empty-rows": ("pcg64", "normal", [[[]] * 3000, [[[1]]] * 3000], {}),
    "wide-rows": ("pcg64", "dirichlet", [[1] * 3000, 10**6], {}),
    "slices-along-an-axis": ("pcg64", "choice", [COLUMN, 10**6], {"axis": 1}),
    "padding-to-the-longest": ("pcg64", "permutation", [[LONG, *["x"] * 3000]], {}),
    "huge-trial-count": ("legacy", "binomial", [2**63 - 1, 0.5], {}),
    "odd-dtype": ("pcg64", "integers", [0, 5, None, "(1000000000,)i8"], {}),
    "axis-of-a-list": ("pcg64", "shuffle", [CARDS], {"axis": 1}),
}


@pytest.mark.parametrize("case", UNBOUNDED)
def test_a_draw_that_would_be_huge_or_endless_is_left_undetermined(case, tmp_path):
    name, method, arguments, keywords = UNBOUNDED[case]
    draws = [{"method": method, "arguments": arguments, "keywords": keywords, "value": 0}]
    finding = stream_finding(tmp_path / "a", name, draws)
    assert (finding["result"], finding["step"]) == ("unknown", 1)
    assert "Error" not in finding["message"]
    assert ("untested" in finding["message"]) is (case not in ("arguments-not-kept", "axis-of-a-list"))


def test_the_bound_is_on_the_whole_run_and_names_its_setting(tmp_path):
    finding = stream_finding(tmp_path / "a", "pcg64", [{"method": "bytes", "arguments": [2_000_000]}] * 4)
    assert (finding["result"], finding["step"]) == ("unknown", 3)
    assert "TRAJSCOPE_MAX_REDRAWN_VALUES" in finding["message"]


def test_a_large_true_value_is_only_counted_in_the_finding(tmp_path):
    finding = stream_finding(tmp_path / "a", "pcg64", [{"method": "random", "arguments": [10_000], "value": 0}])
    assert (finding["result"], finding["expected"]) == ("fail", "10,000 values")
