/** The retired rules (docs/format.md, "Appendix"), and what every rule shares. */

import type { Effort } from "../format/effort.ts";
import { demand, fail } from "../format/fault.ts";
import {
  exactly,
  isBoolean,
  isName,
  isText,
  listOf,
  type Matching,
  oneOf,
  orNull,
} from "../format/guards.ts";
import { ROUNDS } from "../format/limits.ts";
import { about, CHECKS } from "./checks.ts";
import { above, divide, type Exact, fraction, max, rounded, ZERO } from "./exact.ts";
import {
  defined,
  type Estimate,
  estimate,
  gate,
  isOver,
  isUnder,
  offOne,
  type Ranged,
  verdict,
  widened,
} from "./intervals.ts";
import {
  check,
  checkKey,
  condition,
  type Described,
  isShare,
  type Op,
  type Operand,
  once,
  oneSeries,
  op,
  required,
  type Sampled,
  share,
  withRole,
} from "./op.ts";
import { Sample } from "./sample.ts";
import { isSameUnit } from "./units.ts";

const EVERY_RULE = {
  baseline: isName,
  precision: isShare,
  band: isShare,
  confidence: isShare,
  widen: isBoolean,
  gate: orNull(isShare),
  instrument: isName,
  run: isName,
};
/** What the second rule and the rule of totals have in common. */
export const CLOCKED_RULE = {
  ...EVERY_RULE,
  clock: oneOf("own", "wall", "cpu", "timer"),
  one_core: isBoolean,
  uncounted: isBoolean,
  builds: isBoolean,
  together: isBoolean,
};
const FIRST_RULE = { ...EVERY_RULE, control: isName };
const SECOND_RULE = { ...CLOCKED_RULE, control: isName, again: isName };
type AnyRule = Matching<typeof EVERY_RULE>;
type FirstRule = Matching<typeof FIRST_RULE>;
type SecondRule = Matching<typeof SECOND_RULE>;

/** A candidate, as its rule reads it. */
export interface Comparison<Rule extends AnyRule = AnyRule> {
  rule: Rule;
  /** The candidate's time over the baseline's, in the order of the rounds. */
  ratios: Float64Array;
  estimate: Estimate;
  /** What must bear out an alarm. Only the rule of totals has one that can differ from `estimate`. */
  sure: Ranged;
  band: Exact;
  control: "held" | "failed" | "unresolved";
  wrong: boolean;
  blind: boolean;
}
export type Reading = (candidate: Sampled, effort: Effort) => Comparison;

export function ruleOf(candidate: Sampled, name: string, effort: Effort): unknown {
  const rules = required(candidate, name, effort);
  if (rules.length !== 1) fail("bad-inputs", `the series must require exactly one '${name}'`);
  return rules[0];
}

/** The samples of the named conditions, which must be from the candidate's own rounds. */
export function arms(
  candidate: Sampled,
  names: string[],
  effort: Effort,
  unit = candidate.node.unit,
) {
  demand(new Set(names).size === names.length, "bad-inputs", "one series stands for two");
  const others = names.map((name) => condition(candidate, name, effort));
  let shared = withRole(candidate, "rounds", effort);
  for (const other of others) {
    const alike =
      other.samples.length === candidate.samples.length &&
      other.node.source === candidate.node.source &&
      isSameUnit(other.node.unit, unit, effort);
    demand(alike, "bad-inputs", "its series differ in length, source or unit");
    const theirs = new Set(withRole(other, "rounds", effort));
    shared = shared.filter((rounds) => theirs.has(rounds));
  }
  demand(shared.length, "bad-inputs", "its series are not from the same rounds");
  demand(candidate.samples.length <= ROUNDS, "too-large", "it has over 65,536 rounds");
  effort.pay("sample", candidate.samples.length);
  return others.map(({ samples }) => samples);
}

export function positive(series: Float64Array[]): void {
  const isAbove = series.every((samples) => samples.every((x) => x > 0));
  demand(isAbove, "undefined", "a sample is not above 0");
}

function finite(values: Float64Array): Float64Array {
  demand(values.every(Number.isFinite), "undefined", "a round's ratio overflows");
  return values;
}
const sums = (a: Float64Array, b: Float64Array) => finite(a.map((x, i) => x + b[i]));
export const quotients = (a: Float64Array, b: Float64Array) => finite(a.map((x, i) => x / b[i]));

function measured(rule: FirstRule, ratios: Float64Array, controls: Float64Array, effort: Effort) {
  const [ours, theirs] = [ratios, controls].map((values) => new Sample(values, effort));
  return estimate(ours, theirs, rule.confidence, effort);
}

function bandOf(rule: AnyRule, ratio: number, least: Exact): Exact {
  const tenth = divide(offOne(ratio), fraction(10));
  return rule.widen ? [tenth, least].reduce(max, share(rule.band)) : share(rule.band);
}

export const byFirstRule: Reading = once((candidate: Sampled, effort): Comparison => {
  const rule = ruleOf(candidate, "aa_control", effort) as FirstRule;
  const [baseline, second] = arms(candidate, [rule.baseline, rule.control], effort);
  positive([candidate.samples, baseline, second]);
  const ratios = quotients(candidate.samples, baseline);
  const controls = quotients(second, baseline);
  const found = measured(rule, ratios, controls, effort);
  const band = bandOf(rule, found.ratio, ZERO);
  const control = above(offOne(found.control), band) ? "failed" : "held";
  return { rule, ratios, estimate: found, sure: found, band, control, wrong: false, blind: false };
});

export const bySecondRule = once((candidate: Sampled, effort) => {
  const rule = ruleOf(candidate, "comparison_control", effort) as SecondRule;
  const names = [rule.baseline, rule.control, rule.again];
  const [baseline, second, again] = arms(candidate, names, effort);
  const { wrong, loaded } = circumstances(candidate, effort);
  positive([candidate.samples, baseline, second, again]);
  const ratios = quotients(sums(candidate.samples, again), sums(baseline, second));
  const controls = quotients(second, baseline);
  const found = widened(measured(rule, ratios, controls, effort));
  const blind = isBlind(rule, loaded);
  return {
    rule,
    ratios,
    controls,
    estimate: found,
    sure: found,
    wrong,
    blind,
    ...controlled(rule, found),
  };
});

export function controlled(rule: AnyRule, found: Estimate): Pick<Comparison, "band" | "control"> {
  const band = bandOf(rule, found.ratio, rule.gate ? divide(share(rule.gate), fraction(4)) : ZERO);
  return { band, control: controlOf(found, band) };
}

function controlOf({ control_low: low, control_high: high }: Estimate, band: Exact) {
  if (low === undefined || high === undefined) return "unresolved";
  if (isOver(low, band) || isUnder(high, band)) return "failed";
  return isUnder(low, band) || isOver(high, band) ? "unresolved" : "held";
}

/** What the checks that the candidate requires say of its output and of the load. */
export function circumstances(candidate: Sampled, effort: Effort) {
  const wrong =
    required(candidate, "same_output", effort).length > 0 && !sameOutput(candidate, effort);
  const guards = required(candidate, "quiet", effort);
  demand(guards.length < 2, "bad-inputs", "the series requires more than one 'quiet'");
  const loaded = guards.some((params) => !CHECKS.quiet.derive([candidate], params, effort).value);
  return { wrong, loaded };
}

/** The clock is `exposed` if it was under load, and no other stands in for it. */
export const isBlind = (rule: Matching<typeof CLOCKED_RULE>, exposed: boolean): boolean =>
  rule.uncounted || (rule.clock === "wall" && !rule.one_core && exposed);

const isOutputs = exactly({ baseline: listOf(isText, 1), candidate: listOf(isText, 1) });

const outputsAgree = once(({ node: { facts } }: Described) => {
  demand(isOutputs(facts), "bad-inputs", "its outputs are not two lists of texts");
  return JSON.stringify(facts.baseline) === JSON.stringify(facts.candidate);
});

function sameOutput(series: Sampled, effort: Effort): boolean {
  const outputs = withRole(series, "outputs", effort);
  demand(outputs.length === 1, "bad-inputs", "the series needs one input with the role 'outputs'");
  return outputsAgree(outputs[0], effort);
}

export const isSpoiled = ({ wrong, control }: Comparison): boolean => wrong || control === "failed";

export function verdictOf(comparison: Comparison): string {
  if (isSpoiled(comparison)) return "inconclusive";
  const { rule, estimate: found, sure } = comparison;
  const said = verdict(found, rule.precision);
  return said === "equivalent" || said === verdict(sure, rule.precision) ? said : "inconclusive";
}

export function gateOf({ rule, estimate: found, sure, wrong, control, blind }: Comparison): string {
  demand(rule.gate, "undefined", "the rule has no gate");
  if (wrong) return "failed";
  const answer = control === "failed" ? "undecided" : gate(found, rule.gate);
  if (answer === "failed" && gate(sure, rule.gate) !== "failed") return "undecided";
  return answer === "passed" && blind ? "undecided" : answer;
}

/** The four ops that each rule has. */
export function opsOf(read: Reading, rule: typeof EVERY_RULE, parts: (keyof Estimate)[]): Op[] {
  const reading =
    <P>(judge: (comparison: Comparison, params: P) => number | boolean | string) =>
    (inputs: readonly Operand[], params: P, effort: Effort) => {
      const candidate = oneSeries(inputs);
      return about(candidate, judge(read(candidate, effort), params));
    };
  return [
    check(
      rule,
      reading((comparison, params) => {
        const same = checkKey("", params) === checkKey("", comparison.rule);
        demand(same, "bad-params", "its params are not the rule that the series requires");
        return comparison.control !== "failed";
      }),
      ({ confidence: [n, d] }) => n < d,
    ),
    op(
      { part: oneOf(...parts, "band") },
      reading(({ band, estimate: found }, { part }) =>
        part === "band" ? rounded(band) : defined(found[part]),
      ),
    ),
    op({}, reading(verdictOf)),
    op({}, reading(gateOf)),
  ];
}

export const PARTS = ["ratio", "low", "high", "control", "control_low", "control_high"] as const;
const first = opsOf(byFirstRule, FIRST_RULE, PARTS.slice(0, 4));
const second = opsOf(bySecondRule, SECOND_RULE, [...PARTS]);

export const COMPARISONS: Record<string, Op> = {
  aa_control: first[0],
  paired: first[1],
  verdict: first[2],
  gate: first[3],
  comparison_control: second[0],
  comparison: second[1],
  comparison_verdict: second[2],
  comparison_gate: second[3],
  same_output: check({}, (inputs, _, effort) => {
    const series = oneSeries(inputs);
    return about(series, sameOutput(series, effort));
  }),
};
