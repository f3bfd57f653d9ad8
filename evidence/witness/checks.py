"""The witnesses that measuring code calls, from arrays and options to a request."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from evidence.ledger.write import numbers
from evidence.ledger.write.recorder import Recorder, attachments_of, session_of
from evidence.runs.handles import Attachment
from evidence.runs.witness import Calibration
from evidence.witness.arrays import float_type, tensor
from evidence.witness.calibration import calibration_entry, product
from evidence.witness.decisions import PARTS, Request, Witness, decide
from evidence.witness.devices import facts_of
from evidence.witness.journal import Journal
from evidence.witness.stages import Subject
from evidence_verify.format.errors import InputError
from evidence_verify.ops.witness.attention import affordable_rows
from evidence_verify.ops.witness.tensors import FLOATS, Tensor


def matmul(
    ledger: Recorder,
    name: str,
    a: Any,
    b: Any,
    c: Any,
    *,
    calibration: Calibration | str | None = None,
    tf32: bool = False,
    accumulator: Any = None,
    nonce: str | bytes = "",
    keep: bool = False,
    repair: bool = True,
    attachments: Iterable[Attachment] = (),
) -> Witness:
    """Check that c is a @ b, in O(n²). Claims NAME/verdict and NAME/ratio."""
    subject = replace(product(a, b, c, tf32, accumulator), nonce=nonce)
    request = _request(ledger, name, subject, c, keep, repair, attachments)
    if calibration is not None:
        floor = calibration_entry(ledger, calibration)
        request = replace(request, context=[*request.context, floor])
    return _decide(ledger, request)


def attention(
    ledger: Recorder,
    name: str,
    q: Any,
    k: Any,
    v: Any,
    output: Any,
    *,
    scale: float | None = None,
    causal: bool = False,
    scores: Any = None,
    probabilities: Any = None,
    rows: int | None = None,
    intermediate: Any = None,
    accumulator: Any = None,
    nonce: str | bytes = "",
    keep: bool = False,
    repair: bool = True,
    attachments: Iterable[Attachment] = (),
) -> Witness:
    """Check that output is softmax(q @ kᵀ · scale) @ v, in every row where that is affordable.

    With `rows`, check the edges of tiles and that many other rows of each head.
    Given `scores` (q @ kᵀ, before scale and mask) and `probabilities`, check every step in full.
    """
    given = {"q": q, "k": k, "v": v, "output": output}
    tensors = {label: tensor(array, label) for label, array in given.items()}
    width = max([*tensors["q"].bits.shape[-1:], 1])
    factor = width**-0.5 if scale is None else numbers.number(scale, "scale")
    options = {
        "scale": factor,
        "causal": causal,
        "intermediate": intermediate and FLOATS[float_type(intermediate)].precision,
    }
    subject = Subject("fused", tensors, options | {"rows": 1}, accumulator, nonce)
    if rows is None:
        shapes = (subject.acquired.tensors[label].shape for label in "qv")  # known to fit
        rows = affordable_rows(*shapes)
    subject = replace(subject, options=options | {"rows": rows})
    request = _request(ledger, name, subject, output, keep, repair, attachments)
    if (scores is None) != (probabilities is None):
        raise InputError("give both scores and probabilities, or neither")
    if scores is not None:
        subject.acquired  # noqa: B018 (the shapes must fit before they are taken apart)
        s, p = tensor(scores, "scores"), tensor(probabilities, "probabilities")
        keys, values = (_for_each_head(tensors[label], tensors["q"]) for label in "kv")
        turned = Tensor(keys.type, keys.bits.swapaxes(-1, -2))
        steps = {
            "/scores": product(tensors["q"], turned, s, False, accumulator),
            "/softmax": Subject("softmax", {"scores": s, "output": p}, options, accumulator),
            "/output": product(p, values, tensors["output"], False, accumulator),
        }
        request = replace(request, steps={n: replace(x, nonce=nonce) for n, x in steps.items()})
    return _decide(ledger, request)


def scatter_add(
    ledger: Recorder,
    name: str,
    index: Any,
    values: Any,
    output: Any,
    *,
    initial: Any = None,
    checksum: bool = False,
    accumulator: Any = None,
    nonce: str | bytes = "",
    keep: bool = False,
    repair: bool = True,
    attachments: Iterable[Attachment] = (),
) -> Witness:
    """Check that output is `initial`, or zero, with values added along its first axis.

    An index with one entry for each row of values is index-add; one with their shape, scatter-add.
    """
    given = {"index": index, "values": values, "initial": initial, "output": output}
    tensors = {k: tensor(x, k) for k, x in given.items() if x is not None or k != "initial"}
    if accumulator is None and tensors["output"].type != "int64":
        accumulator = tensors["output"].type  # atomic additions round to the output's type
    subject = Subject("bins", tensors, {"checksum": checksum}, accumulator, nonce)
    request = _request(ledger, name, subject, output, keep, repair, attachments)
    return _decide(ledger, request)


def _request(
    ledger: Recorder,
    name: str,
    subject: Subject,
    original: Any,
    keep: bool,
    repair: bool,
    attachments: Iterable[Attachment],
) -> Request:
    return Request(
        name=name,
        subject=subject,
        original=original,
        keep=keep,
        repair=repair,
        context=attachments_of(ledger, attachments),
        device=facts_of(getattr(original, "device", None)),
    )


def _decide(ledger: Recorder, request: Request) -> Witness:
    return decide(Journal(session_of(ledger), request.name, PARTS), request)


def _for_each_head(shared: Tensor, q: Tensor) -> Tensor:
    if shared.bits.shape[:-2] == q.bits.shape[:-2]:
        return shared
    return Tensor(shared.type, shared.bits.repeat(q.bits.shape[-3] // shared.bits.shape[-3], -3))
