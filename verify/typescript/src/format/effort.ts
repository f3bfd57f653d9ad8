/** The limit on work (docs/scale.md). The unit of effort is about a microsecond. */

import { Halt } from "./fault.ts";

const START = 10_000_000;
const EARNED_BY_BYTE = 1;
const USUAL_GROWTH = 4;

/** What one of each thing costs. */
const PRICES = {
  /** A byte that is inflated or hashed. */
  byte: 0.03,
  /** A decoded value. Maps and arrays are dear because of the memory that they keep. */
  item: 0.5,
  container: 3,
  node: 15,
  /** One step of a walk over nodes, seals or floats. */
  step: 0.1,
  /** A sample that is sorted, summed exactly, or multiplied into a wide product. */
  sample: 0.25,
  /** A few operations on exact numbers of ordinary size. */
  exact: 2,
};

export class Effort {
  #left = START;
  #earnedByByte = EARNED_BY_BYTE;
  readonly #scale: number;

  constructor(scale = 1) {
    this.#scale = scale;
  }

  /** A zip earns at once and by its own size, since a small one can hold any number of bytes. */
  static forZip(bytes: number, scale?: number): Effort {
    const effort = new Effort(scale);
    effort.earn(bytes * USUAL_GROWTH);
    effort.#earnedByByte = 0;
    return effort;
  }

  earn(bytes: number): void {
    this.#left += bytes * this.#earnedByByte;
  }

  pay(what: keyof typeof PRICES, count = 1): void {
    this.#left -= (PRICES[what] * count) / this.#scale;
    if (this.#left >= 0) return;
    throw new Halt(
      "too-costly",
      "the ledger asks for more work than its size allows; if you trust it, allow more effort",
    );
  }
}
