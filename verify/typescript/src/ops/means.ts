/** The geometric mean of a suite's comparisons, under each rule (docs/reductions.md, "Suites"). */

import type { Effort } from "../format/effort.ts";
import { demand } from "../format/fault.ts";
import { bounded, inBlocks, MOST_BLOCKS, reach, stretched, total } from "./blocks.ts";
import type { bySecondRule } from "./comparisons.ts";
import { bitLength, exact } from "./exact.ts";
import { type Estimate, estimate, widened } from "./intervals.ts";
import { root } from "./roots.ts";
import type { Ordered } from "./sample.ts";
import type { Totals } from "./totals.ts";

/** The rounds' geometric means. A root keeps the order, so only those that are read are taken. */
function means(columns: Float64Array[], length: number, effort: Effort): Ordered {
  effort.pay("sample", length * (columns.length + 4));
  const products = Array.from({ length }, (_, round) => {
    let f = 0.5;
    let e = 1;
    for (const column of columns) {
      const ratio = exact(column[round]);
      demand(ratio.n, "undefined", "a ratio is 0");
      const bits = ratio.e > -1074 ? 53 : bitLength(ratio.n);
      f *= Number(ratio.n) / Number(1n << BigInt(bits));
      e += ratio.e + bits;
      if (f < 0.5) [f, e] = [2 * f, e - 1];
    }
    demand(Math.abs(e) <= 1000 * columns.length, "undefined", "a round's mean is too far from 1");
    return { f, e };
  }).sort((a, b) => a.e - b.e || a.f - b.f);
  return { length, at: (i) => root([products[i].f], products[i].e, columns.length, effort) };
}

export function meanByRounds(
  each: ReturnType<typeof bySecondRule>[],
  rounds: number,
  effort: Effort,
): Estimate {
  const [ratios, controls] = (["ratios", "controls"] as const).map((kind) => {
    const columns = each.map((comparison) => comparison[kind]);
    return means(columns, rounds, effort);
  });
  return widened(estimate(ratios, controls, each[0].rule.confidence, effort));
}

export function meanOfTotals(each: Totals[], rounds: number, effort: Effort): Estimate {
  if (each.length === 1) return each[0].estimate;
  const mean = (values: number[]) =>
    values.includes(0) ? 0 : root(values, 0, values.length, effort);
  const meanOf = (part: "control_low" | "control_high") => {
    const ends = each.flatMap(({ estimate: found }) => found[part] ?? []);
    return ends.length === each.length ? mean(ends) : undefined;
  };
  const ratio = mean(each.map(({ estimate: found }) => found.ratio));
  const control = mean(each.map(({ estimate: found }) => found.control));
  const found = {
    ratio,
    control,
    control_low: meanOf("control_low"),
    control_high: meanOf("control_high"),
  };

  const length = Math.min(rounds, MOST_BLOCKS);
  const cut = each.map(({ clock: { candidate, baseline } }) => {
    effort.pay("step", candidate.length + 8 * length);
    const { ratio: own, weights, excessOver } = inBlocks(candidate, baseline, length);
    return { residuals: excessOver(own).map((excess) => excess / own), weights };
  });
  const [residuals, weights] = (["residuals", "weights"] as const).map((kind) =>
    Array.from({ length }, (_, k) => total(cut.map((one) => one[kind][k])) / each.length),
  );
  const far = reach(residuals, weights, each[0].rule.confidence, effort);
  if (!far) return found;
  const ends = { low: ratio * (1 - far.down), high: bounded(ratio * (1 + far.up)) };
  return { ...found, ...stretched(ends, Math.abs(control - 1)) };
}
