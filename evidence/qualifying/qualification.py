"""A qualification from start to end. Interrupted anywhere, it goes on from what the ledger has."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psutil

from evidence.archive.reader import under
from evidence.ledger import environment
from evidence.ledger.batch import Batch
from evidence.ledger.handles import entry_of
from evidence.ledger.recorder import Recorder
from evidence.measuring.workload import Failure
from evidence.publishing.reporting import report
from evidence.qualifying import concluding
from evidence.qualifying.estimate import Estimate
from evidence.qualifying.plan import load
from evidence.qualifying.record import OUTCOME, UNDER_WAY, Contaminated, Record
from evidence.qualifying.rig import Rig
from evidence.qualifying.target import Target
from evidence.qualifying.tasks import STEPS, Skipped, Tasks
from evidence.system import durable, sensors
from evidence.system.settings import StrPath
from evidence.text.redaction import redact
from evidence_verify import Claim
from evidence_verify.format.encoding import digest
from evidence_verify.format.errors import InputError
from evidence_verify.report.results import raise_faults

_IDENTITIES = (Path("/etc/machine-id"), Path("/proc/driver/nvidia/version"))
Say = Callable[[str], object]


@dataclass(frozen=True, kw_only=True)
class Qualification:
    """`open` is no approval: it means that nothing spoke against it. `headlines` is worst first."""

    standing: Literal["open", "refused"]
    reasons: tuple[str, ...]
    headlines: tuple[str, ...]
    root: str
    config: str | None
    report: str
    claims: Mapping[str, Claim]
    attempts: str | None = None  # how many there were, and how the others ended

    def __bool__(self) -> bool:
        return self.standing == "open"


def qualify(
    plan: StrPath | Mapping[str, Any],
    *,
    ledger: Recorder | StrPath | None = None,
    quick: bool = False,
    steps: Iterable[str] = STEPS,
    restart: bool = False,
    say: Say = lambda _: None,
) -> Qualification:
    """Measure a plan on this machine, check its contracts, freeze its config and write its report.

    `steps` are those to measure; the others' results are taken from the last run. `say` is told of
    the progress.
    """
    chosen = [steps] if isinstance(steps, str) else list(steps)
    if unknown := set(chosen) - set(STEPS):
        raise InputError(f"there is no step {min(unknown)!r}; the steps are {', '.join(STEPS)}")
    with ExitStack() as stack:
        run = _Run(stack, plan, ledger, quick, say)
        with run.rig:
            run.rig.check()
            run.resume_or_begin([step for step in STEPS if step in chosen], restart)
            if run.unfinished:
                run.measure()
        if run.unfinished:
            concluding.Conclusion(run.plan, run.record, run.tasks)
        return run.publish()


def estimate(
    plan: StrPath | Mapping[str, Any], ledger: StrPath | None, quick: bool, steps: Sequence[str]
) -> tuple[float, str]:
    with ExitStack() as stack:
        run = _Run(stack, plan, ledger, quick, print)
        guess = Estimate(run.plan, run.record, quick=quick)
        tasks = [task for task in run.tasks if task.step in steps]
        return guess.seconds(tasks), f"{len(tasks)} tasks, {guess.words(tasks)}."


class _Run:
    def __init__(
        self,
        stack: ExitStack,
        given: StrPath | Mapping[str, Any],
        ledger: Recorder | StrPath | None,
        quick: bool,
        say: Say,
    ) -> None:
        plan, folder = load(given)
        self.plan, self._quick, self._say = plan.quick() if quick else plan, quick, say
        self.rig, self._report = Rig(self.plan, folder), folder / plan.report
        self.tasks, self.unfinished = list(Tasks.outline(self.plan)), True
        measured = [name for task in self.tasks for name in task.claims]
        self._claims = [*measured, *concluding.derived_claims(plan)]
        self._target = plan.config and Target(plan, folder, set(self._claims))
        self.ledger = (
            ledger if isinstance(ledger, Recorder) else stack.enter_context(Recorder(ledger))
        )
        self.record = Record(self.ledger, plan.name, self._setting())
        # It exists from a run's start until its report is written.
        self._unpublished = self.ledger.path / ".work" / f"qualifying-{plan.name}"

    def _setting(self) -> dict[str, str]:
        """As hashes, since an endpoint or a config may hold what must not be published."""
        services = filter(None, (self.plan.backend, self.plan.candidate))
        without: Any = {"backend": {"endpoint"}, "candidate": {"endpoint"}}
        parts = {
            "plan": [self.plan.model_dump(exclude=without), *map(Path.read_bytes, self.rig.code())],
            "endpoint": [redact(service.endpoint) for service in services],
            "config": self._target and self._target.content,
            "machine": [
                environment.machine(),
                sensors.usable_cores(),
                [file.read_bytes() for file in _IDENTITIES if os.access(file, os.R_OK)],
                psutil.virtual_memory().total >> 30,
            ],
        }
        return {part: digest(ascii(value).encode()).hex()[:32] for part, value in parts.items()}

    def resume_or_begin(self, steps: Sequence[str], restart: bool) -> None:
        record, last = self.record, self.record.last
        if record.changed:
            self._say(
                f"The {' and the '.join(record.changed)} changed: the earlier run no longer counts."
            )
        elif last and not restart and (last.reason == UNDER_WAY or self._unpublished.exists()):
            if record.steps == steps:
                self.unfinished = last.value is None
                self._say("Resuming the interrupted run; --restart begins again.")
                return
            self._say("The interrupted run had other steps, so it is abandoned.")
        record.begin(steps, self._claims)
        durable.write(self._unpublished, [])

    def measure(self) -> None:
        record, watch = self.record, self.rig.watch(self.plan.name)
        self._say(f"Machine: {environment.machine_name(environment.machine())}; {watch.sees()}.")
        self.rig.reset()
        concluding.declare_contracts(self.plan, record)
        code = [entry_of(self.ledger.attach(file)) for file in self.rig.code()]
        tasks = Tasks(self.plan, record, self.rig, code)
        left = [t for t in self.tasks if t.step in record.steps and not record.has(t.claims[0])]
        guess, broken = Estimate(self.plan, record, quick=self._quick), False
        for i, task in enumerate(left):
            batch, start, finished = Batch(), time.monotonic(), False
            try:
                if broken:
                    raise Skipped("never measured: an earlier task failed")
                self._say(f"[{i + 1}/{len(left)}] {task.name}; left: {guess.words(left[i:])}.")
                task.run(tasks, batch, task.name)
                finished = True
            except Contaminated as error:
                record.nothing(batch, task.claims, f"discarded: {error}", error.series)
                self._say(f"Discarded {task.name}: {error}")
            except Skipped as error:
                record.nothing(batch := Batch(), task.claims, str(error))
            except Failure as error:
                record.nothing(batch := Batch(), task.claims, f"failed: {error}")
                self._say(f"Failed in {task.name}: {error}")
                broken = True
            record.session.commit(batch)
            if finished:
                guess.took(task, time.monotonic() - start)

    def publish(self) -> Qualification:
        configs = []
        # A run that obtained nothing does not wipe the values that somebody wrote by hand.
        obtained = any(self.record.value(task.claims[0]) for task in self.tasks)
        if self._target and (obtained or self._target.was_frozen):
            configs.append(self._target.file)
            for key in self._target.freeze(self.ledger).keys:
                if key.previous not in (None, "", key.text):
                    self._say(f"{key.key}: {key.previous} is now {key.text}")
        receipt = self._report.with_suffix(".md")
        made = report(
            receipt, self._report, ledger=self.ledger, name=self.plan.name, configs=configs
        )
        raise_faults(made.audit.findings)
        self._unpublished.unlink(missing_ok=True)
        found = self.record.current(OUTCOME)
        assert found and made.audit.root
        facts = next(
            given.node for given in found[1].inputs if given.role == "conclusion"
        ).model_dump()["facts"]
        is_open = found[0].standing == "open"
        return Qualification(
            standing="open" if is_open else "refused",
            reasons=() if is_open else tuple(facts["reasons"] or [found[0].reason]),
            headlines=made.headlines,
            attempts=made.attempts,
            root=made.audit.root,
            config=str(configs[0]) if configs else None,
            report=str(self._report),
            claims={n: claim for n, claim in made.audit.claims.items() if under(n, self.plan.name)},
        )
