/** What units mean (docs/reductions.md, "Units"). */

import type { Effort } from "../format/effort.ts";
import { demand, fail, quoted } from "../format/fault.ts";
import { isUnit, type Term, terms } from "../format/terms.ts";
import { type Exact, ONE } from "./exact.ts";

/** Every factor in the table is 2ᵃ 3ᵇ 5ᶜ, so it is kept as [a, b, c]. */
type Factor = [number, number, number];
interface Meaning {
  factor: Factor;
  dimension: Term[];
}

const TABLE = new Map<string, Meaning>();
const ten = (power: number): Factor => [power, 0, power];
const LARGE = { k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const ENERGY = { n: -9, u: -6, m: -3, k: 3, M: 6 };

function define(symbols: string, dimension: string, factor = ten(0), prefixes = {}): void {
  const base = dimension ? (terms(dimension) as Term[]) : [];
  const [a, b, c] = factor;
  for (const symbol of symbols.split(" ")) {
    for (const [prefix, power] of Object.entries<number>({ "": 0, ...prefixes })) {
      TABLE.set(prefix + symbol, { factor: [a + power, b, c + power], dimension: base });
    }
  }
}

define("1", "");
define("% percent", "", ten(-2));
define("ppm", "", ten(-6));
define("ps picosecond picoseconds", "s", ten(-12));
define("ns nsec nanosecond nanoseconds", "s", ten(-9));
define("us \u00b5s \u03bcs usec microsecond microseconds", "s", ten(-6));
define("ms msec millisecond milliseconds", "s", ten(-3));
define("s sec second seconds", "s");
define("min minute minutes", "s", [2, 1, 1]);
define("h hour hours", "s", [4, 2, 2]);
define("B", "B", ten(0), LARGE);
define("byte bytes", "B");
define("bit", "B", [-3, 0, 0], LARGE);
define("bits", "B", [-3, 0, 0]);
for (const [i, prefix] of [..."KMGTPE"].entries()) define(`${prefix}iB`, "B", [10 * i + 10, 0, 0]);
define("FLOP", "FLOP", ten(0), LARGE);
define("flop", "FLOP");
define("FLOPS", "FLOP/s", ten(0), LARGE);
define("Hz", "s^-1", ten(0), LARGE);
define("op ops", "op");
define("J", "J", ten(0), ENERGY);
define("W", "J/s", ten(0), ENERGY);

const meaning = (symbol: string): Meaning =>
  TABLE.get(symbol) ?? { factor: ten(0), dimension: [{ symbol, power: 1 }] };

/** The terms of a valid unit, with their powers times `sign`. */
export const termsOf = (unit: string, sign = 1): Term[] =>
  (terms(unit) as Term[]).map(({ symbol, power }) => ({ symbol, power: sign * power }));

/** The factor of a product of terms, or undefined if the product has a dimension. */
function pureFactor(listed: Term[], effort: Effort): Factor | undefined {
  effort.pay("exact", listed.length);
  const total = ten(0);
  const powers = new Map<string, number>();
  for (const { symbol, power } of listed) {
    const { factor, dimension } = meaning(symbol);
    for (const i of [0, 1, 2]) total[i] += power * factor[i];
    for (const base of dimension) {
      powers.set(base.symbol, (powers.get(base.symbol) ?? 0) + power * base.power);
    }
  }
  return [...powers.values()].some(Boolean) ? undefined : total;
}

function toExact([e, threes, fives]: Factor, effort: Effort): Exact {
  // The price covers what an op then does with a number of this size.
  effort.pay("exact", ((Math.abs(threes) + Math.abs(fives)) / 30) ** 1.5);
  const part = (sign: number) =>
    3n ** BigInt(Math.max(0, sign * threes)) * 5n ** BigInt(Math.max(0, sign * fives));
  return { n: part(1), d: part(-1), e };
}

const between = (from: string, to: string, effort: Effort) =>
  pureFactor([...termsOf(from), ...termsOf(to, -1)], effort);

export const isSameUnit = (a: string, b: string, effort: Effort): boolean =>
  a === b || between(a, b, effort)?.some(Boolean) === false;

/** What a value in `from` is multiplied by, to be in `to`. */
export function conversion(from: string, to: string, effort: Effort): Exact {
  if (from === to) return ONE;
  const factor = between(from, to, effort);
  if (!factor) fail("unit-mismatch", `${quoted(from)} does not convert to ${quoted(to)}`);
  return toExact(factor, effort);
}

/** The unit of a product, and what its value is multiplied by ("Products"). */
export function productUnit(listed: Term[], effort: Effort): { unit: string; factor: Exact } {
  const unit = pureFactor(listed, effort) ? "" : spell(merged(listed));
  demand(isUnit(unit), "unit-mismatch", "the product's unit cannot be written");
  const factor = pureFactor([...listed, ...termsOf(unit, -1)], effort) as Factor;
  return { unit, factor: toExact(factor, effort) };
}

function merged(listed: Term[]): Term[] {
  const firsts = new Map<string, Term>();
  for (const { symbol, power } of listed) {
    const { dimension } = meaning(symbol);
    if (!dimension.length) continue;
    const key = JSON.stringify(dimension);
    const first = firsts.get(key) ?? { symbol, power: 0 };
    first.power += power;
    firsts.set(key, first);
  }
  return [...firsts.values()];
}

function spell(listed: Term[]): string {
  const side = (sign: number) =>
    listed
      .filter(({ power }) => sign * power > 0)
      .map(({ symbol, power }) => (sign * power === 1 ? symbol : `${symbol}^${sign * power}`));
  return [side(1).join("*") || "1", ...side(-1)].join("/");
}
