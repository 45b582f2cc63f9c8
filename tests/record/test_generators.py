import copy
import random
from hashlib import sha256

import numpy as np
import pytest

from tests.record.support import events_of, manifest_of, obstacles, recording, verified
from viewer.record import RecordingError


def child(root, name):
    return int.from_bytes(sha256(f"{root}:{name}".encode()).digest()[:4], "big")


def python_draws(generator):
    items = [3, 1, 2]
    generator.shuffle(items)
    return [
        *(items, generator.random(), generator.randint(1, 6), generator.gauss(0, 1), generator.gauss(0, 1)),
        *(generator.choice("abc"), generator.choice([len, sum]), generator.choice(range(10**12))),
        *(generator.sample(range(50), 3), generator.choices((b"x", b"y"), weights=[1, 3], k=4), generator.randbytes(3)),
    ]


def numpy_draws(generator):
    items = np.arange(5)
    generator.shuffle(items)
    drawn = [
        *(items, generator.random(), generator.integers(9, size=(2, 2)), generator.normal(0, [1, 2])),
        *(generator.random(2, dtype=np.float32), generator.choice(["a", "b"], p=[0.2, 0.8]), generator.permutation(4)),
        *(generator.choice(20, 3, replace=False), generator.choice(np.arange(4.0)), generator.dirichlet([1, 2])),
    ]
    return [np.asarray(value).tolist() for value in drawn]


def test_draws_are_those_of_a_plain_generator_and_the_verifier_repeats_them(out):
    expected = python_draws(random.Random(child(3735928559, "a")))
    with recording(out, seed=0xDEADBEEF) as run:
        assert isinstance(run.random("a"), random.Random)
        assert python_draws(run.random("a")) == expected
        for algorithm in ("PCG64", "MT19937", "Philox", "SFC64", "PCG64DXSM"):
            plain = np.random.Generator(getattr(np.random, algorithm)(child(3735928559, algorithm)))
            generator = run.numpy(algorithm, algorithm=algorithm)
            assert np.random.default_rng(generator) is generator
            assert numpy_draws(generator) == numpy_draws(plain)
    streams = [found for found in verified(out)["findings"] if found["rule"] == "generator.stream"]
    assert [found["result"] for found in streams] == ["pass"] * 6, streams
    assert len(events_of(out, "random")) == 11 + 5 * 10


def test_a_draw_too_large_to_write_down_is_untested_rather_than_wrong(out):
    with recording(out) as run:
        run.random("a").sample(range(10**9), 2)
    assert verified(out)["verdict"] == "undetermined"


def test_the_order_of_tasks_changes_no_stream(out, again):
    with recording(out) as run:
        forwards = {name: run.random(name).random() for name in "abc"}
    with recording(again) as run:
        assert {name: run.random(name).random() for name in "cba"} == forwards
    assert len(set(forwards.values())) == 3


@pytest.mark.parametrize(
    ("given", "variable", "root"), [(0, "5", 0), (None, "0", 0), (None, "0x10", 16), (2**70, None, 2**70)]
)
def test_the_root_seed_is_printed_and_zero_is_one(out, monkeypatch, capsys, given, variable, root):
    if variable:
        monkeypatch.setenv("TRAJSCOPE_SEED", variable)
    with recording(out, seed=given, quiet=False) as run:
        assert f"root seed {root} " in capsys.readouterr().err
        assert (run.seed, run.random("a").random()) == (root, random.Random(child(root, "a")).random())


def test_without_a_seed_a_new_one_is_recorded(out):
    with recording(out, seed=None) as run:
        run.random("a").random()
    assert manifest_of(out)["capture"]["root_seed"] == str(run.seed)
    assert obstacles(out, "seeded") == []


@pytest.mark.parametrize(
    ("options", "variable", "message"),
    [
        ({"seed": " "}, "1", "the seed is blank"),
        ({"seed": None}, "", "TRAJSCOPE_SEED is blank"),
        ({"seed": None}, "banana", "should be a whole number"),
        ({"seed": True}, "1", "should be a whole number"),
        ({"generators": {"torch": {"algorithm": "MT19937", "seed": ""}}}, "1", "blank seed"),
        ({"generators": {"os": {"algorithm": "OS_URANDOM", "seed": "1"}}}, "1", "OS entropy"),
    ],
)
def test_a_blank_seed_and_os_entropy_are_refused(out, monkeypatch, options, variable, message):
    monkeypatch.setenv("TRAJSCOPE_SEED", variable)
    with pytest.raises(RecordingError, match=message), recording(out, **options):
        pass
    assert not out.exists()


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda run: run.numpy("b", algorithm="os.urandom"), "OS entropy"),
        (lambda run: run.numpy("b", algorithm="xorshift"), "numpy has no"),
        (lambda run: run.numpy("a"), "another kind"),
        (lambda run: run.random("a", parameters={"limit": 2}), "other parameters"),
        (lambda run: run.random("a").seed(), "cannot be reseeded"),
        (lambda run: copy.deepcopy(run.random("a")), "cannot be reseeded"),
        (lambda run: run.random(""), "not blank"),
    ],
)
def test_what_would_falsify_a_generators_record_is_refused(out, act, message):
    with recording(out) as run:
        run.random("a").random()
        with pytest.raises(RecordingError, match=message):
            act(run)
    assert verified(out)["verdict"] == "admissible"
