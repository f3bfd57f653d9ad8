/** The rule that each op of a comparison or of a suite reads its candidates by. */

import {
  byFirstRule,
  bySecondRule,
  type Reading,
} from "../../../verify/typescript/src/ops/comparisons.ts";
import { byTotals } from "../../../verify/typescript/src/ops/totals.ts";

export const RATIOS = new Map<string, Reading>([
  ["paired", byFirstRule],
  ["comparison", bySecondRule],
  ["totals", byTotals],
]);
export const VERDICTS = new Map<string, Reading>([
  ["verdict", byFirstRule],
  ["comparison_verdict", bySecondRule],
  ["totals_verdict", byTotals],
]);
export const GATES = new Map<string, Reading>([
  ["gate", byFirstRule],
  ["comparison_gate", bySecondRule],
  ["totals_gate", byTotals],
]);
export const SUITE_VERDICTS = new Map<string, Reading>([
  ["suite_verdict", bySecondRule],
  ["totals_suite_verdict", byTotals],
]);
