/** docs/reductions.md, "Suites". */

import type { Effort } from "../format/effort.ts";
import { demand } from "../format/fault.ts";
import { exactly, isBoolean, isName, isText, listOf, oneOf, orNull } from "../format/guards.ts";
import { hasRole } from "../format/shapes.ts";
import { byCurrentRule, type Comparison, gateOf, isSpoiled, PARTS } from "./comparisons.ts";
import { bitLength, divide, exact, ONE, rounded } from "./exact.ts";
import { defined, estimate, verdict, widened } from "./intervals.ts";
import {
  fewest,
  isSampled,
  isShare,
  type Op,
  type Operand,
  once,
  op,
  type Sampled,
  withRole,
} from "./op.ts";
import { root } from "./roots.ts";
import type { Ordered } from "./sample.ts";

const FAILING = ["failing", "hanging", "crashing"];
const CHANGED = ["removed", "newly skipped", "changed"];
const SPEEDUPS = { speedup: "ratio", speedup_low: "high", speedup_high: "low" } as const;

const isStatus = oneOf("compared", "new", "fixed", "skipped", ...CHANGED, ...FAILING);
const isListing = exactly({
  benchmarks: listOf(exactly({ benchmark: isName, why: isText, status: isStatus })),
  gate: orNull(isShare),
  allow_changed: isBoolean,
  baseline: isText,
  candidate: isText,
  parents: listOf(isText),
});

function candidates(inputs: readonly Operand[]): readonly Sampled[] {
  demand(inputs.every(isSampled), "bad-inputs", "a candidate is not a series");
  demand(new Set(inputs).size === inputs.length, "bad-inputs", "it has one candidate twice");
  return inputs;
}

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

function together(inputs: readonly Operand[], effort: Effort) {
  const each = candidates(inputs).map((candidate) => byCurrentRule(candidate, effort));
  const settings = ({ rule }: Comparison) => `${rule.confidence} ${rule.precision}`;
  const alike = new Set(each.map(settings)).size === 1;
  demand(alike, "bad-inputs", "its candidates differ in confidence or precision");
  const samples = fewest(inputs);
  const [ratios, controls] = (["ratios", "controls"] as const).map((kind) => {
    const columns = each.map((comparison) => comparison[kind]);
    return means(columns, samples, effort);
  });
  const { confidence, precision } = each[0].rule;
  const found = widened(estimate(ratios, controls, confidence, effort));
  return { found, precision, samples, spoiled: each.some(isSpoiled) };
}

const listingOf = once(({ node }: Operand) => {
  const facts = hasRole(node, "suite") && node.facts;
  demand(isListing(facts), "bad-inputs", "its first input is not the listing of a suite");
  const { benchmarks, gate, allow_changed } = facts;
  const names = new Set(benchmarks.map(({ benchmark }) => benchmark));
  demand(names.size === benchmarks.length, "bad-inputs", "the listing has a benchmark twice");
  const compared = benchmarks.filter(({ status }) => status === "compared");
  return { gate, allow_changed, compared, statuses: new Set(benchmarks.map((b) => b.status)) };
});

function suiteGate([listing, ...inputs]: readonly Operand[], effort: Effort): string {
  const { gate, allow_changed, compared, statuses } = listingOf(listing, effort);
  const series = candidates(inputs);
  const nameOf = (one: Sampled) => withRole(one, "method", effort)[0]?.node.facts.benchmark;
  const listed =
    series.length === compared.length &&
    series.every((candidate, i) => nameOf(candidate) === compared[i].benchmark);
  demand(listed, "bad-inputs", "its candidates are not those that the listing has as compared");
  const gates = series.map((candidate) => gateOf(byCurrentRule(candidate, effort)));
  demand(gate, "undefined", "the listing has no gate");

  const any = (kinds: string[]) => kinds.some((status) => statuses.has(status));
  if (gates.includes("failed") || any(FAILING)) return "failed";
  if (gates.includes("undecided")) return "undecided";
  const nothing = !compared.length && !(statuses.size === 1 && statuses.has("new"));
  return !allow_changed && (any(CHANGED) || nothing) ? "undecided" : "passed";
}

export const SUITES: Record<string, Op> = {
  suite: op(
    { part: oneOf(...PARTS, "speedup", "speedup_low", "speedup_high") },
    (inputs, { part }, effort) => {
      const { found, samples } = together(inputs, effort);
      const value =
        part === "speedup" || part === "speedup_low" || part === "speedup_high"
          ? rounded(divide(ONE, exact(defined(found[SPEEDUPS[part]]))))
          : defined(found[part]);
      return { value, unit: "", samples };
    },
  ),

  suite_verdict: op({}, (inputs, _, effort) => {
    const { found, precision, samples, spoiled } = together(inputs, effort);
    return { value: spoiled ? "inconclusive" : verdict(found, precision), unit: "", samples };
  }),

  suite_gate: op({}, (inputs, _, effort) => ({
    value: suiteGate(inputs, effort),
    unit: "",
    samples: fewest(inputs),
  })),
};
