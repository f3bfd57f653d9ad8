/** docs/reductions.md, "Statistics". */

import type { Effort } from "../format/effort.ts";
import { demand } from "../format/fault.ts";
import { type Matching, oneOf, type Schema } from "../format/guards.ts";
import { SAMPLES } from "../format/limits.ts";
import {
  abs,
  add,
  below,
  divide,
  type Exact,
  exact,
  fraction,
  max,
  min,
  multiply,
  rounded,
  squareRoot,
  subtract,
} from "./exact.ts";
import {
  behind,
  isNumeric,
  isSampled,
  isShare,
  type Op,
  type Operand,
  op,
  sizeOf,
  unitOf,
} from "./op.ts";
import { HALF, median, quantile, Sample, sampleOf } from "./sample.ts";
import { isSameUnit } from "./units.ts";

/** The numbers that a statistic's inputs stand for. */
export function pool(inputs: readonly Operand[], effort: Effort): Sample {
  const alike = inputs.every(isSampled) || inputs.every(isNumeric);
  demand(alike, "bad-inputs", "it takes either series or nodes with float values");
  demand(new Set<Operand>(inputs).size === inputs.length, "bad-inputs", "it has one input twice");
  const [first] = inputs;
  const same = inputs.every((input) => isSameUnit(unitOf(input), unitOf(first), effort));
  demand(same, "unit-mismatch", "its inputs are not in the same unit");
  if (inputs.length === 1 && isSampled(first)) return sampleOf(first, effort);

  const parts = inputs.map((input) => input.samples ?? [input.result?.value as number]);
  const length = parts.reduce((total, part) => total + part.length, 0);
  demand(length <= SAMPLES, "too-large", "it pools over 2²⁷ samples");
  effort.pay("step", length);
  const values = new Float64Array(length);
  let at = 0;
  for (const part of parts) {
    values.set(part, at);
    at += part.length;
  }
  return new Sample(values, effort);
}

/** The sum of the inputs' `samples`, but at most the length of the distinct series behind them. */
export function pooledSize(inputs: readonly Operand[], effort: Effort): number {
  const sum = inputs.reduce((total, input) => total + sizeOf(input), 0);
  if (inputs.length === 1) return sum;
  let distinct = 0;
  for (const operand of behind(inputs, effort)) {
    if (distinct >= sum) break;
    distinct += operand.samples?.length ?? 0;
  }
  return Math.min(sum, distinct);
}

function statistic<S extends Schema>(
  schema: S,
  compute: (x: Sample, params: Matching<S>) => number,
  unit?: string,
): Op {
  return op(schema, (inputs, params, effort) => ({
    value: compute(pool(inputs, effort), params),
    unit: unit ?? unitOf(inputs[0]),
    samples: pooledSize(inputs, effort),
  }));
}

const range = (x: Sample) => subtract(exact(x.at(x.length - 1)), exact(x.at(0)));

function stdev({ length, sum, squares }: Sample): number {
  const n = fraction(length);
  const scatter = subtract(multiply(n, squares), multiply(sum, sum));
  return squareRoot(divide(scatter, multiply(n, fraction(length - 1))));
}

function nearestRank(x: Sample, [n, d]: [bigint, bigint]): number {
  return x.at(Math.max(1, Number((BigInt(x.length) * n + d - 1n) / d)) - 1);
}

/** The k + 1 numbers nearest to the centre are neighbours, so bisection finds their window. */
function deviation(x: Sample, centre: Exact, k: number): Exact {
  const distance = (i: number) => subtract(exact(x.at(i)), centre);
  const reach = (start: number) => max(abs(distance(start)), abs(distance(start + k)));
  let low = 0;
  let high = x.length - 1 - k;
  while (low < high) {
    const start = (low + high) >> 1;
    if (below(add(distance(start), distance(start + k)), fraction(0))) low = start + 1;
    else high = start;
  }
  return low ? min(reach(low - 1), reach(low)) : reach(low);
}

function mad(x: Sample): number {
  const centre = quantile(x, HALF);
  const lower = deviation(x, centre, (x.length - 1) >> 1);
  const upper = x.length % 2 ? lower : deviation(x, centre, x.length >> 1);
  return rounded(divide(add(lower, upper), fraction(2)));
}

export const STATISTICS: Record<string, Op> = {
  count: statistic({}, (x) => x.length, ""),
  min: statistic({}, (x) => x.at(0)),
  max: statistic({}, (x) => x.at(x.length - 1)),
  sum: statistic({}, (x) => rounded(x.sum)),
  mean: statistic({}, (x) => rounded(divide(x.sum, fraction(x.length)))),
  stdev: statistic({}, stdev),
  median: statistic({}, median),
  quantile: statistic(
    { q: isShare, method: oneOf("linear", "nearest_rank") },
    (x, { q, method }) => (method === "linear" ? rounded(quantile(x, q)) : nearestRank(x, q)),
  ),
  mad: statistic({}, mad),
  iqr: statistic({}, (x) => rounded(subtract(quantile(x, [3n, 4n]), quantile(x, [1n, 4n])))),
  range: statistic({}, (x) => rounded(range(x))),
  spread: statistic({}, (x) => rounded(divide(range(x), quantile(x, HALF))), ""),
};
