"""`evidence pull` and `evidence push`: a ledger that lives on a git branch of its own."""

import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cmp_to_key
from itertools import count
from pathlib import Path

from evidence.ledger.read import access
from evidence.ledger.read.reader import Reader
from evidence.ledger.read.subjects import Subject, compare_commits
from evidence.ledger.write import merges, signatures, stored_secrets
from evidence.ledger.write.branch import Branch
from evidence.ledger.write.folder import GITATTRIBUTES, LedgerFolder, framed, seal_bytes
from evidence.ledger.write.recovery import publishable
from evidence.runs.inference import stems
from evidence.system import workflows
from evidence.text.answers import Answer
from evidence_verify import Claim
from evidence_verify.format.encoding import encode, format_id
from evidence_verify.format.errors import (
    EvidenceError,
    InputError,
    StorageError,
    VerificationError,
    located,
)
from evidence_verify.format.store import POINTER, seal_path
from evidence_verify.format.text import counted, listed
from evidence_verify.signatures import trust

_ATTEMPTS = 200
_WITHOUT_A_RIVAL = 4  # failures with the branch unmoved, after which it is not a race
_LONGEST_PAUSE = 8.0  # seconds


@dataclass(frozen=True, kw_only=True)
class Pulled(Answer):
    """As `Merged`. There is no `root` if there is no such branch yet."""

    branch: str
    root: str | None = None
    heads: tuple[str, ...] = ()
    copied: int = 0
    conflicted: tuple[str, ...] = ()

    @property
    def answer(self) -> str:
        if self.root is None:
            return f"There is nothing to pull yet: `evidence push` will create {self.branch}."
        return f"Pulled {counted(self.copied, 'file')} from {self.branch}."

    def details(self) -> Iterator[str]:
        if self.conflicted:
            names = listed(stems(self.conflicted))
            yield f"Both sides measured {names}; `evidence push` settles which counts."


@dataclass(frozen=True, kw_only=True)
class Pushed(Answer):
    """`claimed_again` names the claims that rivalled, and now stand as of their newest commit.

    `seals` has the roots of those that the branch never had, which a workflow signs as its own.
    """

    branch: str
    root: str
    commit: str
    seals: tuple[str, ...]
    sent: int  # files
    attempts: int
    claimed_again: tuple[str, ...]
    key: str | None

    @property
    def answer(self) -> str:
        signed = f", signed with {self.key}" if self.key else ""
        return f"Pushed {counted(self.sent, 'file')} to {self.branch}{signed}."

    def details(self) -> Iterator[str]:
        if self.claimed_again:
            names = listed(stems(self.claimed_again))
            yield f"Both sides measured {names}; the newest commit's results count."


def pull(folder: Path, branch: Branch, allowed: bytes | None) -> Pulled:
    """`allowed` is the text of the allowed signers."""
    tip = branch.fetch()
    if not (remote := _audited(branch, tip, cached=True)) or not tip:
        return Pulled(branch=str(branch))
    if allowed is not None:
        _require_trusted(branch, remote, allowed)
    merged = merges.merge_stores(LedgerFolder(folder), [remote.store], cached=True)
    branch.remember(tip)
    return Pulled(branch=str(branch), **vars(merged))


def push(folder: Path, branch: Branch, key: Path | None, allowed: bytes | None) -> Pushed:
    """The local ledger changes only once the branch has taken the result."""
    if allowed is not None and key is None:
        raise InputError("this project trusts only signed heads, so give your key with --key")
    local, unmoved, tip = publishable(folder, cached=key is None), 0, branch.fetch()
    sent: list[str] = []  # a push may arrive, and still be reported as failed
    for attempt in count(1):
        pushed = _prepared(local, branch, tip, key, allowed, attempt)
        sent += pushed.seals
        try:
            if pushed.commit != tip:
                branch.send(pushed.commit)
            break
        except InputError as error:
            pause = min(_LONGEST_PAUSE, 0.1 * 2 ** min(attempt, 10))
            time.sleep(random.SystemRandom().uniform(0, pause))
            before, tip = tip, branch.fetch()
            unmoved = unmoved + 1 if tip == before else 0
            if unmoved == _WITHOUT_A_RIVAL or attempt == _ATTEMPTS:
                why = f"nothing was pushed, and the local ledger is as it was: {error}"
                raise StorageError(why) from None
    merges.merge_stores(LedgerFolder(folder), [branch.tree(pushed.commit)], cached=True)
    branch.remember(pushed.commit)
    arrived = set(map(format_id, branch.tree(pushed.commit).seals()))
    return replace(pushed, seals=tuple(seal for seal in dict.fromkeys(sent) if seal in arrived))


def _audited(branch: Branch, tip: str | None, *, cached: bool) -> Reader | None:
    """The remote's ledger, which must hold all that this clone last saw of it."""
    try:
        remote = None
        if tip and branch.root_in(tip):
            remote = access.sound_store(branch.tree(tip), cached=cached)
    except EvidenceError as error:
        raise located(f"nothing was taken from {branch}", error) from None
    for commit in branch.pulled():
        if (last := branch.root_in(commit)) and not (remote and last in remote.roots):
            raise VerificationError(
                f"{branch} has lost the root {format_id(last)}, which this clone pulled from it: "
                f"its history was rewritten. To put that back, run `git push REMOTE +{commit}:"
                f"refs/heads/{branch.name}`; to accept the loss, pull in a fresh clone",
                "history-rewritten",
            )
    return remote


def _require_trusted(branch: Branch, remote: Reader, allowed: bytes) -> None:
    signers, findings = trust.authorship(remote.store, remote.root, allowed)
    if not signers:
        raise VerificationError(
            f"the head of {branch} has no trusted signature. Take it with `evidence pull "
            "--untrusted`, and if it is right, vouch for it with `evidence sign` before you push",
            findings[-1].code,
        )


def _prepared(
    local: Reader,
    branch: Branch,
    tip: str | None,
    key: Path | None,
    allowed: bytes | None,
    attempt: int,
) -> Pushed:
    """A commit on top of `tip` that holds both ledgers under one root, with no name in conflict."""
    remote = _audited(branch, tip, cached=key is None)
    unpublished = set(local.roots).difference(remote.roots if remote else ())
    stored_secrets.refuse_seals(local.store, sorted(unpublished), "nothing was pushed")
    union = merges.Union([local.store, *([remote.store] if remote else [])])
    joined = union.joined(cached=key is None)[1]
    if winners := list(_newest_rivals(joined, remote)):
        fields = (joined.entry(claim.id).node.model_dump(exclude_unset=True) for claim in winners)
        body = b"".join(map(framed, map(encode, fields)))
        meta = workflows.stamp(**{workflows.REPEATS: True})
        union.plan_head(*seal_bytes([joined.root], body, meta))
        joined = access.sound_store(union, cached=key is None)
    signed = signatures.signature(joined.root, key) if key else None
    if signed:
        allowed = signed.as_allowed_signer if allowed is None else allowed
        # A head that was vouched for by hand covers all that it descends from.
        vouched = (
            remote
            and remote.root in local.roots
            and trust.authorship(local.store, local.root, allowed)[0]
        )
        if remote and not vouched:
            _require_trusted(branch, remote, allowed)
        union.planned[signed.path] = signed.armoured
    present = branch.tree(tip).files if tip else {}
    union.planned[".gitattributes"] = GITATTRIBUTES
    wanted = dict.fromkeys([*union.files_under(joined), *union.planned])
    paths = [path for path in wanted if path not in present and path != POINTER]
    if not remote or remote.root != joined.root:
        paths.append(POINTER)
    added = [root for root in joined.roots if not (remote and root in remote.roots)]
    # A seal that the branch's root did not reach is joined too, but somebody else put it there.
    held = branch.ever_held(tip) if added else set()
    commit = tip
    if paths or not commit:
        message = f"Add {counted(len(added), 'seal')}\n\nroot {format_id(joined.root)}\n"
        commit = branch.commit(tip, ((path, union.read(path)) for path in paths), message)
    return Pushed(
        branch=str(branch),
        root=format_id(joined.root),
        commit=commit,
        seals=tuple(format_id(root) for root in added if seal_path(root) not in held),
        sent=len(paths),
        attempts=attempt,
        claimed_again=tuple(claim.name for claim in winners),
        key=signed.key if signed else None,
    )


def _newest_rivals(joined: Reader, remote: Reader | None) -> Iterator[Claim]:
    """For each name in conflict, and each whose figure a run of an older commit has replaced."""

    def subject(claim: Claim) -> Subject:
        return max(joined.subjects(claim), key=cmp_to_key(compare_commits), default=Subject())

    def measured_at(claim: Claim) -> str:
        times = (getattr(one.node, "meta", {}).get("time", "") for one in joined.sources(claim))
        return max(map(str, times), default="")

    def compare(one: Claim, other: Claim) -> int:
        mine, theirs = ((bool(subject(c).commit), measured_at(c), c.id) for c in (one, other))
        return compare_commits(subject(one), subject(other)) or (1 if mine > theirs else -1)

    for name, claim in joined.claims.items():
        theirs = remote.claims.get(name) if remote else None
        # A claim in conflict has a reason.
        is_unopposed = not claim.reason and (theirs is None or theirs.id == claim.id)
        if claim.standing == "unverifiable" or is_unopposed:
            continue
        rivals = [joined.claim(entry.id) for entry in joined.latest("claims", name)]
        newest = max(rivals, key=cmp_to_key(compare))
        # A restored figure is from an older commit on purpose.
        is_restored = "restored" in newest.note_codes
        if theirs and is_restored and joined.claim(theirs.id).standing == "withdrawn":
            theirs = None
        if theirs and compare_commits(subject(theirs), subject(newest)) > 0:
            yield theirs
        elif len(rivals) > 1:
            yield newest
