/**
 * A second auditor of evidence archives, for browsers, Web Workers and Node.
 *
 * It follows docs/format.md and docs/reductions.md, and shares no code with the Python auditor.
 * It does not check signatures, and treats the ops of witnesses as the format treats any unknown
 * op: the finding is `unknown-op`, and the claims that involve one are `unverifiable`.
 *
 * Whatever is wrong with an archive is a finding. A call rejects only if a callback throws.
 */

import { auditNodes } from "./audit/loose.ts";
import { auditArchive } from "./audit/steps.ts";
import { Effort } from "./format/effort.ts";
import type { Read } from "./format/files.ts";
import type { Id } from "./format/nodes.ts";
import { Zip } from "./format/zip.ts";
import type { Audit, Options } from "./report.ts";

export type { Read } from "./format/files.ts";
export type * from "./format/nodes.ts";
export type * from "./report.ts";

/** Audits a whole archive. */
export function audit(read: Read, options: Options = {}): Promise<Audit> {
  return auditArchive(read, options, new Effort(options.effort));
}

/**
 * Audits the archive in a zip that has one `root.json`, at any depth. Of a bundle it also checks
 * that the other files are exactly those that were sealed; a fault there leaves the claims reported.
 */
export function auditZip(zip: Uint8Array, options: Omit<Options, "paths"> = {}): Promise<Audit> {
  const effort = Effort.forZip(zip.length, options.effort);
  try {
    const opened = new Zip(zip, effort);
    const paths = opened.archive.keys();
    return auditArchive((path) => opened.archive.get(path), { ...options, paths }, effort, opened);
  } catch (error) {
    return auditArchive(() => Promise.reject(error), options, effort);
  }
}

/**
 * Recomputes chosen claims from encoded nodes, in any order, without their seals.
 *
 * `nodes` must hold the claims and all that they rest on; `read` gives their blobs, if they have
 * any. Standings count only the checks and discards among `nodes`. Nothing ties the nodes to a
 * root, so the outcome is at best `partial`, and `report.root` is null. A changed node has a new
 * id, so what rests on it is `missing-input`, and its claims are named in `lost`. The other
 * claims are still reported.
 */
export function recompute(
  nodes: Iterable<Uint8Array>,
  claims: Iterable<Id>,
  read: Read = () => undefined,
): Promise<Audit> {
  return auditNodes(nodes, claims, read, new Effort());
}
