"""The half of `trajscope record` that runs inside the script. The other half made the run, and will seal it."""

import atexit
import json
import sys
from functools import partial
from pathlib import Path

from viewer.capture.entropy import unwatched
from viewer.capture.importing import when_imported
from viewer.record.bypasses import RunWatch
from viewer.record.closing import mark_finished
from viewer.record.http import LIBRARIES, record_library
from viewer.record.journal import MANIFEST, Journal
from viewer.record.opening import own_runtime
from viewer.record.options import Options
from viewer.record.session import Session
from viewer.record.values import error_text


def attach(folder: str, options: Options) -> None:
    manifest = json.loads(Path(folder, MANIFEST).read_bytes())
    manifest["environment"]["runtime"] = own_runtime(Path.cwd())
    session = Session(Journal(Path(folder)), manifest, options)
    RunWatch(session, "__main__").start()
    for library in LIBRARIES:
        when_imported(library, partial(record_library, session))
    atexit.register(_detach, session)


def _detach(session: Session) -> None:
    if not session.is_open:
        return
    with unwatched():
        session.clean_up()
        if error := getattr(sys, "last_value", None):
            session.manifest["outcome"]["message"] = error_text(error)
        mark_finished(session)
        session.close()
