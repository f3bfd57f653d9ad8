"""A program of Google Benchmark's. From version 1.8 on, its iterations can be counted out."""

import re
from collections.abc import Sequence
from contextlib import suppress

from evidence.importers import harnesses
from evidence.importers.harnesses import Report
from evidence.measurement.launcher_client import Launch
from evidence.measurement.revisions.doubts.contrast import Contrast, differs
from evidence.measurement.revisions.footprints import Footprint
from evidence.measurement.revisions.layout import is_compiled_source
from evidence.measurement.suites.benchmarks import Collected, Test
from evidence.measurement.suites.endings import Ended
from evidence.measurement.suites.harnesses import programs
from evidence.measurement.suites.harnesses.places import Place
from evidence.measurement.suites.harnesses.singly import Harness
from evidence.text.names import distinct

_TOO_OLD = "is expected to be a double"
_NUMBER = re.compile(r"\b(0x)?[\da-fA-F]*\d[\da-fA-F]*\b|\d+")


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
        lines = place.text().splitlines()
        # What it prints when it lists nothing is its own, such as a seed or a version.
        place.launch(_with(place, list_tests="true", filter="^$"), timeout)
        own = {"", *(_NUMBER.sub("", line).strip() for line in place.text().splitlines())}
        names = [line for line in lines if _NUMBER.sub("", line).strip() not in own]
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

    def doubt(self, base: Footprint, candidate: Footprint) -> str:
        """The program holds the benchmarks, so it is the project's, whatever its name."""
        sources = [*filter(is_compiled_source, Contrast(candidate, base).changed)]
        old, new = (one.program and one.program.resolve() for one in (base, candidate))
        if not (sources and old and old == new):
            return ""
        remedy = "have --setup build it within the checkout, and name it by its relative path"
        return differs(sources[0], f"both ran the same build of {old.name}", remedy)


def _with(place: Place, **flags: str) -> Launch:
    """A later flag takes the place of an earlier one."""
    job, ours = place.job(), {"format": "console", **flags}
    return job._replace(words=[*job.words, *(f"--benchmark_{k}={v}" for k, v in ours.items())])
