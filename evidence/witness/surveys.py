"""`evidence witness survey`: a device's map of floors, classes and throughputs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from evidence.ledger.write import numbers
from evidence.ledger.write.batch import Batch
from evidence.ledger.write.recorder import Recorder, session_of
from evidence.measurement import callables
from evidence.runs.handles import entry_of
from evidence.system import progress
from evidence.witness import calibration, repeats
from evidence.witness.arrays import float_type, tensor
from evidence.witness.cases import Case, Plan, cases
from evidence.witness.decisions import Request, Witness, decide
from evidence.witness.devices import Device, open_device
from evidence_verify import Claim
from evidence_verify.format import nodes
from evidence_verify.format.errors import EvidenceError, InputError
from evidence_verify.ops.entry import Entry

TYPES = ("fp64", "fp32", "tf32", "fp16", "bf16", "fp8e4m3")
SIZES = {"cpu": (256, 1024), "cuda": (1024, 4096)}
SECONDS = 0.5
TRANSFERABLE = ("floor", "class")


@dataclass(frozen=True, kw_only=True)
class Survey:
    """`cases` has each kernel's claims: verdict, floor, class, divergence and throughput."""

    name: str
    device: str
    wrong: list[str]
    cases: Mapping[str, Mapping[str, Claim]]

    def __bool__(self) -> bool:
        return not self.wrong


def survey(
    ledger: Recorder,
    name: str = "survey",
    *,
    device: str = "cpu",
    library: str | None = None,
    dtypes: Iterable[Any] = TYPES,
    sizes: Iterable[int] | None = None,
    seed: str | int = "0",
    keep: bool = False,
) -> Survey:
    """Time and witness products by type and size, a triad, attention, sums and a scatter."""
    where = open_device(device, library)
    chosen = {
        "seed": str(seed),
        "types": list(dict.fromkeys(map(float_type, numbers.several(dtypes)))),
        "sizes": list(
            dict.fromkeys(numbers.several(SIZES[where.kind] if sizes is None else sizes))
        ),
    }
    try:
        plan = nodes.validate(Plan, chosen, "survey")
    except EvidenceError as error:
        raise InputError(str(error)) from None
    return run(ledger, session_of(ledger).name(name), plan, where, keep)


def run(ledger: Recorder, name: str, plan: Plan, device: Device, keep: bool) -> Survey:
    session, batch = session_of(ledger), Batch()
    planned = batch.facts("survey", plan.model_dump(), source="declared")
    where = {"device": device.name, "library": device.library}
    context = [batch.facts("conditions", where, source="declared")]
    session.commit(batch)

    every, found, wrong = list(cases(plan, device)), {}, []
    with device.claimed():
        for label, product, make in progress.each(name, every):
            full, floor, given = f"{name}/{label}", None, context
            if product:
                of_type, n = product
                runs = calibration.seeded_runs(device, None, [n] * 3, of_type, "normal", plan.seed)
                floor = calibration.record(session, f"{full}/calibration", runs, keep=keep)
                if floor.standing == "open":
                    given = [*context, calibration.calibration_entry(ledger, floor)]
            case = make()
            request = Request(
                name=full, subject=case.subject, keep=keep, context=given, device=device.facts
            )
            found[label], refused = _run_case(ledger, device, case, request, floor, planned)
            if refused:
                wrong.append(label)

    batch = Batch()
    count = batch.constant(f"{name}/cases", len(every), unit="")
    batch.claim(f"{name}/cases", count, [planned, *context])
    session.commit(batch)
    return Survey(name=name, device=device.name, wrong=wrong, cases=found)


def _run_case(
    ledger: Recorder,
    device: Device,
    case: Case,
    request: Request,
    floor: calibration.Calibration | None,
    planned: Entry,
) -> tuple[dict[str, Claim], bool]:
    """One kernel's claims, and whether any of its checks failed. Only a product has a `floor`."""
    session, name, batch = session_of(ledger), request.name, Batch()
    witness = _witness(ledger, request, case.call())
    if floor is None:
        residuals = entry_of(witness)
    else:
        residuals = session.resolve(floor.claims["verdict"]).inputs[0]
    claim = batch.attempt(
        f"{name}/floor", "witnessed", residuals.inputs, {"part": "floor"}, [planned]
    )
    session.commit(batch)
    again = repeats.record(session, name, case.call, repeats.RUNS, [entry_of(witness)], [planned])
    throughput, timed = _throughput(ledger, device, case, request, witness, residuals)
    claims = {
        "verdict": witness.claims["verdict"],
        "floor": session.judged(claim),
        **again.claims,
        "throughput": throughput,
    }
    checks = (floor, witness, timed, again)
    return claims, any(one is not None and one.standing == "refused" for one in checks)


def _witness(ledger: Recorder, request: Request, output: Any) -> Witness:
    given = tensor(output, "the output")
    return decide(
        session_of(ledger), replace(request, subject=request.subject.giving(given), original=given)
    )


def _throughput(
    ledger: Recorder, device: Device, case: Case, request: Request, before: Witness, floor: Entry
) -> tuple[Claim, Witness]:
    """The times rest on a witness made before them, and the rate on one of the last timed call."""
    name, session, last = request.name, session_of(ledger), list[Any]()

    def call() -> None:
        last[:] = [case.call()]

    options = {
        "timer": device.timer,
        "max_time": SECONDS,
        "path": "emulated in fp32" if case.emulated else None,
        "data": "seeded",
        "affinity": device.cores,
        "progress": False,
    }
    timed = callables.measure(session, f"{name}/time", call, [entry_of(before)], options)
    median = timed.claims["median"]
    after = _witness(ledger, replace(request, name=f"{name}/timed"), last[0])

    batch, support = Batch(), [entry_of(after), floor]
    if median.value is None:
        claim = batch.unmeasured(f"{name}/throughput", str(median.reason), support)
    else:
        work = batch.constant(f"{name}/work", case.work, unit=case.unit)
        rate = batch.reduce("ratio", [work, session.resolve(median)])
        claim = batch.claim(f"{name}/throughput", rate, support)
    session.commit(batch)
    return session.judged(claim), after
