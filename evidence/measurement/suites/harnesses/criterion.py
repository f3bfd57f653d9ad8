"""Criterion's benchmarks: cargo builds each program once, and that runs one for a short time."""

import json
import math
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from evidence.importers import harnesses
from evidence.importers.harnesses import Report
from evidence.measurement.launcher_client import Launch
from evidence.measurement.suites.benchmarks import Collected, Test
from evidence.measurement.suites.endings import Ended, Ending
from evidence.measurement.suites.harnesses import programs
from evidence.measurement.suites.harnesses.places import Place
from evidence.measurement.suites.harnesses.programs import Built
from evidence.measurement.suites.harnesses.singly import Harness
from evidence.system.hosts import HOST
from evidence.text.names import distinct

_CARGO_BENCH = re.compile(r"(?<![\w.-])cargo( +\+\S+)? +bench(?=\s|$)")
_LISTED = re.compile(r"^(.+): bench(?:mark)?$", re.MULTILINE)
_SAMPLES = 10  # the fewest that it takes
_TRY_A_FRACTION = ("--bench", "--list", "--warm-up-time", "0.5")  # before 0.5, it is refused


def found_in(places: Sequence[Place]) -> Harness | None:
    """Not if another harness has benchmarks too, since those would be left out."""
    given, layout = places[0].recipe.command, places[0].checkout.layout
    manifests = (file for file in layout.files if file.endswith("Cargo.toml"))
    if len(_CARGO_BENCH.findall(given)) != 1:
        return None
    if not any("criterion" in layout.text(file) for file in manifests):
        return None

    def command(recorder: list[str]) -> str:
        runner = HOST.quoted(f"target.'cfg(all())'.runner={json.dumps(recorder)}")
        return _CARGO_BENCH.sub(lambda found: f"{found[0]} --config {runner}", given)

    built = {place: Built(place, command) for place in places}
    for place, own in built.items():
        others = [job for job in own.jobs if not programs.holds(job.program, b"warm-up-time")]
        if not all(_has_no_benchmark(place, job) for job in others):
            return None
        own.jobs = [job for job in own.jobs if job not in others]
    return _Criterion(built)


def _has_no_benchmark(place: Place, job: Launch) -> bool:
    """cargo also builds a library's own tests, with Rust's harness."""
    if not programs.holds(job.program, b"test result: "):
        return False
    place.launch(job._replace(words=[job.words[0], "--list"]), math.inf)
    return not _LISTED.search(place.text())


class _Criterion(Harness):
    tool = "Criterion"
    none_found = "check the command's filter, and that each [[bench]] has harness = false"

    def __init__(self, built: dict[Place, Built]) -> None:
        self._built = built

    def listed(self, place: Place, timeout: float) -> Collected:
        orders, uncollected = [], self._built[place].uncollected()
        for job in self._built[place].jobs:
            place.launch(job._replace(words=[job.words[0], *_TRY_A_FRACTION]), timeout)
            whole_seconds = bool(place.code)
            place.launch(job._replace(words=[*job.words, "--list"]), timeout)
            if place.code:
                uncollected[""] = place.failure()
            names = _LISTED.findall(place.text())
            shared = {"target": _target(place, job), "whole_seconds": whole_seconds}
            orders += [shared | {"name": name} for name in names]
        labels = distinct(str(order["name"]) for order in orders)
        return Collected(
            {k: Test(order=x) for k, x in zip(labels, orders, strict=True)}, uncollected
        )

    def job(self, place: Place, test: Test, loops: int, seconds: float) -> Launch:
        built = self._built[place]
        job = next((x for x in built.jobs if _target(place, x) == test.order["target"]), None)
        if job is None:
            raise Ended(built.failure or Ending("failing", "it was not built"))
        shutil.rmtree(home := place.folder / "criterion", ignore_errors=True)  # or it compares
        literal = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", test.order["name"])
        words = ["--bench", f"^{literal}$", "--noplot", "--color", "never", "--nresamples", "1001"]
        for flag, time in {"--warm-up-time": seconds / 4, "--measurement-time": seconds}.items():
            words += [flag, str(math.ceil(time)) if test.order["whole_seconds"] else f"{time:.6f}"]
        words += ["--sample-size", str(_SAMPLES)]
        environment = job.environment | {"CRITERION_HOME": str(home)}
        return job._replace(words=[job.words[0], *words], environment=environment)

    def report(self, place: Place, test: Test) -> Report | None:
        """It is the only one, and Criterion may have shortened its name."""
        return next(iter(harnesses.reports_in(place.output).values()), None)


def _target(place: Place, job: Launch) -> str:
    """The same in each checkout."""
    package = job.folder.removeprefix(str(place.checkout.tree))
    return f"{package}/{Path(job.program).name.rpartition('-')[0]}"
