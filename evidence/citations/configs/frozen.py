"""`evidence freeze`: write claims into a config, and pin them to the root."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from evidence.citations import refutation
from evidence.citations.configs import comments, edits, keys, sidecar, syntax, values
from evidence.citations.configs.sidecar import Binding, ClaimField, Sidecar
from evidence.citations.configs.syntax.document import Document, KeyPath
from evidence.citations.marks import DOCUMENT_FORM, FORM
from evidence.citations.splices import Splice
from evidence.ledger.read.access import OpenLedger, sealed_path
from evidence.ledger.read.reader import Reader
from evidence.ledger.write.recovery import publishable
from evidence.runs.refusals import refusal_of
from evidence.system import durable
from evidence.system.settings import StrPath, read_if_present
from evidence.text import refusals, remarks
from evidence.text.answers import Answer
from evidence.text.names import unknown_claim
from evidence.text.places import about
from evidence.text.table import Table
from evidence_verify import Claim
from evidence_verify.format import limits, units
from evidence_verify.format.encoding import format_id
from evidence_verify.format.errors import InputError, VerificationError
from evidence_verify.format.store import storage_errors
from evidence_verify.format.text import counted, listed
from evidence_verify.report.results import CITABLE, Standing


@dataclass(frozen=True, kw_only=True)
class FrozenKey:
    """One bound key: the text that it now has, and had before (None if the key was added)."""

    key: str
    line: int
    claim: str
    field: ClaimField
    text: str
    previous: str | None
    unit: str | None
    source: str
    samples: int
    notes: tuple[str, ...]
    note_codes: tuple[str, ...] = ()
    caution: str | None = None  # why it does not hold the newest attempt, and what to do


@dataclass(frozen=True, kw_only=True)
class Frozen(Answer):
    """What `freeze` wrote."""

    file: str
    root: str
    keys: tuple[FrozenKey, ...]

    @property
    def answer(self) -> str:
        if not self.keys:
            return f"Nothing is bound any more in {self.file}."
        changed = sum(key.previous != key.text for key in self.keys)
        return f"Froze {counted(len(self.keys), 'key')} in {self.file}; {changed} changed."

    def details(self) -> Iterator[str]:
        if self.keys:
            head = ["line", "key", "value", "was", "from"]
            yield from Table(head, [*map(_row, self.keys)], numbers=["line"]).lines()
        said = []
        for key in self.keys:
            coded = zip(key.note_codes, key.notes, strict=True)
            own = [
                remarks.of(code, words) for code, words in coded if code not in get_args(Standing)
            ]
            said.append((key.key, [remarks.of("", key.caution), *own] if key.caution else own))
        yield from remarks.once_each(said)


def _row(key: FrozenKey) -> list[str]:
    was = "new key" if key.previous is None else key.previous or "empty"
    origin = f"{key.field} of {key.claim}"
    if key.unit:
        origin += f" in {key.unit}"
    if key.field == "value":
        origin += f"; {key.source}, {counted(key.samples, 'sample')}"
    return [
        str(key.line),
        key.key,
        key.text,
        "the same" if key.previous == key.text else was,
        origin,
    ]


@dataclass(frozen=True)
class Wish:
    """What a key is to hold. `was` is its earlier binding."""

    claim: str
    field: ClaimField
    unit: str | None = None
    digits: int | None = None
    was: Binding | None = None
    optional: bool = False


def freeze(
    config: StrPath,
    *,
    values: Mapping[str, str] | None = None,
    samples: Mapping[str, str] | None = None,
    sources: Mapping[str, str] | None = None,
    unit: str | None = None,
    digits: int | None = None,
    unbind: Iterable[str] = (),
    ledger: OpenLedger | StrPath | None = None,
) -> Frozen:
    """Bind keys to the value, sample count or source of claims, and refresh all bound keys.

    Each mapping goes from a key (dotted, or a JSON Pointer) to a claim's name. `unit` and `digits`
    apply to `values`. Either every key is written or none is.
    """
    if not values and (unit is not None or digits is not None):
        raise InputError("a unit or digits apply to the values being bound (--set); none is")
    if digits is not None and (type(digits) is not int or abs(digits) > limits.ROUND_DIGITS):
        raise InputError(f"digits must be a whole number within ±{limits.ROUND_DIGITS}")
    asked = [(key, Wish(claim, "value", unit, digits)) for key, claim in (values or {}).items()]
    asked += [(key, Wish(claim, "samples")) for key, claim in (samples or {}).items()]
    asked += [(key, Wish(claim, "source")) for key, claim in (sources or {}).items()]
    if not all(isinstance(text, str) for key, wish in asked for text in (key, wish.claim)):
        raise InputError("keys and the names of claims must be text")
    unbind = [unbind] if isinstance(unbind, str) else unbind
    return fulfil(Path(config), asked, list(unbind), ledger)


def fulfil(
    config: Path,
    asked: list[tuple[str, Wish]],
    unbind: list[str],
    ledger: OpenLedger | StrPath | None,
    *,
    generous: bool = False,
) -> Frozen:
    """A `generous` freeze adds mappings too, and rounds new values to four significant digits."""
    reader = publishable(sealed_path(ledger))
    with about(config):
        document = syntax.load(config)
        wishes = _wishes(document, sidecar.load(config), asked, unbind)
        held = {wish.was.id for wish in wishes.values() if wish.was}
        sourced = {wish.claim for wish in wishes.values() if wish.field == "source"}
        bound = {}
        for path, wish in wishes.items():
            # An optional key is carried only where the file itself can say so.
            may_carry = not wish.optional or document.has_comments or wish.claim in sourced
            may_carry &= wish.field != "standing"
            claim, carried = _cite(reader, path, wish, held if may_carry else None)
            if wish.field == "value" and (why := refutation.of(reader, claim)):
                if not (wish.optional and carried):
                    raise VerificationError(
                        f"{keys.dotted(path)} cannot take {wish.claim!r}, which is refuted: {why}; "
                        "measure or claim it again, or --unbind the key",
                        "config-refuted",
                    )
                claim, carried = _cite(reader, path, wish, None)
            bound[path] = _bind(document, path, wish, claim, carried, generous), claim
        return _write(config, document, bound, reader, generous)


def _wishes(
    document: Document, old: Sidecar | None, asked: list[tuple[str, Wish]], unbind: list[str]
) -> dict[KeyPath, Wish]:
    if old is None and not asked:
        raise InputError("nothing is bound yet: give --set KEY=CLAIM")
    before = {keys.from_pointer(key): was for key, was in (old.bindings if old else {}).items()}
    wishes = {
        path: Wish(was.claim, was.field, was=was, optional=was.optional)
        for path, was in before.items()
    }
    for key in unbind:
        if wishes.pop(keys.resolve(document, key), None) is None:
            bound = listed([*map(keys.dotted, before)]) or "none"
            raise InputError(f"{key} is not bound; the bound keys are {bound}")
    fresh: dict[KeyPath, Wish] = {}
    for key, wish in asked:
        if (path := keys.resolve(document, key)) in fresh:
            raise InputError(f"the key {keys.dotted(path)} is given twice")
        fresh[path] = wish
    for path in wishes.keys() - fresh.keys():
        if keys.scalar_at(document, path) is None:
            raise InputError(
                f"the bound key {keys.dotted(path)} is gone: restore it, or --unbind it"
            )
    return wishes | {path: replace(wish, was=before.get(path)) for path, wish in fresh.items()}


def _cite(reader: Reader, path: KeyPath, wish: Wish, held: Set[str] | None) -> tuple[Claim, bool]:
    """The claim to write, and whether it is carried. `held` is the claims that the config cites."""
    current = reader.current(wish.claim)
    if current is None:
        raise unknown_claim(wish.claim, reader.names)
    if current.standing in CITABLE:
        return current, False
    # A withdrawal revives nothing: after one, only what the config already has is carried.
    earlier = reader.to_carry(wish.claim)
    anew = current.standing == "unmeasured" and not wish.optional
    if earlier and held is not None and (anew or earlier.id in held):
        return earlier, True
    if wish.optional and current.standing in ("unmeasured", "withdrawn", "refused"):
        return current, False
    why = refusals.explained(current, refusal_of(reader, current))
    raise VerificationError(
        f"{keys.dotted(path)} cannot take {wish.claim!r}, so measure it again, or --unbind the "
        f"key; {why}",
        "config-standing",
    )


def _bind(
    document: Document, path: KeyPath, wish: Wish, claim: Claim, carried: bool, generous: bool
) -> Binding:
    scalar = keys.scalar_at(document, path)
    was = wish.was if wish.was and wish.was.field == wish.field == "value" else None
    unit, digits, unset = None, None, claim.standing not in CITABLE
    if unset and was:
        unit, digits = was.unit, was.digits
    elif not unset and wish.field == "value" and isinstance(claim.value, float):
        given = was.unit if was and wish.unit is None else wish.unit
        unit = unit_for(path, given, claim.name, claim.unit, "give --unit")
        digits = was.digits if was and wish.digits is None else wish.digits
        if generous:
            exact = values.decimal(claim.value, claim.unit, unit, None)
            digits = 0 if exact == exact.to_integral() else max(0, 3 - exact.adjusted())
    old = scalar.value if scalar else None
    quoted = isinstance(old, str) and values.NUMBER.fullmatch(old) is not None
    return Binding(
        claim=claim.name,
        id=claim.id,
        field=wish.field,
        unit=unit,
        digits=digits,
        quoted=quoted and wish.field in ("value", "samples"),
        optional=wish.optional,
        unset=unset,
        carried=carried,
    )


def unit_for(path: KeyPath, given: str | None, name: str, own: str, remedy: str) -> str:
    """The unit that is given, else the one in the key's name, else the claim's `own`."""
    unit = keys.unit_in_name(path, own) if given is None else given
    if unit == keys.UNCLEAR:
        raise InputError(f"{keys.dotted(path)} hints at a unit, but not clearly: {remedy}")
    if unit is not None and not units.convertible(own, unit):
        raise InputError(
            f"mixed units: {keys.dotted(path)} is in {units.describe(unit)}, but {name!r} "
            f"is in {units.describe(own)}; check the claim, or {remedy}"
        )
    return own if unit is None else unit


def _write(
    config: Path,
    original: Document,
    bound: Mapping[KeyPath, tuple[Binding, Claim]],
    reader: Reader,
    generous: bool,
) -> Frozen:
    document = edits.add_keys(original, bound, mappings=generous)
    root = format_id(reader.root)
    splices = []
    for path, (binding, claim) in bound.items():
        scalar, wanted = document.scalars[path], values.expected(claim, binding)
        text = values.spell(wanted, binding, document.syntax, document.source(scalar))
        splices.append(Splice(scalar.start, scalar.end, scalar.lead + text))
    document = edits.apply(document, splices, bound)
    if document.has_comments:
        labels = comments.wanted_labels(document, bound, reader, DOCUMENT_FORM)
        document = edits.apply(
            document, comments.rewrite(document, labels, root if bound else None)
        )

    bindings = {keys.pointer(path): binding for path, (binding, _) in bound.items()}
    pins = (
        Sidecar(format=sidecar.FORMAT, form=FORM, root=root, bindings=bindings) if bound else None
    )
    _replace_both(config, document.spliced([]).encode(), pins.to_bytes() if pins else None)
    written = (
        FrozenKey(
            key=keys.dotted(path),
            line=document.line(document.scalars[path].start),
            claim=claim.name,
            field=binding.field,
            text=document.source(document.scalars[path]),
            previous=original.source(original.scalars[path]) if path in original.scalars else None,
            unit=binding.unit,
            source=values.source(claim, binding),
            samples=claim.samples,
            notes=tuple(remarks.in_words(claim)) if binding.field == "value" else (),
            note_codes=tuple(r.code for r in remarks.on(claim)) if binding.field == "value" else (),
            caution=_caution(reader, binding),
        )
        for path, (binding, claim) in bound.items()
    )
    by_line = tuple(sorted(written, key=lambda key: key.line))
    return Frozen(file=str(config), root=root, keys=by_line)


def _caution(reader: Reader, binding: Binding) -> str | None:
    newest = reader.current(binding.claim) if binding.carried or binding.unset else None
    if newest is None or binding.field != "value":
        return None
    done = "kept from an earlier run" if binding.carried else "left without a value"
    return f"{done}; the newest run: {refusals.explained(newest, refusal_of(reader, newest))}"


def _replace_both(config: Path, text: bytes, pins: bytes | None) -> None:
    """Each file changes in one step. A kill between the two fails the check; freezing mends it."""
    file = sidecar.path_of(config)
    before = read_if_present(file)
    _put(file, pins)
    try:
        _put(config, text)
    except BaseException:
        _put(file, before)
        raise


def _put(file: Path, data: bytes | None) -> None:
    with storage_errors("write", file):
        if data is None:
            file.unlink(missing_ok=True)
        else:
            durable.update_text(file, data)
