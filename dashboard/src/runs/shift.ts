/** A figure that is no time, such as a size, in two revisions. */

import { sentence } from "../format.ts";
import { stands } from "../results.ts";
import { type Comparison, shiftBy, timesOf } from "./comparison.ts";
import { opOf } from "./entries.ts";
import type { Ledger } from "./ledger.ts";
import { Misfit, type Parts, plain, present, withCaveats } from "./run.ts";
import { GATE, judgedBy, sizeOf, VERDICT } from "./size.ts";

const [SIDES, STATISTICS] = [
  ["baseline", "candidate"],
  ["median", "min", "max"],
];
const FIGURES = SIDES.flatMap((side) => STATISTICS.map((op) => `${side}/${op}`));
const PARTS = ["ratio", ...FIGURES, VERDICT];

export const isShift = (parts: Parts): boolean =>
  parts.size === PARTS.length + Number(parts.has(GATE)) && PARTS.every((part) => parts.has(part));

/** Its figures come from the two series, of which all its claims must be. */
export function shift(name: string, parts: Parts, ledger: Ledger): Comparison {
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
  if (!stands(lead)) return { ...bare, gate: parts.has(GATE) ? "undecided" : undefined };
  const [series, size] = [judgedBy(parts, VERDICT, ledger), sizeOf(parts, ledger)];
  if (!series || !size) throw new Misfit();
  for (const [i, figure] of figures.entries()) {
    const [claim, own] = [ledger.entry(figure), i < STATISTICS.length ? series.inputs : [series]];
    const isItsOp = opOf(claim) === STATISTICS[i % STATISTICS.length];
    if (!isItsOp || !own.includes(claim.inputs[0].inputs[0])) throw new Misfit();
  }
  const { direction: verdict, gate } = size;
  const [before, after] = [Number(figures[0].value), Number(lead.value)];
  const ratio = before > 0 && after > 0 ? after / before : undefined;
  const finding = sentence(gate ? `${gate}: ${size.words}` : `${verdict}: ${bare.value}`);
  return {
    ...{ ...bare, verdict, ratio, finding, gate, figure: size, outcome: gate ?? run.outcome },
    result: `${verdict}, ${gate ? size.atLimit : "not gated"}`,
    shift: ratio ? shiftBy(ratio, null, verdict, gate) : null,
    answer: withCaveats(finding, run.caveats),
  };
}
