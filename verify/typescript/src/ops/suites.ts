/** docs/reductions.md, "Suites". */

import type { Effort } from "../format/effort.ts";
import { demand } from "../format/fault.ts";
import { exactly, isBoolean, isName, isText, listOf, oneOf, orNull } from "../format/guards.ts";
import { hasRole } from "../format/shapes.ts";
import {
  bySecondRule,
  type Comparison,
  gateOf,
  isSpoiled,
  PARTS,
  type Reading,
  verdictOf,
} from "./comparisons.ts";
import { divide, exact, ONE, rounded } from "./exact.ts";
import { defined, type Estimate, verdict } from "./intervals.ts";
import { meanByRounds, meanOfTotals } from "./means.ts";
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
import { byBounds, byTotals } from "./totals.ts";

const FAILING = ["failing", "hanging", "crashing"];
const CHANGED = ["removed", "newly skipped", "changed"];
const SPEEDUPS = { speedup: "ratio", speedup_low: "high", speedup_high: "low" } as const;

const isStatus = oneOf("compared", "new", "fixed", "skipped", "unfinished", ...CHANGED, ...FAILING);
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

export const listingOf = once(({ node }: Operand) => {
  const facts = hasRole(node, "suite") && node.facts;
  demand(isListing(facts), "bad-inputs", "its first input is not the listing of a suite");
  const { benchmarks, gate, allow_changed } = facts;
  const names = new Set(benchmarks.map(({ benchmark }) => benchmark));
  demand(names.size === benchmarks.length, "bad-inputs", "the listing has a benchmark twice");
  const compared = benchmarks.filter(({ status }) => status === "compared");
  return { gate, allow_changed, compared, statuses: new Set(benchmarks.map((b) => b.status)) };
});

type Listing = ReturnType<typeof listingOf>;

export const benchmarkOf = (series: Sampled, effort: Effort) =>
  withRole(series, "method", effort)[0]?.node.facts.benchmark;

export function timesIn({ compared }: Listing, inputs: readonly Operand[], effort: Effort) {
  const series = candidates(inputs);
  const listed =
    series.length === compared.length &&
    series.every((candidate, i) => benchmarkOf(candidate, effort) === compared[i].benchmark);
  demand(listed, "bad-inputs", "its candidates are not those that the listing has as compared");
  return series;
}

/** From its members' gates, and the benchmarks that have none. */
export function gateOver({ allow_changed, statuses }: Listing, gates: string[], isBlind: boolean) {
  const any = (kinds: string[]) => kinds.some((status) => statuses.has(status));
  if (gates.includes("failed") || any(FAILING)) return "failed";
  if (gates.includes("undecided") || statuses.has("unfinished")) return "undecided";
  const nothing = isBlind && !(statuses.size === 1 && statuses.has("new"));
  return !allow_changed && (any(CHANGED) || nothing) ? "undecided" : "passed";
}

function suiteGate(read: Reading, [facts, ...inputs]: readonly Operand[], effort: Effort): string {
  const listing = listingOf(facts, effort);
  const isKnown = read !== bySecondRule || !listing.statuses.has("unfinished");
  demand(isKnown, "bad-inputs", "the second rule has no status 'unfinished'");
  const series = timesIn(listing, inputs, effort);
  demand(listing.gate, "undefined", "the listing has no gate");
  const gates = series.map((candidate) => gateOf(read(candidate, effort)));
  return gateOver(listing, gates, !series.length);
}

/** The three ops that each rule has. */
function opsOf<C extends Comparison>(
  read: (candidate: Sampled, effort: Effort) => C,
  mean: (each: C[], rounds: number, effort: Effort) => Estimate,
): Op[] {
  function together(inputs: readonly Operand[], effort: Effort) {
    const each = candidates(inputs).map((candidate) => read(candidate, effort));
    const settings = ({ rule }: Comparison) => `${rule.confidence} ${rule.precision}`;
    const alike = new Set(each.map(settings)).size === 1;
    demand(alike, "bad-inputs", "its candidates differ in confidence or precision");
    const samples = fewest(inputs);
    return { each, found: mean(each, samples, effort), samples };
  }
  return [
    op(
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
    op({}, (inputs, _, effort) => {
      const { each, found, samples } = together(inputs, effort);
      const value = each.length === 1 ? verdictOf(each[0]) : verdict(found, each[0].rule.precision);
      return { value: each.some(isSpoiled) ? "inconclusive" : value, unit: "", samples };
    }),
    op({}, (inputs, _, effort) => ({
      value: suiteGate(read, inputs, effort),
      unit: "",
      samples: fewest(inputs),
    })),
  ];
}

const second = opsOf(bySecondRule, meanByRounds);
const totals = opsOf(byTotals, meanOfTotals);

export const SUITES: Record<string, Op> = {
  suite: second[0],
  suite_verdict: second[1],
  suite_gate: second[2],
  totals_suite: totals[0],
  totals_suite_verdict: totals[1],
  totals_suite_gate: totals[2],
  bounded_suite_gate: opsOf(byBounds, meanOfTotals)[2],
};
