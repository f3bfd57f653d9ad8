/** What the views show. The worker builds all of it, and marks what it could not recompute. */

import type { Id, Source, Standing, Value } from "../../verify/typescript/src/index.ts";

export type Interval = [low: number, high: number];
export type Direction = "worse" | "better" | null;
export type Kind = "benchmark" | "comparison" | "qualification" | "witness";

/** The worst first. */
export const OUTCOMES = ["failed", "void", "undecided", "passed", "measured"] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** `recorded`: it is in the evidence, but only `evidence verify` can recompute it. */
export type Basis = "checked" | "recorded" | "stated";

export interface Figure {
  id: Id;
  name: string;
  value: Value | null;
  unit: string;
  samples: number;
  source: Source;
  standing: Standing;
  reason: string | null;
  basis: Basis;
  /** The op of the check that refused it. */
  failedCheck?: string;
  /** Whether that was the author's own test of an output. */
  rejected?: boolean;
  /** Whether it is a percentile of too few samples. */
  thin?: boolean;
}

/** A comparison's A/A control: two copies of the same work against each other. */
export interface Control {
  ratio: number;
  interval: Interval | null;
  band: number;
  state: string;
}

/** The column "Change". It is sorted by `slowdown`. */
export interface Shift {
  text: string;
  direction: Direction;
  slowdown: number;
}

/** A workload of a qualification, on the path that was judged and in its worst run. */
export interface Stream {
  name: string;
  deadline: number | null;
  p95: number | null;
  misses: number | null;
  allowed: number | null;
  /** Whether no more missed the deadline than were allowed. Null if it has no result. */
  held: boolean | null;
  /** The other terms of its contract that broke. */
  broken: string[];
}

export interface Row {
  name: string;
  kind: Kind;
  /** The row of the run that it is a member of. */
  within: string | null;
  /** The figure that speaks for it. */
  lead: Figure;
  figures: Figure[];
  /** The weakest among its figures. */
  basis: Basis;
  outcome: Outcome;
  result: string;
  answer: string;
  /** Its value for the table: a quantity, or a comparison's two times. */
  value: string;
  interval: Interval | null;
  shift: Shift | null;
  control: Control | null;
  retired: boolean;
  caveats: string[];
  /** What else it found. */
  findings: Line[];
  streams: Stream[];
  /** Why its candidate is slower, as the run recorded it. */
  why?: { heading: string; rows: string[][] };
}

/** A suspected change at the point `at`, which could be anywhere from `from` to `to`. */
export interface Mark {
  at: number;
  from: number;
  to: number;
  text: string;
  size: string;
  /** The levels, such as "10 ms → 13 ms". */
  levels: string;
  accepted: string | null;
  direction: Direction;
}

export type Commit = [id: string, date: string | null, title: string];

/** Paired points are multiples of what the commit `scale` took on `machine`. */
export interface Pairing {
  scale: string;
  machine: string;
  /** For each point: half of its 95 % interval in logarithms, and the start of its anchor's id. */
  reaches: number[];
  anchors: string[];
}

/** Points are numbered from 0 to `total` − 1. A long stated history keeps only those in `at`. */
export interface Points {
  machine: string;
  unit: string;
  better: "lower" | "higher" | null;
  /** Whether the points are runs, because no commits tell them apart. */
  byRun: boolean;
  total: number;
  at: number[] | null;
  values: number[];
  /** Positions in the list of commits. */
  commits: number[];
  refused: number[];
  dirty: number[];
  remarks: string[];
  pairing?: Pairing;
}

export interface History extends Points {
  basis: Basis;
  /** How many of the last points are of commits that the author's order leaves out. */
  aside: number;
  marks: Mark[];
  breaks: { at: number; text: string }[];
  /** The point at which the change stands that the table tells of. */
  notable: number | null;
}

/** What a row has of earlier runs. */
export interface Past {
  /** One for each kind of machine. */
  histories: History[];
  otherMachines: number;
  /** Unless it is between two runs, it rests on the author's order and suspicions. */
  shift:
    | (Shift & { isAuthors: boolean; isUndecided?: boolean; levels?: string; commit?: string })
    | null;
  attempts: number;
  /** The latest other attempts, where the page does not hold the whole archive. */
  earlier: Figure[];
  /** Every `step`-th sample, where the samples are too many for the page. */
  sketch: { unit: string; step: number; values: number[] } | null;
}

export type Benchmark = Row & { past: Past };

/** A sentence of the first screen. It is about the row `name`, if it has one. */
export interface Line {
  text: string;
  name?: string;
  commit?: string;
  /** `suspected`: it is the author's reading of a trend. `remarked`: it ends in a run's own words. */
  basis: Basis | "suspected" | "remarked";
}

export interface Item extends Line {
  tone: "bad" | "caution" | "plain";
  details: Line[];
  remedy?: string;
}

export interface Note {
  title: string;
  text: string;
  about: string | null;
}

export interface Results {
  /** The worst first. */
  rows: Benchmark[];
  news: Item[];
  notes: Note[];
  commits: Commit[];
  repository: string | null;
}

/** A row's figure by the rest of its name, such as "ratio/low". */
export const partOf = (row: Row, part: string): Figure | undefined =>
  row.figures.find(({ name }) => name === `${row.name}/${part}`);

export const stands = ({ standing }: Figure): boolean =>
  standing === "open" || standing === "unchecked";

export const isWelcome = ({ outcome }: { outcome: Outcome }): boolean =>
  outcome === "passed" || outcome === "measured";

export const shiftOf = (row: Benchmark): Shift | null => row.past.shift ?? row.shift;

export const under = (name: string, prefix: string): boolean =>
  `${name}/`.startsWith(`${prefix.replace(/\/+$/, "")}/`);

export function weakest(some: { basis: Basis }[]): Basis {
  const has = (wanted: Basis) => some.some(({ basis }) => basis === wanted);
  return (["stated", "recorded"] as const).find(has) ?? "checked";
}
