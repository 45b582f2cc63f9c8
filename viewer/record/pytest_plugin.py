"""Gives each test its own seeded generator. Load it with `-p viewer.record.pytest_plugin`.

It has no entry point, so installing trajscope changes nobody's tests.
"""

import random
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from viewer.capture.entropy import Draw, Watch
from viewer.capture.entropy_sites import Bypass
from viewer.capture.generators import derive_seed
from viewer.record import options
from viewer.record.errors import RecordingError

if TYPE_CHECKING:
    import numpy as np

__all__ = ["root_seed", "seeded_numpy", "seeded_random"]

_ROOT = pytest.StashKey[int]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("trajscope")
    group.addoption("--root-seed", metavar="N", help=f"By default {options.SEED_VARIABLE}, or else a new one.")
    group.addoption("--strict-entropy", action="store_true", help="Fail every test that draws unseeded entropy.")
    parser.addini("harmless_entropy", "Modules, files or FILE:LINE sites whose entropy is harmless.", type="args")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "strict_entropy: fail this test if it draws unseeded entropy.")
    given = getattr(config, "workerinput", {}).get("root_seed", config.getoption("root_seed"))
    try:
        config.stash[_ROOT] = options.root_seed(given)
    except RecordingError as error:
        raise pytest.UsageError(str(error)) from None


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Gives pytest-xdist's workers the one root seed."""
    node.workerinput["root_seed"] = str(node.config.stash[_ROOT])


def pytest_report_header(config: pytest.Config) -> str:
    return f"trajscope root seed: {config.stash[_ROOT]} (repeat with --root-seed={config.stash[_ROOT]})"


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    if not terminalreporter.showheader or terminalreporter.stats.get("failed"):
        terminalreporter.write_line(pytest_report_header(config))


@pytest.fixture(scope="session")
def root_seed(pytestconfig: pytest.Config) -> int:
    return pytestconfig.stash[_ROOT]


@pytest.fixture
def seeded_random(root_seed: int, request: pytest.FixtureRequest) -> random.Random:
    """Seeded from the root seed and the test's id, so no other test changes its draws."""
    return random.Random(derive_seed(root_seed, request.node.nodeid))


@pytest.fixture
def seeded_numpy(root_seed: int, request: pytest.FixtureRequest) -> "np.random.Generator":
    """Like `seeded_random`, with PCG64."""
    import numpy as np

    return np.random.Generator(np.random.PCG64(derive_seed(root_seed, request.node.nodeid)))


class _TestWatch(Watch):
    """Collects instead of raising, so that the code under test cannot catch the failure."""

    def __init__(self, own: str, harmless: list[str]) -> None:
        super().__init__(own, harmless)
        self.critical: dict[str, None] = {}

    def bypassed(self, bypass: Bypass, draw: Draw | None) -> None:
        if bypass.critical:
            self.critical[str(bypass)] = None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    if not (item.config.getoption("strict_entropy") or item.get_closest_marker("strict_entropy")):
        return (yield)
    package = getattr(getattr(item, "module", None), "__name__", "").partition(".")[0]
    watch = _TestWatch(package, item.config.getini("harmless_entropy"))
    watch.start()
    try:
        yield
    finally:
        watch.stop()
    if watch.critical:
        pytest.fail(f"unseeded entropy was drawn: {', '.join(watch.critical)}", pytrace=False)
    return None
