/** The shapes of nodes (docs/format.md, "Nodes"). */

/** A hash as text: `blake3:` and 64 hex digits. */
export type Id = string;
export type Source = "declared" | "imported" | "measured";
export type Value = number | boolean | string;

/** Decoded CBOR. An integer is a `bigint` and a float is a `number`, so 1 is never 1.0. */
export type Data = null | boolean | bigint | number | string | Uint8Array | Data[] | Fields;
export type Fields = { [key: string]: Data };

export interface Blob {
  hash: Id;
  size: bigint;
}

interface Common {
  id: Id;
  inputs: Id[];
  meta?: Fields;
}
interface Observation extends Common {
  name: string;
  source: Source;
}
export interface Series extends Observation {
  shape: "series";
  unit: string;
  samples: Uint8Array | Blob;
}
export interface Constant extends Observation {
  shape: "constant";
  unit: string;
  value: number;
  summary: boolean;
}
export interface Facts extends Observation {
  shape: "facts";
  role: string;
  facts: Fields;
  blobs: Record<string, Blob>;
}
export interface Reduction extends Common {
  shape: "reduction";
  op: string;
  params: Fields;
  value: Value;
}
export interface Measured extends Common {
  shape: "claim";
  name: string;
  value: Value;
  unit: string;
  samples: bigint;
  source: Source;
}
export interface Unmeasured extends Common {
  shape: "unmeasured";
  name: string;
  reason: string;
}
export interface Discard extends Common {
  shape: "discard";
  reason: string;
}

/** Any node but a root. */
export type Node = Series | Constant | Facts | Reduction | Measured | Unmeasured | Discard;
