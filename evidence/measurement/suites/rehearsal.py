"""Running each benchmark of one revision once, to see that it can run. Nothing is timed."""

import time

from evidence.measurement.plan import Plan
from evidence.measurement.revisions.builds import Builds
from evidence.measurement.suites import benchmarks
from evidence.measurement.suites.benchmarks import Benchmark
from evidence.measurement.suites.request import Request
from evidence.measurement.suites.runner import driver_in
from evidence.runs.suite import WHOLE_SUITES


def of(request: Request, builds: Builds, commit: str, seconds: float) -> list[Benchmark]:
    """Each has the status that a gate would give it if this revision were both sides.

    Those that were not reached in that time are `unfinished`.
    """
    plan = Plan(default_time=seconds)
    with driver_in(request, builds, builds.checkouts([commit])[:1], plan) as driver:
        (collected,) = driver.collect()
        whole, end = WHOLE_SUITES[request.kind], time.monotonic() + seconds
        listed = [*benchmarks.matched(collected, collected, whole, compares_changed=False)]
        for one in listed:
            if one.places:
                one.workloads[0] = driver.workload(one, 0, {})
            else:  # a file that could not be collected
                one.settle(first=True, compares_changed=False)
        due = [one for one in listed if one.places]
        for number, one in enumerate(due, 1):
            if time.monotonic() > end:
                break
            one.endings = [driver.run(one, due[number:], lambda: None)[0]] * 2
            one.settle(first=True, compares_changed=False)
        driver.end_sweep()
    return listed
