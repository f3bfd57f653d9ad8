"""The measuring loop. Interrupted anywhere, it goes on from what the ledger has."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

from evidence.ledger.write import environment
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.recorder import Recorder
from evidence.measurement import doctor, watch
from evidence.measurement.workload import Failure
from evidence.qualification import contracts
from evidence.qualification.conclusion import conclude
from evidence.qualification.estimate import Estimate
from evidence.qualification.guards import Contaminated
from evidence.qualification.plan import FULL, Plan
from evidence.qualification.rig import Rig
from evidence.qualification.servers import ServerFailure
from evidence.qualification.state import RULES, State
from evidence.qualification.tasks import Task, claims_of, outline
from evidence.qualification.trials import Skipped, Trial
from evidence.runs.handles import entry_of
from evidence.system import durable, sensors
from evidence.text.redaction import redact
from evidence_verify.format.encoding import digest
from evidence_verify.ops.entry import Entry

_IDENTITIES = (Path("/etc/machine-id"), Path("/proc/driver/nvidia/version"))
Say = Callable[[str], object]


def setting_of(plan: Plan, rig: Rig, config: object, files: Sequence[object]) -> dict[str, str]:
    """What an earlier run must share with this one for its results to count.

    As hashes, since an endpoint or a config may hold what must not be published.
    """
    without: Any = {"backend": {"endpoint"}, "candidate": {"endpoint"}}
    without["candidates"] = {"__all__": {"endpoint"}}
    parts: dict[str, object] = {
        "plan": [
            plan.model_dump(exclude=without),
            *map(Path.read_bytes, rig.code),
            *(digest(file.read_bytes()) for file in rig.bodies),
        ],
        "endpoint": [redact(service.endpoint) for service in plan.services.values()],
        "config": config,
        RULES: 2,  # raise it when the same plan comes to measure something else
        "machine": [
            environment.machine(),
            sensors.usable_cores(),
            [file.read_bytes() for file in _IDENTITIES if os.access(file, os.R_OK)],
            psutil.virtual_memory().total >> 30,
        ],
    }
    if files:
        parts["files under depends_on"] = files
    return {part: digest(ascii(value).encode()).hex()[:32] for part, value in parts.items()}


class Campaign:
    """All the tasks of a plan, in one ledger."""

    def __init__(
        self, plan: Plan, rig: Rig, ledger: Recorder, setting: Mapping[str, str], say: Say
    ) -> None:
        self._plan, self._rig, self._ledger, self._say = plan, rig, ledger, say
        self.tasks, self.state = list(outline(plan)), State(ledger, plan.name, setting)
        # It exists from a run's start until its report is written.
        self.unpublished = ledger.path / ".work" / f"qualifying-{plan.name}"

    def run(
        self, steps: Sequence[str], facts: Mapping[str, Any], *, restart: bool, quick: bool
    ) -> None:
        """Measure what is left, and conclude. A new run records the `facts`."""
        claims = claims_of(self._plan)
        self.state.refuse_clashes(claims)
        with self._rig:
            self._rig.check()
            if not self._resumes(steps, restart):
                self.state.begin(steps, claims, {**facts, "accelerators": sensors.accelerators()})
            durable.write(self.unpublished, [])
            if not self.state.is_unfinished:
                return
            try:
                self._measure(Estimate(self._plan, self.state, quick=quick))
            except KeyboardInterrupt:
                self._say("Interrupted. The same command goes on from the last finished task.")
                raise
        conclude(self._plan, self.state, self.tasks)

    def _resumes(self, steps: Sequence[str], restart: bool) -> bool:
        state = self.state
        if state.changed:
            changed = " and the ".join(state.changed)
            self._say(f"The {changed} changed: the earlier run no longer counts.")
        elif state.run and not restart and (state.is_unfinished or self.unpublished.exists()):
            if state.steps == steps:
                self._say("Resuming the interrupted run; --restart begins again.")
                return True
            self._say("The interrupted run had other steps, so it is abandoned.")
        return False

    def _measure(self, guess: Estimate) -> None:
        state, failed = self.state, list[Task]()
        self._examine_machine()
        self._rig.servers.reset()
        contracts.declare(self._plan, state)
        code = [entry_of(self._ledger.attach(file)) for file in self._rig.code]
        left = [t for t in self.tasks if t.step in state.steps and not state.has(t.claims[0])]
        for i, task in enumerate(left):
            # A failure past the contracts' rates ends only its own path.
            if any(one.share <= FULL or one.path == task.path for one in failed):
                self._give_up(task, "never measured: an earlier task failed")
                continue
            if i == 0 or (task.step == "fit" and left[i - 1].step != "fit"):
                self._say(guess.utilisation())
            self._say(f"[{i + 1}/{len(left)}] {task.name}; left: {guess.words(left[i:])}.")
            start = time.monotonic()
            try:
                if self._attempt(task, code):
                    guess.took(task, time.monotonic() - start)
            except Skipped as error:
                self._give_up(task, str(error))
            except Failure as error:
                self._say(f"Failed in {task.name}: {error}")
                for line in error.output if isinstance(error, ServerFailure) else ():
                    self._say(f"  {line}")
                self._give_up(task, f"failed: {error}")
                failed.append(task)
                self._rig.stop()  # requests may still be under way

    def _examine_machine(self) -> None:
        found = doctor.examine(2 * watch.LOAD_SECONDS, self._rig.cores, self._rig.backends)
        readings = ", ".join(f"{what} {reading}" for what, reading in found.readings().items())
        self._say(f"Machine: {found.machine}; {readings}.")
        self._say(f"Noise: {found.noise_words()}.")
        for line in found.advice:
            self._say(line)

    def _attempt(self, task: Task, code: Sequence[Entry]) -> bool:
        """Whether its samples were kept."""
        trial, is_kept = Trial(self._plan, self.state, self._rig, code, task), True
        try:
            trial.run()
        except Contaminated as error:
            self.state.nothing(trial.batch, task.claims, f"discarded: {error}", error.support)
            self._say(f"Discarded {task.name}: {error}")
            is_kept = False
        self.state.session.commit(trial.batch)
        return is_kept

    def _give_up(self, task: Task, why: str) -> None:
        self.state.nothing(batch := Batch(), task.claims, why)
        self.state.session.commit(batch)
