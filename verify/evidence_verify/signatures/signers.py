"""The allowed_signers file of ssh-keygen(1). Every option is honoured or refused."""

import base64
import codecs
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase

from evidence_verify.format import limits
from evidence_verify.format.errors import UnreadableError
from evidence_verify.signatures.sshsig import split

_WORD = r'(?:"[^"]*+"|[^\s"])++'
_KEY = r"((?:ssh|ecdsa|sk)-[^\s=,]+)\s+([\w+/=]+)"
_LINE = re.compile(rf"({_WORD})\s+(?:({_WORD})\s+)??{_KEY}(?:\s.*)?")
_OPTION = re.compile(r'([^=,"]++)(?:="([^"]*+)")?(?:,|$)')
_OPTIONS = re.compile(f"(?:{_OPTION.pattern})*+")
_TIMES = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


@dataclass(frozen=True)
class Signer:
    principals: str
    key: bytes
    objection: str | None  # why this line does not trust its key, here and now


def read(data: bytes, namespace: str, now: datetime) -> list[Signer]:
    signers = []
    for number, raw in enumerate(data.removeprefix(codecs.BOM_UTF8).split(b"\n"), 1):
        try:
            if (line := raw.decode().strip()) and not line.startswith("#"):
                signers.append(_signer(line, number, namespace, now))
        except ValueError as error:
            raise UnreadableError(f"allowed signers, line {number}: {error}", "bad-trust") from None
    return signers


def _signer(line: str, number: int, namespace: str, now: datetime) -> Signer:
    if not (match := _LINE.fullmatch(line)):
        raise ValueError("expected a name, any options, and a public key: NAME ssh-ed25519 AAAA...")
    principals, options = match[1].strip('"'), match[2] or ""
    key = base64.b64decode(match[4], validate=True)
    if len(key) > limits.KEY_BYTES:
        raise ValueError(f"a key has at most {limits.KEY_BYTES} bytes")
    kind, rest = split(key, 1, rest=None)
    while rest and "-cert-" not in match[3]:  # a plain key is whole strings, to its end
        _, rest = split(rest, 1, rest=None)
    if kind != match[3].encode():
        raise ValueError(f"the key is not of the type {match[3]}")
    if not _OPTIONS.fullmatch(options):
        raise ValueError('options are written as name or name="value", with commas between')
    objections = []
    if all(one[:1] in "!" for one in principals.split(",")):
        objections.append("names nobody")
    for option in _OPTION.finditer(options):
        match option[1].lower(), option[2]:
            case "cert-authority", None:
                objections.append("is for a certificate authority, and those are not supported")
            case "namespaces", str(patterns):
                if not _among(namespace, patterns):
                    objections.append(f"leaves out the namespace {namespace}")
            case "valid-after", str(time):
                if now < _time(time):
                    objections.append(f"is not valid until {time}")
            case "valid-before", str(time):
                if now > _time(time):
                    objections.append(f"expired at {time}")
            case _:
                raise ValueError(f"the option {option[0].rstrip(',')!r:.80} is not known")
    return Signer(principals, key, f"line {number} {objections[0]}" if objections else None)


def _among(name: str, patterns: str) -> bool:
    found = [
        p for p in patterns.split(",") if fnmatchcase(name, p.removeprefix("!").replace("[", "[[]"))
    ]
    return bool(found) and not any(pattern.startswith("!") for pattern in found)


def _time(text: str) -> datetime:
    digits = re.sub("(Z|UTC)$", "", text, flags=re.IGNORECASE)
    if not digits.isdecimal() or len(digits) not in _TIMES:
        raise ValueError(f"{text!r:.80} is not a time such as 20260131 or 202601311200Z")
    naive = datetime.strptime(digits, _TIMES[len(digits)])
    try:
        return naive.astimezone() if digits == text else naive.replace(tzinfo=UTC)
    except (OverflowError, OSError):
        raise ValueError(f"{text!r} is outside the range of local times: add a Z") from None
