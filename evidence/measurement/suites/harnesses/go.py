"""Go's benchmarks: each package is built once, and its program is run with `-test.benchtime Nx`."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any

from evidence.importers import harnesses
from evidence.importers.harnesses import Report
from evidence.measurement.launcher_client import Launch
from evidence.measurement.suites.benchmarks import Collected, Test
from evidence.measurement.suites.endings import Ended, Ending
from evidence.measurement.suites.harnesses import go_code
from evidence.measurement.suites.harnesses.places import Place
from evidence.measurement.suites.harnesses.programs import Built
from evidence.measurement.suites.harnesses.singly import Harness
from evidence.measurement.why import pprof
from evidence.system.hosts import HOST

_GO_TEST = re.compile(r"(?<![\w.-])go( +-C[ =]\S+)? +test( +-C[ =]\S+)?(?=\s|$)")
# Of the user's flags, these are ours to choose.
_OURS = re.compile(
    r"-test\.(bench|benchtime|benchmem|count|cpu|run|skip|v|timeout|trace|\w+profile)=(.*)"
)
_LIST_GOROUTINES = "schedtrace=1,scheddetail=1"
_GOROUTINE, _ENDED = re.compile(r"G(\d+): status=(\d+)\((.*)\) m="), "6"
_RUNTIME = re.compile(r"\(idle\)|^(GC sweep|GC scavenge|finalizer|cleanup) wait|^GC worker")


def found_in(places: Sequence[Place]) -> Harness | None:
    command = places[0].recipe.command
    is_one = len(_GO_TEST.findall(command)) == 1 and "-exec" not in command
    return _Go(places) if is_one else None


class _Go(Harness):
    tool = "Go"
    can_profile = True
    none_found = "give `go test` the flag -bench, as in `go test -bench . ./...`"

    def __init__(self, places: Sequence[Place]) -> None:
        def command(recorder: list[str]) -> str:
            flags = "-vet=off " + HOST.quoted(f"-exec={shlex.join(recorder)}")
            return _GO_TEST.sub(lambda found: f"{found[0]} {flags}", places[0].recipe.command)

        self._built = {place: Built(place, command) for place in places}

    def listed(self, place: Place, timeout: float) -> Collected:
        tests, uncollected = {}, {}
        for package, job in self._packages(place).items():
            code = go_code.Package(Path(job.folder))
            cpus = _given(job).get("cpu", "").replace(" ", "").split(",")
            for name, ending in _benchmarks(place, job, timeout):
                label = package if not name else _label(package, name)
                if ending:
                    uncollected[label] = ending
                if name and (ending is None or ending.status == "skipped"):
                    for cpu in cpus:
                        order = {"package": package, "name": name, "cpu": cpu, "counted": True}
                        digest = code.digest(name.partition("/")[0])
                        tests[f"{label}-{cpu}" if cpus[1:] else label] = Test(
                            code=digest, order=order
                        )
        return Collected(tests, uncollected | self._built[place].uncollected())

    def job(self, place: Place, test: Test, loops: int, seconds: float) -> Launch:
        if not (job := self._packages(place).get(test.order["package"])):
            raise Ended(self._built[place].failure or Ending("failing", "it was not built"))
        pattern = "/".join(f"^{re.escape(part)}$" for part in test.order["name"].split("/"))
        flags = {"benchtime": f"{loops}x", "cpu": test.order["cpu"], "benchmem": "true"}
        return _with(job, bench=pattern, **flags, v="true")

    def profile(
        self, place: Place, job: Launch, calls: int, timeout: float
    ) -> list[dict[str, Any]]:
        (file := place.folder / "cpu.pprof").unlink(missing_ok=True)
        program, *words = job.words
        place.launch(job._replace(words=[program, f"-test.cpuprofile={file}", *words]), timeout)
        return [] if place.code or not file.exists() else [pprof.slice_of(file.read_bytes(), calls)]

    def report(self, place: Place, test: Test) -> Report | None:
        name = re.compile(rf"(.+/)?{re.escape(test.order['name'])}(-\d+)?")
        found = harnesses.reports_in(place.output, "go")
        own = [one for full, one in found.items() if name.fullmatch(one.of or full)]
        return next((one for one in own if one.seconds), own[0] if own else None)

    def is_serial(self, place: Place, job: Launch, test: Test, timeout: float) -> bool:
        """By the goroutines that Go's scheduler lists as it runs. A given -cpu stands."""
        if test.order["cpu"]:
            return False
        debug = ",".join(filter(None, [job.environment.get("GODEBUG"), _LIST_GOROUTINES]))
        with suppress(Ended):
            place.launch(job._replace(environment=job.environment | {"GODEBUG": debug}), timeout)
            depth = test.order["name"].count("/") + 1
            return _has_only_its_own(place.errors.read_text("utf-8", "replace"), depth)
        return False

    def on_one_thread(self, job: Launch) -> Launch:
        words = ["-test.cpu=1" if word == "-test.cpu=" else word for word in job.words]
        return job._replace(words=words, environment=job.environment | {"GOMAXPROCS": "1"})

    def _packages(self, place: Place) -> dict[str, Launch]:
        """By their folders."""
        here = place.checkout.folder
        jobs = self._built[place].jobs
        return {os.path.relpath(job.folder, here).replace(os.sep, "/"): job for job in jobs}


def _label(package: str, name: str) -> str:
    return name if package == "." else f"{package}/{name}"


def _benchmarks(place: Place, job: Launch, timeout: float) -> Iterator[tuple[str, Ending | None]]:
    """Each with its ending, if it has no result. "" stands for the package.

    Only running a function shows the benchmarks within it, and a panic would hide all later ones.
    """
    given = _given(job)
    if not given.get("bench"):
        return
    place.launch(_with(job, list="^Benchmark"), timeout)
    if place.code:
        yield "", place.failure()
        return
    functions = [line for line in place.text().splitlines() if re.fullmatch(r"Benchmark\w*", line)]
    for function in functions:
        others = f"^({'|'.join(one for one in functions if one != function)})$"
        skip = "|".join(filter(None, [others, given.get("skip")]))
        flags = {"bench": given["bench"], "skip": skip, "benchtime": "1x", "cpu": "1", "v": "true"}
        try:
            place.launch(_with(job, **flags), timeout)
        except Ended as ended:
            yield function, ended.ending
            continue
        found = harnesses.reports_in(place.output, "go")
        for full, report in found.items():
            name = re.search(rf"(?<![^/]){function}(/.*)?$", report.of or full)
            if name and not report.has_failed:
                yield name[0], Ending("skipped") if report.is_skipped else None
        if place.code:
            yield function, place.failure()


def _has_only_its_own(listings: str, depth: int) -> bool:
    """Go's harness has a goroutine for `main` and each level, and one more after the first call.

    One that has ended stays in the list until its place is taken.
    """
    lists = [_GOROUTINE.findall(one) for one in listings.split("SCHED ")[1:]]
    of_runtime = {id for one in lists for id, _, why in one if _RUNTIME.search(why)}
    lists = [[row for row in one if row[0] not in of_runtime] for one in lists]
    alive = [sum(status != _ENDED for _, status, _ in one) for one in lists]
    ever = {id for one in lists for id, _, _ in one}
    return len(alive) > 2 and median(alive) <= depth + 1 and len(ever) <= depth + 2


def _given(job: Launch) -> dict[str, str]:
    return {found[1]: found[2] for found in map(_OURS.fullmatch, job.words) if found}


def _with(job: Launch, **flags: str) -> Launch:
    program, *words = job.words
    ours = [f"-test.{flag}={value}" for flag, value in {"run": "^$", **flags}.items()]
    return job._replace(words=[program, *ours, *(x for x in words if not _OURS.fullmatch(x))])
