/** A point of a paired history, as evidence/runs/points.py reads it. */

import type { Interval } from "../results.ts";
import { type Entry, factsOf, operands } from "./entries.ts";

const T = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262]; // Student's, at 95 %

export const sum = (values: Iterable<number>): number => [...values].reduce((a, b) => a + b, 0);

export function isPoint(series: Entry): boolean {
  const { samples } = series;
  if (!samples || typeof factsOf(series, "method").anchor !== "string") return false;
  return samples.length > 1 && samples.every((one) => one > 0);
}

/** The value of its anchor's point. The one that gives the scale has none. */
export const anchorOf = (series: Entry): Entry | undefined =>
  series.inputs.find(({ node }) => "value" in node && typeof node.value === "number");

/** The point that a claim or a reduction is the value of, and not merely calculated from. */
export function seriesOf(given: Entry): Entry | undefined {
  const isOp = (one: Entry | undefined, op: string, count: number) =>
    one?.node.shape === "reduction" && one.node.op === op && one.inputs.length === count;
  const value = given.node.shape === "claim" ? operands(given)[0] : given;
  const [mean, factor] = isOp(value, "product", 2) ? value.inputs : [value];
  if (!isOp(mean, "geomean", 1)) return undefined;
  const [series] = mean.inputs;
  return isPoint(series) && anchorOf(series) === factor ? series : undefined;
}

/** The logarithm of its samples' geometric mean, and half of the 95 % interval of that. */
export function meanOf({ samples = new Float64Array() }: Entry): { log: number; reach: number } {
  const [logs, count] = [samples.map(Math.log), samples.length];
  const log = sum(logs) / count;
  const variance = sum(logs.map((one) => (one - log) ** 2)) / (count - 1);
  return { log, reach: T[Math.min(count - 2, T.length - 1)] * Math.sqrt(variance / count) };
}

export const around = (value: number, reach: number): Interval => [
  value / Math.exp(reach),
  value * Math.exp(reach),
];
