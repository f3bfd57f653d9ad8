/** The occurrences of each name that nothing supersedes (docs/format.md, "Current claims"). */

import type { Effort } from "../format/effort.ts";
import { type Place, reaches } from "./history.ts";

export class Latest<T> {
  readonly #names = new Map<string, { node: T; place: Place }[]>();
  readonly #effort: Effort;

  constructor(effort: Effort) {
    this.#effort = effort;
  }

  /** Occurrences must come in their order within a seal, and parents' before children's. */
  add(name: string, node: T, place: Place): void {
    const earlier = this.#names.get(name) ?? [];
    const kept = earlier.filter((other) => !reaches(place, other.place, this.#effort));
    kept.push({ node, place });
    this.#names.set(name, kept);
  }

  names(): string[] {
    return [...this.#names.keys()];
  }

  of(name: string): Set<T> {
    const occurrences = this.#names.get(name) ?? [];
    this.#effort.pay("step", occurrences.length);
    return new Set(occurrences.map(({ node }) => node));
  }
}
