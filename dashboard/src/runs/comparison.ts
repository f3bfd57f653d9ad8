/** A candidate beside its baseline, and several that share one. */

import { Effort } from "../../../verify/typescript/src/format/effort.ts";
import { gateOf, verdictOf } from "../../../verify/typescript/src/ops/comparisons.ts";
import { rounded } from "../../../verify/typescript/src/ops/exact.ts";
import type { Sampled } from "../../../verify/typescript/src/ops/op.ts";
import { percent, quantity, sentence } from "../format.ts";
import {
  type Direction,
  type Figure,
  type Interval,
  isWelcome,
  OUTCOMES,
  type Shift,
  stands,
} from "../results.ts";
import { atMost, change, signed } from "../words.ts";
import { type Entry, opOf } from "./entries.ts";
import { isStep, PAIRED } from "./inference.ts";
import type { Ledger } from "./ledger.ts";
import { OF_COMPARISONS } from "./rules.ts";
import {
  caveatsAmong,
  hasFallen,
  Misfit,
  type Parts,
  plain,
  present,
  type Record,
  type Run,
  speaker,
  withCaveats,
} from "./run.ts";

export type Gate = "failed" | "undecided" | "passed";

/** Without a `ratio`, it has no result that can be cited. */
export interface Comparison extends Run {
  status: string;
  /** Its answer, without the caveats. */
  finding: string;
  ratio?: number;
  verdict?: string;
  gate?: Gate;
  /** Such as "the limit of 5 %". */
  limit?: string;
  /** The candidate's series. */
  judged?: Entry;
}

const JUDGING = ["ratio", "verdict", "gate"];
const DIRECTIONS = new Map<unknown, Direction>([
  ["slower", "worse"],
  ["faster", "better"],
]);

export const isComparison = (run?: Run): run is Comparison => !!run && "status" in run;

export const pair = (low: unknown, high: unknown): Interval | null =>
  typeof low === "number" && typeof high === "number" ? [low, high] : null;

export function shiftBy(
  ratio: number,
  interval: Interval | null,
  verdict: unknown,
  gate?: Gate,
): Shift {
  const direction = gate === "failed" ? "worse" : (DIRECTIONS.get(verdict) ?? null);
  return { text: signed(ratio, interval), direction, slowdown: ratio - 1 };
}

/** The candidate's series, if this claim is a figure of one comparison. */
export const judgedBy = (claim: Entry): Entry | undefined =>
  OF_COMPARISONS.has(opOf(claim)) ? claim.inputs[0].inputs[0] : undefined;

/** A figure that another attempt left behind, as a restore can leave a gate, is left out. */
export function comparison(name: string, given: Parts, ledger: Ledger): Comparison {
  const valued = present(given, [...JUDGING, ...PAIRED]).filter(({ value }) => value !== null);
  const series = new Map(valued.map((one) => [one, judgedBy(ledger.entry(one))]));
  const judging = present(given, JUDGING);
  if (!judging.length || judging.some((one) => series.has(one) && !series.get(one)))
    throw new Misfit();
  const source = valued.find((one) => series.get(one));
  const judged = source && series.get(source);
  const isConflict = [...given.values()].some(({ standing }) => standing === "conflicted");
  const parts = new Map(
    [...given].filter(([, one]) => isConflict || (series.get(one) ?? judged) === judged),
  );
  const lead = present(parts, JUDGING).find(hasFallen) ?? speaker(parts, JUDGING);
  const run = plain(name, parts, lead, ledger);
  const bare: Comparison = {
    ...{ ...run, kind: "comparison", status: "compared", outcome: "void" },
    ...{ finding: run.answer, value: timesOf(parts), judged },
  };
  const read = source && OF_COMPARISONS.get(opOf(ledger.entry(source)));
  if (!read || lead.standing === "unverifiable") return bare;

  const found = read(judged as Sampled, new Effort(Number.POSITIVE_INFINITY));
  const { estimate, rule } = found;
  const interval = pair(estimate.low, estimate.high);
  const control = {
    ...{ ratio: estimate.control, interval: pair(estimate.control_low, estimate.control_high) },
    ...{ band: rounded(found.band), state: found.control },
  };
  const gate = rule.gate && !isStep(name) ? (gateOf(found) as Gate) : undefined;
  const limit = `the limit of ${percent(rule.gate ? Number(rule.gate[0]) / Number(rule.gate[1]) : 0)}`;
  Object.assign(bare, { control, gate, limit });
  if (found.wrong && lead.standing === "refused") return { ...bare, outcome: "failed" };
  if (!stands(lead)) return bare;

  const figures = { ...bare, ratio: estimate.ratio, interval, verdict: verdictOf(found) };
  const finding = findingOf(figures);
  return {
    ...figures,
    finding,
    outcome: gate ?? (interval ? "measured" : "undecided"),
    result: resultOf(figures),
    answer: withCaveats(finding, run.caveats),
    shift: shiftBy(estimate.ratio, interval, figures.verdict, gate),
  };
}

/** Such as "45 µs → 81 µs". A guard may have refused them, while the ratio stands. */
export function timesOf(parts: Parts): string {
  const sides = present(parts, ["baseline/median", "candidate/median"]).filter(stands);
  return sides.length === 2
    ? sides.map(({ value, unit }) => quantity(value, unit)).join(" → ")
    : "";
}

function resultOf({ interval, gate, verdict, limit }: Comparison): string {
  if (!interval) return "too few rounds";
  if (!gate) return `${verdict}`;
  if (gate === "failed") return `slower, over ${limit}`;
  const words = gate === "passed" ? `within ${limit}` : `undecided at ${limit}`;
  return DIRECTIONS.has(verdict) ? `${verdict}, ${words}` : words;
}

function findingOf({ ratio = 1, interval, gate, verdict, limit }: Comparison): string {
  let found = `${verdict}, at ${signed(ratio, interval)}`;
  if (!interval) found = `too few rounds to tell, at ${signed(ratio, null)}`;
  else if (DIRECTIONS.has(verdict) || gate === "failed") found = change(ratio, interval, !gate);
  else if (gate === "passed") found = atMost(interval[1]);
  if (gate === "failed") return `Failed: ${found}, over ${limit}.`;
  if (gate === "passed") return `Passed: ${found}, within ${limit}.`;
  return gate ? `Undecided at ${limit}: ${found}.` : sentence(found);
}

export const hasMoved = ({ verdict = "" }: Comparison): boolean =>
  ["slower", "faster", "higher", "lower"].includes(verdict);

function rankOf(one: Comparison): [number, number] {
  const size = -(one.ratio ?? Number.MAX_VALUE);
  if (one.outcome === "failed") return [0, size];
  if (one.gate === "undecided") return [1, size];
  if (hasMoved(one) || (one.ratio && one.caveats.length)) return [2, size];
  if (!isWelcome(one)) return [3, 0];
  if (one.status === "compared") return [5, size];
  return [one.status === "skipped" ? 5 : 4, 0];
}

export const worstFirst = (members: Map<string, Comparison>): [string, Comparison][] =>
  [...members].sort(([, a], [, b]) => rankOf(a)[0] - rankOf(b)[0] || rankOf(a)[1] - rankOf(b)[1]);

/** Its own claims are the baseline's. The worst candidate speaks for it. */
export function candidates({ name, parts }: Record, given: Map<string, Comparison>): Run {
  const timed = (one: Comparison) => {
    const own = [...one.parts].map(([part, figure]): [string, Figure] => [
      `candidate/${part}`,
      figure,
    ]);
    return { ...one, value: timesOf(new Map([...parts, ...own])) };
  };
  const members = new Map([...given].map(([label, one]) => [label, timed(one)]));
  const ranked = worstFirst(members).sort(
    ([, a], [, b]) => OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome),
  );
  const [[label, { lead, outcome, result, answer, finding, judged }]] = ranked;
  const caveats = caveatsAmong(ranked);
  const which = `That is ${label}, the worst of ${members.size} candidates.`;
  return {
    ...{ name, kind: "comparison", parts, members, lead, outcome, caveats, value: "" },
    ...{ interval: null, shift: null, control: null, retired: false, findings: [], streams: [] },
    result: judged ? `${label}: ${result}` : result,
    answer: judged && members.size > 1 ? withCaveats(`${finding} ${which}`, caveats) : answer,
  };
}
