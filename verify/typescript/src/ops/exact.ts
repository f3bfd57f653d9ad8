/** Exact rational arithmetic, and the one rounding at its end. */

import { demand } from "../format/fault.ts";

/** n / d × 2ᵉ, with d above 0. Floats have d = 1, so their sums need no common denominator. */
export interface Exact {
  readonly n: bigint;
  readonly d: bigint;
  readonly e: number;
}

export const fraction = (n: bigint | number, d: bigint | number = 1n): Exact => ({
  n: BigInt(n),
  d: BigInt(d),
  e: 0,
});
export const ZERO = fraction(0);
export const ONE = fraction(1);

const view = new DataView(new ArrayBuffer(8));

export function exact(float: number): Exact {
  if (float === 0) return ZERO;
  view.setFloat64(0, float);
  const high = view.getUint32(0);
  const biased = (high >>> 20) & 0x7ff;
  const significand =
    ((high & 0xfffff) + (biased ? 0x100000 : 0)) * 0x100000000 + view.getUint32(4);
  return { n: BigInt(float < 0 ? -significand : significand), d: 1n, e: (biased || 1) - 1075 };
}

export function add(a: Exact, b: Exact): Exact {
  if (!a.n || !b.n) return a.n ? a : b;
  const e = Math.min(a.e, b.e);
  const x = a.e === e ? a.n : a.n << BigInt(a.e - e);
  const y = b.e === e ? b.n : b.n << BigInt(b.e - e);
  if (a.d === b.d) return { n: x + y, d: a.d, e };
  // A long sum over powers of one denominator must not grow with each term.
  if (a.d % b.d === 0n) return { n: x + y * (a.d / b.d), d: a.d, e };
  return { n: x * b.d + y * a.d, d: a.d * b.d, e };
}

export const negate = (a: Exact): Exact => ({ n: -a.n, d: a.d, e: a.e });
export const abs = (a: Exact): Exact => (a.n < 0 ? negate(a) : a);
export const subtract = (a: Exact, b: Exact): Exact => add(a, negate(b));
export const multiply = (a: Exact, b: Exact): Exact => ({
  n: a.n * b.n,
  d: a.d * b.d,
  e: a.e + b.e,
});

export function divide(a: Exact, b: Exact): Exact {
  demand(b.n, "undefined", "it divides by zero");
  const sign = b.n < 0 ? -1n : 1n;
  return { n: sign * a.n * b.d, d: sign * a.d * b.n, e: a.e - b.e };
}

export function compare(a: Exact, b: Exact): number {
  const { n } = subtract(a, b);
  return n < 0 ? -1 : n > 0 ? 1 : 0;
}
export const below = (a: Exact, b: Exact): boolean => compare(a, b) < 0;
export const above = (a: Exact, b: Exact): boolean => compare(a, b) > 0;
export const min = (a: Exact, b: Exact): Exact => (below(b, a) ? b : a);
export const max = (a: Exact, b: Exact): Exact => (above(b, a) ? b : a);

export function bitLength(positive: bigint): number {
  const hex = positive.toString(16);
  return 4 * hex.length + 28 - Math.clz32(Number.parseInt(hex[0], 16));
}

/** How many times dearer it is to work with this number than with a float. */
export const weight = ({ n, d }: Exact): number => 1 + (bitLength(n * n * d * d + 1n) / 1000) ** 2;

/** The numerator and denominator of a × 2^shift. */
function integers(a: Exact, shift = 0): [bigint, bigint] {
  const e = a.e + shift;
  return e < 0 ? [a.n, a.d << BigInt(-e)] : [a.n << BigInt(e), a.d];
}

/** The whole part of a number that is not negative. */
export function floor(a: Exact): bigint {
  const [n, d] = integers(a);
  return n / d;
}

/** The nearest integer, ties to even. */
export function nearest(a: Exact): bigint {
  if (a.n < 0) return -nearest(negate(a));
  const [n, d] = integers(a);
  const whole = n / d;
  const twice = 2n * (n - whole * d);
  return twice > d || (twice === d && whole & 1n) ? whole + 1n : whole;
}

/** ⌊log₂ a⌋, for a above 0. */
function magnitude(a: Exact): number {
  const guess = bitLength(a.n) - bitLength(a.d) + a.e;
  const [n, d] = integers(a, -guess);
  return n < d ? guess - 1 : guess;
}

/** The nearest float, ties to even. */
export function rounded(a: Exact): number {
  if (a.n <= 0) return a.n ? 0 - rounded(negate(a)) : 0;
  const unit = Math.max(magnitude(a) - 52, -1074);
  demand(unit <= 971, "undefined", "the result overflows");
  // A significand that rounds up to 2⁵³ carries into the exponent, as it should.
  const float = fromBits((BigInt(unit + 1074) << 52n) + nearest({ n: a.n, d: a.d, e: a.e - unit }));
  demand(float < Infinity, "undefined", "the result overflows");
  return float;
}

export function fromBits(bits: bigint): number {
  view.setBigUint64(0, bits);
  return view.getFloat64(0);
}

export function toBits(float: number): bigint {
  view.setFloat64(0, float);
  return view.getBigUint64(0);
}

/** The float nearest to √a. */
export function squareRoot(a: Exact): number {
  if (!a.n) return 0;
  const shift = 56 - (magnitude(a) >> 1);
  const [n, d] = integers(a, 2 * shift);
  const square = n / d;
  // Newton's steps come down to the whole root from above.
  let root = BigInt(Math.ceil(Math.sqrt(Number(square)))) + 1024n;
  while (root * root > square) root = (root + square / root) >> 1n;
  // The root has 57 bits. One more, set if anything remains, decides a tie correctly.
  return rounded({ n: 2n * root + (root * root * d === n ? 0n : 1n), d: 1n, e: -shift - 1 });
}
