import os
import subprocess
import sys

import pytest

resource = pytest.importorskip("resource")
MEMORY_CAP, SECONDS_CAP = 1200 * 2**20, 60


class Capped:
    """Runs the real command with its own temporary folder, under caps on memory, time and file size."""

    def __init__(self, temporary):
        self.temporary = temporary

    def start(self, *arguments, file_bytes=resource.RLIM_INFINITY, **environment):
        def cap():
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))
            if sys.platform == "linux":
                resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

        return subprocess.Popen(
            [sys.executable, "-B", "-m", "viewer", *map(str, arguments)],
            env=os.environ | {"TMPDIR": str(self.temporary), "OPENBLAS_NUM_THREADS": "1"} | environment,
            preexec_fn=cap,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self, process):
        try:
            out, err = process.communicate(timeout=SECONDS_CAP)
        finally:
            process.kill()
        assert "Traceback" not in err, err
        assert "bug" not in err, err
        assert list(self.temporary.iterdir()) == []
        return process.returncode, out, err

    def __call__(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))


@pytest.fixture
def capped(tmp_path_factory):
    return Capped(tmp_path_factory.mktemp("temporary"))
