"""A certificate authority and two logs like Sigstore's, whose bundles sigstore-python accepts."""

import base64
import hashlib
import json
import struct
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)
COMMIT = "c0ffee" * 6 + "abcd"
IN_TOTO = "application/vnd.in-toto+json"
_SINCE = {"start": "2020-01-01T00:00:00Z"}
_NAME = x509.Name.from_rfc4514_string("CN=test authority")


def statement(asked):
    """What actions/attest makes of the JSON that `evidence attest` prints."""
    algorithm, digest = asked["subject_digest"].split(":")
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": asked["subject_name"], "digest": {algorithm: digest}}],
        "predicateType": asked["predicate_type"],
        "predicate": json.loads(asked["predicate"]),
    }


class Authority:
    def __init__(self):
        self._ca, self._ct, self._log = (ec.generate_private_key(ec.SECP256R1()) for _ in range(3))
        self._root = (
            _draft(self._ca, NOW - timedelta(days=365), NOW + timedelta(days=365))
            .subject_name(_NAME)
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .add_extension(_usage(key_cert_sign=True), critical=True)
            .sign(self._ca, hashes.SHA256())
        )

    def trusted_root(self):
        def log(key):
            raw = {"rawBytes": _b64(_public(key)), "keyDetails": "PKIX_ECDSA_P256_SHA_256"}
            return {
                "baseUrl": "https://log.invalid",
                "hashAlgorithm": "SHA2_256",
                "publicKey": raw | {"validFor": _SINCE},
                "logId": {"keyId": _b64(_id(key))},
            }

        authority = {
            "subject": {"organization": "test", "commonName": "test authority"},
            "uri": "https://authority.invalid",
            "certChain": {"certificates": [_raw(self._root)]},
            "validFor": _SINCE,
        }
        return json.dumps(
            {
                "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
                "tlogs": [log(self._log)],
                "ctlogs": [log(self._ct)],
                "certificateAuthorities": [authority],
                "timestampAuthorities": [],
            }
        )

    def bundle(self, said, *, seconds=5, **job):
        """The statement, signed by a job and logged some `seconds` after NOW."""
        key, payload = ec.generate_private_key(ec.SECP256R1()), json.dumps(said).encode()
        certificate = self._certificate(key, **job)
        encoded = b"DSSEv1 %d %b %d %b" % (len(IN_TOTO), IN_TOTO.encode(), len(payload), payload)
        signature = _b64(_sign(key, encoded))
        digest = {"algorithm": "sha256", "value": hashlib.sha256(payload).hexdigest()}
        signer = {"signature": signature, "verifier": _b64(certificate.public_bytes(Encoding.PEM))}
        spec = {"envelopeHash": digest, "payloadHash": digest, "signatures": [signer]}
        body = json.dumps({"apiVersion": "0.0.1", "kind": "dsse", "spec": spec}).encode()
        entry = self._logged(body, int(NOW.timestamp()) + seconds)
        return {
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": {"certificate": _raw(certificate), "tlogEntries": [entry]},
            "dsseEnvelope": {
                "payload": _b64(payload),
                "payloadType": IN_TOTO,
                "signatures": [{"sig": signature}],
            },
        }

    def _certificate(
        self,
        key,
        *,
        repository="acme/sort",
        workflow="bench.yml",
        ref="refs/heads/main",
        reusable=None,
        event="push",
        runner="github-hosted",
        run=1001,
        attempt=1,
        issuer="https://token.actions.githubusercontent.com",
    ):
        url = f"https://github.com/{repository}"
        started = f"{url}/.github/workflows/{workflow}@{ref}"
        signing = f"https://github.com/{reusable}" if reusable else started
        facts = {8: issuer, 9: signing, 11: runner, 12: url, 13: COMMIT, 14: ref, 15: "77"}
        facts |= {18: started, 20: event, 21: f"{url}/actions/runs/{run}/attempts/{attempt}"}
        name = x509.SubjectAlternativeName([x509.UniformResourceIdentifier(signing)])
        parent = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._ca.public_key())
        draft = (
            _draft(key, NOW, NOW + timedelta(minutes=10))
            .subject_name(x509.Name([]))
            .add_extension(_usage(digital_signature=True), critical=True)
            .add_extension(x509.ExtendedKeyUsage([x509.OID_CODE_SIGNING]), critical=False)
            .add_extension(parent, critical=False)
            .add_extension(name, critical=True)
        )
        for number, text in facts.items():
            draft = _with(draft, f"1.3.6.1.4.1.57264.1.{number}", 0x0C, text.encode())
        # RFC 6962: the log signs the certificate as it is without the log's own extension.
        unsigned = draft.sign(self._ca, hashes.SHA256()).tbs_certificate_bytes
        time = struct.pack("!Q", int(NOW.timestamp()) * 1000)
        logged = b"\0\0" + time + b"\0\1" + _id(self._ca) + _sized(unsigned, 3) + b"\0\0"
        stamp = b"\0" + _id(self._ct) + time + b"\0\0\4\3" + _sized(_sign(self._ct, logged), 2)
        draft = _with(draft, "1.3.6.1.4.1.11129.2.4.2", 0x04, _sized(_sized(stamp, 2), 2))
        return draft.sign(self._ca, hashes.SHA256())

    def _logged(self, body, time):
        """As the second of two entries in the log."""
        first, own = (hashlib.sha256(b"\0" + leaf).digest() for leaf in (b"first", body))
        top = _b64(hashlib.sha256(b"\1" + first + own).digest())
        note = f"log.invalid - 1\n2\n{top}\n"
        signed = _b64(_id(self._log)[:4] + _sign(self._log, note.encode()))
        promise = {"body": _b64(body), "integratedTime": time, "logID": _id(self._log).hex()}
        promised = json.dumps(promise | {"logIndex": 1}, separators=(",", ":")).encode()
        return {
            "logIndex": "1",
            "logId": {"keyId": _b64(_id(self._log))},
            "kindVersion": {"kind": "dsse", "version": "0.0.1"},
            "integratedTime": str(time),
            "inclusionPromise": {"signedEntryTimestamp": _b64(_sign(self._log, promised))},
            "inclusionProof": {
                "logIndex": "1",
                "rootHash": top,
                "treeSize": "2",
                "hashes": [_b64(first)],
                "checkpoint": {"envelope": f"{note}\n— log.invalid {signed}\n"},
            },
            "canonicalizedBody": _b64(body),
        }


def _draft(key, start, end):
    public = key.public_key()
    draft = x509.CertificateBuilder().issuer_name(_NAME).public_key(public).serial_number(1)
    draft = draft.not_valid_before(start).not_valid_after(end)
    return draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)


def _usage(digital_signature=False, key_cert_sign=False):
    return x509.KeyUsage(digital_signature, *[False] * 4, key_cert_sign, *[False] * 3)


def _with(draft, oid, tag, value):
    length = bytes([len(value)] if len(value) < 128 else [0x81, len(value)])
    extension = x509.UnrecognizedExtension(
        x509.ObjectIdentifier(oid), bytes([tag]) + length + value
    )
    return draft.add_extension(extension, critical=False)


def _sized(data, width):
    return len(data).to_bytes(width) + data


def _sign(key, data):
    return key.sign(data, ec.ECDSA(hashes.SHA256()))


def _public(key):
    return key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)


def _id(key):
    return hashlib.sha256(_public(key)).digest()


def _raw(certificate):
    return {"rawBytes": _b64(certificate.public_bytes(Encoding.DER))}


def _b64(data):
    return base64.b64encode(data).decode()
