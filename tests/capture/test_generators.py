"""The generators that are run again, against known answers."""

import json

import pytest

from tests.seal.tampering import verified
from tests.support import reference_events, write_run
from viewer.capture.draws import draw
from viewer.capture.generators import Family, derive_seed, open_stream

# How a recorder would describe each vector's generator.
DESCRIPTIONS = {
    "cpython-random-int": ("cpython.random", "int"),
    "cpython-random-str": ("cpython.random", "str"),
    "numpy-randomstate": ("numpy.random.RandomState", "int"),
    "numpy-randomstate-list": ("numpy.random.RandomState", "list"),
    "numpy-mt19937": ("numpy.random.Generator", "int"),
    "numpy-pcg64": ("numpy.random.default_rng", "int"),
    "numpy-pcg64dxsm": ("numpy.random.PCG64DXSM", "int"),
    "numpy-philox": ("numpy", "int"),
    "numpy-sfc64": ("numpy.random.Generator", "int"),
    "cpp-mt19937": ("std::mt19937", "int"),
    "cpp-mt19937-64": ("std::mt19937_64", "int"),
    "cpp-mt19937-seed-seq": ("std::mt19937", "seed_seq"),
    "torch-cpu": ("torch", "int"),
    "randomgen-philox4x32": ("randomgen.Philox", "int"),
    "randomgen-philox4x32-key": ("randomgen.Philox", "key"),
}


@pytest.fixture(scope="module")
def vectors(shared):
    return json.loads((shared / "vectors/prng.json").read_bytes())


def stream_results(folder, generators):
    """What the verifier makes of each generator's first words."""
    events = [event for event in reference_events() if event["type"] != "random"]
    findings = verified(write_run(folder, events, generators=generators))[folder.name]["findings"]
    return dict(zip(generators, (f["result"] for f in findings if f["rule"] == "generator.stream"), strict=True))


def test_every_known_first_word_passes_and_no_other_does(vectors, tmp_path):
    generators, expected = {}, {}
    for vector in vectors["generators"]:
        implementation, seed_type = DESCRIPTIONS[vector["id"]]
        described = {"algorithm": vector["algorithm"], "implementation": implementation, "seed_type": seed_type}
        for case in vector["cases"]:
            name, words = f"{vector['id']}/{case['seed']}", case.get("raw_hex", ["1"])
            generators[name] = described | {"seed": case["seed"], "first_words": words}
            generators[name + "/wrong"] = generators[name] | {"first_words": [*words[:-1], "2"]}
            expected |= {name: "fail" if "error" in case else "pass", name + "/wrong": "fail"}
    assert stream_results(tmp_path / "a", generators) == expected


def test_mt19937_with_seed_42_is_five_streams(tmp_path):
    seedings = {
        "a3b1799d": ("cpython.random", "int"),
        "7941be70": ("cpython.random", "str"),
        "5fe1dc66": ("numpy.random.RandomState", "int"),
        "8ac01c92": ("numpy.random.Generator", "int"),
        "9bd2b0a5": ("std::mt19937", "seed_seq"),
    }
    generators = {
        f"{own} {word}": {
            "algorithm": "MT19937",
            "implementation": implementation,
            "seed": "42",
            "seed_type": seed_type,
            "first_words": [word],
        }
        for own, (implementation, seed_type) in seedings.items()
        for word in seedings
    }
    passed = [name for name, result in stream_results(tmp_path / "a", generators).items() if result == "pass"]
    assert passed == [f"{word} {word}" for word in seedings]


def test_the_standard_ten_thousandth_word_of_mt19937_64():
    # The value that the C++ standard requires of a default-constructed engine.
    stream = open_stream(Family.CPP, "MT19937-64", "5489", "int")
    assert [stream.next_word() for _ in range(10_000)][-1] == 9981545732273789042


def test_first_floats(vectors):
    streams = (
        (Family.CPYTHON, "MT19937"),
        (Family.RANDOM_STATE, "MT19937"),
        (Family.NUMPY, "MT19937"),
        (Family.NUMPY, "PCG64"),
    )
    floats = [value for call, value in vectors["first_float_for_seed_42"].items() if not call.startswith("torch")]
    assert [draw(open_stream(*stream, "42", "int"), "random", [], {}) for stream in streams] == floats


def test_random123_philox_blocks(vectors):
    def number(words):
        return int("".join(reversed(words)), 16)

    for case in vectors["random123_philox"]["cases"]:
        algorithm = "PHILOX_4X32" if "4x32" in case["algorithm"] else "PHILOX_4X64"
        for family in (Family.RANDOMGEN, Family.NUMPY) if algorithm == "PHILOX_4X64" else (Family.RANDOMGEN,):
            stream = open_stream(family, algorithm, str(number(case["key"])), "key")
            bits = stream.drawer.bit_generator
            state, size = bits.state, 4 * len(case["counter"][0])
            before = (number(case["counter"]) - 1) % 2 ** (4 * size)
            state["state"]["counter"][:] = [before >> size * word & 2**size - 1 for word in range(4)]
            bits.state = state
            assert [stream.next_word() for _ in range(4)] == [int(word, 16) for word in case["output"]]


def test_hierarchical_seed_derivation(vectors):
    vector = vectors["hierarchical_seed_derivation"]
    for case in vector["children"]:
        assert derive_seed(int(case["root_seed"]), case["identifier"]) == case["child_seed"]
    for case in [*vector["lcg"], *vector["children"]]:
        words, floats = (
            open_stream(Family.LCG, "LCG32", str(case.get("child_seed", case.get("seed"))), "int") for _ in "12"
        )
        assert [words.next_word() for _ in range(4)] == case["states"]
        assert [draw(floats, "random", [], {}) for _ in range(4)] == case["floats"]
