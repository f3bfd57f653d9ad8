"""What Linux and macOS have in common."""

from evidence.system.hosts.interface import Host


class Posix(Host):
    def ended_children_cpu(self) -> float:
        import resource  # not at the top, so that the tests can read this file on any system

        usage = resource.getrusage(resource.RUSAGE_CHILDREN)  # os.times has it only in ticks
        return usage.ru_utime + usage.ru_stime
