/** Intervals of medians. They are views of the samples, so the archive has no node for them. */

import type { Entry } from "../../../verify/typescript/src/audit/derive.ts";
import { Effort } from "../../../verify/typescript/src/format/effort.ts";
import type { Comparison } from "../../../verify/typescript/src/ops/comparisons.ts";
import type { Sampled } from "../../../verify/typescript/src/ops/op.ts";
import type { Interval } from "../results.ts";
import { pair } from "../runs/comparison.ts";
import { around, meanOf, seriesOf } from "../runs/points.ts";
import { RATIOS } from "../runs/rules.ts";

const CONFIDENCE = 0.95;
const Z = 1.959963984540054;

export function middleOf(values: ArrayLike<number>): number {
  const ordered = Float64Array.from(values).sort();
  const half = ordered.length >> 1;
  return ordered.length % 2 ? ordered[half] : ordered[half - 1] / 2 + ordered[half] / 2;
}

export const lowMedian = (values: number[]): number =>
  Float64Array.from(values).sort()[(values.length - 1) >> 1];

/** The comparison that a claim is the ratio of. */
export function comparisonOf(claim: Entry): Comparison | undefined {
  const [given] = claim.inputs;
  if (claim.node.shape !== "claim" || given.node.shape !== "reduction") return undefined;
  const isRatio = (given.node.params.part ?? "ratio") === "ratio";
  const read = isRatio && claim.result ? RATIOS.get(given.node.op) : undefined;
  return read?.(given.inputs[0] as Sampled, new Effort(Number.POSITIVE_INFINITY));
}

export function intervalOf(claim: Entry): Interval | null {
  if (claim.node.shape !== "claim" || !claim.result) return null;
  const point = seriesOf(claim);
  if (point) return around(claim.result.value as number, meanOf(point).reach);
  const { node, inputs } = claim.inputs[0];
  const samples = inputs.length === 1 && inputs[0].samples;
  if (node.shape !== "reduction" || node.op !== "median" || !samples) return null;
  let taken = 0;
  const medians = Float64Array.from(byProcess(inputs[0], samples.length), (count) => {
    taken += count;
    return count === 1 ? samples[taken - 1] : middleOf(samples.subarray(taken - count, taken));
  }).sort();
  const [low, high] = ranks(medians.length);
  const ends = pair(medians[low - 1], medians[high]);
  const value = claim.result.value as number;
  return ends && [Math.min(ends[0], value), Math.max(ends[1], value)];
}

/** How many of its samples each process took, as evidence/ledger/read/processes.py has it. */
function byProcess(series: Entry, samples: number): number[] {
  const given = series.inputs.flatMap(({ node }) => (node.shape === "facts" ? [node] : []));
  const method = given.find(({ role }) => role === "method")?.facts ?? {};
  if ("by_process" in method || "processes" in method) {
    const stated = "by_process" in method ? method.by_process : method.processes;
    const isListed = Array.isArray(stated) && stated.every((n) => typeof n === "bigint" && n > 0);
    const counts = isListed ? stated.map(Number) : [];
    return counts.reduce((sum, n) => sum + n, 0) === samples ? counts : [samples];
  }
  const format = given.find(({ role, source }) => role === "file" && source === "imported")?.name;
  const isOfRuns = format === "hyperfine" || format === "go";
  return "command" in method || "benchmark" in method || isOfRuns
    ? new Array(samples).fill(1)
    : [samples];
}

/** Of the order statistics around a median, as evidence/ledger/read/intervals.py takes them. */
function ranks(n: number): [number, number] {
  if (n > 30) {
    const spread = Math.sqrt(n) / 2;
    const [low, high] = [Math.floor(n / 2 - Z * spread + 0.5), Math.ceil(n / 2 + Z * spread - 0.5)];
    const below = (rank: number) => erf((rank - 0.5 - n / 2) / spread / Math.SQRT2) / 2;
    return [low, high - Number(below(high) - below(low) >= CONFIDENCE - 5e-13)];
  }
  const ways = [1];
  for (let k = 0; k < n; k++) ways.push((ways[k] * (n - k)) / (k + 1));
  let [low, high] = [n >> 1, n >> 1];
  for (let mass = ways[low]; mass < CONFIDENCE * 2 ** n; ) {
    mass += (ways[low - 1] ?? 0) >= (ways[high + 1] ?? 0) ? ways[--low] : ways[++high];
  }
  return [low, high];
}

/** By its power series, which is exact enough for the arguments here: they are under 2 in size. */
function erf(x: number): number {
  let sum = 0;
  for (let k = 0, term = x; k < 40; term *= (-x * x) / ++k) sum += term / (2 * k + 1);
  return (2 * sum) / Math.sqrt(Math.PI);
}
