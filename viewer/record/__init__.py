"""Records a Python agent's run as a sealed bundle, and replays it.

    with record("run.trajbundle", task="refund/1017") as run:
        client = run.client(OpenAI())
        refund = run.tool(refund)
        ...

The names in `__all__` and the module `viewer.record.pytest_plugin` are stable. Importing this package loads only
the standard library, because `trajscope record` runs it inside the script's own interpreter.
"""

from viewer.record.errors import Diverged, NotAdmissible, RecordingError, UnseededEntropy
from viewer.record.recorder import Recorder, record, replay

__all__ = ["Diverged", "NotAdmissible", "Recorder", "RecordingError", "UnseededEntropy", "record", "replay"]
