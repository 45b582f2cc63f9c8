"""What a process sends: recorded where it leaves through a known HTTP library, and otherwise declared as a gap.

The libraries are patched while any run is open, each when the program imports it. Request headers are never written.
"""

import sys
import threading
from contextlib import ExitStack
from functools import partial
from typing import Any

from viewer.capture.importing import when_imported
from viewer.record.errors import RecordingError
from viewer.record.session import Session
from viewer.record.traffic import by_aiohttp, by_httpx, by_urllib, routing, signing, sockets
from viewer.record.traffic.patching import Patches

_HOOKS = {
    "httpx": by_httpx.install,
    "httpx2": by_httpx.install,
    "aiohttp": by_aiohttp.install,
    "urllib3": by_urllib.install_urllib3,
    "urllib.request": by_urllib.install_urllib,
    "botocore.auth": signing.install,
    "socket": sockets.install,
    "ssl": sockets.install_tls,
    "threading": routing.install,
    **dict.fromkeys(sockets.NATIVE_CLIENTS, sockets.install_native),
}
_lock = threading.Lock()
_undo = ExitStack()


def watch_traffic(session: Session, is_whole_process: bool = False) -> None:
    """Until the run ends. Unless it is the whole process, only the clients that it wraps are recorded."""
    with _lock:
        is_first = not routing.listeners
        listener = routing.Listener(session, is_whole_process)
        routing.listeners.append(listener)
        session.cleanups[listener] = partial(_stop, listener)
        for name, install in _HOOKS.items() if is_first else ():
            _undo.callback(when_imported(name, partial(_install, install)))


def _install(install: Any, module: Any) -> None:
    try:
        install(module, Patches(_undo))
    # A version of the library that is laid out otherwise. Its connections are still seen, as gaps.
    except (AttributeError, LookupError) as error:
        print(f"trajscope: traffic through {module.__name__} cannot be recorded: {error!r}", file=sys.stderr)


def _stop(listener: routing.Listener) -> None:
    with _lock:
        routing.listeners.remove(listener)
        if not routing.listeners:
            _undo.close()


def record_client(session: Session, client: Any, name: str) -> None:
    http = client if hasattr(client, by_httpx.CHOICE) else getattr(client, "_client", None)
    if not hasattr(http, by_httpx.CHOICE):
        raise RecordingError(f"a {type(client).__name__} is not an OpenAI, Anthropic or httpx client; use `model`")
    for listener in routing.listeners:
        if listener.session is session:
            listener.clients.setdefault(id(http), (name, http))
    if http is not client:
        session.saw("model")
