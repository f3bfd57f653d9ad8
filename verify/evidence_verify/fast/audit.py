"""Steps 1 to 7 from a proof of each seal, which may have been made elsewhere, or earlier."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from evidence_verify.audit import instruments, repeats, steps
from evidence_verify.audit.catalog import Catalog, Contents, Place, unpack
from evidence_verify.audit.effort import Effort, MeteredHistory
from evidence_verify.audit.history import Step
from evidence_verify.fast.groups import CannotTellError
from evidence_verify.fast.loader import Loader
from evidence_verify.fast.proofs import Proof, Summaries, prove_file
from evidence_verify.format import files, nodes
from evidence_verify.format.encoding import digest
from evidence_verify.format.errors import EvidenceError, StorageError
from evidence_verify.format.store import Store

Prover = Callable[[Sequence[bytes]], Iterable[Proof | None]]  # one for each root, in order


class SoundSeal(NamedTuple):
    """All that an audit needs of a seal that was found sound. It holds whatever comes later."""

    digest: bytes  # of the whole file; empty unless the proof was asked for it
    parents: list[bytes]
    time: str
    contents: Contents
    summaries: Summaries
    fingerprints: bytes  # of its series
    left: int  # how many nodes fitted no template
    controls: list[instruments.Control]
    blobs: list[nodes.Blob]
    spent: int  # effort


@dataclass(kw_only=True)
class Proved(steps.Archive):
    """An archive without a fault."""

    seals: dict[bytes, SoundSeal] = field(default_factory=dict)
    recalled: set[bytes] = field(default_factory=set)  # the roots that needed no new proof


@dataclass(frozen=True, kw_only=True)
class Shortcuts:
    """What spares an audit work. Whoever gives it vouches for it.

    A seal that is `recalled` counts only if its file, and each of its blobs, hashes as it did.
    Those that are `known` were audited by this very process, and are not read again.
    """

    prover: Prover | None = None
    recall: Callable[[bytes], SoundSeal | None] = lambda root: None
    known: Mapping[bytes, SoundSeal] = field(default_factory=dict)


@contextmanager
def unless_in_doubt() -> Iterator[None]:
    """Leaves the block if the fast path cannot tell. A failed read would stop either path."""
    try:
        yield
    except StorageError as error:
        if error.code != "too-costly":
            raise
    except (EvidenceError, CannotTellError):
        pass


def prove_archive(
    store: Store, pointer: str, effort: Effort, progress: steps.Progress, given: Shortcuts
) -> Proved:
    """Call it under `unless_in_doubt`."""
    present = list(store.seals())
    archive = Proved(store=store, effort=effort, head=(head := steps.read_head(store, pointer)))
    history = MeteredHistory(_ancestry(archive, head, given), effort)  # Step 2
    archive.findings += steps.strays(present, history.parents)  # Step 3
    _hash_again(store, {r: seal for r, seal in archive.seals.items() if r not in given.known})
    archive.blobs = {blob for seal in archive.seals.values() for blob in seal.blobs}

    order = history.order(head)
    new = [root for root in order if root not in archive.seals]
    proofs: dict[bytes, Proof] = {}
    for root, proof in zip(new, (given.prover or partial(_prove_here, store))(new), strict=True):
        if proof is None or proof.parents != history.parents[root]:
            raise CannotTellError
        proofs[root] = proof
        progress(len(proofs) / (len(new) + 1))
    contents = {root: (proofs.get(root) or archive.seals[root]).contents for root in order}
    archive.catalog = Catalog(history, contents)
    effort.earn(sum(one.size for one in contents.values()))
    effort.earn(sum(blob.size for blob in archive.blobs))

    loader = Loader(archive, effort)
    holders = cache(lambda node_id: list(dict(archive.catalog.ids.find(node_id))))
    for step in history.walk(head):
        if step.root in proofs:
            proof = proofs.pop(step.root)
            archive.seals[step.root] = _finish(archive, loader, step, proof, holders)
        else:
            effort.spend(archive.seals[step.root].spent)
    archive.blobs = loader.blobs
    archive.controls = {r: seal.controls for r, seal in archive.seals.items() if seal.controls}
    archive.fingerprints = {root: archive.seals[root].fingerprints for root in order}
    steps.warn_of_the_past(archive, {r: archive.seals[r].time for r in order}, loader.node)
    steps.condemn_instruments(archive)
    return archive


def _ancestry(archive: Proved, head: bytes, given: Shortcuts) -> dict[bytes, list[bytes]]:
    parents, waiting = dict[bytes, list[bytes]](), [head]
    while waiting:
        if (root := waiting.pop()) in parents:
            continue
        if seal := given.known.get(root) or given.recall(root):
            archive.seals[root] = seal
        parents[root] = seal.parents if seal else files.read_root(archive.store, root).inputs
        archive.effort.earn_for_root(parents[root])
        waiting += parents[root]
    archive.recalled = set(archive.seals)
    return parents


def _hash_again(store: Store, seals: Mapping[bytes, SoundSeal]) -> None:
    if any(digest(files.read_seal(store, root)) != seal.digest for root, seal in seals.items()):
        raise CannotTellError
    for blob in {blob for seal in seals.values() for blob in seal.blobs}:
        files.check_blob(store, blob)


def _prove_here(store: Store, roots: Sequence[bytes]) -> Iterator[Proof | None]:
    return (prove_file(store, root) for root in roots)


def _finish(
    archive: Proved,
    loader: Loader,
    step: Step,
    proof: Proof,
    holders: Callable[[bytes], list[bytes]],
) -> SoundSeal:
    """What the proof left open: step 6 across seals, and steps 5 and 7 by the plain rules."""
    count, spent, controls, blobs = len(loader.entries), archive.effort.spent, [], []
    for node_id in proof.outside:
        if not steps.inherited(step, holders(node_id)):
            raise CannotTellError
        if type(loader.entry(node_id).node) is nodes.Discard:
            raise CannotTellError
    for position in unpack(proof.left):
        entry = loader.check(Place(step.root, position))
        if loader.findings:
            raise CannotTellError
        blobs += nodes.blobs_of(entry.node)
        controls += instruments.controls_in(entry)
        if entry.load:
            proof.fingerprints[position] = loader.fingerprint(entry)
    if not proof.outside:  # a seal that builds on earlier ones is likely to be built on
        loader.forget_since(count)
    return SoundSeal(
        proof.digest,
        proof.parents,
        proof.time,
        proof.contents,
        proof.summaries,
        repeats.column(
            map(proof.fingerprints.__getitem__, unpack(proof.contents.series.positions))
        ),
        len(unpack(proof.left)),
        controls,
        blobs,
        archive.effort.spent - spent,
    )
