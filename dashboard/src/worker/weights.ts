/** How much each paired point counts in a level, as evidence/history/paired_steps.py has it. */

import { sum } from "../runs/points.ts";
import { lowMedian, middleOf } from "./estimates.ts";

const [Z, LEAST_ERROR, AROUND, FEWEST_MOVES] = [1.96, 0.003, 5, 8];

/** Gives the level of the points from a start up to an end. */
export function pairedLevels(
  values: number[],
  reaches: number[],
  isAnchor: (point: number) => boolean,
): (start: number, end: number) => number {
  const logs = values.map(Math.log);
  const usual = lowMedian(reaches.filter((_, i) => !isAnchor(i))) ?? 0;
  const own = values.map((_, i) => (isAnchor(i) ? usual : reaches[i]) / Z);
  const variances = own.map((error, i) => {
    const near = own.slice(Math.max(0, i - AROUND), i + AROUND + 1);
    return Math.max(error, middleOf(near), LEAST_ERROR) ** 2;
  });
  const moves = logs.slice(1).map((log, i) => Math.abs(log - logs[i]));
  const scatter = logs.length > FEWEST_MOVES ? (lowMedian(moves) / 0.674) ** 2 / 2 : 0;
  const more = Math.max(0, scatter - lowMedian(variances));
  return (start, end) => {
    const weights = variances.slice(start, end).map((one) => 1 / (one + more));
    return Math.exp(sum(weights.map((weight, i) => weight * logs[start + i])) / sum(weights));
  };
}
