import os
from pathlib import Path

import pytest
from hypothesis import settings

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
