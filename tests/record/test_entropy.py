import importlib
import os
import random
import runpy
import secrets
import subprocess
import sys
import tempfile
import threading
import uuid
from os import urandom
from pathlib import Path
from random import randint
from types import SimpleNamespace

import numpy as np
import numpy.random
import pytest

from tests.record.support import events_of, manifest_of, obstacles, recording, replaying, verdicts, verified
from tests.support import trajscope
from viewer.record import UnseededEntropy

NO_SEED, SETTINGS = None, SimpleNamespace(seed=3)


def in_thread(act):
    thread = threading.Thread(target=act)
    thread.start()
    thread.join()


def read_device():
    Path("/dev/urandom").open("rb").close()


CRITICAL = [
    ("os.urandom", lambda: os.urandom(4)),
    ("os.urandom", lambda: urandom(4)),
    ("os.urandom", lambda: in_thread(lambda: os.urandom(4))),
    ("uuid.uuid4", lambda: uuid.uuid4()),
    ("secrets.token_hex", lambda: secrets.token_hex()),
    ("random.SystemRandom", lambda: random.SystemRandom().random()),
    ("random.Random.seed(None)", lambda: random.Random()),
    ("random.seed(None)", lambda: random.seed()),
    ("random.random", lambda: random.random()),
    ("random.randint", lambda: randint(1, 6)),
    ("numpy.random.default_rng", lambda: np.random.default_rng()),
    ("numpy.random.RandomState", lambda: np.random.RandomState()),
    ("numpy.random.RandomState", lambda: np.random.RandomState(NO_SEED)),
    ("numpy.random.rand", lambda: np.random.rand()),
    *([("os.getrandom", lambda: os.getrandom(4))] if hasattr(os, "getrandom") else []),
]


@pytest.mark.parametrize(("source", "act"), CRITICAL)
def test_the_programs_own_bypass_is_critical_from_its_step(out, source, act):
    with recording(out) as run:
        step = run.tool(lambda: "ok")
        step()
        act()
        step()
    (event,) = events_of(out, "entropy_bypass")
    site = f"tests/record/test_entropy.py:{act.__code__.co_firstlineno}"
    assert (event["source"], event["site"], event["critical"], "value" in event) == (source, site, True, False)
    assert verified(out)["modes"]["seeded"] == {"verdict": "rejected", "through_step": 1}


@pytest.mark.skipif(not os.path.exists("/dev/urandom"), reason="needs the device")
def test_opening_the_device_is_seen(out):
    with recording(out):
        read_device()
    assert [(event["source"], event["critical"]) for event in events_of(out)] == [("/dev/urandom", True)]


@pytest.mark.parametrize(
    "act",
    [
        lambda: np.random.RandomState(1),
        lambda: np.random.RandomState(seed=SETTINGS.seed),
        lambda: next(tempfile._RandomNameSequence()),
        lambda: subprocess.run(["git", "--version"], capture_output=True),
    ],
)
def test_false_alarms_are_logged_once_and_reject_nothing(out, act):
    with recording(out, strict=True):
        for _ in range(3):
            act()
    assert [event["critical"] for event in events_of(out, "entropy_bypass")] == [False]
    assert verdicts(out)["seeded"] == "admissible"


def test_a_bypass_can_be_declared_harmless(out, again):
    with recording(out, strict=True) as run, run.harmless("only a log id"):
        uuid.uuid4()
    with recording(again, strict=True, harmless=["tests.record"]):
        uuid.uuid4()
    found = [(event["critical"], event["note"]) for bundle in (out, again) for event in events_of(bundle)]
    assert found == [(False, "only a log id"), (False, "declared harmless")]


def test_an_unknown_librarys_draw_is_left_open(tmp_path, out):
    library = tmp_path / "site-packages" / "planner.py"
    library.parent.mkdir()
    library.write_text("import random\ndef pick():\n    return random.random()\n")
    pick = runpy.run_path(str(library), run_name="planner")["pick"]
    with recording(out, strict=True):
        pick()
    assert [(event["site"], event["critical"]) for event in events_of(out)] == [("planner.py:3", None)]
    assert verdicts(out)["seeded"] == "undetermined"


def test_a_library_that_draws_again_by_the_clock_makes_no_difference(tmp_path, out, again):
    library = tmp_path / "site-packages" / "timed.py"
    library.parent.mkdir()
    library.write_text("import os\ndef new_id(is_same_tick):\n    os.urandom(4)\n    is_same_tick and os.urandom(2)\n")
    new_id = runpy.run_path(str(library), run_name="timed")["new_id"]
    for path, is_same_tick in ((out, False), (again, True)):
        with recording(path) as run:
            run.tool(lambda: new_id(False))()
            new_id(is_same_tick)
    assert trajscope("diff", out, again).code == 0
    # The draw within the tool, which is fed back, does not hide the one outside it.
    assert verdicts(out)["exact"] == "undetermined"


def test_a_draw_is_harmless_while_a_library_is_imported_but_not_while_one_runs_the_program(tmp_path, out, monkeypatch):
    library = tmp_path / "site-packages" / "eager_planner.py"
    library.parent.mkdir()
    library.write_text("import random\nrandom.random()\n")
    runner = library.with_name("runner.py")
    runner.write_text("import random\nrandom.random()\n")
    monkeypatch.syspath_prepend(library.parent)
    with recording(out):
        importlib.import_module("eager_planner")
        runpy.run_path(str(runner), run_name="runner")
    del sys.modules["eager_planner"]
    assert {event["site"]: event["critical"] for event in events_of(out)} == {
        "eager_planner.py:2": False,
        "runner.py:2": None,
    }


def test_strict_raises_at_the_first_critical_one(out):
    with (
        pytest.raises(UnseededEntropy, match=r"uuid.uuid4 at tests/record/test_entropy.py:\d+"),
        recording(out, strict=True),
    ):
        uuid.uuid4()
        pytest.fail("the agent went on")
    assert manifest_of(out)["outcome"]["status"] == "error"


def test_a_reference_taken_before_the_watch_still_shows(out):
    held = [random.random]
    with recording(out):
        held[0]()
    assert verdicts(out)["seeded"] == "undetermined"


def test_generators_that_the_program_seeds_are_listed_and_not_bypasses(out):
    with recording(out, boundaries=None) as run:
        random.seed(42)
        np.random.seed(42)
        run.message("agent", [random.random(), np.random.rand(), random.Random("42").random()])
    generators = manifest_of(out)["generators"]
    words = {name: generator["first_words"][0] for name, generator in generators.items()}
    assert words == {"random": "a3b1799d", "numpy.random": "5fe1dc66", "random.Random": "7941be70"}
    assert manifest_of(out)["capture"]["boundaries"] == []
    assert obstacles(out, "seeded") == []


def test_a_kept_value_is_fed_back(out, again):
    def agent(run):
        return run.tool(lambda key: key)([uuid.uuid4().hex, random.Random().random(), np.random.default_rng().random()])

    with recording(out, keep="entropy") as run:
        first = agent(run)
    assert verdicts(out).items() >= {"seeded": "rejected", "exact": "admissible"}.items()
    with replaying(out, again) as run:
        assert agent(run) == first


def test_a_loop_of_draws_is_one_event_a_step(out):
    with recording(out):
        for _ in range(1000):
            random.random()
    assert len(events_of(out)) == 1


def test_runs_side_by_side_keep_their_own_bypasses_and_everything_is_put_back(out, again):
    def patched():
        return os.urandom, urandom, random.random, random.Random.seed, np.random.rand, list(sys.meta_path)

    def other():
        with recording(again):
            os.urandom(1)

    before = patched()
    with recording(out):
        assert patched() != before
        in_thread(other)
        uuid.uuid4()
    assert patched() == before
    assert [[event["source"] for event in events_of(run)] for run in (out, again)] == [["uuid.uuid4"], ["os.urandom"]]
