/** Writes archives in memory, honest or not. */

import { hexToBytes } from "@noble/hashes/utils.js";
import { blobPath, hash, idOf, sealPath } from "../src/format/ids.ts";
import { audit, type Data, type Fields, type Id, type Options, type Value } from "../src/index.ts";

export type Files = Map<string, Uint8Array>;

export const digest = (id: Id) => hexToBytes(id.slice(-64));

function head(major: number, argument: bigint | number): Buffer {
  const number = BigInt(argument);
  if (number < 24) return Buffer.of((major << 5) | Number(number));
  const step = [8n, 16n, 32n, 64n].findIndex((bits) => number >> bits === 0n);
  const bytes = Buffer.from(number.toString(16).padStart(2 << step, "0"), "hex");
  return Buffer.concat([Buffer.of((major << 5) | (24 + step)), bytes]);
}

const HALVES = new Map(
  Array.from({ length: 31 << 10 }, (_, bits) => {
    const [exponent, fraction] = [bits >> 10, bits & 1023];
    return [(exponent ? (1024 + fraction) * 2 ** (exponent - 1) : fraction) / 2 ** 24, bits];
  }),
);

function float(value: number): Buffer {
  const half = HALVES.get(Math.abs(value));
  if (half !== undefined) return Buffer.of(0xf9, (half >> 8) | (value < 0 ? 128 : 0), half & 255);
  const isSingle = Math.fround(value) === value;
  const bytes = Buffer.alloc(isSingle ? 5 : 9, isSingle ? 0xfa : 0xfb);
  bytes[isSingle ? "writeFloatBE" : "writeDoubleBE"](value, 1);
  return bytes;
}

export function encode(data: Data): Buffer {
  if (data === null || typeof data === "boolean") {
    return Buffer.of(data === null ? 0xf6 : data ? 0xf5 : 0xf4);
  }
  if (typeof data === "bigint") return data < 0 ? head(1, -1n - data) : head(0, data);
  if (typeof data === "number") return float(data);
  if (typeof data === "string") {
    return Buffer.concat([head(3, Buffer.byteLength(data)), Buffer.from(data)]);
  }
  if (data instanceof Uint8Array) return Buffer.concat([head(2, data.length), data]);
  if (Array.isArray(data)) return Buffer.concat([head(4, data.length), ...data.map(encode)]);
  const pairs = Object.entries(data).map((pair) => pair.map(encode));
  pairs.sort((a, b) => Buffer.compare(a[0], b[0]));
  return Buffer.concat([head(5, pairs.length), ...pairs.flat()]);
}

export class Forge {
  readonly files: Files = new Map();
  /** The encoded nodes since the last seal. */
  pending: Uint8Array[] = [];
  head?: Id;

  raw(bytes: Uint8Array): Id {
    this.pending.push(bytes);
    return idOf(bytes);
  }

  node(kind: string, inputs: Id[], fields: Fields): Id {
    return this.raw(encode({ kind, inputs: inputs.map(digest), ...fields }));
  }

  blob(bytes: Uint8Array): Fields {
    this.files.set(blobPath(idOf(bytes)), bytes);
    return { hash: hash(bytes), size: BigInt(bytes.length) };
  }

  series(name: string, values: ArrayLike<number>, unit = "ms", inputs: Id[] = [], more = {}): Id {
    const bytes = new Uint8Array(Float64Array.from(values).buffer);
    const samples = bytes.length > 1 << 20 ? this.blob(bytes) : bytes;
    return this.node("observation", inputs, { name, unit, samples, source: "measured", ...more });
  }

  constant(name: string, value: number, unit = "", summary = false): Id {
    return this.node("observation", [], { name, value, unit, summary, source: "declared" });
  }

  facts(role: string, facts: Fields, blobs: Fields = {}): Id {
    return this.node("observation", [], { name: role, role, facts, blobs, source: "declared" });
  }

  reduction(op: string, inputs: Id[], value: Value, params: Fields = {}): Id {
    return this.node("reduction", inputs, { op, params, value });
  }

  claim(
    name: string,
    inputs: Id[],
    value: Value,
    unit: string,
    samples: number,
    source = "measured",
  ) {
    return this.node("claim", inputs, { name, value, unit, samples: BigInt(samples), source });
  }

  seal(parents = this.head ? [this.head] : [], more: Fields = {}): Id {
    const root = encode({
      kind: "root",
      inputs: parents.toSorted().map(digest),
      format: 1n,
      size: BigInt(this.pending.length),
      nodes: hash(Buffer.concat(this.pending.map((bytes) => hash(bytes)))),
      ...more,
    });
    return this.sealWith(root);
  }

  sealWith(root: Uint8Array): Id {
    this.head = idOf(root);
    this.files.set(sealPath(this.head), Buffer.concat([root, ...this.pending].map(encode)));
    this.files.set("root.json", Buffer.from(`{"format": 1, "root": "${this.head}"}\n`));
    this.pending = [];
    return this.head;
  }
}

export const auditFiles = (files: Files, options: Options = {}) =>
  audit((path) => files.get(path), { paths: files.keys(), ...options });
