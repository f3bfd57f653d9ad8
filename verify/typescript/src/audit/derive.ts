/** What follows from a node's inputs (docs/format.md, "Derived values"). */

import type { Effort } from "../format/effort.ts";
import { type Code, demand, fail, quoted } from "../format/fault.ts";
import type { Constant, Node, Reduction, Source, Value } from "../format/nodes.ts";
import { listedChecks } from "../format/shapes.ts";
import { accepted, OPS, whyUnknown } from "../ops/index.ts";
import { Incomplete, type Operand, type Result } from "../ops/op.ts";

export interface Entry extends Operand {
  /** Those that are present and have a shape. */
  readonly inputs: readonly Entry[];
  samples?: Float64Array;
  result?: Result;
  /** Whether other nodes can be derived from it. A wrong recorded value does not prevent that. */
  usable: boolean;
  /** Whether it has a fault or rests on one. */
  spoiled: boolean;
  /** The unknown op that is behind its value, or that it lists as a policy. */
  unknown?: string;
  source?: Source;
  /** The constants behind its value. */
  constants: readonly Constant[];
  /** Whether a series behind its value requires a check. */
  guarded: boolean;
  /** The index of each seal in which it has stood so far. One alone takes no array. */
  seals?: number | number[];
}

const NONE: readonly Constant[] = [];
const WEAKEST_FIRST: Source[] = ["declared", "imported", "measured"];

export function newEntry(node: Node, inputs: (Entry | undefined)[]): Entry {
  return {
    node,
    // `filter` gives an array with room to grow, which every node would then keep.
    inputs: inputs.includes(undefined) ? inputs.filter((input) => !!input) : (inputs as Entry[]),
    complete: inputs.every((input) => input?.usable),
    samples: undefined,
    result: undefined,
    usable: false,
    spoiled: false,
    unknown: undefined,
    source: undefined,
    constants: NONE,
    guarded: false,
    seals: undefined,
  };
}

/** The table of inputs under "Nodes". An input that is undefined has its own finding. */
export function checkInputs({ shape }: Node, inputs: (Entry | undefined)[]): void {
  const first = inputs[0]?.node.shape;
  const plain = inputs.every((input) => input?.node.shape !== "discard");
  demand(plain, "bad-inputs", "a discard is among its inputs");
  if (shape === "reduction" || shape === "claim") {
    demand(inputs.length, "bad-inputs", "it has no inputs");
  }
  if (shape === "claim") {
    const valued = first !== "series" && first !== "facts" && first !== "unmeasured";
    demand(valued, "bad-inputs", "its first input has no value");
  }
  if (shape === "discard") {
    const aimed = inputs.length === 1 && first !== "reduction";
    demand(aimed, "bad-inputs", "it must have one input, an observation or a claim");
  }
}

/** Fills in the entry, or throws what prevents that. */
export function derive(entry: Entry, effort: Effort): void {
  const { node, inputs } = entry;
  if (node.shape === "series") {
    entry.source = node.source;
    entry.guarded = inputs.some((input) => listedChecks(input.node).length);
  } else if (node.shape === "constant") {
    entry.result = { value: node.value, unit: node.unit, samples: 0 };
    entry.source = node.summary ? "declared" : undefined;
    entry.constants = [node];
  } else if (node.shape === "facts") {
    checkPolicy(entry);
  } else if (node.shape === "reduction") {
    reduce(entry, node, effort);
  } else if (node.shape === "claim") {
    if (inputs[0]?.node.id !== node.inputs[0] || !inputs[0].usable) throw new Incomplete();
    const { result, unknown, source, constants, guarded } = inputs[0];
    Object.assign(entry, { result, unknown, source, constants, guarded });
  }
  entry.usable = true;
}

/** An unknown op leaves the node usable: what it is behind is unverifiable, and not faulty. */
function stopAtUnknown(entry: Entry, op: string): never {
  entry.unknown = op;
  entry.usable = true;
  fail("unknown-op", whyUnknown(op));
}

function checkPolicy(entry: Entry): void {
  const checks = listedChecks(entry.node);
  for (const { op, params } of checks) {
    if (OPS.has(op))
      demand(accepted(op, params).isCheck, "bad-params", "it lists what is no check");
  }
  const unknown = checks.find(({ op }) => !OPS.has(op));
  if (unknown) stopAtUnknown(entry, unknown.op);
}

function reduce(entry: Entry, node: Reduction, effort: Effort): void {
  const { inputs } = entry;
  const lists = inputs.map((input) => input.constants).filter((list) => list.length);
  if (lists.length > 1) for (const list of lists) effort.pay("item", list.length);
  entry.constants = lists.length > 1 ? [...new Set(lists.flat())] : (lists[0] ?? NONE);
  if (!OPS.has(node.op)) stopAtUnknown(entry, node.op);
  if (!entry.complete) throw new Incomplete();
  entry.unknown = inputs.find((input) => input.unknown)?.unknown;
  if (entry.unknown) return;

  effort.pay("exact", 10 + inputs.length);
  entry.result = accepted(node.op, node.params).derive(inputs, node.params, effort);
  entry.source = WEAKEST_FIRST.find((source) => inputs.some((input) => input.source === source));
  entry.guarded = inputs.some((input) => input.guarded);
}

/** Each recorded field that is not the derived one. */
export function differences({ node, result, source = "declared" }: Entry): [Code, string][] {
  const found: [Code, string][] = [];
  const expect = (code: Code, field: string, recorded: Value, derived: Value) => {
    if (recorded === derived) return;
    found.push([code, `records ${field} ${shown(recorded)}, recomputed ${shown(derived)}`]);
  };
  if (result && node.shape === "reduction") {
    expect("reduction-value", "value", node.value, result.value);
  }
  if (result && node.shape === "claim") {
    expect("claim-value", "value", node.value, result.value);
    expect("claim-unit", "unit", node.unit, result.unit);
    expect("claim-samples", "samples", Number(node.samples), result.samples);
    expect("claim-source", "source", node.source, source);
  }
  return found;
}

const shown = (value: Value) => (typeof value === "string" ? quoted(value) : String(value));
