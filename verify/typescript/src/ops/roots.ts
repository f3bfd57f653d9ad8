/**
 * The n-th root of a product of floats, rounded once.
 *
 * The exact product of a million floats is too large to form. So it is cut to a fixed width, and
 * compared with the n-th powers of the midpoints between floats. Where the cutting leaves a
 * comparison in doubt, the width is doubled. That ends, because a midpoint has a bit more than
 * any float, and so its n-th power is never a product of n floats or fewer.
 */

import type { Effort } from "../format/effort.ts";
import { add, bitLength, type Exact, exact, fromBits, rounded, toBits } from "./exact.ts";

const GREATEST = toBits(Number.MAX_VALUE);

/** Arithmetic on numbers whose `n` has exactly `width` bits. Each product is rounded down. */
class Wide {
  readonly width: number;
  readonly #shift: bigint;
  readonly #carry: bigint;

  constructor(width: number) {
    this.width = width;
    this.#shift = BigInt(width);
    this.#carry = 1n << BigInt(2 * width - 1);
  }

  from({ n, e }: Exact): Exact {
    const shift = this.width - (n >> 52n === 1n ? 53 : bitLength(n));
    return { n: n << BigInt(shift), d: 1n, e: e - shift };
  }

  times(a: Exact, b: Exact): Exact {
    const n = a.n * b.n;
    const e = a.e + b.e + this.width;
    return n < this.#carry
      ? { n: n >> (this.#shift - 1n), d: 1n, e: e - 1 }
      : { n: n >> this.#shift, d: 1n, e };
  }

  power(base: Exact, exponent: number): Exact {
    if (exponent === 1) return base;
    const half = this.power(base, exponent >> 1);
    const square = this.times(half, half);
    return exponent & 1 ? this.times(square, base) : square;
  }
}

/** (2^shift × Π factors)^(1/degree), for at most `degree` factors above 0. */
export function root(factors: ArrayLike<number>, shift: number, degree: number, effort: Effort) {
  for (let width = 128; ; width *= 2) {
    effort.pay("sample", (2 * factors.length + 200) * (width / 128) ** 2);
    const wide = new Wide(width);
    let product = wide.from(exact(factors[0]));
    for (let i = 1; i < factors.length; i++) {
      product = wide.times(product, wide.from(exact(factors[i])));
    }
    const found = search({ ...product, e: product.e + shift }, degree, wide);
    if (found !== undefined) return found;
  }
}

function search(product: Exact, degree: number, wide: Wide): number | undefined {
  // Each side is low by under `degree` roundings, each of at most two units in its last place.
  const doubt = 8n * BigInt(degree);

  /** Whether the root lies above the midpoint between this float and the next. */
  function isPast(bits: bigint): boolean | undefined {
    if (bits === GREATEST) return false;
    const { n, e } = add(exact(fromBits(bits)), exact(fromBits(bits + 1n)));
    const power = wide.power(wide.from({ n, d: 1n, e: e - 1 }), degree);
    if (Math.abs(product.e - power.e) > 1) return product.e > power.e;
    const difference = add(product, { ...power, n: -power.n }).n;
    return -doubt <= difference && difference <= doubt ? undefined : difference > 0;
  }

  let bits = toBits(estimate(product, degree, wide.width));
  while (isPast(bits)) bits++;
  while (isPast(bits - 1n) === false) bits--;
  return isPast(bits) === false && isPast(bits - 1n) ? fromBits(bits) : undefined;
}

/** A float within a few steps of the root. */
function estimate({ n, e }: Exact, degree: number, width: number): number {
  const exponent = e + width;
  const whole = Math.floor(exponent / degree);
  const lead = Number(n >> BigInt(width - 53)) / 2 ** 53;
  const rest = exact(
    (1 - 2 ** -50) * 2 ** ((exponent - whole * degree + Math.log2(lead)) / degree),
  );
  return rounded({ ...rest, e: rest.e + whole });
}
