/** From decoded CBOR to a node of a known shape (docs/format.md, "Nodes"). */

import { demand, fail, quoted } from "./fault.ts";
import {
  exactly,
  integer,
  isBoolean,
  isBytes,
  isCount,
  isDigest,
  isFloat,
  isMap,
  isName,
  isProse,
  isText,
  listOf,
  type Matching,
  mapOf,
  oneOf,
  type Schema,
  unknownKey,
  wrongKey,
} from "./guards.ts";
import { toId } from "./ids.ts";
import { INPUTS } from "./limits.ts";
import type { Blob, Data, Facts, Fields, Id, Node, Value } from "./nodes.ts";
import { isUnit } from "./terms.ts";

export interface Root {
  id: Id;
  inputs: Id[];
  meta?: Fields;
  size: bigint;
  nodes: Id;
}

/** A check that a policy requires. */
export interface Required {
  op: string;
  params: Fields;
}

const BLOB = { hash: isDigest, size: isCount };
const CHECK = { op: isName, params: isMap };
const POLICY = { checks: listOf(exactly(CHECK)) };

const isBlob = exactly(BLOB);
const isSource = oneOf("declared", "imported", "measured");
const isValue = (data: unknown): data is Value => isFloat(data) || isBoolean(data) || isText(data);
const isSamples = (data: unknown) => isBytes(data) || isBlob(data);
const isMeta = (data: unknown) => data === undefined || isMap(data);

const LINKED = { kind: isText, inputs: listOf(isDigest, 0, INPUTS) };
const ANNOTATED = { ...LINKED, meta: isMeta };
const NAMED = { ...ANNOTATED, name: isName };
const SHAPES = {
  series: { ...NAMED, source: isSource, unit: isUnit, samples: isSamples },
  constant: {
    ...NAMED,
    source: oneOf("declared"),
    unit: isUnit,
    value: isFloat,
    summary: isBoolean,
  },
  facts: { ...NAMED, source: isSource, role: isName, facts: isMap, blobs: mapOf(isBlob) },
  reduction: { ...LINKED, op: isName, params: isMap, value: isValue },
  claim: { ...NAMED, value: isValue, unit: isUnit, samples: isCount, source: isSource },
  unmeasured: { ...NAMED, reason: isProse },
  discard: { ...ANNOTATED, reason: isProse },
  root: { ...ANNOTATED, format: integer(1, 1), size: isCount, nodes: isDigest },
} satisfies Record<string, Schema>;
type Shape = keyof typeof SHAPES;

export function toNode(id: Id, data: Data): Node {
  const [shape, fields] = checked(data);
  demand(shape !== "root", "bad-node", "a root stands only at the start of a seal");
  const node: Record<string, unknown> = { id, shape };
  for (const key in fields) if (key !== "kind") node[key] = fields[key];
  node.inputs = (fields.inputs as Uint8Array[]).map(toId);
  if (shape === "series" && isBlob(fields.samples)) node.samples = toBlob(fields.samples);
  if (shape === "facts") {
    const blobs = fields.blobs as Record<string, Matching<typeof BLOB> | Blob>;
    for (const label in blobs) blobs[label] = toBlob(blobs[label] as Matching<typeof BLOB>);
  }
  return node as unknown as Node;
}

export function toRoot(id: Id, data: Data): Root {
  const [shape, fields] = checked(data);
  demand(shape === "root", "bad-node", "the seal does not start with a root");
  const inputs = (fields.inputs as Uint8Array[]).map(toId);
  const ascending = inputs.every((parent, i) => i === 0 || inputs[i - 1] < parent);
  demand(ascending, "bad-node", "the root's parents are repeated or out of order");
  const { meta, size, nodes } = fields as Matching<typeof SHAPES.root>;
  return { id, inputs, meta, size, nodes: toId(nodes) };
}

export const hasRole = (node: Node, role: string): node is Facts =>
  node.shape === "facts" && node.role === role;

/** The checks that a node lists, which are none unless it is a policy. */
export const listedChecks = (node: Node): Required[] =>
  hasRole(node, "policy") ? (node.facts.checks as unknown as Required[]) : [];

const toBlob = ({ hash, size }: Matching<typeof BLOB>): Blob => ({ hash: toId(hash), size });

function checked(data: Data): [Shape, Fields] {
  demand(isMap(data) && isText(data.kind), "bad-node", "it is not a map with a kind");
  const shape = shapeOf(data.kind, data);
  const isPolicy = shape === "facts" && data.role === "policy";

  refuseUnknown(SHAPES[shape], data);
  if (shape === "root" && isCount(data.format) && data.format > 1) newer(`format ${data.format}`);
  if (shape === "series") refuseUnknown(BLOB, data.samples);
  if (shape === "facts" && isMap(data.blobs)) {
    for (const blob of Object.values(data.blobs)) refuseUnknown(BLOB, blob);
  }
  if (isPolicy && isMap(data.facts)) {
    refuseUnknown(POLICY, data.facts);
    const checks = data.facts.checks;
    if (Array.isArray(checks)) for (const check of checks) refuseUnknown(CHECK, check);
  }

  const wrong =
    wrongKey(SHAPES[shape], data) ?? (isPolicy && wrongKey(POLICY, data.facts as Fields));
  if (wrong) fail("bad-node", `its field '${wrong}' is missing or wrong`);
  return [shape, data];
}

function shapeOf(kind: string, fields: Fields): Shape {
  if (kind === "observation") {
    return "samples" in fields ? "series" : "value" in fields ? "constant" : "facts";
  }
  if (kind === "claim") return "value" in fields ? "claim" : "unmeasured";
  if (kind === "reduction" || kind === "discard" || kind === "root") return kind;
  return newer(`the kind ${quoted(kind)}`);
}

function refuseUnknown(schema: Schema, data: Data): void {
  const key = isMap(data) ? unknownKey(schema, data) : undefined;
  if (key !== undefined) newer(`the field ${quoted(key)}`);
}

function newer(what: string): never {
  fail("newer-format", `this auditor does not know ${what}: use a newer one`);
}
