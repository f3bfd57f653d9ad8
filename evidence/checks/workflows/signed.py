"""`--signed-by`: that a workflow signed the head, and which figures its signed runs recorded.

A workflow signs over whatever it finds on the ledger's branch. So a seal counts as its own only if
it names a run, and the signature of that very run lists it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from evidence.checks import manifest
from evidence.checks.workflows import numbers
from evidence.checks.workflows.certificates import Authority, Signed
from evidence.ledger.read.reader import Reader
from evidence.ledger.read.stores import Zipped
from evidence.ledger.write import attestations
from evidence.runs.inference import stems
from evidence.system.settings import StrPath
from evidence.system.workflows import REPEATS, Signer, WorkflowRun
from evidence_verify import Attestation, Audit, Finding
from evidence_verify.format import files, limits
from evidence_verify.format.encoding import format_id
from evidence_verify.format.errors import UnreadableError, VerificationError
from evidence_verify.format.store import SIGSTORE
from evidence_verify.format.text import counted, listed

_HOSTED = "github-hosted"


class _Accepted(NamedTuple):
    signed: Signed
    seals: Set[bytes]


class Demand:
    """It is made before the audit, so that a mistake in the options is reported at once."""

    def __init__(self, signer: str, trusted_root: StrPath | None) -> None:
        self._signer, self._trusted_root = Signer.named(signer), trusted_root
        self._authority = Authority(trusted_root)

    def judged(self, reader: Reader, audit: Audit, runs: Mapping[bytes, WorkflowRun]) -> Audit:
        """`runs` has the run that each seal names."""
        head, paths = _signatures(reader)
        accepted, refusals = defaultdict[bytes, list[_Accepted]](list), []
        for root in paths:
            for path in paths[root]:
                try:
                    accepted[root].append(self._accepted(reader, root, path))
                except (VerificationError, UnreadableError) as error:
                    if root == head:
                        refusals.append(str(error))
        gaps = tuple(gap for gap in audit.gaps if gap != "unsigned")
        if not accepted[head]:
            missing = self._missing(refusals, any(accepted.values()))
            return replace(audit, findings=(*audit.findings, missing), gaps=gaps)

        own = {
            seal: one.signed
            for some in accepted.values()
            for one in some
            for seal in one.seals
            if seal in runs and one.signed.certificate.is_of_run(runs[seal].id)
        }
        first = min((one.signed for one in accepted[head]), key=lambda signed: signed.time)
        # A push repeats the winner among rival claims, whoever made it, and so vouches for none.
        made = {seal for seal in own if REPEATS not in files.read_root(reader.store, seal).meta}
        attestation = _attestation(first, head, made, reader.recorded_outside(own.keys(), made))
        findings = [
            *_outside(attestation.outside),
            *_self_hosted([first, *own.values()]),
            *numbers.findings(runs[seal] for seal in own),
        ]
        lines = self._checked(attestation, [runs[seal] for seal in own])
        return replace(
            audit,
            findings=(*audit.findings, *findings),
            checked=(*audit.checked, *lines),
            gaps=gaps,
            attestation=attestation,
        )

    def _accepted(self, reader: Reader, root: bytes, path: str) -> _Accepted:
        data = attestations.read(reader.store, path)
        if not attestations.is_logged(data):
            why = "its signature is in no public log, as when a private repository signs"
            raise VerificationError(why)
        signed = self._authority.opened(data)
        named, seals = attestations.stated(signed.kind, signed.payload)
        if named != root:
            raise VerificationError(f"its signature is of another root, {format_id(named)}")
        if objection := signed.certificate.objection(self._signer):
            raise VerificationError(objection)
        return _Accepted(signed, seals)

    def _missing(self, refusals: Sequence[str], is_earlier_signed: bool) -> Finding:
        why = "the workflow signs if its action has `attest: true`"
        if refusals:
            why = listed([*dict.fromkeys(refusals)])
        elif is_earlier_signed:
            why = (
                "it signed an earlier root, and the ledger has grown since. If a run is under way, "
                "try again when it has ended"
            )
        message = f"{self._signer} has not signed the head: {why}"
        return Finding(code="signature-missing", severity="error", message=message)

    def _checked(self, signed: Attestation, runs: Sequence[WorkflowRun]) -> Iterator[str]:
        log = f"the log of {self._trusted_root}" if self._trusted_root else "Sigstore's public log"
        yield (
            f"who signed: {signed.run}, for {signed.event} on {signed.ref} at {signed.commit}; "
            f"it is entry {signed.log_index} of {log}"
        )
        if runs:
            kinds = " and ".join(sorted({run.runner or "unknown" for run in runs}))
            yield (
                f"which figures come from {counted(len({run.id for run in runs}), 'signed run')}; "
                f"the ledger says that they were measured on {kinds} runners"
            )


def _signatures(reader: Reader) -> tuple[bytes, dict[bytes, list[str]]]:
    """The root that must be signed, and each root's files. A bundle has those beside its ledger."""
    store, head = reader.store, reader.root
    if reader.sound and isinstance(store, Zipped) and (bundle := manifest.at_head(reader)):
        last = files.read_root(store, head)
        if last.size == len(last.inputs) == 1:  # it adds nothing but the list of its files
            beside = defaultdict(list)
            for path in bundle.files:
                beside[path.rpartition("/")[0]].append(f"../{path}")
            return last.inputs[0], {r: beside[manifest.attestation_folder(r)] for r in reader.roots}
    return head, {
        root: [
            *islice((p for p in store.signatures(root) if p.endswith(SIGSTORE)), limits.SIGNATURES)
        ]
        for root in reader.roots
    }


def _attestation(
    signed: Signed, root: bytes, seals: Set[bytes], outside: Sequence[str]
) -> Attestation:
    certificate = signed.certificate
    return Attestation(
        root=format_id(root),
        repository=certificate.repository,
        repository_id=certificate.repository_id,
        workflow=str(certificate.workflow),
        ref=certificate.ref,
        commit=certificate.commit,
        event=certificate.event,
        runner=certificate.runner,
        run=certificate.run_url,
        time=signed.time,
        log_index=signed.log_index,
        seals=tuple(map(format_id, sorted(seals))),
        outside=tuple(outside),
    )


def _outside(names: Sequence[str]) -> Iterator[Finding]:
    if names:
        why = (
            f"no signed run recorded {listed(stems(names))}, so anybody who can push to the "
            "ledger could have. Let the workflow measure again, or end what it does not measure "
            "with `evidence retire`"
        )
        yield Finding(code="outside-workflow", severity="error", message=why)


def _self_hosted(signatures: Sequence[Signed]) -> Iterator[Finding]:
    runs = {one.certificate.run_url for one in signatures if one.certificate.runner != _HOSTED}
    if runs:
        why = (
            f"{listed(sorted(runs), 3)} signed on a self-hosted runner, whose owner can sign "
            "anything in the workflow's name. Let the job that signs run on one of GitHub's"
        )
        yield Finding(code="self-hosted-signer", severity="warning", message=why)
