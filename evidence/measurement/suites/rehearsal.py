"""Running each benchmark of one revision once, to see that it can run. Nothing is timed."""

import time

from evidence.measurement.plan import Plan
from evidence.measurement.revisions.builds import Builds
from evidence.measurement.suites.benchmarks import Benchmark
from evidence.measurement.suites.endings import Ending
from evidence.measurement.suites.request import Request
from evidence.measurement.suites.runner import driver_in


def of(
    request: Request, builds: Builds, commit: str, seconds: float
) -> tuple[int, dict[str, Ending]]:
    """How many there are, and how each ended that was run within that time.

    A file that gave no benchmarks has an ending too, and "" stands for the whole suite.
    """
    plan = Plan(default_time=seconds)
    with driver_in(request, builds, builds.checkouts([commit])[:1], plan) as driver:
        (collected,) = driver.collect()
        endings, end = dict(collected.uncollected), time.monotonic() + seconds
        due = [Benchmark(name, [], (test, None)) for name, test in collected.tests.items()]
        for one in due:
            one.workloads[0] = driver.workload(one, 0, {})
        for number, one in enumerate(due, 1):
            if time.monotonic() > end:
                break
            endings[one.name] = driver.run(one, due[number:], lambda: None)[0]
        driver.end_sweep()
    return len(due), endings
