import random
import re
from importlib import metadata

from tests.record.support import python
from tests.record.test_generators import child

TESTS = """
import contextlib, tempfile, uuid
import pytest

def test_a(seeded_random):
    print("\\ndrew a", seeded_random.random())

def test_b(seeded_random, seeded_numpy, root_seed):
    print("\\ndrew b", seeded_random.random())
    tempfile.mktemp()

def test_unmarked():
    uuid.uuid4()

@pytest.mark.strict_entropy
def test_marked():
    with contextlib.suppress(BaseException):
        uuid.uuid4()
"""


def run_tests(folder, *arguments, **variables):
    (folder / "test_it.py").write_text(TESTS)
    command = (
        "-m",
        "pytest",
        "-p",
        "viewer.record.pytest_plugin",
        "-q",
        "-rA",
        "--strict-markers",
        "--basetemp=tmp",
        *arguments,
    )
    output = python(folder, *command, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", **variables).stdout
    draws = {name: float(value) for name, value in re.findall(r"^drew (\w) (\S+)", output, re.MULTILINE)}
    return output, draws, sorted(re.findall(r"^FAILED test_it.py::(\w+)", output, re.MULTILINE))


def expected_draws(root):
    return {name: random.Random(child(root, f"test_it.py::test_{name}")).random() for name in "ab"}


def test_each_test_has_its_own_stream_and_a_marked_one_fails_on_entropy(tmp_path):
    output, draws, failed = run_tests(tmp_path, TRAJSCOPE_SEED="0")
    assert (draws, failed) == (expected_draws(0), ["test_marked"])
    assert "root seed: 0 " in output and "uuid.uuid4 at test_it.py:18" in output


def test_workers_share_the_printed_seed_and_every_test_can_be_strict(tmp_path):
    output, draws, failed = run_tests(tmp_path, "--strict-entropy", "-p", "xdist.plugin", "-n", "1")
    root = re.search(r"root seed: (\d+)", output)[1]
    assert (draws, failed) == (expected_draws(root), ["test_marked", "test_unmarked"])


def test_installing_trajscope_loads_no_plugin():
    assert [point.name for point in metadata.entry_points(group="pytest11") if "viewer" in point.value] == []
