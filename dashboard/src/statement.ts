/** What a page states. evidence/reports/statement.py writes it, and the worker checks it. */

import type { Id, Source, Standing, Value } from "../../verify/typescript/src/index.ts";

export type Interval = [low: number, high: number];
export type Direction = "worse" | "better" | null;
export type Kind = "benchmark" | "comparison" | "qualification" | "witness";

export type Outcome = "failed" | "void" | "undecided" | "passed" | "measured";

export interface Figure {
  value: Value | null;
  unit: string;
  samples: number;
  source: Source;
  standing: Standing;
  reason: string | null;
}

export interface StatedClaim extends Figure {
  id: Id;
  name: string;
  remarks: string[];
  /** Whether it is a percentile of too few samples. */
  thin?: boolean;
  /** Whether all that it rests on is in the page. */
  enclosed: boolean;
  /** What this browser made of it. It is absent until the audit ends. */
  audit?: "checked" | "skipped" | "failed";
}

/** A comparison's A/A control: two copies of the same work against each other. */
export interface Control {
  ratio: number;
  interval: Interval | null;
  band: number;
  state: string;
}

export interface Row {
  name: string;
  kind: Kind;
  /** The name of the claim that speaks for the row. */
  lead: string;
  /** Those of its run. The script fills them in where a row has none. */
  outcome?: Outcome;
  result?: string;
  claims: StatedClaim[];
  interval: Interval | null;
  shift: { text: string; direction: Direction; slowdown: number } | null;
  /** Positions in the statement's `histories`, one for each kind of machine. */
  histories: number[];
  otherMachines: number;
  control: Control | null;
  attempts: number;
  retired: boolean;
  /** The latest other attempts, where the page does not hold the whole archive. */
  earlier?: Figure[];
  /** Every `step`-th sample, where the samples are too many for the page. */
  sketch?: { unit: string; step: number; values: number[] } | null;
}

/** A suspected change at the point `at`, which could be anywhere in a range of points. */
export interface Mark {
  at: number;
  from: number;
  to: number;
  text: string;
  detail: string | null;
  direction: Direction;
  size: string;
}

/** Points are numbered from 0 to `total` − 1. A long history keeps only those in `at`. */
export interface History {
  machine: string;
  unit: string;
  better: "lower" | "higher" | null;
  /** Whether the points are runs, because no commits tell them apart. */
  byRun: boolean;
  total: number;
  at: number[] | null;
  values: number[];
  /** Positions in the statement's `commits`. */
  commits: number[];
  refused: number[];
  dirty: number[];
  marks: Mark[];
  breaks: { at: number; text: string }[];
  remarks: string[];
  /** For each point, its runs: a position in `roots` and a position in that seal, by turns. */
  behind?: number[][];
}

export interface Statement {
  root: Id | null;
  prefix: string | null;
  /** The errors of the author's own audit. */
  faults: string[];
  /** Whether that audit could read the archive. If not, there are no rows. */
  sound: boolean;
  /** Whether the page holds the whole archive, and whether that lies beside it. */
  whole: boolean;
  beside: boolean;
  repository: string | null;
  rows: Row[];
  histories: History[];
  commits: [id: string, date: string | null, title: string][];
  /** The first digits of each. */
  roots: string[];
}

export const leadOf = (row: Row): StatedClaim =>
  row.claims.find(({ name }) => name === row.lead) ?? row.claims[0];

/** The value of a qualification's outcome only counts tasks. Its standing is what matters. */
export const isOutcome = (row: Row, { name }: StatedClaim): boolean =>
  row.kind === "qualification" && name === row.lead;

/** A row's claim by the rest of its name, such as "ratio/low". */
export const partOf = (row: Row, part: string): StatedClaim | undefined =>
  row.claims.find(({ name }) => name === `${row.name}/${part}`);

export const stands = ({ standing }: Figure): boolean =>
  standing === "open" || standing === "unchecked";

/** Standings in plain words, and the labels of refusals. evidence/reports/markup.py writes them. */
export type Words = Record<string, string>;

export const inWords = ({ standing, source }: Figure, words: Words): string =>
  words[standing === "unchecked" ? source : standing];

/** Whether its result is in words that only the author's audit can derive. */
export const isOwnWords = ({ kind }: Row): boolean =>
  kind === "qualification" || kind === "witness";

/** Such words never stand without the standing that this browser found. */
export function resultOf(row: Row, words: Words): string {
  const standing = inWords(leadOf(row), words);
  const { result = standing } = row;
  return isOwnWords(row) && result !== standing ? `${result} (${standing})` : result;
}
