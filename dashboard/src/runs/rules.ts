/** The rule that each op of a comparison reads its candidate by. */

import {
  byFirstRule,
  bySecondRule,
  type Reading,
} from "../../../verify/typescript/src/ops/comparisons.ts";
import { SUITES } from "../../../verify/typescript/src/ops/suites.ts";
import { byBounds, byTotals } from "../../../verify/typescript/src/ops/totals.ts";

const RULES: [Reading, ratio: string, verdict: string, gate: string][] = [
  [byFirstRule, "paired", "verdict", "gate"],
  [bySecondRule, "comparison", "comparison_verdict", "comparison_gate"],
  [byTotals, "totals", "totals_verdict", "totals_gate"],
];

export const RATIOS = new Map(RULES.map(([read, ratio]) => [ratio, read]));
export const OF_COMPARISONS = new Map<string | null, Reading>(
  RULES.flatMap(([read, ...ops]) => ops.map((op) => [op, read] as const)),
).set("bounded_gate", byBounds);
export const OF_SUITES = new Set<string | null>(Object.keys(SUITES));
