"""The files of an archive: root.json, seals and their roots, and blobs."""

import os

import cbor2

from tests.conformance.cases import GENERATED, LFS, case, edit, lie, only, reads, then
from tests.forger import constant, digest, facts

HONEST = {"p50": reads()}


def pointer(text, encoding="utf-8"):
    """Replaces root.json. In the text, HEAD stands for the head's hex digits."""

    def spoil(forger, folder):
        head = forger.head.removeprefix("blake3:")
        data = text.replace("HEAD", head).replace("UPPER", head.upper()).encode(encoding)
        (folder / "root.json").write_bytes(data)

    return spoil


def formatted(version, more=""):
    return f'{{"format": {version}, "root": "blake3:HEAD"{more}}}'


for name, spoil in {
    "pointer-format-1e0": pointer(formatted("1e0")),
    "pointer-format-rounds-to-1": pointer(formatted("1.00000000000000001")),
    "pointer-utf16": pointer("\ufeff" + formatted("1.0"), "utf-16-le"),
    "pointer-utf32": pointer(formatted(1), "utf-32-be"),
}.items():
    case(name, only(), spoil)
for name, text, finding in [
    ("pointer-empty", "", "bad-pointer"),
    ("pointer-array", "[1]", "bad-pointer"),
    ("pointer-of-other-keys", '{"x": 1}', "bad-pointer"),
    ("pointer-without-format", '{"root": "blake3:HEAD"}', "bad-pointer"),
    ("pointer-root-null", '{"format": 1, "root": null}', "bad-pointer"),
    ("pointer-upper-case", '{"format": 1, "root": "blake3:UPPER"}', "bad-pointer"),
    ("pointer-without-prefix", '{"format": 1, "root": "HEAD"}', "bad-pointer"),
    ("pointer-format-0", formatted(0), "bad-pointer"),
    ("pointer-format-true", formatted("true"), "bad-pointer"),
    ("pointer-format-text", '{"format": "2"}', "bad-pointer"),
    ("pointer-format-1.5", formatted(1.5), "newer-format"),
    ("pointer-newer-without-root", '{"format": 2}', "newer-format"),
    ("pointer-unknown-key", formatted(1, ', "x": 1'), "newer-format"),
    ("pointer-in-lfs", LFS.decode(), "lfs-pointer"),
]:
    case(name, only(), pointer(text), exit=2, findings=[finding], root=None)


def root_with(**fields):
    return lambda forger: only()(forger).seals["only"]["root"].update(fields)


def parents_changed(change):
    def forge(forger):
        only()(forger).seal("other", k=constant("k", 1.0)).seal("merge", "only", "other")
        forger.seals["merge"]["root"] = lambda root: {"inputs": change(root["inputs"])}

    return forge


def constant_for_root(forger, folder):
    node = cbor2.dumps(constant("k", 1.0), canonical=True)
    forger.files["only"].unlink()
    name = digest(node).hex()
    (file := folder / f"seals/{name[:2]}/{name}.cbor").parent.mkdir(exist_ok=True)
    file.write_bytes(cbor2.dumps(node))
    forger.head = f"blake3:{name}"
    pointer(formatted(1))(forger, folder)


lie("root-format-0", root_with(format=0), "bad-node")
lie("root-format-float", root_with(format=2.0), "bad-node")
lie("root-size-negative", root_with(size=-1), "bad-node")
lie("parents-repeated", parents_changed(lambda ids: [ids[0], *ids]), "bad-node")
lie("parents-descending", parents_changed(lambda ids: ids[::-1]), "bad-node")
lie("root-of-other-nodes", root_with(nodes=bytes(32)), "seal-hash")
case("root-unknown-field", root_with(approved=True), exit=2, findings=["newer-format"])
case("seal-without-root", only(), constant_for_root, exit=1, findings=["bad-node"])
for name, spoil, finding in [
    ("head-missing", lambda data: None, "seal-missing"),
    ("seal-empty", lambda data: b"", "seal-truncated"),
    ("seal-of-text", lambda data: b"\x78" + data[1:], "seal-framing"),
    ("seal-indefinite-length", lambda data: b"\x5f" + data + b"\xff", "seal-framing"),
]:
    case(name, only(), edit("only", spoil), exit=1, findings=[finding])


def attached(**change):
    """A blob that no claim rests on, whose reference is changed."""
    return lambda forger: then(f=facts("file", {}, {"a": forger.blob(b"log") | change}))(forger)


def other_files(forger, folder):
    (folder / "seals/README").write_text("not a seal\n")
    (forger.files["first"].parent / "short.cbor").write_text("not named as a seal\n")


lie("blob-shorter-than-recorded", attached(size=4), "blob-hash")
lie("blob-longer-than-recorded", attached(size=2), "blob-hash")
lie("blob-missing-beside-claim", attached(hash=bytes(32)), "blob-missing")
case("other-files", lambda forger: forger.blob(b"named by no node"), other_files, claims=HONEST)

# Step 9.
case("since-ancestor", since="first", claims=HONEST)
case("since-head", since="second", claims=HONEST)
case(
    "since-rewritten",
    lambda forger: only()(forger).seal("head", k=constant("k", 1.0)),
    edit("only", lambda data: None),
    since="only",
    exit=1,
    findings=["history-rewritten"],
    claims={},
)
case(
    "since-unreachable",
    lambda forger: forger.seal("left", "second", k=constant("k", 1.0)).seal("head", "second"),
    since="left",
    exit=1,
    findings=["history-rewritten", "seal-unreachable"],
    claims=HONEST,
)


# Git cannot be relied on to keep links or special files, so these are generated.
def replaced(pattern, put):
    def spoil(forger, folder):
        path = forger.files.get(pattern) or next(folder.glob(pattern))
        put(path, path.rename(folder / "moved"))

    return spoil


def link(path, moved):
    path.symlink_to(os.path.relpath(moved, path.parent))


for name, spoil, more in [
    ("link-for-pointer", replaced("root.json", link), {"root": None}),
    ("link-for-seal", replaced("first", link), {}),
    ("link-for-blob", replaced("blobs/*/*", link), {}),
    ("link-for-folder", replaced("blobs", link), {}),
    ("folder-for-blob", replaced("blobs/*/*", lambda path, moved: path.mkdir()), {}),
]:
    case(name, spoil=spoil, exit=2, findings=["not-a-file"], into=GENERATED, **more)
