/**
 * Writes nodes with the values that this auditor derives. So if the other auditor derives anything
 * else, it reports a fault where this one does not.
 */

import { derive, type Entry, newEntry } from "../../src/audit/derive.ts";
import { Effort } from "../../src/format/effort.ts";
import { Fault } from "../../src/format/fault.ts";
import { idOf } from "../../src/format/ids.ts";
import { toNode } from "../../src/format/shapes.ts";
import type { Fields, Id } from "../../src/index.ts";
import { digest, encode, Forge } from "../forge.ts";
import { Dice } from "./dice.ts";

export class Author {
  readonly forge = new Forge();
  readonly dice: Dice;
  /** A careless author also writes reductions that have no derivation. */
  readonly careless: boolean;
  /** The nodes that the next one may have as inputs. */
  visible: Entry[] = [];
  readonly #written = new Map<Id, { entry: Entry; bytes: Uint8Array }>();

  constructor(seed: string) {
    this.dice = new Dice(seed);
    this.careless = this.dice.chance(0.25);
  }

  /** Whether to break a rule here. */
  slips(): boolean {
    return this.careless && this.dice.chance(0.05);
  }

  /** An earlier node that fits, or at times a new one. */
  reuse(fits: (entry: Entry) => boolean, make: () => Entry): Entry {
    const fitting = this.visible.filter((entry) => entry.usable && fits(entry));
    return fitting.length && this.dice.chance(0.7) ? this.dice.pick(fitting) : make();
  }

  repeat(entry: Entry): void {
    this.forge.raw(this.#written.get(entry.node.id)?.bytes as Uint8Array);
  }

  write(kind: string, inputs: Entry[], fields: Fields): Entry {
    const drafted = this.#draft(kind, inputs, fields);
    const id = this.forge.raw(drafted.bytes);
    const { entry } = this.#written.get(id) ?? drafted;
    this.#written.set(id, { entry, bytes: drafted.bytes });
    this.visible.push(entry);
    return entry;
  }

  series(name: string, values: number[], unit: string, inputs: Entry[] = [], source = "measured") {
    const samples = new Uint8Array(Float64Array.from(values).buffer);
    const entry = this.write("observation", inputs, { name, unit, samples, source });
    entry.samples = Float64Array.from(values);
    return entry;
  }

  constant(value: number, unit: string): Entry {
    const fields = { name: this.dice.name(), value, unit, summary: this.dice.chance(0.2) };
    return this.write("observation", [], { ...fields, source: "declared" });
  }

  facts(role: string, facts: Fields, blobs: Fields = {}): Entry {
    return this.write("observation", [], { name: role, role, facts, blobs, source: "declared" });
  }

  /** Undefined if the reduction has no derivation. */
  reduce(op: string, operands: Entry[], params: Fields = {}): Entry | undefined {
    const inputs = [...operands];
    if (this.slips()) {
      const strangers = this.visible.filter(({ node }) => node.shape !== "discard");
      const at = this.dice.between(0, inputs.length - 1);
      inputs.splice(at, this.dice.between(0, 1), this.dice.pick(strangers));
    }
    const { entry } = this.#draft("reduction", inputs, { op, params, value: 0 });
    if (!entry.usable && !this.careless) return undefined;
    const value = entry.result?.value ?? this.dice.pick([1, true, false, "same"]);
    const written = this.write("reduction", inputs, { op, params, value });
    return written.usable ? written : undefined;
  }

  claim(name: string, of: Entry, supports: Entry[] = []): Entry {
    const { value, unit, samples } = of.result ?? { value: 1, unit: "s", samples: 1 };
    const fields = { name, value, unit, samples: BigInt(samples), source: of.source ?? "declared" };
    return this.write("claim", [of, ...supports], fields);
  }

  #draft(kind: string, inputs: Entry[], fields: Fields) {
    const data = { kind, inputs: inputs.map(({ node }) => digest(node.id)), ...fields };
    const bytes = encode(data);
    const entry = newEntry(toNode(idOf(bytes), data), inputs);
    try {
      if (inputs.every(({ usable }) => usable)) derive(entry, new Effort());
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
    }
    return { entry, bytes };
  }
}
