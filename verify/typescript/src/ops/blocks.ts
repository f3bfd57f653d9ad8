/**
 * The ratio of two totals, and its interval from blocks of rounds (docs/reductions.md, "Reading one
 * clock"). The order of the float operations is part of the format.
 */

import type { Effort } from "../format/effort.ts";
import { demand } from "../format/fault.ts";
import { fraction, rounded } from "./exact.ts";
import type { Ends } from "./intervals.ts";
import type { Share } from "./op.ts";
import { root } from "./roots.ts";

export const MOST_BLOCKS = 16;
const FEWEST_BLOCKS = 6;

export function bounded(value: number): number {
  demand(Number.isFinite(value), "undefined", "a step of the result overflows");
  return value;
}

/** Σ, from left to right. */
export function total(terms: Iterable<number>): number {
  let sum = 0;
  for (const term of terms) sum += term;
  return bounded(sum);
}

export const dot = (a: number[], b: number[]): number => total(a.map((x, k) => x * b[k]));

export interface Blocks {
  ratio: number;
  /** Each block's share of the baseline's total. */
  weights: number[];
  excessOver(ratio: number): number[];
}

export function inBlocks(candidate: Float64Array, baseline: Float64Array, count: number): Blocks {
  const cut = (k: number) => Math.floor((candidate.length * k) / count);
  const [ours, theirs] = [candidate, baseline].map((samples) =>
    Array.from({ length: count }, (_, k) => total(samples.subarray(cut(k), cut(k + 1)))),
  );
  const whole = total(theirs);
  const weights = theirs.map((sum) => sum / whole);
  return {
    ratio: bounded(total(ours) / whole),
    weights,
    excessOver: (ratio) => ours.map((sum, k) => sum / whole - ratio * weights[k]),
  };
}

/** How far the interval goes from the ratio. It is undefined if the blocks cannot bound it. */
export function reach(residuals: number[], weights: number[], [sure, of]: Share, effort: Effort) {
  const count = residuals.length;
  if (count < FEWEST_BLOCKS) return undefined;
  const odds = rounded(fraction(BigInt(count + 1) * of * of, (of - sure) ** 2n));
  const u = (count + 1) * (1 - 1 / root([odds], 0, count, effort));
  const a = 1 - u * dot(weights, weights);
  if (a <= 0) return undefined;
  const g = u * dot(residuals, weights);
  const h = u * dot(residuals, residuals);
  const s = Math.sqrt(bounded(g * g + a * h));
  return { down: Math.max(bounded((s + g) / a), 0), up: Math.max(bounded((s - g) / a), 0) };
}

/** Widens an interval by the error of the control. */
export const stretched = ({ low, high }: Ends, error: number): Ends => ({
  low: Math.max(low, 0) / (1 + error),
  high: bounded(high * (1 + error)),
});
