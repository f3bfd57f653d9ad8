/**
 * A second auditor of evidence archives, for browsers, Web Workers and Node.
 *
 * It follows docs/format.md and docs/reductions.md, and shares no code with the Python auditor.
 * It does not check signatures, and treats the ops of witnesses as the format treats any unknown
 * op: the finding is `unknown-op`, and the claims that involve one are `unverifiable`.
 *
 * Whatever is wrong with an archive is a finding. A call rejects only if a callback throws.
 */

import type { Id } from "./format/nodes.ts";
import type { Audit } from "./report.ts";

export type * from "./format/nodes.ts";
export type * from "./report.ts";

/**
 * Gives the bytes at a path such as `root.json` or `seals/ab/ab….cbor`, or undefined if there is
 * no such file. If it throws, the audit ends with the unjudged finding `storage`.
 */
export type Read = (path: string) => Uint8Array | undefined | Promise<Uint8Array | undefined>;

export interface Options {
  /** An earlier root, which must be the head or one of its ancestors. */
  since?: Id;
  /**
   * The archive's paths, where they can be listed. They reveal seals outside the history, and
   * let seals be read side by side. Without them the report says what it could not look for.
   */
  paths?: Iterable<string>;
  /** Called after each seal is read, and after each is checked. It is awaited. */
  onProgress?: (progress: Progress) => void | Promise<void>;
}

/** Counts of seals. While they are being read, the total can still grow. */
export interface Progress {
  phase: "reading" | "checking";
  done: number;
  total: number;
}

/** Audits a whole archive. */
export declare function audit(read: Read, options?: Options): Promise<Audit>;

/** Audits the archive in a zip that has one `root.json`, at any depth. */
export declare function auditZip(zip: Uint8Array, options?: Omit<Options, "paths">): Promise<Audit>;

/**
 * Recomputes chosen claims from encoded nodes, in any order, without their seals.
 *
 * `nodes` must hold the claims and all that they rest on; `read` gives their blobs, if they have
 * any. Standings count only the checks and discards among `nodes`. Nothing ties the nodes to a
 * root, so the outcome is at best `partial`, and `report.root` is null. A changed node has a new
 * id, so what rests on it is `missing-input`, and its claims are named in `lost`. The other
 * claims are still reported.
 */
export declare function recompute(
  nodes: Iterable<Uint8Array>,
  claims: Iterable<Id>,
  read?: Read,
): Promise<Audit>;
