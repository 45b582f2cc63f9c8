import gc
import subprocess
import sys

import pytest

from viewer.workers.collector import making_what_stays


def test_collecting_resumes_when_an_import_fails():
    with pytest.raises(ImportError), making_what_stays():
        assert not gc.isenabled()
        raise ImportError
    gc.unfreeze()
    assert gc.isenabled()


def test_starting_a_command_does_not_import_the_pool():
    script = "import sys, viewer.cli; sys.exit('viewer.workers.pool' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
