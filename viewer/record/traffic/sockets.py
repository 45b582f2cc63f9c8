"""Traffic that no HTTP library accounts for: a WebSocket, gRPC, a database."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from viewer.record.traffic import routing
from viewer.record.traffic.patching import Patches

# These open their connections in native code. By module: the class, and its method that comes before any.
NATIVE_CLIENTS = {
    "grpc._channel": ("Channel", "__init__"),
    "grpc.aio._channel": ("Channel", "__init__"),
    "curl_cffi.curl": ("Curl", "__init__"),
    "uvloop": ("Loop", "create_connection"),
}
# SSH, mail, DNS, syslog, metrics, databases and queues. Anything else could be a model.
_SERVICE_PORTS = frozenset(
    {22, 25, 53, 465, 514, 587, 993, 1433, 3306, 5432, 5672, 6379, 7687, 8125, 9042, 9092, 11211, 27017}
)
# Where a pair of sockets has to be a loopback connection, as on Windows, an event loop wakes itself through one.
_OWN_WAKING = ("socketpair", "_fallback_socketpair", "_write_to_self")
_served_ports: set[int] = set()


def _report(address: Any, from_anywhere: bool = True) -> None:
    is_network = isinstance(address, tuple) and isinstance(address[0], str)
    if is_network and sys._getframe(3).f_code.co_name not in _OWN_WAKING:
        routing.unrecorded(address[0], address[1], address[1] not in _SERVICE_PORTS, from_anywhere)


def _connect(real: Callable[..., Any], socket: Any, address: Any) -> Any:
    # Connecting any other kind sends nothing, and is how programs find their own address.
    if socket.type == sys.modules["socket"].SOCK_STREAM:
        try:
            _report(address)
        except BaseException:
            # Its maker expects only an OSError here, and would leave it open.
            socket.close()
            raise
    return real(socket, address)


def _send_to(real: Callable[..., Any], socket: Any, *arguments: Any) -> Any:
    _report(arguments[-1], from_anywhere=False)
    return real(socket, *arguments)


def _send(real: Callable[..., Any], socket: Any, *arguments: Any, **keywords: Any) -> Any:
    """For a connection that is older than the run. A whole process has none."""
    if any(not one.is_whole_process and one.is_here() and not one.session.around() for one in routing.listeners):
        try:
            own, peer = socket.getsockname(), socket.getpeername()
        except OSError:
            own = peer = None
        if isinstance(own, tuple) and own[1] not in _served_ports:
            _report(peer, from_anywhere=False)
    return real(socket, *arguments, **keywords)


def _listen(real: Callable[..., Any], socket: Any, *arguments: Any) -> None:
    real(socket, *arguments)
    if isinstance(own := socket.getsockname(), tuple):
        _served_ports.add(own[1])


def install(module: ModuleType, patches: Patches) -> None:
    hooks = {"connect": _connect, "connect_ex": _connect, "sendto": _send_to, "listen": _listen}
    for name, hook in (hooks | dict.fromkeys(("send", "sendall", "sendmsg"), _send)).items():
        if hasattr(module.socket, name):
            patches.around(module.socket, name, hook)


def install_tls(module: ModuleType, patches: Patches) -> None:
    for name in ("send", "write"):
        patches.around(module.SSLSocket, name, _send)


def install_native(module: ModuleType, patches: Patches) -> None:
    def opening(real: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        routing.unrecorded(f"a {module.__name__.partition('.')[0]} peer", None, may_be_model=True)
        return real(*arguments, **keywords)

    kind, method = NATIVE_CLIENTS[module.__name__]
    patches.around(getattr(module, kind), method, opening)
