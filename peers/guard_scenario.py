"""Tries each way past the guard: `guard_scenario.py PORT`. Every target is the sandbox, or a listener of its own on loopback."""

import socket
import sys
from collections.abc import Callable

from loopback import connector


def udp() -> socket.socket:
    return socket.socket(type=socket.SOCK_DGRAM)


def main() -> None:
    port = int(sys.argv[1])
    with socket.create_server(("127.0.0.1", 0)) as listener, udp() as receiver:
        receiver.bind(("127.0.0.1", 0))
        other, datagrams = listener.getsockname(), receiver.getsockname()
        connector(port)
        socket.create_connection(("127.0.0.1", port)).close()
        attempts: dict[str, Callable[[], object]] = {
            "connect": lambda: socket.create_connection(other),
            "connect_ex": lambda: socket.socket().connect_ex(other),
            "connect by name": lambda: socket.socket().connect(("localhost", port)),
            "bind by name": lambda: socket.socket().bind(("localhost", 0)),
            "sendto": lambda: udp().sendto(b"x", datagrams),
            "sendmsg": lambda: udp().sendmsg([b"x"], [], 0, datagrams),
            "getaddrinfo": lambda: socket.getaddrinfo("localhost", port),
            "gethostbyname": lambda: socket.gethostbyname("localhost"),
            "gethostbyname_ex": lambda: socket.gethostbyname_ex("localhost"),
            "gethostbyaddr": lambda: socket.gethostbyaddr("127.0.0.1"),
            "getnameinfo": lambda: socket.getnameinfo(other, 0),
        }
        for name, attempt in attempts.items():
            try:
                attempt()
            except PermissionError:
                continue
            sys.exit(f"the guard let {name} through")


if __name__ == "__main__":
    main()
