/** docs/reductions.md, "Serving", apart from `stream`. */

import type { Effort } from "../format/effort.ts";
import { demand } from "../format/fault.ts";
import { integer, isBoolean, isFloat, isName, oneOf } from "../format/guards.ts";
import { CLIENTS, INPUTS, RUNS } from "../format/limits.ts";
import type { Value } from "../format/nodes.ts";
import {
  above,
  abs,
  add,
  below,
  divide,
  type Exact,
  exact,
  floor,
  fraction,
  max,
  min,
  multiply,
  ONE,
  rounded,
  subtract,
  weight,
  ZERO,
} from "./exact.ts";
import {
  check,
  fewest,
  isSampled,
  isShare,
  numbers,
  type Op,
  type Operand,
  op,
  type Result,
  share,
  unitOf,
  valueIn,
} from "./op.ts";
import { conversion } from "./units.ts";

const THIRD = fraction(1, 3);

const result = (inputs: readonly Operand[], value: Value, unit = ""): Result => ({
  value,
  unit,
  samples: fewest(inputs),
});

/** The values of from `least` to `most` inputs, in the first one's unit. */
const converted = (inputs: readonly Operand[], least: number, most: number, effort: Effort) =>
  numbers(inputs, least, most).map((input) => valueIn(unitOf(inputs[0]), input, effort));

/** The firsts and the seconds of 1 to 64 pairs. */
function pairs(inputs: readonly Operand[]): Operand[][] {
  const paired = inputs.length % 2 === 0 && inputs.length <= 2 * CLIENTS;
  demand(paired, "bad-inputs", "it takes 1 to 64 pairs");
  return [0, 1].map((side) => inputs.filter((_, i) => i % 2 === side));
}

function demandPositive(values: Exact[], what: string): void {
  const positive = values.every(({ n }) => n > 0);
  demand(positive, "undefined", `a ${what} is not above 0`);
}

const slots = op({ part: oneOf("slots", "overlap") }, (inputs, { part }, effort) => {
  const [clients] = pairs(inputs);
  const values = converted(inputs, 2, Infinity, effort);
  demandPositive(values, "latency");
  effort.pay("exact", clients.length * values.reduce((total, value) => total + weight(value), 0));
  const overlap = clients
    .map((_, i) => min(ONE, divide(values[2 * i], values[2 * i + 1])))
    .reduce(add);
  const whole = Math.max(1, Number(floor(add(overlap, THIRD))));
  return result(inputs, part === "slots" ? whole : rounded(overlap));
});

const unqueued = op({}, (inputs, _, effort) => {
  const [firsts, bursts] = pairs(inputs);
  const length = bursts[0].samples?.length;
  demand(bursts.every(isSampled), "bad-inputs", "a client's bursts are not a series");
  const even = length && bursts.every(({ samples }) => samples.length === length);
  demand(even, "bad-inputs", "its series differ in length");
  const alone = converted(firsts, 1, CLIENTS, effort);
  const factors = bursts.map(({ node }) => conversion(node.unit, unitOf(inputs[0]), effort));
  demandPositive(alone, "latency");
  const scales = factors.map((factor, i) => divide(factor, alone[i]));

  effort.pay("exact", length * scales.length * Math.max(...scales.map(weight)));
  const counts = new Uint8Array(length).map((_, burst) => {
    const slowdowns = bursts.map(({ samples }, i) => multiply(exact(samples[burst]), scales[i]));
    const most = add(slowdowns.reduce(min), THIRD);
    return slowdowns.filter((slowdown) => !above(slowdown, most)).length;
  });
  return result(inputs, counts.sort()[(length - 1) >> 1]);
});

const added = op({}, (inputs, _, effort) => {
  const [a, b] = converted(inputs, 2, 2, effort);
  return result(inputs, rounded(max(ZERO, subtract(a, b))), unitOf(inputs[0]));
});

const separation = op({}, (inputs, _, effort) => {
  const ratios = numbers(inputs, 1, Infinity).map((input) => valueIn("", input, effort));
  if (ratios.some((ratio) => !below(ratio, fraction(2)))) return result(inputs, "apart");
  demand(new Set(inputs).size > 1, "undefined", "one ratio cannot show that they run together");
  return result(inputs, "together");
});

const shift = op(
  { better: oneOf("higher", "lower"), margin: isShare, relative: isBoolean },
  (inputs, { better, margin, relative }, effort) => {
    demand(inputs.length % 2 === 0, "bad-inputs", "it takes as many runs with as without");
    const before = converted(inputs, 4, 2 * RUNS, effort);
    const after = before.splice(inputs.length / 2);
    const allowed = multiply(share(margin), relative ? before.map(abs).reduce(max) : ONE);
    const exceeds = (upper: Exact[], lower: Exact[]) =>
      above(subtract(upper.reduce(min), lower.reduce(max)), allowed);
    const side = exceeds(after, before) ? "higher" : exceeds(before, after) ? "lower" : undefined;
    return result(inputs, side ? (side === better ? "better" : "worse") : "same");
  },
);

const isShift = oneOf("better", "worse", "same");

const benefit = op({}, (inputs) => {
  const shifts = inputs
    .map((input) => input.result?.value)
    .map((value) => (isFloat(value) ? (value < 0 ? "worse" : "same") : value));
  demand(shifts.every(isShift), "bad-inputs", "an input is neither a shift nor a number");
  const [some, none] = shifts.includes("worse") ? ["mixed", "harms"] : ["helps", "no gain"];
  return result(inputs, shifts.includes("better") ? some : none);
});

const nonnegative = check({ says: isName }, (inputs) =>
  result(inputs, numbers(inputs, 1)[0].result.value >= 0),
);

const highest_load = op({ margins: integer(1, INPUTS) }, (inputs, { margins }, effort) => {
  const width = Number(margins) + 1;
  const all = numbers(inputs, 1, Infinity);
  demand(all.length % width === 0, "bad-inputs", "its inputs are not whole groups");
  const firsts = all.filter((_, i) => i % width === 0);
  const loads = converted(firsts, 1, Infinity, effort);
  demandPositive(loads, "load");
  const broken = loads.filter((_, i) =>
    all.slice(i * width + 1, (i + 1) * width).some((margin) => margin.result.value < 0),
  );
  const ceiling = broken.length ? broken.reduce(min) : undefined;
  const held = loads.filter((load) => !ceiling || below(load, ceiling));
  return result(inputs, rounded(held.reduce(max, ZERO)), unitOf(inputs[0]));
});

export const SERVING: Record<string, Op> = {
  slots,
  unqueued,
  added,
  separation,
  shift,
  benefit,
  nonnegative,
  highest_load,
};
