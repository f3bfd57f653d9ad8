"""`evidence sign`: an SSH signature over the head."""

import base64
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, utils

from evidence.ledger.write import attestations
from evidence.ledger.write.recovery import publishable
from evidence.system import durable, programs, waiting
from evidence.system.settings import read_if_present
from evidence.text.answers import Answer
from evidence_verify.format import limits
from evidence_verify.format.encoding import digest, format_id
from evidence_verify.format.errors import InputError, VerificationError
from evidence_verify.format.store import SIGSTORE, Files, read_file, signature_folder
from evidence_verify.signatures import sshsig as ssh
from evidence_verify.signatures import trust

_NAMESPACE = trust.NAMESPACE.encode()


class Signature(NamedTuple):
    path: str  # within the archive
    armoured: bytes
    public: bytes

    @property
    def key(self) -> str:
        return ssh.fingerprint(self.public)

    @property
    def as_allowed_signer(self) -> bytes:
        kind = self.public[4 : 4 + int.from_bytes(self.public[:4])]
        return b"self %b %b\n" % (kind, base64.b64encode(self.public))


@dataclass(frozen=True)
class Signed(Answer):
    root: str
    key: str  # its fingerprint
    file: str

    @property
    def answer(self) -> str:
        return f"Signed {self.root} with {self.key}."


def sign(ledger: Path, key: Path) -> Signed:
    """Sign an archive that holds. A key signs a root once, since an archive only gains files."""
    root = publishable(ledger, cached=False).root
    made = signature(root, key)
    file = ledger / made.path
    try:
        intact = _signer(read_if_present(file) or b"", root) == made.public
    except VerificationError:
        intact = False
    if not intact:
        durable.write(file, [made.armoured])
    return Signed(format_id(root), made.key, str(file))


def signature(root: bytes, key: Path) -> Signature:
    message, key = trust.message(root), key.expanduser()
    armoured = _by_ourselves(key, message) or _by_ssh_keygen(key, message)
    try:
        public = _signer(armoured, root)
    except VerificationError as error:
        raise InputError(f"no auditor would accept a signature by {key}: {error}") from None
    return Signature(f"{signature_folder(root)}/{digest(public).hex()[:32]}.sig", armoured, public)


def require_valid(store: Files, path: str, root: bytes) -> None:
    """Raises unless the file is a signature of the root, by any key."""
    if path.endswith(SIGSTORE):
        attestations.require_intact(store, path, root)
        return
    with store.open(path) as stream:
        _signer(stream.read(limits.SIGNATURE_BYTES) if stream else b"", root)


def _signer(armoured: bytes, root: bytes) -> bytes:
    return ssh.signer(armoured, trust.message(root), _NAMESPACE)


def _by_ourselves(file: Path, message: bytes) -> bytes | None:
    """None for a key that needs a passphrase, an agent or a token."""
    try:
        key = serialization.load_ssh_private_key(read_file(file, limits.SIGNATURE_BYTES), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None
    line = key.public_key().public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    )
    algorithm, public = line.split()
    data = ssh.signed_data(message, _NAMESPACE)
    if isinstance(key, ed25519.Ed25519PrivateKey):
        value = key.sign(data)
    elif isinstance(key, rsa.RSAPrivateKey):
        algorithm, value = b"rsa-sha2-512", key.sign(data, padding.PKCS1v15(), hashes.SHA512())
    elif isinstance(key, ec.EllipticCurvePrivateKey):
        _, hashing = ssh.CURVES[algorithm.removeprefix(b"ecdsa-sha2-")]
        pair = utils.decode_dss_signature(key.sign(data, ec.ECDSA(hashing)))
        value = ssh.joined(*(n.to_bytes(n.bit_length() // 8 + 1) for n in pair))
    else:
        return None
    fields = (base64.b64decode(public), _NAMESPACE, b"", b"sha512", ssh.joined(algorithm, value))
    body = base64.b64encode(ssh.MAGIC + (1).to_bytes(4) + ssh.joined(*fields)).decode()
    lines = ["-----BEGIN SSH SIGNATURE-----", *textwrap.wrap(body), "-----END SSH SIGNATURE-----"]
    return "".join(f"{line}\n" for line in lines).encode()


def _by_ssh_keygen(file: Path, message: bytes) -> bytes:
    arguments = "-Y", "sign", "-q", "-n", trust.NAMESPACE, "-f", file
    try:
        with waiting.paused():  # it may ask for a passphrase
            return programs.output("ssh-keygen", *arguments, given=message)
    except InputError as error:
        raise InputError(f"{file} is no plain OpenSSH private key; {error}") from None
