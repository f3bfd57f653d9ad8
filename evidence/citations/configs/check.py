"""`verify --config`: does a config say what the ledger says?"""

from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from evidence.citations import forms, refutation, unsigned
from evidence.citations.configs import comments, here, keys, sidecar, syntax, values
from evidence.citations.configs.sidecar import Binding, Sidecar
from evidence.citations.configs.syntax.document import Document, KeyPath
from evidence.citations.marks import FORM
from evidence.ledger.read import qualifications
from evidence.ledger.read.reader import Reader
from evidence.runs.qualification import OUTCOME
from evidence.runs.refusals import refusal_of
from evidence.text import remarks
from evidence.text.places import Place
from evidence_verify import Claim, Finding
from evidence_verify.format import units
from evidence_verify.format.encoding import parse_id
from evidence_verify.format.errors import EvidenceError, InputError, VerificationError
from evidence_verify.format.text import counted
from evidence_verify.report.results import CITABLE, TYPED, Severity, faults, finding_of, repeatable


def check(
    reader: Reader,
    config: Path,
    demands: here.Demands | None = None,
    document: Document | None = None,
    signed: unsigned.Seals = None,
) -> tuple[list[Finding], str | None]:
    """The findings on one config, and words for what was checked.

    With `demands` it must also apply here. `document` is its text, if the caller has read it.
    """
    try:
        document, pins = document or syntax.load(config), sidecar.load(config)
        if pins is None:
            raise VerificationError(
                f"nothing binds this file: {sidecar.path_of(config).name} is missing",
                "sidecar-missing",
            )
        if parse_id(pins.root) not in reader.roots:
            raise VerificationError(
                f"it was frozen from {pins.root}, which is not the ledger's head or an ancestor",
                "config-root",
            )
    except EvidenceError as error:
        return [finding_of(error, str(config))], None
    findings = sorted(_Check(reader, config, document, pins).run(signed), key=lambda f: f.line or 0)
    checked = f"{counted(len(pins.bindings), 'bound key')} in {config}"
    if demands and not faults(findings):
        findings += here.check(reader, config, pins, demands)
        checked += f", and that they apply here: {demands}"
    return findings, checked


class _Check:
    def __init__(self, reader: Reader, config: Path, document: Document, pins: Sidecar) -> None:
        self._reader, self._file, self._document, self._pins = reader, config, document, pins
        self._pinned = reader.at(parse_id(pins.root))
        self._bound: dict[KeyPath, tuple[Binding, Claim]] = {}

    def run(self, signed: unsigned.Seals) -> Iterator[Finding]:
        bindings = {keys.from_pointer(key): binding for key, binding in self._pins.bindings.items()}
        for path, binding in bindings.items():
            try:
                yield from self._key(path, binding)
            except EvidenceError as error:
                severity: Severity = "unjudged" if error.code == "unknown-op" else "error"
                yield self._at(path).finding(severity, error.code, str(error))
        for path, (_, claim) in self._bound.items():
            yield from unsigned.findings(self._reader, signed, [claim], self._at(path))
        if self._document.has_comments and len(self._bound) == len(bindings):
            yield from self._comments()
        yield from self._qualifications()
        if self._pins.form < FORM:
            yield self._old_form()
        for path, scalar in self._document.scalars.items():
            if isinstance(scalar.value, Decimal) and path not in bindings:
                what = f"{keys.dotted(path)} = {self._document.source(scalar)}"
                yield repeatable(self._at(path).finding("note", "config-unbound", TYPED), what)

    def _old_form(self) -> Finding:
        why = "it is in the form of version 0.1.0, whose comments say less"
        severity: Severity = "warning"
        if forms.oldest_allowed(self._pinned) >= FORM:
            why, severity = f"{why}, but a later version wrote its root", "error"
        return Place(self._file).finding(severity, "config-old-form", f"{why}; freeze it again")

    def _key(self, path: KeyPath, binding: Binding) -> Iterator[Finding]:
        key, scalar = keys.dotted(path), keys.scalar_at(self._document, path)
        if scalar is None:
            raise keys.absent(self._document, path)
        claim = self._claim(key, binding)
        try:
            wanted = values.expected(claim, binding)
        except InputError as error:
            raise VerificationError(f"{key}: {error}", "config-binding") from None
        self._bound[path] = binding, claim
        if not values.matches(scalar, wanted, binding, written := self._document.source(scalar)):
            right = values.spell(wanted, binding, self._document.syntax, written)
            found = written or "empty"
            if isinstance(scalar.value, Decimal) and scalar.value.is_nan():
                found += " (which YAML readers disagree on)"
            truth = f"the {binding.field} of {claim.name!r} recomputes to {right}"
            why = f"{key} is {found}, but {truth} {binding.unit or ''}".rstrip()
            yield self._at(path).finding("error", "config-mismatch", why, claim.id)
        yield from self._cautions(path, binding, claim)

    def _claim(self, key: str, binding: Binding) -> Claim:
        """The bound claim, if it is the one that freezing at the pinned root may have chosen."""
        name = binding.claim
        claim = self._pinned.claim_named(name, parse_id(binding.id))
        if claim is None:
            raise VerificationError(
                f"{key} cites {name!r} as {binding.id[:19]}, and the pinned root has no such "
                "claim that recomputes",
                "config-binding",
            )
        if binding.unset:
            if claim.standing in CITABLE or self._pinned.current(name) != claim:
                why = f"{key} is left unset, and the current attempt at {name!r} is no cause"
                raise VerificationError(why, "config-binding")
            return claim
        head = self._reader.current(name)
        for judged in (claim, head if head and head.standing == "conflicted" else claim):
            if judged.standing not in CITABLE:
                raise VerificationError(
                    f"{key} cites {name!r}, which is {judged.standing}: {judged.reason}",
                    "unknown-op" if judged.standing == "unverifiable" else "config-standing",
                )
        right = self._pinned.to_carry(name) if binding.carried else self._pinned.current(name)
        if right != claim:
            raise VerificationError(
                f"{key} cites an attempt at {name!r} that is not the one to "
                f"{'carry' if binding.carried else 'cite'} at the pinned root",
                "config-binding",
            )
        return claim

    def _cautions(self, path: KeyPath, binding: Binding, claim: Claim) -> Iterator[Finding]:
        key, name, place = keys.dotted(path), binding.claim, self._at(path)
        head, pinned = self._reader.current(name), self._pinned.current(name)
        stale: Severity = "note" if refutation.is_mere_rerun(self._reader, claim) else "warning"
        if binding.field in ("value", "standing") and (why := refutation.of(self._reader, claim)):
            message = f"{key} is refuted: {why}; freeze again, or discard that run if it was faulty"
            yield place.finding("error", "config-refuted", message, claim.id)
        elif head and pinned and head.id != pinned.id:
            now = head.standing if head.value is None else f"{head.value} {head.unit}".rstrip()
            message = f"{key} is stale: {name!r} was claimed again (now {now}); freeze again"
            yield place.finding(stale, "config-stale", message, head.id)
        elif binding.carried and pinned:
            message = f"{key} is carried: the newest attempt at {name!r} is {pinned.standing}"
            yield place.finding("warning", "config-carried", message, claim.id)
        elif self._was_measured_again(binding, claim):
            message = f"{key} is stale: what {name!r} rests on was measured again; freeze again"
            yield place.finding(stale, "config-stale", message, claim.id)
        elif binding.unset and binding.field == "value":
            yield place.finding("warning", "config-unset", f"{key} is unset", claim.id)
        if binding.field == "value":
            for remark in remarks.on(claim, refusal_of(self._reader, claim)):
                yield repeatable(place.finding("note", "config-note", remark.line(), claim.id), key)
        if binding.unit is not None:
            promised = keys.unit_in_name(path, binding.unit)
            if promised and promised != keys.UNCLEAR and not units.same(promised, binding.unit):
                message = f"{key} is bound in {units.describe(binding.unit)}, against its name"
                yield place.finding("warning", "config-unit", message)

    def _was_measured_again(self, binding: Binding, claim: Claim) -> bool:
        if binding.field != "value" or binding.unset or self._pinned.root == self._reader.root:
            return False
        return self._pinned.choice_behind(claim) != self._reader.choice_behind(claim)

    def _qualifications(self) -> Iterator[Finding]:
        """Each value can be sound, although the service as a whole was refused."""
        first: dict[str, KeyPath] = {}
        for path, (_, claim) in self._bound.items():
            for name, _, _ in qualifications.qualified_behind(self._reader.entry(claim.id)):
                first.setdefault(name, path)
        for name, path in first.items():
            views = (self._pinned, self._reader)
            pinned, head = (view.current(f"{name}/{OUTCOME}") for view in views)
            if bad := next((x for x in (pinned, head) if x and x.standing != "open"), None):
                why = (
                    f"its qualification {name!r} is {bad.standing}: "
                    f"{qualifications.first_reason(self._reader, bad)}; "
                    "remove the cause, and run `evidence qualify` again"
                )
                yield self._at(path).finding("warning", "config-qualification", why, bad.id)
            if pinned and (way := qualifications.needed_candidate(self._reader, pinned)):
                why = f"the contracts of {name!r} held only through {way}: run the service with it"
                yield self._at(path).finding("warning", "config-candidate", why, pinned.id)

    def _labels(self, form: int) -> Iterator[Finding]:
        """A wrong comment misleads. An absent one does only where it would have had a caveat."""
        document = self._document
        wanted = comments.wanted_labels(document, self._bound, self._pinned, form)
        found = comments.found_labels(document)
        for end in wanted.keys() | found.keys():
            right = wanted.get(end)
            if found.get(end) != [right]:
                severity: Severity = (
                    "error" if end in found or comments.has_caveat(str(right)) else "warning"
                )
                said = f"says {'; '.join(found[end])!r}" if end in found else "is missing"
                truth = f"the ledger gives {right!r}" if right else "no value here is bound"
                message = f"the evidence comment {said}, but {truth}"
                place = Place(self._file, document.line(end))
                yield place.finding(severity, "config-comment", message)

    def _comments(self) -> Iterator[Finding]:
        # The sidecar knows no form after the second, so the root tells what a comment must say.
        oldest = max(self._pins.form, forms.oldest_allowed(self._pinned))
        yield from forms.fewest_faults(oldest, lambda form: list(self._labels(form)))
        roots = comments.found_roots(self._document)
        if not roots:
            yield Place(self._file).finding(
                "warning", "config-comment", "no comment names the root"
            )
        for line, root in roots:
            if root != self._pins.root:
                message = f"the comment names {root}, but the sidecar pins {self._pins.root}"
                yield Place(self._file, line).finding("error", "config-comment", message)

    def _at(self, path: KeyPath) -> Place:
        scalar = self._document.scalars.get(path)
        return Place(self._file, self._document.line(scalar.start) if scalar else None)
