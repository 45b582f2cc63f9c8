import os
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import write_run
from viewer.case.evidence import Evidence

os.environ["QT_QPA_PLATFORM"] = os.environ.get("TRAJSCOPE_TEST_PLATFORM", "offscreen")
# An unexpected error must fail the test, not become a polite exit code.
os.environ["TRAJSCOPE_DEBUG"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_settings(tmp_path_factory, monkeypatch):
    """No test sees the user's trust store or settings."""
    home = tmp_path_factory.mktemp("settings")
    monkeypatch.setenv("TRAJSCOPE_HOME", str(home))
    monkeypatch.delenv("TRAJSCOPE_PASSPHRASE", raising=False)
    return home


@pytest.fixture(scope="session")
def shared():
    """Real logs and published test vectors, which are kept beside the checkout rather than in it."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "corpus").is_dir():
        pytest.skip("the folder of real logs and vectors is absent")
    return folder


@pytest.fixture(scope="session")
def corpus(shared):
    return shared / "corpus"


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    """Writes a loose run and opens it. It lasts a module, so that property tests can use it."""
    folder, numbers = tmp_path_factory.mktemp("runs"), count()
    with Evidence() as evidence:

        def make_run(events=None, changes=None, artifacts=None, **top_level):
            path = write_run(folder / f"run-{next(numbers)}", events, changes, **top_level)
            for digest, data in (artifacts or {}).items():
                (path / "artifacts").mkdir(exist_ok=True)
                (path / "artifacts" / digest).write_bytes(data)
            return evidence.open_one(str(path))

        yield make_run
