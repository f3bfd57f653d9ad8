/** docs/reductions.md, "An outside judge". */

import type { Effort } from "../format/effort.ts";
import { demand } from "../format/fault.ts";
import { byFirstRule, bySecondRule, type Reading } from "./comparisons.ts";
import { above, add, below, exact, subtract } from "./exact.ts";
import { offOne } from "./intervals.ts";
import { check, isSampled, numbers, type Op, type Operand, op, sizeOf, valueIn } from "./op.ts";
import { byTotals } from "./totals.ts";

function agreement(read: Reading, [ours, ...theirs]: readonly Operand[], effort: Effort): string {
  const stated = numbers(theirs, 2);
  const found = isSampled(ours) ? read(ours, effort).estimate : undefined;
  const own = found ? undefined : numbers([ours], 1)[0].result;
  const [figure, spread] = stated.map((input) => valueIn(own?.unit ?? "", input, effort));
  demand(spread.n >= 0, "undefined", "the spread is below 0");

  const { low, high } = found ?? { low: own?.value, high: own?.value };
  if (low === undefined || high === undefined) return "unresolved";
  if (below(add(figure, spread), exact(low)) || above(subtract(figure, spread), exact(high))) {
    return "disagrees";
  }
  return found && !above(offOne(found.ratio), spread) ? "unresolved" : "agrees";
}

const judged =
  (read: Reading, tell: (answer: string) => string | boolean) =>
  (inputs: readonly Operand[], _: unknown, effort: Effort) => ({
    value: tell(agreement(read, inputs, effort)),
    unit: "",
    samples: sizeOf(inputs[0]),
  });
const undisputed = (answer: string) => answer !== "disagrees";

export const JUDGES: Record<string, Op> = {
  agreement: op({}, judged(byFirstRule, String)),
  undisputed: check({}, judged(byFirstRule, undisputed)),
  comparison_agreement: op({}, judged(bySecondRule, String)),
  comparison_undisputed: check({}, judged(bySecondRule, undisputed)),
  totals_agreement: op({}, judged(byTotals, String)),
  totals_undisputed: check({}, judged(byTotals, undisputed)),
};
