"""The driver of an ASV suite. Each revision runs its own benchmarks."""

import os
import posixpath
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import json5
from pydantic import BaseModel, PositiveFloat, ValidationError

from evidence.measurement.revisions import working_tree
from evidence.measurement.revisions.checkouts import Checkout
from evidence.measurement.rounds import COPIES
from evidence.measurement.suites.benchmarks import Benchmark, Collected, gist
from evidence.measurement.suites.crew import Crew, remotes_of
from evidence.measurement.suites.driver import Site
from evidence.measurement.suites.endings import Ended, Ending
from evidence.measurement.suites.remote import Remote
from evidence.measurement.suites.workers import Worker
from evidence.system import git
from evidence_verify.format.errors import InputError
from evidence_verify.format.text import first_problem

_CONFIGS = ("asv.conf.json", "asv.conf.jsonc")


class _Config(BaseModel):
    """The part of it that bears on running the benchmarks, and not on building environments."""

    project: str = "project"
    benchmark_dir: str = "benchmarks"
    default_benchmark_timeout: PositiveFloat | None = None
    launch_method: str | None = None
    matrix: dict[str, Any] | None = None

    def variables(self) -> dict[str, str]:
        """Of several values for one, ASV would run each. This takes the first."""
        found = {}
        for section in ("env", "env_nobuild"):
            listed = (self.matrix or {}).get(section)
            for name, values in listed.items() if isinstance(listed, dict) else ():
                first = next(iter(values), None) if isinstance(values, list) else values
                if first is not None:
                    found[name] = str(first)
        return found


class Asv(Crew):
    tool = "asv_runner"
    libraries = ("asv_runner", "pympler")

    def __init__(self, site: Site) -> None:
        self._file = _config_file(site.request.arguments[0], site.checkouts)
        self._configs = {one.tree: _read(one, self._file) for one in site.checkouts}
        self._caches: dict[tuple[int, str], Ending] = {}  # how each `setup_cache` ended, by place
        super().__init__(site)

    def setting(self, checkout: Checkout) -> dict[str, Any]:
        config, file = self._configs[checkout.tree], checkout.tree / self._file
        root = os.path.normpath(file.parent / config.benchmark_dir)
        variables = {
            "ASV": "true",
            "ASV_PROJECT": config.project,
            "ASV_COMMIT": checkout.commit,
            "ASV_CONF_DIR": str(file.parent),
            "ASV_BUILD_DIR": str(checkout.tree),
        }
        return {
            "framework": "asv.server",
            "benchmarks": root if file.is_file() and os.path.isdir(root) else None,
            "forks": sys.platform == "linux" and config.launch_method != "spawn",
            "variables": config.variables() | variables,
        }

    def collect(self) -> list[Collected]:
        sides = super().collect()
        if pattern := self.site.request.bench:
            for side in sides:
                side.tests = {k: test for k, test in side.tests.items() if re.search(pattern, k)}
            # A file that no revision can import may have been left out on purpose.
            broken = set.intersection(*({*side.uncollected} for side in sides)) - {""}
            for name in (name for name in broken if not re.search(pattern, name)):
                for side in sides:
                    side.uncollected = {k: x for k, x in side.uncollected.items() if k != name}
        return sides

    def _start_for(self, due: Sequence[Benchmark], chosen: Sequence[Worker]) -> None:
        """Only their files are imported, since many a file builds its data as it is."""
        for place, worker in enumerate(self.workers):
            tests = filter(None, (one.tests[place // COPIES] for one in due))
            worker.setting["modules"] = sorted({test.order["module"] for test in tests})
        super()._start_for(due, chosen)

    def refuse_neither(self, base: Collected, head: Collected) -> None:
        if failure := head.uncollected.get(""):
            remedy = working_tree.remedy(failure.shown or None)
            raise InputError(f"neither revision's suite loads: {gist(failure.shown)}. {remedy}")
        if pattern := self.site.request.bench:
            raise InputError(f"no benchmark of either revision matches --bench {pattern!r}")
        folder = self._configs[self.site.checkouts[-1].tree].benchmark_dir
        raise InputError(
            f"neither revision has a benchmark in {folder}, which is the benchmark_dir of "
            f"{self._file}: commit them first"
        )

    def workload(self, benchmark: Benchmark, place: int, facts: Mapping[str, object]) -> Remote:
        arm, request = super().workload(benchmark, place, facts), self.site.request
        usual = self._configs[arm.worker.checkout.tree].default_benchmark_timeout
        arm.timeout = arm.test.timeout or usual or request.timeout
        if request.has_own_timeout:  # it is the remedy for any hang
            arm.timeout = max(request.timeout, arm.test.timeout or 0)
        return arm

    def run(
        self, benchmark: Benchmark, later: Sequence[Benchmark], measure: Callable[[], None]
    ) -> dict[int, Ending]:
        arms = remotes_of(benchmark)
        if not all("repeats" in arm.order for arm in arms.values()):  # in the first sweep
            if failed := self._set_up_caches(arms):
                others = {k: arm for k, arm in arms.items() if k // COPIES not in failed}
                benchmark.workloads = {**others}
                for arm in others.values():
                    arm.order["repeats"] = False
                return super().run(benchmark, later, lambda: None) | failed
            repeats = benchmark.is_in_both and all(arm.test.may_repeat for arm in arms.values())
            if repeats:
                firsts = [*arms.values()][::COPIES]
                endings = _errand("try repeats", {arm: arm.timeout for arm in firsts})
                repeats = all(ending.status == "passed" for ending in endings)
            for arm in arms.values():
                arm.order["repeats"] = repeats
        return super().run(benchmark, later, measure)

    def _set_up_caches(self, arms: Mapping[int, Remote]) -> dict[int, Ending]:
        """Returns the endings of the sides on which one did not succeed."""
        keys = {place: (place, arm.order["cache"]) for place, arm in arms.items()}
        due = [place for place, key in keys.items() if key[1] and key not in self._caches]
        timeouts = {
            arms[place]: max(arms[place].test.setup_timeout or 0, arms[place].timeout)
            for place in due
        }
        self._caches |= zip((keys[k] for k in due), _errand("set up cache", timeouts), strict=True)
        endings = {place: self._caches[key] for place, key in keys.items() if key[1]}
        return {k // COPIES: ending for k, ending in endings.items() if ending.status != "passed"}


def _errand(do: str, timeouts: Mapping[Remote, float]) -> list[Ending]:
    """Have these arms run once, at the same time and without turns."""
    for arm, timeout in timeouts.items():
        with suppress(Ended):
            arm.send(do, timeout)
    for arm in (arm for arm in timeouts if arm.is_running):
        with suppress(Ended):
            arm.wait_until_ended()
    return [arm.ending for arm in timeouts if arm.ending]


def _config_file(given: str, checkouts: Iterable[Checkout]) -> str:
    """From the top of the repository. `given` is the file, its folder, or "" to look for it."""
    files = {file for one in checkouts for file in one.layout.files}
    top = git.top().resolve()
    path = Path(os.path.relpath(Path(given or ".").resolve(), top)).as_posix()
    if path in files:
        return path
    found = sorted(file for file in files if posixpath.basename(file) in _CONFIGS)
    here = [file for file in found if (posixpath.dirname(file) or ".") == path]
    below = [file for file in found if path == "." or file.startswith(f"{path}/")]
    if len(chosen := here or below) == 1:
        return chosen[0]
    listed = ", ".join(os.path.relpath(top / file) for file in chosen or found)
    if chosen:
        raise InputError(f"there are several configs of ASV: give --asv one of {listed}")
    remedy = f"give --asv {listed}" if found else "commit it first"
    raise InputError(f"neither revision has {given or 'an asv.conf.json in this folder'}: {remedy}")


def _read(checkout: Checkout, file: str) -> _Config:
    if file not in checkout.layout.files:
        return _Config()
    try:
        return _Config.model_validate(json5.loads(checkout.layout.text(file)))
    except ValueError as error:
        why = first_problem(error) if isinstance(error, ValidationError) else error
        raise InputError(f"cannot read {file} in {checkout.commit:.12}: {why}") from None
