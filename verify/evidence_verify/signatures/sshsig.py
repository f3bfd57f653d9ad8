"""Verifying an SSH signature by Ed25519, ECDSA or RSA, also from a security key."""

import base64
import hashlib
import re

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, utils

from evidence_verify.format.errors import VerificationError

MAGIC = b"SSHSIG"
CURVES: dict[bytes, tuple[ec.EllipticCurve, hashes.HashAlgorithm]] = {
    b"nistp256": (ec.SECP256R1(), hashes.SHA256()),
    b"nistp384": (ec.SECP384R1(), hashes.SHA384()),
    b"nistp521": (ec.SECP521R1(), hashes.SHA512()),
}
_RSA = {b"rsa-sha2-256": hashes.SHA256(), b"rsa-sha2-512": hashes.SHA512()}  # never SHA-1
_RSA_BITS = range(2048, 16385)
_ARMOUR = re.compile(rb"-----BEGIN SSH SIGNATURE-----([\w+/=\s]*)-----END SSH SIGNATURE-----")


def joined(*strings: bytes) -> bytes:
    return b"".join(len(string).to_bytes(4) + string for string in strings)


def split(data: bytes, count: int, *, rest: int | None = 0) -> list[bytes]:
    """`count` strings, and then the remainder, which has `rest` bytes unless that is None."""
    found = []
    for _ in range(count):
        end = 4 + int.from_bytes(data[:4])
        if end > len(data):
            raise ValueError("it ends too early")
        found.append(data[4:end])
        data = data[end:]
    if rest is not None and len(data) != rest:
        raise ValueError("it has the wrong length")
    return [*found, data]


def signed_data(message: bytes, namespace: bytes, digest: bytes = b"sha512") -> bytes:
    return MAGIC + joined(namespace, b"", digest, hashlib.new(digest.decode(), message).digest())


def fingerprint(key: bytes) -> str:
    return "SHA256:" + base64.b64encode(hashlib.sha256(key).digest()).decode().rstrip("=")


def signer(armoured: bytes, message: bytes, namespace: bytes) -> bytes:
    """The public key that signed `message`, in SSH's encoding. Whose it is, is another matter."""
    try:
        match = _ARMOUR.search(armoured)
        blob = base64.b64decode(b"".join(match[1].split()), validate=True) if match else b""
        if not blob.startswith(MAGIC + (1).to_bytes(4)):
            raise ValueError("it is not an SSH signature of version 1")
        key, used, _, digest, signature, _ = split(blob[len(MAGIC) + 4 :], 5)
        if used != namespace or digest not in (b"sha256", b"sha512"):
            raise ValueError(f"it is for the namespace {used!r:.60}, with the hash {digest!r:.20}")
        _verify(key, signature, signed_data(message, namespace, digest))
    except InvalidSignature:
        raise VerificationError("it is not a signature of this root", "signature-invalid") from None
    except ValueError as error:
        raise VerificationError(f"bad signature: {error}", "signature-invalid") from None
    return key


def _verify(key: bytes, signature: bytes, data: bytes) -> None:
    kind, fields = split(key, 1, rest=None)
    on_token = kind.startswith(b"sk-")
    algorithm, value, state = split(signature, 2, rest=5 if on_token else 0)
    if algorithm not in (_RSA if kind == b"ssh-rsa" else [kind]):
        raise ValueError(f"a {kind!r:.60} key does not sign with {algorithm!r:.60}")
    plain = kind.removeprefix(b"sk-").removesuffix(b"@openssh.com") if on_token else kind
    curve = plain.removeprefix(b"ecdsa-sha2-")
    if plain != b"ssh-ed25519" and kind != b"ssh-rsa" and (curve == plain or curve not in CURVES):
        raise ValueError(f"keys of the type {kind!r:.60} are not supported")
    parts = split(fields, (1 if plain == b"ssh-ed25519" else 2) + on_token)
    if on_token:  # it signs its application, its flags and counter, and then the data
        data = hashlib.sha256(parts[-2]).digest() + state + hashlib.sha256(data).digest()

    if plain == b"ssh-ed25519":
        ed25519.Ed25519PublicKey.from_public_bytes(parts[0]).verify(value, data)
    elif plain == b"ssh-rsa":
        public = rsa.RSAPublicNumbers(*map(int.from_bytes, parts[:2]))
        if (bits := public.n.bit_length()) not in _RSA_BITS:
            raise ValueError(f"an RSA key needs 2048 to 16384 bits, and this has {bits}")
        padded = value.rjust((bits + 7) // 8, b"\0")
        public.public_key().verify(padded, data, padding.PKCS1v15(), _RSA[algorithm])
    else:
        r, s = map(int.from_bytes, split(value, 2)[:2])
        point = ec.EllipticCurvePublicKey.from_encoded_point(CURVES[curve][0], parts[1])
        point.verify(utils.encode_dss_signature(r, s), data, ec.ECDSA(CURVES[curve][1]))
