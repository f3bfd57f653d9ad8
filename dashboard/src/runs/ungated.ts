/** A figure that is no time, such as a size, in two revisions. No gate uses it. */

import { sentence } from "../format.ts";
import { stands } from "../results.ts";
import { type Comparison, shiftBy, timesOf } from "./comparison.ts";
import { opOf } from "./entries.ts";
import type { Ledger } from "./ledger.ts";
import { Misfit, type Parts, plain, present, withCaveats } from "./run.ts";

const [SIDES, STATISTICS] = [
  ["baseline", "candidate"],
  ["median", "min", "max"],
];
const FIGURES = SIDES.flatMap((side) => STATISTICS.map((op) => `${side}/${op}`));
const VALUES = 6; // of each side, which by chance lie apart from the other's once in 462 times
const SMALLEST = 0.005; // change, as a share, in a figure that varies

export const isUngated = (parts: Parts): boolean =>
  parts.size === FIGURES.length + 1 && ["ratio", ...FIGURES].every((part) => parts.has(part));

/** Its figures come from the two series, of which all its claims must be. */
export function ungated(name: string, parts: Parts, ledger: Ledger): Comparison {
  const figures = present(parts, FIGURES);
  const lead = figures.find((one) => !stands(one)) ?? figures[STATISTICS.length];
  const run = plain(name, parts, lead, ledger);
  const bare: Comparison = {
    ...run,
    kind: "comparison",
    status: "compared",
    finding: run.answer,
    value: timesOf(parts),
  };
  if (!stands(lead)) return bare;
  const [before, after] = [figures.slice(0, 3), figures.slice(3)].map((side) => {
    const entries = side.map((one) => ledger.entry(one));
    const series = new Set(entries.map(({ inputs }) => `${inputs[0].node.inputs}`));
    if (`${entries.map(opOf)}` !== `${STATISTICS}` || series.size > 1 || side[0].unit !== lead.unit)
      throw new Misfit();
    return side.map(({ value }) => Number(value));
  });
  const verdict = directionOf(before, after, Math.min(figures[0].samples, lead.samples));
  const ratio = before[0] > 0 && after[0] > 0 ? after[0] / before[0] : undefined;
  const finding = sentence(`${verdict}: ${bare.value}`);
  return {
    ...{ ...bare, verdict, ratio, finding, result: `${verdict}, not gated` },
    shift: ratio ? shiftBy(ratio, null, verdict) : null,
    answer: withCaveats(finding, run.caveats),
  };
}

/** Each side has its median, its least and its most. */
function directionOf(
  [old, oldLeast, oldMost]: number[],
  [now, least, most]: number[],
  count: number,
): string {
  if (oldLeast === oldMost && least === most)
    return now === old ? "the same" : now > old ? "higher" : "lower";
  const isClear = count >= VALUES && Math.abs(now - old) > SMALLEST * Math.abs(old);
  if (isClear && least > oldMost) return "higher";
  return isClear && most < oldLeast ? "lower" : "no clear change";
}
