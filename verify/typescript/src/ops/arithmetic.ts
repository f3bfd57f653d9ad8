/** docs/reductions.md, "Arithmetic". */

import type { Effort } from "../format/effort.ts";
import { demand } from "../format/fault.ts";
import { integer } from "../format/guards.ts";
import { DIGITS, FACTORS } from "../format/limits.ts";
import { isUnit } from "../format/terms.ts";
import { divide, exact, fraction, multiply, nearest, rounded, subtract } from "./exact.ts";
import {
  fewest,
  isSampled,
  type Numeric,
  numbers,
  type Op,
  op,
  type Result,
  unitOf,
  valueIn,
} from "./op.ts";
import { root } from "./roots.ts";
import { pool, pooledSize } from "./statistics.ts";
import { productUnit, termsOf } from "./units.ts";

function product(factors: Numeric[], divisors: Numeric[], effort: Effort): Result {
  const listed = [
    ...factors.flatMap(({ result }) => termsOf(result.unit)),
    ...divisors.flatMap(({ result }) => termsOf(result.unit, -1)),
  ];
  const { unit, factor } = productUnit(listed, effort);
  const values = (operands: Numeric[]) => operands.map(({ result }) => exact(result.value));
  const value = values(divisors).reduce(divide, multiply(values(factors).reduce(multiply), factor));
  return { value: rounded(value), unit, samples: fewest([...factors, ...divisors]) };
}

export const ARITHMETIC: Record<string, Op> = {
  ratio: op({}, (inputs, _, effort) => {
    const [a, b] = numbers(inputs, 2);
    return product([a], [b], effort);
  }),

  product: op({}, (inputs, _, effort) => product(numbers(inputs, 2, FACTORS), [], effort)),

  difference: op({}, (inputs, _, effort) => {
    const [a, b] = numbers(inputs, 2);
    const { unit, value } = a.result;
    const difference = subtract(exact(value), valueIn(unit, b, effort));
    return { value: rounded(difference), unit, samples: fewest(inputs) };
  }),

  convert: op({ unit: isUnit }, (inputs, { unit }, effort) => {
    const [a] = numbers(inputs, 1);
    return { value: rounded(valueIn(unit, a, effort)), unit, samples: fewest(inputs) };
  }),

  round: op({ digits: integer(-DIGITS, DIGITS) }, (inputs, { digits }) => {
    const [{ result }] = numbers(inputs, 1);
    const scale = digits < 0 ? fraction(1, 10n ** -digits) : fraction(10n ** digits);
    const whole = nearest(multiply(exact(result.value), scale));
    return { ...result, value: rounded(divide(fraction(whole), scale)) };
  }),

  geomean: op({}, (inputs, _, effort) => {
    const { values } = pool(inputs, effort);
    effort.pay("step", values.length);
    const positive = values.every((x) => x > 0);
    demand(positive, "undefined", "a number is not above 0");
    return {
      value: root(values, 0, values.length, effort),
      unit: unitOf(inputs[0]),
      samples: isSampled(inputs[0]) ? pooledSize(inputs, effort) : fewest(inputs),
    };
  }),
};
