"""trajscope for notebooks and scripts. Everything is done in the calling process, and Qt is never imported.

    with open_runs("logs/") as evidence:
        calls = evidence.calls()

Results are new dicts and lists of JSON values, with the keys that the command line's `--json` and `--csv` give.
"""

from viewer.api.evidence import Evidence, open_runs
from viewer.errors import TrajscopeError

__all__ = ["Evidence", "TrajscopeError", "open_runs"]
