import pytest

from tests.record.server import Server


@pytest.fixture(autouse=True)
def no_seed_from_outside(monkeypatch):
    monkeypatch.delenv("TRAJSCOPE_SEED", raising=False)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def again(tmp_path):
    return tmp_path / "again"


@pytest.fixture
def server():
    with Server() as running:
        yield running
        running.shutdown()
