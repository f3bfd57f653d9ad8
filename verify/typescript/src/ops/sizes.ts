/** docs/reductions.md, "Sizes". */

import type { Effort } from "../format/effort.ts";
import { demand } from "../format/fault.ts";
import { exactly, isBoolean, isCount, isName, orNull } from "../format/guards.ts";
import { gateOf } from "./comparisons.ts";
import { above, abs, add, type Exact, exact, fraction, max, multiply, subtract } from "./exact.ts";
import {
  condition,
  fewest,
  isSampled,
  isShare,
  type Op,
  type Operand,
  once,
  oneSeries,
  op,
  type Sampled,
  share,
  withRole,
} from "./op.ts";
import { sampleOf } from "./sample.ts";
import { benchmarkOf, gateOver, listingOf, timesIn } from "./suites.ts";
import { byBounds } from "./totals.ts";

const VALUES = 6;
const NOISE = fraction(1, 200);

const isRule = exactly({
  baseline: isName,
  floor: isCount,
  precision: isShare,
  gate: orNull(isShare),
  uncounted: isBoolean,
});

function rangeOf(series: Sampled, effort: Effort) {
  const sample = sampleOf(series, effort);
  const count = sample.length;
  const outer = Math.max(count - Math.floor(Math.sqrt(6 * count)), 0) >> 1;
  const [low, middle, high] = [outer, (count - 1) >> 1, count - 1 - outer].map((i) => sample.at(i));
  return { low, middle, high, count, isConstant: sample.at(0) === sample.at(count - 1) };
}

/** Its `gate` is null if its rule has no limit. */
export const sizesOf = once((candidate: Sampled, effort: Effort) => {
  const given = withRole(candidate, "size", effort);
  const rule = given.length === 1 && given[0].node.facts;
  demand(isRule(rule), "bad-inputs", "the series needs one rule with the role 'size'");
  const baseline = condition(candidate, rule.baseline, effort);
  demand(baseline.node.unit === candidate.node.unit, "bad-inputs", "the sides differ in unit");
  const [before, after] = [baseline, candidate].map((one) => rangeOf(one, effort));

  const allowed = (x: number, part: Exact) =>
    max(fraction(rule.floor), multiply(part, abs(exact(x))));
  const differBy = (part: Exact) =>
    above(abs(subtract(exact(after.middle), exact(before.middle))), allowed(before.middle, part));
  const count = Math.min(before.count, after.count);
  const areConstant = before.isConstant && after.isConstant;
  const areDisjoint = after.low > before.high || after.high < before.low;
  const areApart =
    (areConstant && count > 1) || (count >= VALUES && areDisjoint && differBy(NOISE));

  let direction = areConstant && before.middle === after.middle ? "the same" : "no clear change";
  if (areApart && differBy(share(rule.precision)))
    direction = after.middle > before.middle ? "higher" : "lower";

  let gate: string | null = null;
  if (rule.gate) {
    const limit = share(rule.gate);
    const isOver = (end: "middle" | "high") =>
      above(exact(after[end]), add(exact(before[end]), allowed(before[end], limit)));
    if (isOver("middle")) gate = areApart ? "failed" : "undecided";
    else gate = isOver("high") || rule.uncounted ? "undecided" : "passed";
  }
  return { rule, baseline, before, after, direction, gate };
});

function gated(gate: string | null): string {
  demand(gate, "undefined", "the rule has no gate");
  return gate;
}

function suiteGate([facts, ...inputs]: readonly Operand[], effort: Effort): string {
  const listing = listingOf(facts, effort);
  const timed = timesIn(listing, inputs.slice(0, listing.compared.length), effort);
  const sized = inputs.slice(timed.length);
  demand(sized.every(isSampled), "bad-inputs", "a candidate is not a series");
  const gates = sized.map((one) => sizesOf(one, effort)).map(({ gate }) => gated(gate));
  for (const one of listing.gate ? timed : []) gates.push(gateOf(byBounds(one, effort)));
  const names = new Set(sized.map((one) => benchmarkOf(one, effort)));
  if (listing.compared.some(({ benchmark }) => !names.has(benchmark))) gates.push("undecided");
  return gateOver(listing, gates, !(listing.gate ? timed : sized).length);
}

const word = (of: (inputs: readonly Operand[], effort: Effort) => string) =>
  op({}, (inputs, _, effort) => ({ value: of(inputs, effort), unit: "", samples: fewest(inputs) }));

export const SIZES: Record<string, Op> = {
  size_verdict: word((inputs, effort) => sizesOf(oneSeries(inputs), effort).direction),
  size_gate: word((inputs, effort) => gated(sizesOf(oneSeries(inputs), effort).gate)),
  size_suite_gate: word(suiteGate),
};
