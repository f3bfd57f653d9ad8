"""Who made a Sigstore bundle, and whether that is the workflow that the auditor named.

sigstore-python checks the certificate, the log's proof and the signature. All that is said of the
signer comes from the certificate, since the signer writes the statement itself.
"""

import json
import os
import re
from importlib import resources
from typing import NamedTuple

from cryptography import x509

from evidence.ledger.read.subjects import utc
from evidence.system import extras
from evidence.system.settings import StrPath
from evidence.system.workflows import Signer
from evidence_verify.format.errors import InputError, VerificationError

_ISSUER = "https://token.actions.githubusercontent.com"
_GITHUB = "https://github.com/"
# sigstore-python's own loader would refresh this over the network, or trust a copy in a cache.
_SHIPPED_ROOT = "https%3A%2F%2Ftuf-repo-cdn.sigstore.dev/trusted_root.json"
# Every other event can be set off by a stranger, or runs code that was not merged.
_EVENTS = ("push", "schedule", "workflow_dispatch", "release")
# The last parts of the ids of Fulcio's extensions, in the order of Certificate's fields.
_EXTENSIONS = (12, 15, 14, 13, 18, 9, 20, 11, 21)
_WORKFLOW = re.compile(r"https://github\.com/([^/]+/[^/]+)/\.github/workflows/([^/]+)@(refs/.+)")


class Certificate(NamedTuple):
    """What GitHub told the certificate authority about the job that signed."""

    repository_url: str
    repository_id: str
    ref: str
    commit: str
    started_url: str  # of the workflow that the event started
    signing_url: str  # of the one that has the job, which differs if it is a reusable workflow
    event: str
    runner: str
    run_url: str

    @property
    def repository(self) -> str:
        return self.repository_url.removeprefix(_GITHUB)

    @property
    def workflow(self) -> str | None:
        return self._own_file(self.started_url)

    def is_of_run(self, run: int) -> bool:
        """Any attempt counts, since the job that signs can be run again alone."""
        return self.run_url.startswith(f"{self.repository_url}/actions/runs/{run}/")

    def objection(self, wanted: Signer) -> str | None:
        """GitHub ignores case in a repository's name, but not in that of a file or a branch."""
        if self.repository_url.lower() != f"{_GITHUB}{wanted.repository}".lower():
            return f"a run in {self.repository} signed it"
        if self.event not in _EVENTS:
            return f"a run for the event {self.event} signed it, which may run anybody's code"
        if self.ref != wanted.ref:
            name = self.ref.removeprefix("refs/heads/")
            return f"a run on {name} signed it: if you trust whoever can push there, add @{name}"
        for url in (self.started_url, self.signing_url):
            if not self._own_file(url):
                return f"{url} signed it, which is a workflow from another repository or branch"
        if not wanted.allows(str(self.workflow)):
            return f"the workflow {self.workflow} signed it"
        return None

    def _own_file(self, url: str) -> str | None:
        match = _WORKFLOW.fullmatch(url)
        if match and (match[1].lower(), match[3]) == (self.repository.lower(), self.ref):
            return match[2]
        return None


class Signed(NamedTuple):
    certificate: Certificate
    time: str  # by which the payload existed
    log_index: int
    kind: str
    payload: bytes


class Authority:
    """Sigstore's public instance, or the one that a trusted_root.json describes. It is offline."""

    def __init__(self, trusted_root: StrPath | None) -> None:
        extras.load("sigstore")
        from sigstore.models import TrustedRoot
        from sigstore.verify import Verifier

        file = os.fspath(trusted_root or str(resources.files("sigstore._store") / _SHIPPED_ROOT))
        try:
            self._verifier = Verifier(trusted_root=TrustedRoot.from_file(file))
        except Exception as error:  # each of its libraries has errors of its own
            raise InputError(
                f"cannot read {file} as Sigstore's trusted_root.json: {_first_line(error)}"
            ) from None

    def opened(self, data: bytes) -> Signed:
        """Raises unless some workflow on GitHub signed this, and the log has it."""
        from sigstore.models import Bundle
        from sigstore.verify.policy import OIDCIssuerV2

        try:
            bundle = Bundle.from_json(data)
            kind, payload = self._verifier.verify_dsse(bundle, OIDCIssuerV2(_ISSUER))
            signer = bundle.signing_certificate
            certificate = Certificate(*(_extension(signer, number) for number in _EXTENSIONS))
        except Exception as error:  # as above, and the bundle is a stranger's
            why = f"Sigstore does not accept it: {_first_line(error)}"
            raise VerificationError(why, "signature-invalid") from None
        (entry,) = json.loads(bundle.to_json())["verificationMaterial"]["tlogEntries"]
        # The log signs its time only in the promise. Otherwise a timestamp has shown that the
        # signature was made before the certificate expired, which is ten minutes after its issue.
        promised = int(entry.get("integratedTime") or 0) if entry.get("inclusionPromise") else 0
        time = utc(promised or signer.not_valid_after_utc.timestamp())
        return Signed(certificate, str(time), int(entry.get("logIndex", 0)), kind, payload)


def _extension(certificate: x509.Certificate, number: int) -> str:
    oid = x509.ObjectIdentifier(f"1.3.6.1.4.1.57264.1.{number}")
    der = certificate.extensions.get_extension_for_oid(oid).value.public_bytes()
    long_length = der[1] - 0x80 if der[1] > 0x80 else 0  # of a UTF8String
    return der[2 + long_length :].decode()


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:200] or type(error).__name__
