/** For each op, random operands and params that mostly suit it. */

import type { Entry } from "../../src/audit/derive.ts";
import type { Fields } from "../../src/index.ts";
import { PARTS } from "../../src/ops/comparisons.ts";
import { isNumeric, isSampled, unitOf } from "../../src/ops/op.ts";
import { STATISTICS } from "../../src/ops/statistics.ts";
import type { Author } from "./author.ts";
import {
  FIRST,
  limitParams,
  newCandidate,
  newSeries,
  SECOND,
  statisticParams,
  TOTALS,
} from "./observations.ts";

type Recipe = () => [inputs: Entry[], params?: Fields];

const STATUSES = [
  ...["new", "new", "fixed", "skipped", "removed", "newly skipped", "changed"],
  ...["failing", "hanging", "crashing", "unfinished", "unfinished"],
];
const SUITE_PARTS = [...PARTS, "speedup", "speedup_low", "speedup_high"];

const isUnknown = ({ node, unknown }: Entry) => node.shape === "reduction" && !!unknown;

/** The checks that a policy requires are written with their series, and have no recipe. */
export function recipes(author: Author): Record<string, Recipe> {
  const { dice } = author;
  const series = (units: string[]) =>
    author.reuse(
      (entry) => isSampled(entry) && units.includes(unitOf(entry)),
      () => newSeries(author, dice.pick(units)),
    );
  const number = (units = dice.family()) =>
    author.reuse(
      (entry) => (isNumeric(entry) && units.includes(unitOf(entry))) || isUnknown(entry),
      () => author.constant(dice.float(), dice.pick(units)),
    );
  const numbers = (least: number, most = least, units = dice.family()) =>
    dice.several(least, most, () => number(units));
  const small = (units: string[], least = 1) =>
    dice.chance(0.9) ? author.constant(dice.between(least, 6), dice.pick(units)) : number(units);
  const nearUnits = () => dice.family().slice(0, dice.between(1, 3));
  const pooled = () => {
    const units = dice.chance(0.8) ? [dice.pick(dice.family())] : nearUnits();
    return dice.chance(0.6) ? dice.several(1, 3, () => series(units)) : numbers(1, 4, units);
  };

  const judged = (control: string) => (): ReturnType<Recipe> => {
    const units = dice.chance() ? ["", "%"] : dice.family();
    if (dice.chance(0.3)) return [[small(units), small(units), small(units, 0)]];
    const figure = author.constant(dice.pick([100, 100.5, 105, 50]), "%");
    const spread = author.constant(dice.pick([0, 0.005, 0.05, 2, -1]), "");
    return [[newCandidate(author, control), figure, spread]];
  };
  const compared =
    (control: string, parts?: string[]): Recipe =>
    () => [[newCandidate(author, control)], parts && { part: dice.pick(parts) }];
  const suite =
    (control: string, parts?: string[]): Recipe =>
    () => {
      const confidence = dice.pick([
        [1n, 20n],
        [19n, 20n],
      ]);
      const settings = { precision: dice.share(), confidence };
      const one = () => newCandidate(author, control, author.slips() ? {} : settings);
      return [dice.several(1, 3, one), parts && { part: dice.pick(parts) }];
    };
  const listed =
    (control: string): Recipe =>
    () => {
      const benchmarks = dice.several(0, 3, (i) => ({
        benchmark: author.slips() ? dice.pick(["", "b0"]) : `b${i}`,
        why: "",
        status: dice.chance() ? "compared" : dice.pick(STATUSES),
      }));
      const listing = author.facts("suite", {
        benchmarks,
        gate: dice.chance(0.9) ? dice.share() : null,
        allow_changed: dice.chance(),
        baseline: dice.pick(["", "abc"]),
        candidate: "def",
        parents: dice.several(0, 2, () => dice.name()),
      });
      const candidates = benchmarks
        .filter(({ status }) => status === "compared")
        .map(({ benchmark }) =>
          newCandidate(author, control, {}, [author.facts("method", { benchmark })]),
        );
      return [[listing, ...candidates]];
    };
  const sized = (benchmark = "b0") => {
    const unit = dice.pick(dice.family());
    const side = (name: string, inputs: Entry[]) => {
      const [level, spread] = [dice.pick([-100, 0, 100, 105, 200]), dice.pick([0, 2, 100])];
      const values = dice.several(1, 10, () => level + dice.between(0, spread));
      return author.series(name, values, author.slips() ? "B" : unit, inputs);
    };
    const rule = author.facts("size", {
      baseline: "before",
      floor: BigInt(dice.pick([0, 5, 50])),
      precision: dice.share(),
      gate: dice.chance(0.9) ? dice.share() : null,
      uncounted: dice.chance(0.1),
    });
    return side("after", [side("before", []), rule, author.facts("method", { benchmark })]);
  };
  const shift: Recipe = () => {
    const [units, length] = [nearUnits(), dice.between(2, 3)];
    const side = (least: number) => dice.several(length, length, () => small(units, least));
    const better = dice.pick(["higher", "lower"]);
    const runs = [...side(dice.pick([-6, 1, 6])), ...side(dice.pick([-6, 1, 6]))];
    return [runs, { better, margin: dice.share(), relative: dice.chance() }];
  };

  return {
    ...Object.fromEntries(
      Object.keys(STATISTICS).map((op) => [op, () => [pooled(), statisticParams(op, dice)]]),
    ),
    geomean: () => [pooled()],
    ratio: () => [dice.chance() ? numbers(2) : [number(), number()]],
    product: () => [dice.several(2, 5, () => number())],
    difference: () => [numbers(2)],
    convert: () => {
      const units = dice.family();
      return [[number(units)], { unit: dice.pick(units) }];
    },
    round: () => {
      const digits = dice.chance(0.8) ? dice.between(-2, 3) : dice.between(-400, 400);
      return [[number()], { digits: BigInt(digits) }];
    },
    limit: () => [[series(dice.family())], limitParams(dice)],

    paired: compared(FIRST, [...PARTS.slice(0, 4), "band"]),
    verdict: compared(FIRST),
    gate: compared(FIRST),
    agreement: judged(FIRST),
    undisputed: judged(FIRST),
    comparison: compared(SECOND, [...PARTS, "band"]),
    comparison_verdict: compared(SECOND),
    comparison_gate: compared(SECOND),
    comparison_agreement: judged(SECOND),
    comparison_undisputed: judged(SECOND),
    suite: suite(SECOND, SUITE_PARTS),
    suite_verdict: suite(SECOND),
    suite_gate: listed(SECOND),
    totals: compared(TOTALS, [...PARTS, "band"]),
    totals_verdict: compared(TOTALS),
    totals_gate: compared(TOTALS),
    totals_agreement: judged(TOTALS),
    totals_undisputed: judged(TOTALS),
    totals_suite: suite(TOTALS, SUITE_PARTS),
    totals_suite_verdict: suite(TOTALS),
    totals_suite_gate: listed(TOTALS),
    bounded_gate: compared(TOTALS),
    bounded_suite_gate: listed(TOTALS),
    size_verdict: () => [[sized()]],
    size_gate: () => [[sized()]],
    size_suite_gate: () => [[...listed(TOTALS)()[0], ...dice.several(0, 3, (i) => sized(`b${i}`))]],

    slots: () => {
      const units = nearUnits();
      const pairs = dice.several(1, 4, () => [small(units), small(units)]);
      return [pairs.flat(), { part: dice.pick(["slots", "overlap"]) }];
    },
    unqueued: () => {
      const [units, length] = [nearUnits(), dice.between(1, 6)];
      const bursts = () => newSeries(author, dice.pick(units), dice.floats(length));
      return [dice.several(1, 4, () => [small(units), bursts()]).flat()];
    },
    added: () => [numbers(2)],
    separation: () => [dice.several(1, 3, () => small(["", "%"]))],
    shift,
    benefit: () => [
      dice.several(1, 3, () => (dice.chance() && author.reduce("shift", ...shift())) || number()),
    ],
    nonnegative: () => [[number()], { says: dice.name() }],
    highest_load: () => {
      const [units, margins] = [nearUnits(), dice.between(1, 2)];
      const group = () => [
        small(units),
        ...dice.several(margins, margins, () => small(dice.family(), -1)),
      ];
      return [dice.several(1, 4, group).flat(), { margins: BigInt(margins) }];
    },
    stream: () => {
      const step = dice.pick([1, 0.1]);
      const arrivals = dice.several(1, 14, () => dice.between(0, 30 / step) * step);
      const deliveries = arrivals.map((time) => time + dice.between(-1, 8));
      const frames = [arrivals, deliveries].map((times) => newSeries(author, "ms", times));
      const bounds = [small(["ms", "us"], -1), small(["ms", "ms", "us"], 0)];
      const part = dice.pick(["coverage", "age", "gap", "backlog", "misses"]);
      return [[...frames, ...bounds], { part }];
    },
  };
}
