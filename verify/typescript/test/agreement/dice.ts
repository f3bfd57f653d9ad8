/** Seeded choices, which favour the numbers, units and names that auditors get wrong. */

import { hash } from "../../src/format/ids.ts";
import type { Share } from "../../src/ops/op.ts";

const EDGES = [
  ...[0, 1, -1, 0.1, 0.5, 1.5, 2.5, 2.675, 1 / 3, 2, 65504, 65505, 2 ** -24, 1e23],
  ...[2 ** 53, 2 ** 53 + 2, 2 ** 64, 1 + 2 ** -52, 1 - 2 ** -53, 2 ** -1022],
  ...[Number.MIN_VALUE, Number.MAX_VALUE, -Number.MAX_VALUE, 1e154, 1e-162],
];
/** The units of one family convert into each other. */
const FAMILIES = [
  ["ms", "msec", "s", "us", "\u00b5s", "\u03bcs", "ns", "ps", "min", "h", " ms ", "1/kHz", "J/W"],
  ["", "1", "%", "ppm", "ms/s", "bit/B", "percent^2"],
  ["B", "bytes", "KiB", "kB", "Mbit", "EiB", "bits"],
  ["MB/s", "GiB*Hz", "bit*ns^-1", "B / h"],
  ["GFLOPS", "flop/ms", "TFLOP/s"],
  ["mW", "kJ/h", "nJ*MHz"],
  ["ops/s^2", "op*kHz/ms", "op/s^9*ms^7"],
  ["KB"],
  ["J/(kg*K)", "mJ/(kg*K)"],
  ["\u{1f600}/\ufffd", "%*\u{1f600}/\ufffd", "\ufffd^-1*\u{1f600}"],
  ["\ts\u00a0"],
];
const NAMES = ["a", "a/b", "\ufffd", "\u{1f600}", "\u00e9", "e\u0301", "__proto__", "1", "\ufeffa"];
const SHARES: Share[] = [
  [0n, 1n],
  [1n, 1n],
  [1n, 2n],
  [1n, 3n],
  [1n, 20n],
  [1n, 200n],
  [7n, 100n],
  [99n, 100n],
  [2n ** 53n + 1n, 2n ** 54n],
  [2n ** 64n - 2n, 2n ** 64n - 1n],
];

export class Dice {
  readonly #stream = hash.create();

  constructor(seed: string) {
    this.#stream.update(Buffer.from(seed));
  }

  /** From 0 up to, but not, 1. */
  uniform(): number {
    return Number(Buffer.from(this.#stream.xof(8)).readBigUInt64LE() >> 11n) / 2 ** 53;
  }

  chance(probability = 0.5): boolean {
    return this.uniform() < probability;
  }

  between(least: number, most: number): number {
    return least + Math.floor(this.uniform() * (most - least + 1));
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)];
  }

  several<T>(least: number, most: number, make: (index: number) => T): T[] {
    return Array.from({ length: this.between(least, most) }, (_, index) => make(index));
  }

  float(): number {
    return this.floats(1)[0];
  }

  /** Numbers of one style, so that ties, cancellation and overflow all happen. */
  floats(length: number): number[] {
    const style = this.pick([
      () => this.between(1, 6),
      () => this.between(-2, 9),
      () => this.between(1, 9999) / 1000,
      () => this.uniform() * 100,
      () => 1e15 + this.between(0, 9) / 8,
      () => this.uniform() * 2 ** this.between(-1074, 1023),
      () => (this.uniform() - 0.5) * 2 ** this.between(-60, 60),
      () => this.between(1, 9) * Number.MIN_VALUE,
      () => this.pick(EDGES),
    ]);
    return Array.from({ length }, style);
  }

  family(): string[] {
    return this.pick(this.chance() ? FAMILIES.slice(0, 2) : FAMILIES);
  }

  name(): string {
    return this.pick(NAMES);
  }

  share(): Share {
    return this.pick(SHARES);
  }
}
