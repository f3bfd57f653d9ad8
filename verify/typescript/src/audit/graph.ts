/** The nodes of an audit, each checked as it is added (steps 5 to 7). */

import type { Effort } from "../format/effort.ts";
import { decode, salvage } from "../format/encoding.ts";
import { type Code, Fault, quoted } from "../format/fault.ts";
import { Blobs, checkSize, type Read, toSamples } from "../format/files.ts";
import { isBytes, isName } from "../format/guards.ts";
import type { Id, Node } from "../format/nodes.ts";
import { toNode } from "../format/shapes.ts";
import { Incomplete } from "../ops/op.ts";
import { checkInputs, derive, differences, type Entry, newEntry } from "./derive.ts";
import type { Findings } from "./findings.ts";

export class Graph {
  /** The nodes that have a shape, each after its inputs. */
  readonly entries = new Map<Id, Entry>();
  /** The names of the claims that have a fault or rest on one. */
  readonly lost = new Set<string>();
  readonly blobs: Blobs;
  /** False once a seal could not be read, since any input may have been in it. */
  expectsInputs = true;
  readonly #shapeless = new Set<Id>();
  readonly #effort: Effort;
  readonly #findings: Findings;

  constructor(read: Read, effort: Effort, findings: Findings) {
    this.blobs = new Blobs(read, effort);
    this.#effort = effort;
    this.#findings = findings;
  }

  /** Step 5, as far as it needs no other file. */
  parse(id: Id, bytes: Uint8Array, file: string | null): Node | undefined {
    if (this.#shapeless.has(id)) return undefined;
    try {
      return toNode(id, decode(bytes, this.#effort));
    } catch (error) {
      this.#findings.caught(error, file, id);
      this.#shapeless.add(id);
      const { kind, name } = salvage(bytes, this.#effort);
      if (kind === "claim" && isName(name)) this.lost.add(name);
      return undefined;
    }
  }

  /** Step 6, for one occurrence of a node. */
  checkPresent(entry: Entry, isEarlier: (input: Entry) => boolean, file: string | null): void {
    if (entry.inputs.length === entry.node.inputs.length && entry.inputs.every(isEarlier)) return;
    const missing = entry.node.inputs.find((id) => {
      const input = this.entries.get(id);
      return input ? !isEarlier(input) : !this.#shapeless.has(id);
    });
    if (missing === undefined) return;
    this.#spoil(entry);
    if (!this.expectsInputs) return;
    this.#report(entry, "missing-input", `its input ${missing} does not stand before it`, file);
  }

  /** The rest of step 5, and step 7. It gives a promise only if it has blobs to read. */
  add(node: Node, file: string | null): Entry | Promise<Entry> {
    const inputs = node.inputs.map((input) => this.entries.get(input));
    const entry = newEntry(node, inputs);
    // Each id is then kept once, however many nodes name it.
    for (const [i, input] of inputs.entries()) if (input) node.inputs[i] = input.node.id;
    this.entries.set(node.id, entry);
    if (inputs.some((input) => !input || input.spoiled)) this.#spoil(entry);
    try {
      checkInputs(node, inputs);
      if (node.shape === "series") {
        checkSize(node);
        if (!isBytes(node.samples)) return this.#addWithBlobs(entry, file);
        entry.samples = toSamples(node.samples);
      }
      if (node.shape === "facts" && Object.keys(node.blobs).length) {
        return this.#addWithBlobs(entry, file);
      }
      this.#derive(entry, file);
    } catch (error) {
      this.#failed(entry, error, file);
    }
    return entry;
  }

  async #addWithBlobs(entry: Entry, file: string | null): Promise<Entry> {
    const { node } = entry;
    for (const blob of node.shape === "facts" ? Object.values(node.blobs) : []) {
      await this.blobs.check(blob).catch((error) => this.#failed(entry, error, file));
    }
    try {
      if (node.shape === "series" && !isBytes(node.samples)) {
        entry.samples = await this.blobs.samples(node.samples);
      }
      this.#derive(entry, file);
    } catch (error) {
      this.#failed(entry, error, file);
    }
    return entry;
  }

  #derive(entry: Entry, file: string | null): void {
    derive(entry, this.#effort);
    for (const [code, message] of differences(entry)) this.#report(entry, code, message, file);
  }

  #failed(entry: Entry, error: unknown, file: string | null): void {
    if (error instanceof Fault) this.#report(entry, error.code, error.message, file);
    else if (!(error instanceof Incomplete)) throw error;
  }

  #report(entry: Entry, code: Code, message: string, file: string | null): void {
    this.#effort.pay("node");
    this.#findings.add(code, `${described(entry.node)}: ${message}`, file, entry.node.id);
    if (code !== "unknown-op") this.#spoil(entry);
  }

  #spoil(entry: Entry): void {
    const { node } = entry;
    entry.spoiled = true;
    if (node.shape === "claim" || node.shape === "unmeasured") this.lost.add(node.name);
  }
}

export function described(node: Node): string {
  if (node.shape === "discard") return "a discard";
  if (node.shape === "reduction") return `the ${quoted(node.op)} reduction`;
  return `${node.shape === "unmeasured" ? "claim" : node.shape} ${quoted(node.name)}`;
}
