"""Keeps this process's Python code from reaching anything but the sandbox. Native code with sockets of its own is beyond it."""

import socket
import sys
from typing import Any

HOST = "127.0.0.1"
LOOK_UPS = {"socket.getaddrinfo", "socket.gethostbyname"}
REVERSE_LOOK_UPS = {"socket.gethostbyaddr", "socket.getnameinfo"}
SENDS = {"socket.connect", "socket.sendto", "socket.sendmsg"}


def refuse(what: str, target: object) -> None:
    # Printed too, since a tool may swallow the error.
    message = f"guard refused {what} {target!r}"
    print(message, file=sys.stderr, flush=True)
    raise PermissionError(message)


def allow_only(port: int) -> None:
    """Refuses every other address, even on loopback where a proxy may listen, and every look-up of a name."""

    def check(event: str, arguments: tuple[Any, ...]) -> None:
        if event in REVERSE_LOOK_UPS or (event in LOOK_UPS and arguments[0] != HOST):
            refuse(event, arguments[0])
        if event in SENDS and arguments[1] not in (None, (HOST, port)):
            refuse(event, arguments[1])

    sys.addaudithook(check)
    for method in ["bind", "connect", "connect_ex", "sendto", "sendmsg"]:
        refuse_names_in(method)


def refuse_names_in(method: str) -> None:
    """A socket's methods resolve a name before they raise their audit event, which is too late."""
    real = getattr(socket.socket, method)

    def checked(self: socket.socket, *arguments: Any) -> Any:
        address = arguments[-1] if method != "sendmsg" or len(arguments) == 4 else None
        # urllib3 binds to ::1 to learn whether there is IPv6.
        if isinstance(address, tuple) and address[0] not in (HOST, "::1"):
            refuse(f"socket.{method}", address)
        return real(self, *arguments)

    setattr(socket.socket, method, checked)
