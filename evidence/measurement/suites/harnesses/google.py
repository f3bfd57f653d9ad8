"""A program of Google Benchmark's. From version 1.8 on, its iterations can be counted out."""

import re
from collections.abc import Sequence
from contextlib import suppress

from evidence.importers import harnesses
from evidence.importers.harnesses import Report
from evidence.measurement.launcher_client import Launch
from evidence.measurement.suites.benchmarks import Collected, Test
from evidence.measurement.suites.endings import Ended
from evidence.measurement.suites.harnesses import programs
from evidence.measurement.suites.harnesses.places import Place
from evidence.measurement.suites.harnesses.singly import Harness
from evidence.text.names import distinct

_TOO_OLD = "is expected to be a double"


def found_in(places: Sequence[Place]) -> Harness | None:
    for place in places:
        with suppress(Ended):
            if programs.holds(place.job().program, b"benchmark_list_tests", b"libbenchmark."):
                return _Google()
    return None


class _Google(Harness):
    tool = "Google Benchmark"
    none_found = "check the command's --benchmark_filter"
    tells_cpu = True

    def listed(self, place: Place, timeout: float) -> Collected:
        place.launch(_with(place, list_tests="true", min_time="1x"), timeout)
        if is_old := _TOO_OLD in place.shown():
            place.launch(_with(place, list_tests="true"), timeout)
        if place.code:
            raise Ended(place.failure())
        names = [line for line in place.text().splitlines() if line.strip()]
        tests = {}
        for label, name in zip(distinct(names), names, strict=True):
            counted = not is_old and "/iterations:" not in name
            order = {"name": name, "label": label, "counted": counted}
            tests[label] = Test(order=order | {"own_clock": "/manual_time" in name})
        return Collected(tests)

    def job(self, place: Place, test: Test, loops: int, seconds: float) -> Launch:
        (results := place.folder / "results.json").unlink(missing_ok=True)
        # Its expressions are POSIX's, where a backslash before most signs is an error.
        literal = re.sub(
            r"[.$|()\[*+?{]", r"[\g<0>]", re.sub(r"[\\^]", r"\\\g<0>", test.order["name"])
        )
        return _with(
            place,
            filter=f"^{literal}$",
            min_time=f"{loops}x" if test.order["counted"] else f"{seconds:.6f}",
            repetitions="1",
            out=str(results),
            out_format="json",
        )

    def report(self, place: Place, test: Test) -> Report | None:
        """A program that crashes leaves its file unfinished."""
        results = place.folder / "results.json"
        if place.code or not results.exists():
            return None
        return harnesses.reports_in(results).get(test.order["label"])


def _with(place: Place, **flags: str) -> Launch:
    """A later flag takes the place of an earlier one."""
    job, ours = place.job(), {"format": "console", **flags}
    return job._replace(words=[*job.words, *(f"--benchmark_{k}={v}" for k, v in ours.items())])
