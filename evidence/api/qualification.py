"""A qualification from start to end. Interrupted anywhere, it goes on from what the ledger has."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

import psutil

from evidence.api.target import Target
from evidence.citations.configs import dependencies
from evidence.ledger.read.qualifications import OUTCOME, conclusion_of
from evidence.ledger.write import environment
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.recorder import Recorder
from evidence.measurement import doctor, watch
from evidence.measurement.workload import Failure
from evidence.qualification import conclusion as concluding
from evidence.qualification import contracts, tasks
from evidence.qualification import plot as plotting
from evidence.qualification.estimate import Estimate
from evidence.qualification.guards import Contaminated
from evidence.qualification.plan import FULL
from evidence.qualification.plan_file import load
from evidence.qualification.record import Record
from evidence.qualification.rig import Rig
from evidence.qualification.servers import ServerFailure
from evidence.qualification.summary import Summary
from evidence.qualification.tasks import STEPS, Task
from evidence.qualification.trials import Skipped, Trial
from evidence.reports import files as reporting
from evidence.runs.handles import entry_of
from evidence.system import durable, sensors, settings
from evidence.system.settings import StrPath
from evidence.text.names import under
from evidence.text.redaction import redact
from evidence.views.charts import svg
from evidence_verify import Claim
from evidence_verify.format.encoding import digest
from evidence_verify.format.errors import InputError
from evidence_verify.ops.entry import Entry
from evidence_verify.report.results import raise_faults

_IDENTITIES = (Path("/etc/machine-id"), Path("/proc/driver/nvidia/version"))
Say = Callable[[str], object]


@dataclass(frozen=True, kw_only=True)
class Qualification:
    """`open` is no approval: it means that nothing spoke against it. `headlines` is worst first.

    The command prints `plain_summary`, which is `summary` in the words of `show`. `plot` is the
    file that shows the latency at each load.
    """

    standing: Literal["open", "refused"]
    reasons: tuple[str, ...]
    headlines: tuple[str, ...]
    root: str
    config: str | None
    report: str
    claims: Mapping[str, Claim]
    summary: str = ""
    plain_summary: str = ""
    plot: str | None = None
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
            if run.record.is_unfinished:
                try:
                    run.measure()
                except KeyboardInterrupt:
                    say("Interrupted. The same command goes on from the last finished task.")
                    raise
        if run.record.is_unfinished:
            concluding.conclude(run.plan, run.record, run.tasks)
        return run.publish()


def estimate(
    plan: StrPath | Mapping[str, Any], ledger: StrPath | None, quick: bool, steps: Sequence[str]
) -> dict[str, Any]:
    with ExitStack() as stack:
        run = _Run(stack, plan, ledger, quick, print)
        guess = Estimate(run.plan, run.record, quick=quick)
        left = [task for task in run.tasks if task.step in steps]
        return {
            "seconds": guess.seconds(left),
            "message": f"{len(left)} tasks, {guess.words(left)}.",
            "utilisation": guess.utilisation(),
        }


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
        self.tasks = list(tasks.outline(self.plan))
        measured = [name for task in self.tasks for name in task.claims]
        self._claims = [*measured, *tasks.derived_claims(plan)]
        self._target = plan.config and Target(plan, folder, set(self._claims))
        home = self._target.file.parent if self._target else folder
        where = ledger.path if isinstance(ledger, Recorder) else settings.ledger_folder(ledger)
        written = [where, self._report, *([self._target.file] if self._target else [])]
        self._files = [
            dependencies.record(x, folder, home, written).model_dump() for x in plan.depends_on
        ]
        self.ledger = (
            ledger if isinstance(ledger, Recorder) else stack.enter_context(Recorder(ledger))
        )
        self.record = Record(self.ledger, plan.name, self._setting())
        # It exists from a run's start until its report is written.
        self._unpublished = self.ledger.path / ".work" / f"qualifying-{plan.name}"

    def _setting(self) -> dict[str, str]:
        """As hashes, since an endpoint or a config may hold what must not be published."""
        without: Any = {"backend": {"endpoint"}, "candidate": {"endpoint"}}
        without["candidates"] = {"__all__": {"endpoint"}}
        parts: dict[str, object] = {
            "plan": [
                self.plan.model_dump(exclude=without),
                *map(Path.read_bytes, self.rig.code),
                *(digest(file.read_bytes()) for file in self.rig.bodies),
            ],
            "endpoint": [redact(service.endpoint) for service in self.plan.services.values()],
            "config": self._target and self._target.content,
            "machine": [
                environment.machine(),
                sensors.usable_cores(),
                [file.read_bytes() for file in _IDENTITIES if os.access(file, os.R_OK)],
                psutil.virtual_memory().total >> 30,
            ],
        }
        if self._files:
            parts["files under depends_on"] = self._files
        return {part: digest(ascii(value).encode()).hex()[:32] for part, value in parts.items()}

    def resume_or_begin(self, steps: Sequence[str], restart: bool) -> None:
        record = self.record
        if record.changed:
            self._say(
                f"The {' and the '.join(record.changed)} changed: the earlier run no longer counts."
            )
        elif record.run and not restart and (record.is_unfinished or self._unpublished.exists()):
            if record.steps == steps:
                durable.write(self._unpublished, [])
                self._say("Resuming the interrupted run; --restart begins again.")
                return
            self._say("The interrupted run had other steps, so it is abandoned.")
        facts = {dependencies.FACT: self._files, "accelerators": sensors.accelerators()}
        record.begin(steps, self._claims, facts)
        durable.write(self._unpublished, [])

    def measure(self) -> None:
        record = self.record
        self._examine_machine()
        self.rig.servers.reset()
        contracts.declare(self.plan, record)
        code = [entry_of(self.ledger.attach(file)) for file in self.rig.code]
        left = [t for t in self.tasks if t.step in record.steps and not record.has(t.claims[0])]
        guess, failed = Estimate(self.plan, record, quick=self._quick), list[Task]()
        for i, task in enumerate(left):
            # A failure past the contracts' rates ends only its own path.
            if any(one.share <= FULL or one.path == task.path for one in failed):
                record.nothing(
                    batch := Batch(), task.claims, "never measured: an earlier task failed"
                )
                record.session.commit(batch)
                continue
            if i == 0 or (task.step == "fit" and left[i - 1].step != "fit"):
                self._say(guess.utilisation())
            self._say(f"[{i + 1}/{len(left)}] {task.name}; left: {guess.words(left[i:])}.")
            start = time.monotonic()
            ending = self._attempt(task, code)
            if ending == "measured":
                guess.took(task, time.monotonic() - start)
            elif ending == "failed":
                failed.append(task)
                self.rig.stop()  # requests may still be under way

    def _examine_machine(self) -> None:
        found = doctor.examine(2 * watch.LOAD_SECONDS, self.rig.cores, self.rig.backends)
        readings = ", ".join(f"{what} {reading}" for what, reading in found.readings().items())
        for line in (f"Machine: {found.machine}; {readings}.", f"Noise: {found.noise_words()}."):
            self._say(line)
        for line in found.advice:
            self._say(line)

    def _attempt(self, task: Task, code: Sequence[Entry]) -> str:
        record, trial = self.record, Trial(self.plan, self.record, self.rig, code, task)
        batch, ending = trial.batch, "no result"
        try:
            trial.run()
            ending = "measured"
        except Contaminated as error:
            record.nothing(batch, task.claims, f"discarded: {error}", error.series)
            self._say(f"Discarded {task.name}: {error}")
        except Skipped as error:
            record.nothing(batch := Batch(), task.claims, str(error))
        except Failure as error:
            record.nothing(batch := Batch(), task.claims, f"failed: {error}")
            self._say(f"Failed in {task.name}: {error}")
            for line in error.output if isinstance(error, ServerFailure) else ():
                self._say(f"  {line}")
            ending = "failed"
        record.session.commit(batch)
        return ending

    def publish(self) -> Qualification:
        configs, name = self._freeze(), self.plan.name
        content = reporting.audited(self.ledger, name, configs)
        files, audit = [self._report.with_suffix(".md"), self._report], content.audit
        if not audit.ok:  # the report then leads with the fault
            reporting.write(content, files)
            raise_faults(audit.findings)
        found = self.record.current(OUTCOME)
        assert found and audit.root
        conclusion, is_open = conclusion_of(found[1]), found[0].standing == "open"
        reasons = () if is_open else tuple(conclusion["reasons"] or [found[0].reason])
        claims = {full: claim for full, claim in audit.claims.items() if under(full, name)}
        own = {full.removeprefix(f"{name}/"): claim for full, claim in claims.items()}
        summary = Summary(self.plan, own, conclusion, reasons, content.attempts)
        plot = self._report.with_suffix(".load.svg")
        if picture := plotting.by_load(self.plan, summary):
            durable.write(plot, [picture.encode()])
        elif svg.MAKER.encode() in (settings.read_if_present(plot) or b""):  # of an earlier plan
            plot.unlink()
        made = reporting.write(
            content, files, summary.markdown(quote(plot.name) if picture else None)
        )
        self._unpublished.unlink(missing_ok=True)
        return Qualification(
            standing="open" if is_open else "refused",
            reasons=reasons,
            headlines=made.headlines,
            attempts=made.attempts,
            root=audit.root,
            config=str(configs[0]) if configs else None,
            report=str(self._report),
            claims=claims,
            summary=summary.text(),
            plain_summary=summary.text(plain=True),
            plot=str(plot) if picture else None,
        )

    def _freeze(self) -> list[Path]:
        # A run that obtained nothing does not wipe the values that somebody wrote by hand.
        obtained = any(self.record.value(task.claims[0]) for task in self.tasks)
        if not (self._target and (obtained or self._target.was_frozen)):
            return []
        for key in self._target.freeze(self.ledger).keys:
            if key.previous not in (None, "", key.text):
                self._say(f"{key.key}: {key.previous} is now {key.text}")
        return [self._target.file]
