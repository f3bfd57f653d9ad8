"""A checkout in which a harness is started, and what it printed there."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from evidence.measurement.commands import Launchers, end_of
from evidence.measurement.launcher_client import Launch
from evidence.measurement.queues import Poller
from evidence.measurement.revisions import checkouts, footprints
from evidence.measurement.revisions.footprints import Footprint
from evidence.measurement.suites.driver import Site
from evidence.measurement.suites.endings import SHOWN_BYTES, Ended, Ending, OutOfTime, hanging
from evidence.measurement.workload import Failure, Sample
from evidence.system.children import Silent


class Place:
    deadline = math.inf  # by `time.monotonic`
    footprint: Footprint | None = None

    def __init__(self, site: Site, number: int) -> None:
        self.checkout = checkout = site.checkouts[number]
        self.recipe = checkouts.in_checkout(site.builds.recipe, checkout)
        (folder := site.folder / str(number)).mkdir()
        self.folder, self.output, self.errors = folder, folder / "output", folder / "errors"
        self.code = 0  # of its latest launch
        self._launchers = site.stack.enter_context(closing(Launchers()))
        self._poller = site.stack.enter_context(closing(Poller()))

    def job(self, command: str | None = None, **variables: str) -> Launch:
        """Of the user's command, or of one that was made from it."""
        # In a folder for the builds of all projects, cargo takes one checkout's for the other's.
        variables["CARGO_TARGET_DIR"] = str(self.checkout.folder / "target")
        recipe = replace(self.recipe, environment={**self.recipe.environment, **variables})
        try:
            return recipe.job(command or recipe.command)
        except Failure as failure:
            raise Ended(Ending("failing", str(failure), str(failure))) from None

    def launch(self, job: Launch, timeout: float, *, polled: bool = False) -> Sample:
        """The times of its whole process. Raises Ended if it hangs."""

        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTime
        job = job._replace(kept=(str(self.output), str(self.errors)), show_output=False)
        launcher = self._launchers["timed"]

        def sample() -> Sample:
            (ended,) = launcher.run([job], timeout=min(timeout, left))
            self.code = ended.code
            return ended.sample()

        try:
            return self._poller.watched((launcher.pid, None), sample) if polled else sample()
        except Silent:
            self._launchers.close()
            raise OutOfTime if left < timeout else Ended(hanging(timeout, self.shown())) from None
        finally:
            if self.recipe.show_output:
                print(self.text(), self.errors.read_text("utf-8", "replace"), file=sys.stderr)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """What is launched within this gives the `footprint`."""
        footprints.begin(self.checkout)
        try:
            yield
        finally:
            self.footprint = Footprint(self.checkout, self.recipe)
            footprints.end(self.checkout)

    def failure(self) -> Ending:
        """Of a launch that did not succeed."""
        if self.code < 0:
            return Ending(
                "crashing", f"its process was killed by signal {-self.code}", self.shown()
            )
        why = f"its process exited with code {self.code}" if self.code else "it reported a failure"
        return Ending("failing", why, self.shown())

    def shown(self) -> str:
        return "".join(end_of(file, SHOWN_BYTES // 2) for file in (self.output, self.errors))

    def text(self) -> str:
        return self.output.read_text("utf-8", "replace")

    def abandon(self) -> None:
        """From another thread than the one that waits for its launch."""
        self._launchers.abandon()
