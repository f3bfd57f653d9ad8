"""The checks behind `--since` and `--trust`. Both take what is trusted from the user alone.

`signers` and `sshsig` load cryptography, which is slow, so they are imported only when needed.
"""

from collections.abc import Container, Iterator
from datetime import UTC, datetime
from itertools import islice

from evidence_verify.format import limits
from evidence_verify.format.encoding import format_id
from evidence_verify.format.errors import UnreadableError, VerificationError
from evidence_verify.format.store import SSH, Store
from evidence_verify.report.results import Finding

NAMESPACE = "evidence-root"


def message(root: bytes) -> bytes:
    """What is signed."""
    return f"{format_id(root)}\n".encode()


def ancestry(roots: Container[bytes], earlier: bytes) -> Iterator[Finding]:
    if earlier not in roots:
        why = f"{format_id(earlier)} is not the head or an ancestor: history was rewritten or left"
        yield Finding(code="history-rewritten", severity="error", message=why)


def check_signers(allowed: bytes) -> None:
    """Raises unless the text can be understood."""
    from evidence_verify.signatures import signers

    signers.read(allowed, NAMESPACE, datetime.now(UTC))


def authorship(store: Store, head: bytes, allowed: bytes) -> tuple[list[str], list[Finding]]:
    """Who, of the allowed signers, signed the head itself. An ancestor's signature covers less."""
    from evidence_verify.signatures import signers, sshsig

    known = signers.read(allowed, NAMESPACE, datetime.now(UTC))
    trusted, findings, others = [], [], []
    by_keys = (file for file in store.signatures(head) if file.endswith(SSH))
    for file in islice(by_keys, limits.SIGNATURES):
        try:
            with store.open(file) as stream:
                armoured = stream.read(limits.SIGNATURE_BYTES) if stream else b""
            key = sshsig.signer(armoured, message(head), NAMESPACE.encode())
        except (VerificationError, UnreadableError) as error:
            findings.append(
                Finding(code="signature-invalid", severity="warning", message=str(error), file=file)
            )
            continue
        lines = [signer for signer in known if signer.key == key]
        trusted += [signer.principals for signer in lines if signer.objection is None]
        why = f"its {lines[0].objection}" if lines else "it is not among the allowed signers"
        others.append(f"; {sshsig.fingerprint(key)} signed, but {why}")
    if not trusted:
        why = f"no trusted key has signed the head{''.join(others) or ': run `evidence sign`'}"
        findings.append(Finding(code="signature-missing", severity="error", message=why))
    return sorted(set(trusted)), findings
