/** Seals and blobs: that each file is the one that its hash names. */

import type { Effort } from "./effort.ts";
import { isPlainFloat } from "./encoding.ts";
import { demand, Fault, fail, Halt } from "./fault.ts";
import { isBytes } from "./guards.ts";
import { blobPath, idOf } from "./ids.ts";
import { INLINE_BYTES, NODE_BYTES, SAMPLES, SEAL_BYTES } from "./limits.ts";
import type { Blob, Id, Series } from "./nodes.ts";

/**
 * Gives the bytes at a path such as `root.json` or `seals/ab/ab….cbor`, or undefined if there is
 * no such file. If it throws, the audit ends with the unjudged finding `storage`.
 */
export type Read = (path: string) => Uint8Array | undefined | Promise<Uint8Array | undefined>;

const LFS = "version https://git-lfs.github.com/spec/";

export function refuseLfs(bytes: Uint8Array): void {
  const start = String.fromCharCode(...bytes.subarray(0, LFS.length));
  demand(start !== LFS, "lfs-pointer", "a Git LFS pointer stands for the file: run `git lfs pull`");
}

export async function readFile(read: Read, path: string): Promise<Uint8Array | undefined> {
  try {
    const bytes = await read(path);
    // A view, because the slices of a subclass such as Node's Buffer are slow to make.
    return bytes && new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
  } catch (error) {
    if (error instanceof Fault || error instanceof Halt) throw error;
    throw new Halt("storage", `${path} could not be read: ${error}`);
  }
}

/** Splits a seal into the byte strings that hold its nodes. */
export class Frames {
  #at = 0;
  readonly #bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    refuseLfs(bytes);
    demand(bytes.length <= SEAL_BYTES, "too-large", "the seal is over 64 MiB");
    this.#bytes = bytes;
  }

  get ended(): boolean {
    return this.#at === this.#bytes.length;
  }

  next(): Uint8Array {
    const info = this.#take(1)[0] - 0x40;
    demand(info >= 0 && info < 27, "seal-framing", "the seal is not a sequence of byte strings");
    let length = info;
    if (info >= 24) {
      const width = 1 << (info - 24);
      length = this.#take(width).reduce((number, byte) => number * 256 + byte, 0);
      const shortest = length >= (width === 1 ? 24 : 16 ** width);
      demand(shortest, "seal-framing", "a length in the seal has a shorter form");
    }
    demand(length <= NODE_BYTES, "too-large", "a node is over 4 MiB");
    return this.#take(length);
  }

  #take(count: number): Uint8Array {
    demand(count <= this.#bytes.length - this.#at, "seal-truncated", "the seal is cut short");
    this.#at += count;
    return this.#bytes.subarray(this.#at - count, this.#at);
  }
}

/** Reads and hashes each blob once, however many nodes name it. */
export class Blobs {
  readonly #sizes = new Map<Id, number | Fault>();
  readonly #samples = new Map<Id, Float64Array>();
  readonly #read: Read;
  readonly #effort: Effort;

  constructor(read: Read, effort: Effort) {
    this.#read = read;
    this.#effort = effort;
  }

  /** Of each blob that a node has named. */
  get hashes(): Id[] {
    return [...this.#sizes.keys()];
  }

  async check(blob: Blob): Promise<void> {
    if (!this.#sizes.has(blob.hash)) await this.#load(blob.hash);
    const size = this.#sizes.get(blob.hash);
    if (size instanceof Fault) throw size;
    demand(size === Number(blob.size), "blob-hash", `${blobPath(blob.hash)} has another size`);
  }

  async samples(blob: Blob): Promise<Float64Array> {
    const known = this.#samples.get(blob.hash);
    const skip = known || this.#sizes.get(blob.hash) instanceof Fault;
    const bytes = skip ? undefined : await this.#load(blob.hash);
    await this.check(blob);
    const samples = known ?? toSamples(bytes as Uint8Array);
    this.#samples.set(blob.hash, samples);
    return samples;
  }

  async #load(hash: Id): Promise<Uint8Array | undefined> {
    const path = blobPath(hash);
    try {
      const bytes =
        (await readFile(this.#read, path)) ?? fail("blob-missing", `${path} is missing`);
      if (!this.#sizes.has(hash)) this.#effort.earn(bytes.length);
      this.#effort.pay("byte", bytes.length);
      if (idOf(bytes) !== hash) {
        refuseLfs(bytes);
        fail("blob-hash", `${path} does not have the hash that names it`);
      }
      this.#sizes.set(hash, bytes.length);
      return bytes;
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      this.#sizes.set(hash, error);
      return undefined;
    }
  }
}

export function checkSize({ samples }: Series): void {
  const size = isBytes(samples) ? BigInt(samples.length) : samples.size;
  demand(size > 0 && size % 8n === 0n, "bad-samples", "its samples are not one or more float64");
  demand(size <= 8 * SAMPLES, "too-large", "it has over 2²⁷ samples");
  const placed = size <= INLINE_BYTES === isBytes(samples);
  demand(placed, "bad-samples", "samples belong in a blob if, and only if, they are over 1 MiB");
}

export function toSamples(bytes: Uint8Array): Float64Array {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const samples = new Float64Array(bytes.length / 8);
  for (let i = 0; i < samples.length; i++) {
    samples[i] = view.getFloat64(8 * i, true);
    demand(isPlainFloat(samples[i]), "bad-samples", "a sample is NaN, infinite or −0.0");
  }
  return samples;
}
