"""What the watch cannot follow leaves `seeded` undetermined, and what is like it but repeats stays admissible."""

import asyncio
import copy
import json
import multiprocessing
import os
import pickle
import random
import ssl
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import numpy.random
import pytest

from tests.record.support import events_of, manifest_of, recording, verdicts
from tests.support import write_run


def in_threads(*acts):
    for act in acts:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(act).result()


async def pick():
    await asyncio.sleep(0)
    return random.random()


async def together(*picks):
    await asyncio.gather(*picks)


async def one_after_another():
    await pick()
    await together(pick())
    await pick()


def spawn():
    child = multiprocessing.get_context("spawn").Process(target=random.random)
    child.start()
    child.join()


def seed_by_way_of_a_name():
    now = time.time_ns()
    seed = now % 2**32
    return np.random.Generator(np.random.PCG64(seed))


def seed_with(value):
    return random.Random(value)


def fresh_seed():
    now: int = time.time_ns()
    return now % 1000


def start(began, seed):
    return seed_with(value=seed + 1)


def configure(settings):
    random.seed(settings["seed"])


def share_own(*acts, make=lambda: random.Random(1)):
    own = make()
    in_threads(*(lambda act=act: act(own) for act in acts))


UNDETERMINED = {
    "threads at the program's own": lambda: share_own(lambda own: own.random(), lambda own: own.choice("ab")),
    "threads at default_rng's": lambda: share_own(
        lambda own: own.random(), lambda own: own.choice(3, size=2), make=lambda: np.random.default_rng(1)
    ),
    "the clock by way of a helper": lambda: random.seed(fresh_seed()),
    "the clock by way of two calls": lambda: start(0, time.time_ns() % 1000),
    "the clock by way of settings": lambda: configure({"seed": time.time_ns() % 1000}),
    "git, over the network": lambda: subprocess.run(["git", "fetch", "-h"], capture_output=True),
    "threads": lambda: in_threads(lambda: random.random(), lambda: random.random()),
    "threads at numpy's": lambda: in_threads(lambda: np.random.rand(), lambda: np.random.rand()),
    "tasks": lambda: asyncio.run(together(pick(), pick())),
    "spawned child": spawn,
    "another python": lambda: subprocess.run([sys.executable, "-S", "-c", ""]),
    "a shell's own generator": lambda: os.system("echo $RANDOM"),
    "default_rng from the clock": lambda: np.random.default_rng(time.time_ns()),
    "RandomState from the clock": lambda: np.random.RandomState(time.time_ns() % 2**32),
    "the global from the clock": lambda: np.random.seed(int(time.time())),
    "the clock by way of a name": seed_by_way_of_a_name,
    "the clock by way of a call": lambda: seed_with(time.time()),
    "the process id": lambda: random.seed(os.getpid()),
}
ADMISSIBLE = {
    "a generator for each thread": lambda: in_threads(*[lambda: random.Random(1).random()] * 2),
    "the clock beside a fixed seed": lambda: start(time.time(), 7),
    "the clock beside it in the settings": lambda: configure({"seed": 7, "name": time.strftime("%H")}),
    "a default_rng for each thread": lambda: in_threads(*[lambda: np.random.default_rng(1).random()] * 2),
    "a thread that draws nothing": lambda: (in_threads(dict), random.random()),
    "one thread that draws": lambda: in_threads(lambda: random.random()),
    "tasks that wait for each other": lambda: asyncio.run(one_after_another()),
    "commands that draw nothing": lambda: subprocess.run("echo a | cat", shell=True, capture_output=True),
    "fixed seeds": lambda: (np.random.default_rng(7), np.random.default_rng(np.random.PCG64(7)), seed_with(7)),
}


@pytest.mark.parametrize("name", UNDETERMINED | ADMISSIBLE)
def test_the_verdict_of_seeded(out, name):
    with recording(out) as run:
        run.message("user", "Go.")
        random.seed(1)
        np.random.seed(1)
        (UNDETERMINED | ADMISSIBLE)[name]()
    assert verdicts(out)["seeded"] == ("undetermined" if name in UNDETERMINED else "admissible")
    sites = {event["site"].partition(":")[0] for event in events_of(out, "entropy_bypass") if event["critical"] is None}
    assert sites == ({"tests/record/test_unwatchable.py"} if name in UNDETERMINED else set())


@pytest.mark.parametrize("draw", [lambda: uuid.uuid1(node=1), lambda: ssl.RAND_bytes(4)])
def test_entropy_that_does_not_come_through_urandom_is_a_bypass(out, draw):
    with recording(out) as run:
        run.message("user", "Go.")
        draw()
    assert verdicts(out)["seeded"] == "rejected"


def test_watching_a_generator_changes_no_draw_and_no_copy(out):
    def draws():
        own, other = random.Random(1), np.random.default_rng(1)
        return (
            *(own.random(), own.sample(range(99), 3), own.gauss(0, 1), copy.deepcopy(own).random(), own.random()),
            *(other.choice(9, size=2).tolist(), pickle.loads(pickle.dumps(other)).random(), other.spawn(1)[0].random()),
            *(np.random.default_rng(other) is other, str(other), other.random()),
        )

    with recording(out):
        watched = draws()
    assert watched == draws()


def test_a_command_is_harmless_inside_a_tool_or_when_declared_so(out):
    with recording(out) as run:
        run.tool(lambda: UNDETERMINED["another python"]().returncode, name="shell")()
        with run.harmless("only a formatter"):
            UNDETERMINED["another python"]()
    assert verdicts(out)["seeded"] == "admissible"


def test_a_numpy_generator_that_the_program_seeds_is_listed(out):
    with recording(out):
        np.random.default_rng(7)
    generator = manifest_of(out)["generators"]["numpy.random.default_rng"]
    assert (generator["algorithm"], generator["seed"]) == ("PCG64", "7")
    assert int(generator["first_words"][0], 16) == np.random.PCG64(7).random_raw()


WITHOUT_NUMPY = "import sys; sys.modules['numpy'] = None; from viewer.cli import main; main()"


@pytest.mark.parametrize(
    ("generator", "verdict"),
    [({}, "admissible"), ({"algorithm": "PCG64", "implementation": "numpy.random.Generator"}, "undetermined")],
)
def test_without_numpy_only_its_generators_are_unknown(tmp_path, generator, verdict):
    run = write_run(tmp_path / "run", changes={f"generators.routing.{key}": value for key, value in generator.items()})
    done = subprocess.run([sys.executable, "-c", WITHOUT_NUMPY, "verify", run, "--json"], capture_output=True)
    assert json.loads(done.stdout)["runs"][0]["modes"]["seeded"]["verdict"] == verdict, done.stderr
