"""A kernel's residual floor, from runs that a higher-precision reference shows to be right."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from evidence.ledger.write.batch import Batch, requirement
from evidence.ledger.write.recorder import Recorder, session_of
from evidence.runs.handles import Limit
from evidence.runs.witness import Calibration
from evidence.witness import faults, reference
from evidence.witness.arrays import as_tf32, float_type, seeded, tensor
from evidence.witness.devices import Device, facts_of, open_device
from evidence.witness.journal import Journal
from evidence.witness.stages import Stages, Subject
from evidence_verify.format.errors import InputError, VerificationError
from evidence_verify.ops.entry import Entry
from evidence_verify.ops.witness.transcript import made_by
from evidence_verify.ops.witness.verdicts import CALIBRATION_RUNS


def calibration_entry(ledger: Recorder, given: Calibration | str) -> Entry:
    """The reduction that a witness takes as an input."""
    if not isinstance(given, Calibration | str):
        raise InputError("calibration must be what calibrate() returned, or its name")
    claim = ledger.lookup(f"{given}/factor") if isinstance(given, str) else given.claims["factor"]
    if claim is None:
        raise InputError(f"the ledger has no calibration {given!r}")
    claim = session_of(ledger).judged(entry := session_of(ledger).resolve(claim))
    if claim.standing != "open" or not made_by("calibration", entry.inputs):
        raise VerificationError(f"that calibration is {claim.standing}: {claim.reason}")
    return entry.inputs[0]


def product(a: Any, b: Any, c: Any, tf32: bool, accumulator: Any) -> Subject:
    tensors = {"a": tensor(a, "a"), "b": tensor(b, "b")}
    if tf32:
        tensors = {label: as_tf32(one) for label, one in tensors.items()}
    return Subject("product", tensors | {"output": tensor(c, "c")}, {"tf32": tf32}, accumulator)


def calibrate(
    ledger: Recorder,
    name: str,
    kernel: Callable[[Any, Any], Any] | None = None,
    *,
    shape: Sequence[int] | None = None,
    dtype: Any = "fp32",
    distribution: str = "normal",
    seed: str | int = "0",
    inputs: Iterable[tuple[Any, Any]] | None = None,
    device: str = "cpu",
    library: str | None = None,
    tf32: bool = False,
    accumulator: Any = None,
    keep: bool = False,
) -> Calibration:
    """Find the floor of `kernel(a, b)`, or of the device's own product.

    It runs on seeded operands of `shape` (M, K, N), or on eight or more of your own `inputs`.
    Claims NAME/floor and NAME/factor.
    """
    journal = Journal(session_of(ledger), name, ("factor", "floor", "verdict"))
    where = open_device(device, library)
    if (shape is None) == (inputs is None) or (inputs is not None and kernel is None):
        raise InputError("give either shape=(M, K, N), or a kernel and its inputs")
    runs: Iterable[tuple[Subject, Any]]
    if inputs is not None and kernel is not None:
        ran = ((a, b, kernel(a, b)) for a, b in map(_pair, inputs))
        runs = ((product(a, b, c, tf32, accumulator), c) for a, b, c in ran)
    else:
        runs = seeded_runs(
            where, kernel, shape, float_type(dtype), distribution, seed, tf32, accumulator
        )
    with where.claimed():
        return record(journal, name, runs, keep=keep)


def _pair(given: Any) -> tuple[Any, Any]:
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise InputError("each of the inputs is a pair (a, b)")
    return given[0], given[1]


def seeded_runs(
    device: Device,
    kernel: Callable[[Any, Any], Any] | None,
    shape: Any,
    of_type: str,
    distribution: str,
    seed: str | int,
    tf32: bool = False,
    accumulator: Any = None,
) -> Iterator[tuple[Subject, Any]]:
    if not isinstance(shape, Sequence) or len(shape) != 3:
        raise InputError(f"shape is (M, K, N), not {shape!r:.60}")
    for run in range(CALIBRATION_RUNS):
        a, b = (
            tensor(
                seeded(f"{seed}/{run}/{label}", size, dtype=of_type, distribution=distribution),
                label,
            )
            for label, size in (("a", shape[:2]), ("b", shape[1:]))
        )
        if kernel:
            c = kernel(device.put(a), device.put(b))
        else:
            c = device.product(a, b)()
            accumulator = accumulator or device.accumulator(of_type)
        yield product(a, b, c, tf32, accumulator), c


def record(
    journal: Journal, name: str, runs: Iterable[tuple[Subject, Any]], *, keep: bool
) -> Calibration:
    """`runs` gives each subject with its output as the device returned it."""
    session, batch, series = journal.session, Batch(), []
    for subject, output in runs:
        environment = session.environment(batch, facts_of(getattr(output, "device", None)))
        # A tolerance that is too wide to be informative is what a calibration is there to mend.
        stages, run = Stages(batch, environment, keep, checks=["witness"]), f"{name}/run"
        within = batch.policy([requirement(Limit("max", at_most=1))])
        worst = [reference.worst_by_row(subject).max()]
        series.append(
            stages.witness(run, subject, stages.series(f"{run}/residual/reference", worst, within))
        )
    if not series:
        raise InputError(f"a calibration takes {CALIBRATION_RUNS} or more different products")
    verdict = batch.reduce("witnessed", series)
    against = faults.against(session, batch, f"{name}/verdict", verdict, subject, [environment])
    made = [
        batch.attempt(f"{name}/factor", "calibration", series, support=against),
        batch.attempt(f"{name}/floor", "witnessed", series, {"part": "floor"}, against),
        batch.claim(f"{name}/verdict", verdict, against),
    ]
    journal.commit(batch)
    return journal.read(Calibration, made, name)
