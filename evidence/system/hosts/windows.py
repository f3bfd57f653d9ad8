"""Windows."""

from evidence.system.hosts.interface import Host


class Windows(Host):
    pass
