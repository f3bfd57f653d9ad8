/** docs/reductions.md, "The rule of totals". The numbers are the steps of "Reading one clock". */

import type { Effort } from "../format/effort.ts";
import { exactly, integer, isBoolean, isName, type Matching, orNull } from "../format/guards.ts";
import {
  type Blocks,
  bounded,
  dot,
  inBlocks,
  MOST_BLOCKS,
  reach,
  stretched,
  total,
} from "./blocks.ts";
import { loadOn } from "./checks.ts";
import {
  arms,
  CLOCKED_RULE,
  type Comparison,
  circumstances,
  controlled,
  isBlind,
  opsOf,
  PARTS,
  positive,
  quotients,
  ruleOf,
} from "./comparisons.ts";
import { above, add, below, divide, type Exact, exact, multiply, ONE, subtract } from "./exact.ts";
import { type Ends, type Estimate, type Ranged, signInterval } from "./intervals.ts";
import { type Op, once, required, type Sampled, type Share, share, withRole } from "./op.ts";
import { median, Sample } from "./sample.ts";

const isClock = exactly({ candidate: isName, baseline: isName, typical: orNull(isName) });
const TOTALS_RULE = {
  ...CLOCKED_RULE,
  typical: orNull(isName),
  distinct: isBoolean,
  among: integer(1, 2 ** 20),
  under_load: orNull(exactly({ cpu: isClock, unqueued: isClock })),
};
type TotalsRule = Matching<typeof TOTALS_RULE>;

/** The rounds on one clock. */
interface Clock {
  candidate: Float64Array;
  baseline: Float64Array;
  typical?: Float64Array;
}
type Control = Pick<Estimate, "control" | "control_low" | "control_high">;

export interface Totals extends Comparison<TotalsRule> {
  /** The rule's own clock. */
  clock: Clock;
  /** The median round's ratio, and the interval's high end without its help. No op uses them. */
  usual?: { ratio: number; totalsHigh?: number };
  /** Where a bounded reading has passed a gate in spite of load, the bound on the ratio. */
  worst?: Exact;
}

/** The rule's own clock, and then `cpu` and `unqueued` if it names them. */
function clocksOf(series: Sampled, rule: TotalsRule, effort: Effort): Clock[] {
  const others = rule.under_load ? [rule.under_load.cpu, rule.under_load.unqueued] : [];
  const names = [rule.baseline, ...others.flatMap((one) => [one.candidate, one.baseline])];
  const times = [series.samples, ...arms(series, names, effort)];
  return [rule, ...others].map(({ typical }, i) => ({
    candidate: times[2 * i],
    baseline: times[2 * i + 1],
    typical: typical === null ? undefined : arms(series, [typical], effort, "")[0],
  }));
}

/** 3. The first copies over the second, and the error that this shows. */
function betweenCopies(
  clock: Clock,
  ratios: Float64Array,
  confidence: Share,
  effort: Effort,
): { control: Control; error: number } {
  const length = ratios.length >> 1;
  if (!length) return { control: { control: 1 }, error: 0 };
  const ofCopy = (values: Float64Array, copy: number) =>
    new Float64Array(length).map((_, pair) => values[2 * pair + copy]);
  const controls = new Sample(quotients(ofCopy(ratios, 0), ofCopy(ratios, 1)), effort);
  const ends = signInterval(controls, confidence, effort);
  const control = { control: median(controls), control_low: ends?.low, control_high: ends?.high };
  const [first, second] = [0, 1].map(
    (copy) => total(ofCopy(clock.candidate, copy)) / total(ofCopy(clock.baseline, copy)),
  );
  const error = Math.min(Math.abs(control.control - 1), Math.abs(bounded(first / second) - 1));
  return { control, error };
}

/** 5. An end moves towards the median's, unless the blocks stray mostly to that end's side. */
function narrowed({ low, high }: Ends, usual: Ends, blocks: Blocks, middle: number): Ends {
  const excess = blocks.excessOver(middle);
  const [over, under] = [Math.max, Math.min]
    .map((side) => excess.map((one) => side(one, 0)))
    .map((parts) => dot(parts, parts));
  const { ratio } = blocks;
  const most = 0.1 * ratio;
  return {
    low: 4 * over >= under ? Math.max(low, Math.min(usual.low, low + most, ratio)) : low,
    high: 4 * under >= over ? Math.min(high, Math.max(usual.high, high - most, ratio)) : high,
  };
}

function read(clock: Clock, { confidence, among, distinct }: TotalsRule, effort: Effort) {
  const { candidate, baseline, typical } = clock;
  effort.pay("sample", candidate.length);
  const ratios = typical ?? quotients(candidate, baseline);
  positive([candidate, baseline, ratios]);
  const ordered = new Sample(ratios, effort);
  const blocks = inBlocks(candidate, baseline, Math.min(ratios.length, MOST_BLOCKS));
  const { ratio } = blocks;
  const [right, of] = confidence;
  const strict: Share = [of * among - (of - right), of * among];
  const { control, error: apart } = betweenCopies(clock, ratios, strict, effort);
  const error = distinct ? apart : 0;

  function at(level: Share): [Ranged, totalsHigh?: number] {
    const far = reach(blocks.excessOver(ratio), blocks.weights, level, effort);
    if (!far) return [{ ratio }];
    const wide = { low: ratio - far.down, high: ratio + far.up };
    const totalsHigh = bounded(wide.high * (1 + error));
    const usual = signInterval(ordered, level, effort);
    const ends = usual ? narrowed(wide, usual, blocks, median(ordered)) : wide;
    return [{ ratio, ...stretched(ends, error) }, totalsHigh];
  }
  const [found, totalsHigh] = at(confidence);
  const usual = { ratio: median(ordered), totalsHigh };
  return { control, found, usual, sure: among > 1 ? at(strict)[0] : found };
}

const hasEnds = (found: Ranged): found is Ranged & Ends => found.low !== undefined;

/** "Under load". */
function bracketed([own, cpu, unqueued]: Ranged[]): Ranged {
  const [least, most] = [Math.min, Math.max].map((end) => end(cpu.ratio, unqueued.ratio));
  const ratio = Math.min(Math.max(own.ratio, least), most);
  if (!hasEnds(cpu) || !hasEnds(unqueued)) return { ratio };
  const [low, high] = [Math.min(cpu.low, unqueued.low), Math.max(cpu.high, unqueued.high)];
  if (hasEnds(own) && own.low > Math.max(1, low)) return { ...own, high: Math.max(own.high, high) };
  return { ratio, low, high };
}

export const byTotals = once((candidate: Sampled, effort): Totals => {
  const rule = ruleOf(candidate, "totals_control", effort) as TotalsRule;
  const clocks = clocksOf(candidate, rule, effort);
  const { wrong, loaded } = circumstances(candidate, effort);
  const [clock] = clocks;
  const own = read(clock, rule, effort);
  const others = loaded ? clocks.slice(1).map((one) => read(one, rule, effort)) : [];
  const [found, sure] = (["found", "sure"] as const).map((kind) =>
    others.length ? bracketed([own, ...others].map((one) => one[kind])) : own[kind],
  );
  const estimate = { ...found, ...(others[0] ?? own).control };
  return {
    rule,
    clock,
    ratios: clock.candidate.map((time, round) => time / clock.baseline[round]),
    usual: others.length ? undefined : own.usual,
    estimate,
    sure,
    wrong,
    blind: isBlind(rule, loaded && !others.length),
    ...controlled(rule, estimate),
  };
});

/** "The bounded gate": a clock that only load has blinded sees enough, if the limit has room. */
export function byBounds(candidate: Sampled, effort: Effort): Totals {
  const found = byTotals(candidate, effort);
  const { rule, estimate, blind } = found;
  const inLockstep = withRole(candidate, "method", effort)[0]?.node.facts.lockstep === true;
  if (inLockstep && circumstances(candidate, effort).loaded) return { ...found, blind: true };
  if (!blind || rule.uncounted || !rule.gate || estimate.high === undefined) return found;
  const [guard] = required(candidate, "quiet", effort);
  const load = loadOn(candidate, guard as Record<"foreign" | "capacity", string>, effort);
  if (!below(load, ONE)) return found;
  const worst = multiply(exact(estimate.high), divide(add(ONE, load), subtract(ONE, load)));
  return above(worst, add(ONE, share(rule.gate))) ? found : { ...found, blind: false, worst };
}

const [control, part, verdict, gate] = opsOf(byTotals, TOTALS_RULE, [...PARTS]);

export const TOTALS: Record<string, Op> = {
  totals_control: control,
  totals: part,
  totals_verdict: verdict,
  totals_gate: gate,
  bounded_gate: opsOf(byBounds, TOTALS_RULE, [])[3],
};
