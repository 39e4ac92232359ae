"""A short program that joins a sandbox's network namespace and hands the server sockets in it.

It is a program because a process with threads cannot join a user namespace. Its arguments are
the namespace's descriptor, a Unix socket's, and the number of TCP sockets to make.
"""

import ctypes
import fcntl
import os
import socket
import sys
from contextlib import suppress

NS_GET_USERNS = 0xB701
NETLINK_NETFILTER = 12


def join(namespace: int) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    owner = fcntl.ioctl(namespace, NS_GET_USERNS)
    # Bubblewrap makes no user namespace where it has the privileges to do without.
    is_ours = os.path.samestat(os.fstat(owner), os.stat("/proc/self/ns/user"))  # noqa: PTH116
    for descriptor in [namespace] if is_ours else [owner, namespace]:
        if libc.setns(descriptor, 0):
            sys.exit(f"setns: {os.strerror(ctypes.get_errno())}")


def filter_socket() -> socket.socket:
    try:
        return socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_NETFILTER)
    except OSError:  # No netfilter at all. Sending the rules fails on this one.
        return socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)


def main() -> None:
    join(int(sys.argv[1]))
    sockets = [
        socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE),
        filter_socket(),
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM),
        socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP),
        *(socket.socket(socket.AF_INET, socket.SOCK_STREAM) for _ in range(int(sys.argv[3]))),
    ]
    with suppress(OSError):  # A container may show these settings read-only.
        # By default `connect` gives up after two minutes, and a person may take longer.
        os.write(os.open("/proc/sys/net/ipv4/tcp_syn_retries", os.O_WRONLY), b"127")
    channel = socket.socket(fileno=int(sys.argv[2]))
    socket.send_fds(channel, [b"."], [each.fileno() for each in sockets])


if __name__ == "__main__":
    main()
