/** A candidate beside its baseline, and several that share one. */

import { Effort } from "../../../verify/typescript/src/format/effort.ts";
import { gateOf, verdictOf } from "../../../verify/typescript/src/ops/comparisons.ts";
import { rounded } from "../../../verify/typescript/src/ops/exact.ts";
import type { Sampled } from "../../../verify/typescript/src/ops/op.ts";
import type { Totals } from "../../../verify/typescript/src/ops/totals.ts";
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
import { type Entry, factsOf, inputWith, opOf, quantityOf } from "./entries.ts";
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
import { isNotable, type Size, sizeOf, worst } from "./size.ts";
import { whyOf } from "./why.ts";

export type Gate = "failed" | "undecided" | "passed";

/** Without a `ratio`, it has no result that can be cited. */
export interface Comparison extends Run {
  status: string;
  /** Its answer, without the caveats. */
  finding: string;
  ratio?: number;
  verdict?: string;
  /** The worse of those on its time and on its `memory`. */
  gate?: Gate;
  timeGate?: Gate;
  memory?: Size;
  /** What it compares, if that is no time. */
  figure?: Size;
  /** Such as "the limit of 5 %". */
  limit?: string;
  /** The candidate's series. */
  judged?: Entry;
  /** A sentence after a space, where the typical call tells another story than the totals. */
  typical?: string;
  /** Whether its gate has passed although the totals alone would leave it open. */
  restsOnTypical?: boolean;
  /** Where its gate has passed in spite of load, the most that the ratio could be without that. */
  worst?: number;
}

const JUDGING = ["ratio", "verdict", "gate"];
const TIMES = ["baseline/median", "candidate/median"];
const DIFFERENT = 0.025; // between the totals and the typical round, as a share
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
    ...{ finding: run.answer, value: pairedTimes(parts, judged, ledger), judged },
  };
  // Only the gate's op tells whether the load was bounded.
  const ruling = present(parts, ["gate"]).find((one) => series.get(one) === judged) ?? source;
  const read = source && ruling && OF_COMPARISONS.get(opOf(ledger.entry(ruling)));
  if (!read || lead.standing === "unverifiable") return bare;

  const found = read(judged as Sampled, new Effort(Number.POSITIVE_INFINITY));
  const { estimate, rule } = found;
  const interval = pair(estimate.low, estimate.high);
  const control = {
    ...{ ratio: estimate.control, interval: pair(estimate.control_low, estimate.control_high) },
    ...{ band: rounded(found.band), state: found.control },
  };
  const gate = rule.gate && !isStep(name) ? (gateOf(found) as Gate) : undefined;
  const allowed = rule.gate ? Number(rule.gate[0]) / Number(rule.gate[1]) : 0;
  const limit = `the limit of ${percent(allowed)}`;
  const memory = sizeOf(parts, ledger, judged);
  Object.assign(bare, { control, gate: worst(gate, memory?.gate), timeGate: gate, limit, memory });
  if (found.wrong && lead.standing === "refused") return { ...bare, outcome: "failed" };
  if (!stands(lead)) return bare;

  const figures = { ...bare, ratio: estimate.ratio, interval, verdict: verdictOf(found) };
  const { usual, worst: bound } = found as Partial<Totals>;
  if (bound) figures.worst = rounded(bound);
  if (usual && factsOf(judged, "method").pauses)
    figures.typical = typicalOf(figures, usual.ratio, 1 + allowed);
  figures.restsOnTypical = gate === "passed" && Number(usual?.totalsHigh) > 1 + allowed;
  const said = [findingOf(figures), figures.typical ?? ""];
  const results = [resultOf(figures)];
  if (memory && bare.gate !== gate) {
    const time = `Time: ${results[0]}, at ${signed(estimate.ratio, interval)}.`;
    said[0] = `${sentence(`${bare.gate}: ${memory.words}`)} ${time}`;
    results.unshift(memory.result);
  } else if (memory) {
    if (memory.gate || memory.hasMoved) said.push(` ${sentence(memory.words)}`);
    if (isNotable(memory)) results.push(memory.result);
  }
  const finding = said.join("");
  const verdict = parts.get("verdict");
  return {
    ...figures,
    finding,
    why: verdict && whyOf(ledger.entry(verdict)),
    outcome: bare.gate ?? (interval ? "measured" : "undecided"),
    result: results.join("; "),
    answer: withCaveats(finding, run.caveats),
    shift: shiftBy(estimate.ratio, interval, figures.verdict, gate),
  };
}

/** Such as "45 µs → 81 µs". A guard may have refused them, while the ratio stands. */
export function timesOf(parts: Parts): string {
  const sides = present(parts, TIMES).filter(stands);
  return sides.length === 2
    ? sides.map(({ value, unit }) => quantity(value, unit)).join(" → ")
    : "";
}

/** Only medians from its own rounds are its times, whatever else is so named. */
function pairedTimes(parts: Parts, judged: Entry | undefined, ledger: Ledger): string {
  const rounds = inputWith(judged, "rounds");
  const areOwn = present(parts, TIMES).every((one) => {
    const claim = ledger.entry(one);
    const series = opOf(claim) === "median" && claim.inputs[0].inputs[0];
    return (
      series &&
      `${quantityOf(series)}/median` === one.name &&
      inputWith(series, "rounds") === rounds
    );
  });
  return areOwn ? timesOf(parts) : "";
}

/** How often a call pauses, and for how long, is only recorded, and so is left to the method. */
function typicalOf(one: Comparison, usual: number, most: number): string {
  const { ratio = 1, interval, timeGate: gate } = one;
  if (!interval || Math.abs(ratio - usual) <= DIFFERENT * usual) return "";
  const isWhyOpen = gate === "undecided" && usual <= most && most < ratio;
  if (interval[0] <= usual && usual <= interval[1] && !isWhyOpen) return "";
  return ` The typical call is ${Math.abs(usual - 1) < 0.01 ? "unchanged" : change(usual)}.`;
}

export function resultOf({ interval, timeGate: gate, verdict, limit }: Comparison): string {
  if (!interval) return "too few rounds";
  if (!gate) return `${verdict}`;
  if (gate === "failed") return `slower, over ${limit}`;
  const words = gate === "passed" ? `within ${limit}` : `undecided at ${limit}`;
  return DIRECTIONS.has(verdict) ? `${verdict}, ${words}` : words;
}

function findingOf(one: Comparison): string {
  const { ratio = 1, interval, timeGate: gate, verdict, limit, restsOnTypical } = one;
  let found = `${verdict}, at ${signed(ratio, interval)}`;
  if (!interval) found = `too few rounds to tell, at ${signed(ratio, null)}`;
  else if (DIRECTIONS.has(verdict) || gate === "failed") found = change(ratio, interval, !gate);
  else if (gate === "passed")
    found = (restsOnTypical ? "the typical call is " : "") + atMost(one.worst ?? interval[1]);
  if (gate === "failed") return `Failed: ${found}, over ${limit}.`;
  if (gate === "passed") return `Passed: ${found}, within ${limit}.`;
  return gate ? `Undecided at ${limit}: ${found}.` : sentence(found);
}

export const hasMoved = ({ verdict = "", memory, ratio }: Comparison): boolean =>
  ["slower", "faster", "higher", "lower"].includes(verdict) || !!(ratio && memory?.hasMoved);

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
export function candidates(
  { name, parts }: Record,
  given: Map<string, Comparison>,
  ledger: Ledger,
): Run {
  const timed = (one: Comparison) => {
    const own = [...one.parts].map(([part, figure]): [string, Figure] => [
      `candidate/${part}`,
      figure,
    ]);
    return { ...one, value: pairedTimes(new Map([...parts, ...own]), one.judged, ledger) };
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
