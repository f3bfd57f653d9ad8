/** What a page adds to its evidence. evidence/reports/statement.py writes it, and none is trusted. */

import type { Id } from "../../verify/typescript/src/index.ts";
import type { Commit, Past, Points, Row } from "./results.ts";
import type { RunKind } from "./runs/run.ts";

/** Where the author suspects a change, or says that something other than the code changed. */
export interface Suspicion {
  kind: "step" | "drift" | "break";
  /** Its point and the two ends of its range, by their numbers and by their commits. */
  points: number[];
  commits: string[];
  /** Of a break. */
  text?: string;
  /** Whether a break came with a step. */
  steps?: boolean;
  accepted?: string | null;
  /** Whether the author takes it for undone, and for a regression that stands. */
  undone?: boolean;
  stands?: boolean;
  /** Before and after. Only a thinned history has them, since its points cannot give them. */
  levels?: number[];
}

/** The gate's verdict, if that is no pass and no single change is to blame. */
export interface Unsettled {
  /** Null if it failed. */
  doubt: string | null;
  /** The points of the accepted level, which has none if it is another machine's; and the last. */
  spans: [start: number, end: number][];
  /** Only a thinned history has them. */
  levels?: number[];
}

export interface StatedHistory extends Pick<Points, "machine" | "unit" | "byRun"> {
  suspicions: Suspicion[];
  unsettled?: Unsettled | null;
  /** Where the page does not hold the whole archive. */
  points?: Points;
}

export interface StatedPast extends Partial<Omit<Past, "histories" | "shift">> {
  name: string;
  histories: StatedHistory[];
}

/** Current claims among the page's loose nodes, and the run that they are of. */
export interface Enclosed {
  kind: RunKind | null;
  name: string;
  claims: Id[];
  members: string[];
}

export interface Statement {
  root: Id | null;
  /** The errors of the author's own audit. */
  faults: string[];
  /** Whether that audit could read the archive. */
  sound: boolean;
  /** Whether the page holds the whole archive, and whether that lies beside it. */
  whole: boolean;
  beside: boolean;
  enclosed: Enclosed[];
  /** Of `enclosed` and the loose nodes, which no seal covers. Earlier releases gave none. */
  digest: Id | null;
  /** The rows whose evidence does not fit in the page. A qualification has its `judged` path. */
  absent: (Partial<Row> & Pick<Row, "name" | "kind" | "lead" | "figures"> & { judged?: string })[];
  pasts: StatedPast[];
  commits: Commit[];
  /** The measured commits of the author's branch, in order, as positions in `commits`. */
  line: number[];
  repository: string | null;
}

/** For evidence that comes with no page. */
export const SILENT: Statement = {
  ...{ root: null, faults: [], sound: true, whole: true, beside: false, digest: null },
  ...{ enclosed: [], absent: [], pasts: [], commits: [], line: [], repository: null },
};
