"""Other places for an archive."""

import shutil
import socket


def zipped(folder, base="."):
    return shutil.make_archive("archive", "zip", folder, base)


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports
