/** The interval of a median of ratios, and what verdicts and gates read from it. */

import type { Effort } from "../format/effort.ts";
import { fail } from "../format/fault.ts";
import {
  above,
  abs,
  add,
  below,
  type Exact,
  exact,
  max,
  ONE,
  rounded,
  subtract,
  ZERO,
} from "./exact.ts";
import { type Share, share } from "./op.ts";
import { median, type Ordered } from "./sample.ts";

export interface Ends {
  low: number;
  high: number;
}

/** The ends are undefined where the rounds are too few for an interval. */
export interface Ranged extends Partial<Ends> {
  ratio: number;
}

export interface Estimate extends Ranged {
  control: number;
  control_low?: number;
  control_high?: number;
}

/** The greatest k ≤ (n − 1)/2 with (n + 1) C(n, k) / 2ⁿ ≤ 1 − confidence, or −1. */
function depth(rounds: number, [sure, of]: Share, effort: Effort): number {
  effort.pay("step", rounds * (1 + rounds / 1000));
  const n = BigInt(rounds);
  const most = ((of - sure) << n) / (of * (n + 1n));
  let k = 0n;
  for (let ways = 1n; 2n * k < n && ways <= most; k++) ways = (ways * (n - k)) / (k + 1n);
  return Number(k) - 1;
}

function ranked(values: Ordered, k: number): Ends | undefined {
  return k < 0 ? undefined : { low: values.at(k), high: values.at(values.length - 1 - k) };
}

/** The first rule's interval. */
export const signInterval = (values: Ordered, confidence: Share, effort: Effort) =>
  ranked(values, depth(values.length, confidence, effort));

export function estimate(ratios: Ordered, controls: Ordered, confidence: Share, effort: Effort) {
  const found: Estimate = { ratio: median(ratios), control: median(controls) };
  const k = depth(ratios.length, confidence, effort);
  const ends = ranked(controls, k);
  return { ...found, ...ranked(ratios, k), control_low: ends?.low, control_high: ends?.high };
}

export const offOne = (ratio: number): Exact => abs(subtract(exact(ratio), ONE));
export const isOver = (ratio: number, by: Exact): boolean => above(exact(ratio), add(ONE, by));
export const isUnder = (ratio: number, by: Exact): boolean =>
  below(exact(ratio), subtract(ONE, by));

/** The second rule's interval, which is wider by the control's error. */
export function widened(found: Estimate): Estimate {
  if (found.low === undefined || found.high === undefined) return found;
  const error = offOne(found.control);
  return {
    ...found,
    low: rounded(max(subtract(exact(found.low), error), ZERO)),
    high: rounded(add(exact(found.high), error)),
  };
}

export const defined = (end: number | undefined): number =>
  end ?? fail("undefined", "the rounds are too few for an interval");

export function verdict({ ratio, low, high }: Ranged, precision: Share): string {
  const p = share(precision);
  if (low === undefined || high === undefined) return "inconclusive";
  if (!isUnder(low, p) && !isOver(high, p)) return "equivalent";
  if (low > 1 && isOver(ratio, p)) return "slower";
  if (high < 1 && isUnder(ratio, p)) return "faster";
  return "inconclusive";
}

export function gate({ low, high }: Ranged, limit: Share): string {
  if (low === undefined || high === undefined) return "undecided";
  if (isOver(low, share(limit))) return "failed";
  return isOver(high, share(limit)) ? "undecided" : "passed";
}
