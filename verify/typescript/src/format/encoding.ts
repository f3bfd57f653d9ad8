/**
 * Deterministic CBOR (docs/format.md, "Encoding").
 *
 * General decoders accept many encodings of a value, and give 1 and 1.0 as the same number. This
 * one accepts exactly the bytes that the format allows.
 */

import type { Effort } from "./effort.ts";
import { demand, Fault, fail } from "./fault.ts";
import { DEPTH } from "./limits.ts";
import type { Data, Fields } from "./nodes.ts";

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const scratch = new DataView(new ArrayBuffer(8));
const LEAST_BY_WIDTH = [24, 2 ** 8, 2 ** 16, 2 ** 32];
/** Maps inherit nothing, so `__proto__` and `constructor` are keys like any other. */
const NOTHING = Object.freeze(Object.create(null));
const SHORT = 64;
const SLOTS = 4096;
/** Short ASCII texts, by a hash of their bytes. Keys and names recur, and can share one string. */
const recent: string[] = new Array(SLOTS).fill("");

export function decode(bytes: Uint8Array, effort: Effort): Data {
  const decoder = new Decoder(bytes, effort);
  const data = decoder.item(1);
  demand(decoder.at === bytes.length, "bad-encoding", "bytes follow the node");
  return data;
}

/** The fields that stand before a node's first fault, to say what was lost with it. */
export function salvage(bytes: Uint8Array, effort: Effort): Fields {
  const decoder = new Decoder(bytes, effort);
  try {
    decoder.item(1);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
  }
  return decoder.outermost;
}

class Decoder {
  at = 0;
  outermost: Fields = NOTHING;
  readonly bytes: Uint8Array;
  readonly effort: Effort;

  constructor(bytes: Uint8Array, effort: Effort) {
    this.bytes = bytes;
    this.effort = effort;
  }

  item(depth: number): Data {
    this.effort.pay("item");
    const first = this.bytes[this.skip(1)];
    const major = first >> 5;
    if (major === 7) return this.simple(first & 31);
    demand(major !== 6, "bad-encoding", "it has a tag");
    const argument = this.argument(first & 31);
    if (major < 2) {
      const whole = (first & 31) === 27 ? scratch.getBigUint64(0) : BigInt(argument);
      return major === 0 ? whole : -1n - whole;
    }
    if (major === 2) return this.bytes.subarray(this.skip(argument), this.at);
    if (major === 3) return this.text(argument);
    demand(depth <= DEPTH, "bad-encoding", "it is nested too deeply");
    this.effort.pay("container");
    if (major === 5) return this.map(argument, depth);
    const items: Data[] = [];
    while (items.length < argument) items.push(this.item(depth + 1));
    return items;
  }

  /** Moves past `count` bytes, and gives the position of the first. */
  skip(count: number): number {
    demand(count <= this.bytes.length - this.at, "bad-encoding", "it is cut short");
    this.at += count;
    return this.at - count;
  }

  /** Reads a big-endian number, and leaves its bytes in `scratch`. */
  load(width: number): number {
    const start = this.skip(width);
    let number = 0;
    for (let i = 0; i < width; i++) {
      scratch.setUint8(i, this.bytes[start + i]);
      number = number * 256 + this.bytes[start + i];
    }
    return number;
  }

  argument(info: number): number {
    if (info < 24) return info;
    demand(info < 28, "bad-encoding", "a length is not definite");
    const number = this.load(1 << (info - 24));
    demand(number >= LEAST_BY_WIDTH[info - 24], "bad-encoding", "a number has a shorter form");
    return number;
  }

  text(length: number): string {
    const start = this.skip(length);
    if (length > SHORT) return this.utf8(start);
    let slot = 0;
    for (let i = start; i < this.at; i++) slot = (slot * 31 + this.bytes[i]) & (SLOTS - 1);
    const known = recent[slot];
    let same = known.length === length;
    for (let i = 0; same && i < length; i++) same = known.charCodeAt(i) === this.bytes[start + i];
    if (same) return known;
    const text = this.utf8(start);
    if (text.length === length) recent[slot] = text;
    return text;
  }

  utf8(start: number): string {
    try {
      return utf8.decode(this.bytes.subarray(start, this.at));
    } catch {
      fail("bad-encoding", "a text is not UTF-8");
    }
  }

  map(size: number, depth: number): Fields {
    const fields: Fields = Object.create(NOTHING);
    if (depth === 1) this.outermost = fields;
    for (let i = 0, previous = -1; i < size; i++) {
      const start = this.at;
      const key = this.item(depth + 1);
      demand(typeof key === "string", "bad-encoding", "a key is not text");
      demand(
        previous < 0 || this.follows(previous, start),
        "bad-encoding",
        "keys are out of order",
      );
      previous = start;
      fields[key] = this.item(depth + 1);
    }
    return fields;
  }

  /** Whether the key just read, from `start`, sorts after the one at `previous`. */
  follows(previous: number, start: number): boolean {
    for (let i = 0; start + i < this.at; i++) {
      const difference = this.bytes[start + i] - this.bytes[previous + i];
      if (difference) return difference > 0;
    }
    return false;
  }

  simple(info: number): boolean | null | number {
    if (info === 20 || info === 21) return info === 21;
    if (info === 22) return null;
    demand(info >= 25 && info <= 27, "bad-encoding", "it has a value of no allowed type");
    const bits = this.load(1 << (info - 24));
    const value =
      info === 25 ? fromHalf(bits) : info === 26 ? scratch.getFloat32(0) : scratch.getFloat64(0);
    demand(isPlainFloat(value), "bad-encoding", "it has NaN, an infinity or −0.0");
    const shorter = info === 26 ? fitsHalf(value) : info === 27 && Math.fround(value) === value;
    demand(!shorter, "bad-encoding", "a float has a shorter form");
    return value;
  }
}

export const isPlainFloat = (value: number): boolean =>
  Number.isFinite(value) && !Object.is(value, -0);

function fromHalf(bits: number): number {
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  if (exponent === 31) return NaN;
  const steps = exponent ? (1024 + fraction) * (1 << (exponent - 1)) : fraction;
  return (bits >> 15 ? -steps : steps) / (1 << 24);
}

/** A float16 is a multiple of 2⁻²⁴ with at most 11 significant bits. */
function fitsHalf(value: number): boolean {
  let steps = Math.abs(value) * (1 << 24);
  while (steps >= 2048) steps /= 2;
  return Math.abs(value) <= 65504 && Number.isInteger(steps);
}
