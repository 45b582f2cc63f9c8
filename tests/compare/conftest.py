from itertools import count

import pytest

from tests.support import write_run
from viewer.case.evidence import Evidence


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
