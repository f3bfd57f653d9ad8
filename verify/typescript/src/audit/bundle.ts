/** The files that a zip has beside its archive (docs/format.md, "Bundles"). */

import type { Effort } from "../format/effort.ts";
import { Fault, Halt } from "../format/fault.ts";
import { exactly, isDigest, isText, listOf, mapOf } from "../format/guards.ts";
import { blobPath, hexOf, idOf, isSealPath, sealPath, toId } from "../format/ids.ts";
import type { Fields, Id } from "../format/nodes.ts";
import { POINTER } from "../format/pointer.ts";
import { hasRole } from "../format/shapes.ts";
import type { Zip } from "../format/zip.ts";
import { counted, type Findings } from "./findings.ts";
import type { Graph } from "./graph.ts";
import { open, type Place } from "./history.ts";
import type { Draft } from "./outcome.ts";

const LEDGER = "ledger/";

const isListing = exactly({
  files: mapOf(isDigest),
  configs: listOf(isText),
  docs: listOf(isText),
});

/** The facts that make the archive a bundle, if the head's seal has them. */
export const listingOf = ({ entries }: Place): Fields | undefined =>
  entries.map(({ node }) => node).find((node) => hasRole(node, "bundle"))?.facts;

const isPlainPath = (path: string) => path.split("/").every((part) => !/^\.{0,2}$/.test(part));

/** Without this, pointing `root.json` at the parent would turn a bundle into a plain archive. */
export function findDroppedBundle(zip: Zip, places: Place[], effort: Effort, findings: Findings) {
  const reached = new Set(places.map(({ root }) => sealPath(root.id)));
  for (const [path, bytes] of zip.archive) {
    if (!isSealPath(path) || reached.has(path)) continue;
    try {
      const id: Id = `blake3:${path.slice(-69, -5)}`;
      if (open(id, bytes, effort).root.meta?.bundle !== true) continue;
      findings.add("bundle-changed", "root.json no longer reaches the bundle's last seal", path);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
    }
  }
}

export function checkBundle(
  zip: Zip,
  places: Place[],
  graph: Graph,
  findings: Findings,
  draft: Draft,
): void {
  const head = places[places.length - 1];
  const listing = listingOf(head);
  const isUsable =
    isListing(listing) &&
    Object.keys(listing.files).every(isPlainPath) &&
    [...listing.configs, ...listing.docs].every((path) => path in listing.files);
  if (!isUsable) throw new Halt("storage", "the bundle's list of files cannot be understood");
  const top = zip.folder.endsWith(LEDGER) ? zip.folder.slice(0, -LEDGER.length) : "";
  const listed = Object.entries(listing.files);
  const files = zip.unpack(listed.map(([path]) => top + path));
  for (const [path, digest] of listed) {
    const bytes = files.get(top + path);
    if (!bytes) {
      findings.add("bundle-missing", "the bundle lists this file, which is missing", path);
    } else if (idOf(bytes) !== toId(digest)) {
      findings.add("bundle-changed", "the file is not the one that was bundled", path);
    }
  }

  const pointer = `{"format": 1, "root": "${head.root.id}"}\n`;
  if (String.fromCharCode(...(zip.archive.get(POINTER) ?? [])) !== pointer) {
    findings.add("bundle-changed", "the file is not the one that was bundled", LEDGER + POINTER);
  }

  const archive = [
    POINTER,
    ...places.map(({ root }) => sealPath(root.id)),
    ...graph.blobs.hashes.map(blobPath),
  ];
  const expected = new Set([...archive.map((path) => top + LEDGER + path), ...files.keys()]);
  const signatures = `${top}${LEDGER}signatures/${hexOf(head.root.id)}/`;
  for (const name of zip.names) {
    const isSignature =
      name.startsWith(signatures) && /^[^/]+\.sig$/.test(name.slice(signatures.length));
    if (expected.has(name) || isSignature) continue;
    const path = name.startsWith(top) ? name.slice(top.length) : name;
    findings.add("bundle-added", "the bundle does not list this file", path);
  }
  draft.checked.push(`the hashes of the bundle's ${counted(listed.length, "file")}`);
  draft.notChecked.push(
    "that the bundle's configs and documents agree with the ledger: use `evidence verify`",
  );
}
