"""The three kinds of file in an archive, each checked against the hash that names it.

A seal is a CBOR sequence of byte strings, each holding one node: the root first, then its `size`
nodes, then nothing.
"""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from blake3 import blake3
from pydantic import Field, ValidationError

from evidence_verify.format import limits, nodes
from evidence_verify.format.encoding import ID_PATTERN, decode, digest, format_id, parse_id
from evidence_verify.format.errors import REPAIR, StorageError, UnreadableError, VerificationError
from evidence_verify.format.store import Files, Store, blob_path, seal_path
from evidence_verify.format.text import first_problem, read_json, refuse_lfs_pointer


class Pointer(nodes.Model):
    """root.json: the head of the archive."""

    format: float = Field(ge=nodes.FORMAT, le=nodes.FORMAT)  # JSON has one type of number
    root: str = Field(pattern=ID_PATTERN)


class Item(NamedTuple):
    """A node's bytes, their id, and where they start in the seal."""

    id: bytes
    data: bytes
    offset: int


class Span(NamedTuple):
    """Where a node's bytes are."""

    file: str
    offset: int
    size: int


def read_pointer(store: Files, name: str) -> bytes | None:
    with store.open(name) as stream:
        if stream is None:
            return None
        data = stream.read(limits.POINTER_BYTES + 1)
    if len(data) > limits.POINTER_BYTES:
        raise UnreadableError(f"a pointer has at most {limits.POINTER_BYTES} bytes", "bad-pointer")
    fields = read_json(data, "bad-pointer")
    if not isinstance(fields, dict) or not {"format", "root"} & fields.keys():
        raise UnreadableError("this is not a ledger's root.json: it names no root", "bad-pointer")
    if isinstance(fields.get("format"), int | float) and fields["format"] > nodes.FORMAT:
        raise _newer_or_damaged(f"the ledger has format {fields['format']}")
    if unknown := sorted(fields.keys() - Pointer.model_fields.keys()):
        raise _newer_or_damaged(f"the pointer has the unknown key {unknown[0]!r}")
    try:
        return parse_id(Pointer.model_validate(fields).root)
    except ValidationError as error:
        raise UnreadableError(f"bad pointer: {first_problem(error)}", "bad-pointer") from None


def _newer_or_damaged(what: str) -> UnreadableError:
    """No hash covers root.json, so one flipped bit can look like a newer format."""
    return UnreadableError(f"{nodes.newer(what)}{REPAIR}", "newer-format")


def read_root(store: Store, root_id: bytes) -> nodes.Root:
    """The first node of a seal, without reading the rest."""
    with store.open(seal_path(root_id)) as stream:
        stream = _present(stream)
        start = stream.read(64)
        refuse_lfs_pointer(start)
        _, end = content_at(start, 0)
        return parse_root(root_id, start + stream.read(max(0, end - len(start))))


def parse_root(root_id: bytes, seal: bytes) -> nodes.Root:
    item = item_at(seal, 0)
    if item.id != root_id:
        raise VerificationError(
            f"the seal is named {format_id(root_id)}, but its root hashes to {format_id(item.id)}",
            "root-hash",
        )
    root = nodes.parse(decode(item.data))
    if not isinstance(root, nodes.Root):
        raise VerificationError(f"the seal starts with a {root.kind}, not a root", "bad-node")
    if root.inputs != sorted(set(root.inputs)):
        raise VerificationError("the root's parents are repeated or not sorted", "bad-node")
    return root


def read_seal(store: Store, root_id: bytes) -> bytes:
    with store.open(seal_path(root_id)) as stream:
        stream = _present(stream)
        size = stream.seek(0, 2)
        if size > limits.SEAL_BYTES:
            raise VerificationError(
                f"the seal has {size} bytes, past the limit of {limits.SEAL_BYTES}{REPAIR}",
                "too-large",
            )
        stream.seek(0)
        return stream.read(size)


def intact_seal(store: Store, root_id: bytes) -> tuple[nodes.Root, list[Item]]:
    """A seal's root and nodes. It raises unless the file is the one that its name says."""
    root = parse_root(root_id, data := read_seal(store, root_id))
    items = split_seal(data, root)[1]
    check_ids(root, [item.id for item in items])
    return root, items


def split_seal(data: bytes, root: nodes.Root) -> tuple[int, list[Item]]:
    """Where the root ends, and the nodes after it. They are not yet authentic: see `check_ids`."""
    start = position = content_at(data, 0)[1]
    items = []
    for _ in range(root.size):
        items.append(item := item_at(data, position))
        position = item.offset + len(item.data)
    if position != len(data):
        raise VerificationError(
            f"the seal goes on after the {root.size} nodes that its root covers", "seal-trailing"
        )
    return start, items


def check_ids(root: nodes.Root, ids: list[bytes]) -> None:
    if (found := digest(b"".join(ids))) != root.nodes:
        raise VerificationError(
            f"the seal's nodes have changed: the root records {format_id(root.nodes)}, "
            f"recomputed {format_id(found)}",
            "seal-hash",
        )


def read_again(store: Store, node_id: bytes, span: Span) -> bytes:
    with store.open(span.file) as stream:
        if stream:
            stream.seek(span.offset)
            if digest(data := stream.read(span.size)) == node_id:
                return data
    raise StorageError(f"{span.file} changed while it was being read")


def read_blob(store: Store, blob: nodes.Blob) -> Iterator[bytes]:
    """A blob in pieces. It is authentic only once the last piece has been taken."""
    hasher, size = blake3(), 0
    with store.open(blob_path(blob.hash)) as stream:
        if stream is None:
            raise VerificationError("the blob is missing", "blob-missing")
        first = piece = stream.read(limits.MIB)
        while piece and (size := size + len(piece)) <= blob.size:
            hasher.update(piece)
            yield piece
            piece = stream.read(limits.MIB)
    if size != blob.size or hasher.digest() != blob.hash:
        refuse_lfs_pointer(first)
        found = format_id(hasher.digest()) if size == blob.size else "another length"
        raise VerificationError(
            f"the blob has changed: recorded {blob.size} bytes with {format_id(blob.hash)}, "
            f"found {found}",
            "blob-hash",
        )


def check_blob(store: Store, blob: nodes.Blob) -> None:
    """Raises unless the blob is intact. It keeps none of it in memory."""
    for _ in read_blob(store, blob):
        pass


def truncated() -> VerificationError:
    return VerificationError("the seal is truncated: it ends too early", "seal-truncated")


def _present(stream: BinaryIO | None) -> BinaryIO:
    if stream is None:
        raise VerificationError("the seal is missing", "seal-missing")
    return stream


def frame_size(framed: int) -> int:
    """How many of the bytes that a node takes in a seal are the frame before it."""
    return 1 if framed < 25 else 2 if framed < 258 else 3 if framed < 65539 else 5


def item_at(data: bytes, position: int) -> Item:
    start, end = content_at(data, position)
    if end > len(data):
        raise truncated()
    node = data[start:end]
    return Item(digest(node), node, start)


def content_at(data: bytes, position: int) -> tuple[int, int]:
    """Where the content of the CBOR byte string at `position` starts and ends."""
    if position >= len(data):
        raise truncated()
    length, start = data[position] - 0x40, position + 1
    shortest = 0 <= length < 24
    if 24 <= length <= 26:
        width = 1 << (length - 24)
        if start + width > len(data):
            raise truncated()
        length, start = int.from_bytes(data[start : start + width]), start + width
        shortest = length >= max(24, 1 << 4 * width)
    if not shortest:
        raise VerificationError(
            f"byte {position} of the seal does not start a byte string in its shortest form",
            "seal-framing",
        )
    if length > limits.NODE_BYTES:
        raise VerificationError(
            f"a node of {length} bytes is past the limit of {limits.NODE_BYTES}{REPAIR}",
            "too-large",
        )
    return start, start + length
