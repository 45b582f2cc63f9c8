"""Python runs this before the script that `trajscope record` was given. It may be any Python, without trajscope.

It leaves the interpreter as it found it: the path, the environment, and the name `viewer`, which the script may
use for something else.
"""

import importlib.util
import json
import os
import sys


def _attach(settings: dict) -> None:  # type: ignore[type-arg]
    package = os.path.dirname(os.path.dirname(_HERE))
    spec = importlib.util.spec_from_file_location("viewer", os.path.join(package, "__init__.py"))
    assert spec and spec.loader
    sys.modules["viewer"] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules["viewer"])
        importlib.import_module("viewer.record.attached").attach(settings)
    except Exception as error:
        print(f"trajscope: could not join this interpreter: {error!r}", file=sys.stderr)
        # A recording goes on as seen from outside. A replay would send every request.
        if "replay" in settings:
            os._exit(2)
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "viewer"]:
            del sys.modules[name]


def _start() -> None:
    settings = json.loads(os.environ.pop("TRAJSCOPE_ATTACH"))
    if settings["path"] is None:
        del os.environ["PYTHONPATH"]
    else:
        os.environ["PYTHONPATH"] = settings["path"]
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
    # The one that this file hides.
    own = sys.modules.pop("sitecustomize")
    try:
        if importlib.util.find_spec("sitecustomize"):
            importlib.import_module("sitecustomize")
    finally:
        sys.modules.setdefault("sitecustomize", own)
        if sys.version_info >= (3, 11):  # noqa: UP036
            _attach(settings)


_HERE = os.path.dirname(os.path.abspath(__file__))
if "TRAJSCOPE_ATTACH" in os.environ:
    _start()
