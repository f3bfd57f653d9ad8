"""macOS, which cannot pin a process to a core."""

from evidence.system.hosts.posix import Posix


class MacOS(Posix):
    runnable_threads = "libproc"
