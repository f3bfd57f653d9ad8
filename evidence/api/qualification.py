"""`qualify`: joins the measuring of a plan to the config and the report that it asks for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, fields, replace
from importlib import resources
from pathlib import Path
from typing import Any
from urllib.parse import quote

from evidence.api.target import Target
from evidence.citations.configs import dependencies
from evidence.exchange.exports import Written
from evidence.ledger.write.recorder import Recorder
from evidence.qualification.campaign import Campaign, Say, setting_of
from evidence.qualification.estimate import Estimate, Forecast
from evidence.qualification.plan_file import load
from evidence.qualification.plot import by_load
from evidence.qualification.rig import Rig
from evidence.qualification.summary import Summary
from evidence.qualification.tasks import STEPS, claims_of, steps_of
from evidence.reports import files as reporting
from evidence.runs.qualification import QualificationRun
from evidence.system import durable, settings
from evidence.system.settings import StrPath
from evidence.views.charts import svg
from evidence_verify.format.errors import InputError
from evidence_verify.report.results import raise_faults

_JSON = ("summary", "headlines", "attempts", "root", "config", "report", "plot")


@dataclass(frozen=True, kw_only=True, repr=False)
class Qualification(QualificationRun):
    """The run, with the files that were written. Here `claims` go by their whole names.

    `headlines` is worst first, and `plot` is the file that shows the latency at each load.
    """

    headlines: tuple[str, ...]
    attempts: str | None  # how many there were, and how the others ended
    root: str
    config: str | None
    report: str
    plot: str | None
    _figures: Sequence[str]

    @property
    def summary(self) -> str:  # type: ignore[override]
        """What the command prints."""
        return str(self)

    def details(self) -> Iterator[str]:
        yield from self._figures
        files = {"Report": self.report, "Summary": Path(self.report).with_suffix(".md")}
        for what, file in {**files, "Plot": self.plot, "Frozen": self.config}.items():
            if file:
                yield f"{what}: {file}"

    def to_json(self) -> dict[str, Any]:
        run = QualificationRun(**{x.name: getattr(self, x.name) for x in fields(QualificationRun)})
        return run.to_json() | {key: getattr(self, key) for key in _JSON}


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
    chosen = steps_of(steps)
    with ExitStack() as stack:
        job = _Job(stack, plan, ledger, quick, say)
        job.campaign.run(chosen, {dependencies.FACT: job.files}, restart=restart, quick=quick)
        return job.publish()


def estimate(plan: StrPath, ledger: StrPath | None, quick: bool, steps: Iterable[str]) -> Forecast:
    chosen = steps_of(steps)
    with ExitStack() as stack:
        job = _Job(stack, plan, ledger, quick, print)
        guess = Estimate(job.plan, job.campaign.state, quick=quick)
        return guess.forecast([task for task in job.campaign.tasks if task.step in chosen])


def scaffold(plan: Path) -> Written:
    example = resources.files("evidence.qualification").joinpath("scaffold.yaml")
    if not durable.create(plan, example.read_bytes()):
        raise InputError(f"{plan} exists already: name a new file for the plan")
    return Written((str(plan),), "Fill in the workloads and their contracts.")


class _Job:
    """A plan with its files. A mistake in any of them is found before the ledger is opened."""

    def __init__(
        self,
        stack: ExitStack,
        given: StrPath | Mapping[str, Any],
        ledger: Recorder | StrPath | None,
        quick: bool,
        say: Say,
    ) -> None:
        plan, folder = load(given)
        self.plan, self._say = plan.quick() if quick else plan, say
        rig, self._report = Rig(self.plan, folder), folder / plan.report
        self._target = target = plan.config and Target(plan, folder, set(claims_of(plan)))
        home = target.file.parent if target else folder
        where = ledger.path if isinstance(ledger, Recorder) else settings.ledger_folder(ledger)
        written = [where, self._report, *([target.file] if target else [])]
        self.files = [
            dependencies.record(x, folder, home, written).model_dump() for x in plan.depends_on
        ]
        self._ledger = (
            ledger if isinstance(ledger, Recorder) else stack.enter_context(Recorder(ledger))
        )
        setting = setting_of(self.plan, rig, target and target.content, self.files)
        self.campaign = Campaign(self.plan, rig, self._ledger, setting, say)

    def publish(self) -> Qualification:
        configs, name = self._freeze(), self.plan.name
        content = reporting.audited(self._ledger, name, configs)
        files, audit = [self._report.with_suffix(".md"), self._report], content.audit
        if not audit.ok:  # the report then leads with the fault
            reporting.write(content, files)
            raise_faults(audit.findings)
        assert audit.root
        (run,) = (x for x in content.reader.runs_named(name) if isinstance(x, QualificationRun))
        summary = Summary(self.plan, run, content.attempts)
        plot = self._plot(summary)
        made = reporting.write(content, files, summary.markdown(quote(plot.name) if plot else None))
        self.campaign.unpublished.unlink(missing_ok=True)
        return Qualification(
            **vars(replace(run, claims=run.all_claims())),
            headlines=made.headlines,
            attempts=made.attempts,
            root=audit.root,
            config=str(configs[0]) if configs else None,
            report=str(self._report),
            plot=str(plot) if plot else None,
            _figures=[*summary.lines()],
        )

    def _plot(self, summary: Summary) -> Path | None:
        file = self._report.with_suffix(".load.svg")
        if picture := by_load(self.plan, summary):
            durable.write(file, [picture.encode()])
            return file
        if svg.MAKER.encode() in (settings.read_if_present(file) or b""):  # of an earlier plan
            file.unlink()
        return None

    def _freeze(self) -> list[Path]:
        # A run that obtained nothing does not wipe the values that somebody wrote by hand.
        obtained = any(self.campaign.state.value(task.claims[0]) for task in self.campaign.tasks)
        if not (self._target and (obtained or self._target.was_frozen)):
            return []
        for key in self._target.freeze(self._ledger).keys:
            if key.previous not in (None, "", key.text):
                self._say(f"{key.key}: {key.previous} is now {key.text}")
        return [self._target.file]
