"""Step 10 of the audit. Ed25519 is deterministic, so these cases always have the same bytes."""

import base64
import hashlib
import textwrap

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.conformance.cases import GENERATED, case, only

TRUSTED, STRANGER = (Ed25519PrivateKey.from_private_bytes(bytes([i]) * 32) for i in (1, 2))


def strings(*items):
    return b"".join(len(item).to_bytes(4) + item for item in items)


def public(key):
    return strings(b"ssh-ed25519", key.public_key().public_bytes_raw())


def sshsig(text, key=TRUSTED, namespace=b"evidence-root"):
    """A signature as OpenSSH's PROTOCOL.sshsig lays it out."""
    scope = strings(namespace, b"", b"sha512")
    value = key.sign(b"SSHSIG" + scope + strings(hashlib.sha512(text.encode()).digest()))
    blob = b"SSHSIG\0\0\0\1" + strings(public(key)) + scope
    blob += strings(strings(b"ssh-ed25519", value))
    lines = textwrap.wrap(base64.b64encode(blob).decode(), 70)
    return "\n".join(["-----BEGIN SSH SIGNATURE-----", *lines, "-----END SSH SIGNATURE-----\n"])


ALLOWED = f"release ssh-ed25519 {base64.b64encode(public(TRUSTED)).decode()}\n"


def signed(name, sign, *findings, exit=1, under="head", allowed=ALLOWED, **more):
    """`sign` takes the ids of the head and of its parent, and gives the signature files' texts."""

    def forge(forger):
        only()(forger).seal("head", "only")

    def spoil(forger, folder):
        (folder / "allowed_signers").write_text(allowed)
        place = folder / "signatures" / forger.id(under).removeprefix("blake3:")
        for i, text in enumerate(sign(forger.head, forger.id("only"))):
            place.mkdir(parents=True, exist_ok=True)
            (place / f"{i:04}.sig").write_text(text)

    case(name, forge, spoil, exit=exit, findings=findings, trust="allowed_signers", **more)


def honestly(head, parent):
    return [sshsig(f"{head}\n")]


def after_others(count):
    return lambda head, parent: [sshsig(f"{head}\n", STRANGER)] * count + honestly(head, parent)


def padded(size):
    return lambda head, parent: [sshsig(f"{head}\n").rstrip().rjust(size, "\n")]


MISSING, INVALID = "signature-missing", "signature-invalid"
signed("signed", honestly, exit=0)
signed("signed-beside-junk", lambda *ids: ["junk\n", *honestly(*ids)], INVALID, exit=0)
signed("unsigned", lambda head, parent: [], MISSING)
signed("signed-by-stranger", lambda head, parent: [sshsig(f"{head}\n", STRANGER)], MISSING)
signed("signed-parent-only", lambda head, parent: [sshsig(f"{parent}\n")], MISSING, under="only")
signed("signature-of-parent-moved", lambda head, parent: [sshsig(f"{parent}\n")], MISSING, INVALID)
signed("signed-without-line-feed", lambda head, parent: [sshsig(head)], MISSING, INVALID)
signed(
    "signed-in-other-namespace",
    lambda head, parent: [sshsig(f"{head}\n", namespace=b"git")],
    MISSING,
    INVALID,
)
signed("signers-malformed", honestly, "bad-trust", exit=2, allowed="no key here\n", root=None)

signed("signature-at-limit", padded(2**16), exit=0, into=GENERATED)
signed("signature-past-limit", padded(2**16 + 1), MISSING, INVALID, into=GENERATED)
signed("signatures-at-limit", after_others(999), exit=0, into=GENERATED)
signed("signatures-past-limit", after_others(1000), MISSING, into=GENERATED)
