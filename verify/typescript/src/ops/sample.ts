/** Numbers whose statistics share one sorting and one pass of exact sums. */

import type { Effort } from "../format/effort.ts";
import { add, type Exact, exact, fraction, multiply, rounded, subtract, ZERO } from "./exact.ts";
import { once, type Sampled, type Share } from "./op.ts";

/** Numbers in ascending order, which need not all be worked out. */
export interface Ordered {
  readonly length: number;
  at(index: number): number;
}

export class Sample implements Ordered {
  readonly length: number;
  readonly values: Float64Array;
  readonly #effort: Effort;
  #sorted?: Float64Array;
  #sum?: Exact;
  #squares?: Exact;

  constructor(values: Float64Array, effort: Effort) {
    this.length = values.length;
    this.values = values;
    this.#effort = effort;
  }

  at(index: number): number {
    if (!this.#sorted) {
      this.#effort.pay("sample", this.length);
      this.#sorted = this.values.toSorted();
    }
    return this.#sorted[index];
  }

  get sum(): Exact {
    this.#sum ??= this.#total((x) => x);
    return this.#sum;
  }

  get squares(): Exact {
    this.#squares ??= this.#total((x) => multiply(x, x));
    return this.#squares;
  }

  /** In sorted order, neighbours mostly have one exponent, and add as plain integers. */
  #total(term: (x: Exact) => Exact): Exact {
    this.#effort.pay("sample", this.length);
    let total = ZERO;
    let n = 0n;
    let e = 0;
    for (let i = 0; i < this.length; i++) {
      const next = term(exact(this.at(i)));
      if (next.e !== e) {
        this.#effort.pay("sample", 2);
        total = add(total, { n, d: 1n, e });
        n = 0n;
        e = next.e;
      }
      n += next.n;
    }
    return add(total, { n, d: 1n, e });
  }
}

export const sampleOf = once((series: Sampled, effort) => new Sample(series.samples, effort));

/** Q(q) of docs/reductions.md. */
export function quantile(ordered: Ordered, [n, d]: Share): Exact {
  const h = BigInt(ordered.length - 1) * n;
  const index = Number(h / d);
  const low = exact(ordered.at(index));
  if (h % d === 0n) return low;
  return add(low, multiply(fraction(h % d, d), subtract(exact(ordered.at(index + 1)), low)));
}

export const HALF: Share = [1n, 2n];
export const median = (ordered: Ordered): number => rounded(quantile(ordered, HALF));
