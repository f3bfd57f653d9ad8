/** What an audit takes and says. `Report` has the main keys of `evidence verify --json`. */

import type { Entry } from "./audit/derive.ts";
import type { Id, Node, Source, Value } from "./format/nodes.ts";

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
  /** Scales the limit on work, past which the audit ends with `too-costly`. The default is 1. */
  effort?: number;
}

/** Counts of seals. While they are being read, the total can still grow. */
export interface Progress {
  phase: "reading" | "checking";
  done: number;
  total: number;
}

export type Severity = "error" | "unjudged" | "warning" | "note";

export type Standing =
  "unverifiable" | "withdrawn" | "conflicted" | "unmeasured" | "refused" | "open" | "unchecked";

export type Objection = "unverifiable" | "withdrawn" | "refused";

/** One thing that an audit has to say. `code` is stable, and `message` is for people. */
export interface Finding {
  code: string;
  severity: Severity;
  message: string;
  /** The path in the archive. */
  file: string | null;
  line: number | null;
  node: Id | null;
}

/** A named result. Every field is derived, and none is taken as it was recorded. */
export interface Claim {
  id: Id;
  name: string;
  /** Null if the claim is unmeasured, or if an op behind it is not checked here. */
  value: Value | null;
  unit: string;
  samples: number;
  source: Source;
  standing: Standing;
  /** Why the standing is a bad one. */
  reason: string | null;
  /** The declared numbers behind the value. */
  constants: { name: string; value: number; unit: string }[];
  /** The format leaves most notes to the auditor. This one has those that it defines. */
  notes: string[];
  note_codes: string[];
}

/** Plain data, which can be posted from a worker or written as JSON. */
export interface Report {
  /** The head, or null if the audit ended before it had one. */
  root: Id | null;
  /** The current claim of each name. It is empty after a fault. */
  claims: Record<string, Claim>;
  findings: Finding[];
  checked: string[];
  not_checked: string[];
  /** Always empty: signatures are not checked here. */
  signers: string[];
  /** No finding is an error or unjudged. */
  ok: boolean;
}

/** A root of the history, with the nodes that its seal holds. */
export interface Seal {
  id: Id;
  parents: Id[];
  /** As in `2026-01-31T12:00:00Z`: its own time, or else the latest of its parents'. */
  date: string | null;
  meta: Readonly<Record<string, unknown>>;
  nodes: Id[];
}

/** One occurrence of a claim, with the standing that it has under the head. */
export interface Attempt {
  claim: Claim;
  /** The root whose seal holds it. */
  root: Id;
  date: string | null;
}

/** The contents of an archive that has passed. It has methods, so it stays in its own thread. */
export interface Evidence {
  /** Parents before children. */
  readonly seals: readonly Seal[];
  /** Every node with its inputs and what was derived of it, each after its inputs. */
  readonly entries: ReadonlyMap<Id, Entry>;
  node(id: Id): Node | undefined;
  /** A series' samples in their recorded order, also where a blob holds them. */
  samples(id: Id): Float64Array | undefined;
  /** Every occurrence of a claim of this name, parents before children. */
  attempts(name: string): Attempt[];
  /** What speaks against any node, such as a series that nobody claimed. */
  objection(id: Id): Objection | undefined;
}

export interface Audit {
  /**
   * `ok` if every seal and claim was checked, and `failed` if there is an error. Otherwise it is
   * `partial`: something is unjudged, such as a witness, or only loose nodes were recomputed.
   */
  outcome: "ok" | "partial" | "failed";
  report: Report;
  /** The names of the claims that have a fault or rest on one, sorted. */
  lost: string[];
  /** Null after a fault, since what was lost may have been a discard. */
  evidence: Evidence | null;
}
