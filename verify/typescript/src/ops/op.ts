/** What an op is, and how it reads its operands. */

import type { Effort } from "../format/effort.ts";
import { demand, fail, quoted } from "../format/fault.ts";
import {
  exactly,
  type Guard,
  isCount,
  isFloat,
  listOf,
  type Matching,
  type Schema,
} from "../format/guards.ts";
import type { Facts, Fields, Node, Series, Value } from "../format/nodes.ts";
import { hasRole, listedChecks } from "../format/shapes.ts";
import { type Exact, exact, fraction, multiply } from "./exact.ts";
import { conversion } from "./units.ts";

export interface Result {
  value: Value;
  unit: string;
  samples: number;
}

/** A node with what was derived of it. Ops never read a recorded value. */
export interface Operand {
  readonly node: Node;
  readonly inputs: readonly Operand[];
  /** False if an input is missing or unusable, so that `inputs` does not tell the whole story. */
  readonly complete: boolean;
  readonly samples?: Float64Array;
  readonly result?: Result;
}
export type Sampled = Operand & { node: Series; samples: Float64Array };
export type Numeric = Operand & { result: { value: number } };
export type Described = Operand & { node: Facts };

export interface Op {
  readonly isCheck: boolean;
  accepts(params: Fields): boolean;
  /** Throws a `Fault` if the reduction has no derivation. The params must be accepted ones. */
  derive(inputs: readonly Operand[], params: Fields, effort: Effort): Result;
}

/** Thrown where an op needs a node whose own fault has been reported already. */
export class Incomplete extends Error {}

export function op<S extends Schema>(
  schema: S,
  derive: (inputs: readonly Operand[], params: Matching<S>, effort: Effort) => Result,
  agree: (params: Matching<S>) => boolean = () => true,
): Op {
  const matches = exactly(schema);
  return {
    isCheck: false,
    accepts: (params) => matches(params) && agree(params),
    derive: derive as unknown as Op["derive"],
  };
}

export const check: typeof op = (...definition) => ({ ...op(...definition), isCheck: true });

export type Share = [bigint, bigint];
const isPair = listOf(isCount, 2, 2);
const gcd = (a: bigint, b: bigint): bigint => (b ? gcd(b, a % b) : a);
export const isShare: Guard<Share> = (data): data is Share =>
  isPair(data) && data[0] <= data[1] && gcd(data[1], data[0]) === 1n;
export const share = ([n, d]: Share): Exact => fraction(n, d);

/** Equal for two checks exactly if they have one op and the same accepted params. */
export const checkKey = (name: string, params: object): string =>
  JSON.stringify([name, params], (_, data) => (typeof data === "bigint" ? `${data}` : data));

export const isSampled = (operand: Operand): operand is Sampled => operand.samples !== undefined;
export const isNumeric = (operand: Operand): operand is Numeric => isFloat(operand.result?.value);
export const unitOf = (operand: Operand): string =>
  isSampled(operand) ? operand.node.unit : (operand.result?.unit ?? "");
export const sizeOf = (operand: Operand): number =>
  operand.samples?.length ?? operand.result?.samples ?? 0;

/** The least `samples` among the operands that have any, else 0. */
export const fewest = (inputs: readonly Operand[]): number =>
  inputs.map(sizeOf).reduce((a, b) => (a && b ? Math.min(a, b) : a || b), 0);

export function numbers(inputs: readonly Operand[], least: number, most = least): Numeric[] {
  const counted = least <= inputs.length && inputs.length <= most;
  demand(counted, "bad-inputs", "it has the wrong number of inputs");
  demand(inputs.every(isNumeric), "bad-inputs", "an input has no float value");
  return inputs as Numeric[];
}

export function oneSeries(inputs: readonly Operand[]): Sampled {
  demand(inputs.length === 1 && isSampled(inputs[0]), "bad-inputs", "it takes one series");
  return inputs[0];
}

export const valueIn = (unit: string, { result }: Numeric, effort: Effort): Exact =>
  multiply(exact(result.value), conversion(result.unit, unit, effort));

/** The inputs from which a node's value is derived. */
export const valueInputs = ({ node, inputs }: Operand): readonly Operand[] =>
  node.shape === "reduction" ? inputs : inputs.slice(0, node.shape === "claim" ? 1 : 0);

/** These nodes and all that is behind their values, each once, the nearest first. */
export function* behind(starts: readonly Operand[], effort: Effort): Generator<Operand> {
  const reached = new Set(starts);
  for (const operand of reached) {
    yield operand;
    const inputs = valueInputs(operand);
    effort.pay("step", 2 * inputs.length);
    for (const input of inputs) reached.add(input);
  }
}

/** The inputs of a series. */
function around(series: Operand, effort: Effort): readonly Operand[] {
  if (!series.complete) throw new Incomplete();
  effort.pay("step", series.inputs.length);
  return series.inputs;
}

export function condition(series: Sampled, name: string, effort: Effort): Sampled {
  const found = around(series, effort).filter(
    (input): input is Sampled => isSampled(input) && input.node.name === name,
  );
  if (found.length !== 1) fail("bad-inputs", `the series needs one condition ${quoted(name)}`);
  return found[0];
}

export const withRole = (series: Operand, role: string, effort: Effort): Described[] =>
  around(series, effort).filter((input): input is Described => hasRole(input.node, role));

/** The params of each mention of a check in the policies of a series. */
export function required(series: Sampled, name: string, effort: Effort): Fields[] {
  return withRole(series, "policy", effort).flatMap(({ node }) => {
    const checks = listedChecks(node);
    effort.pay("step", checks.length);
    return checks.filter((listed) => listed.op === name).map(({ params }) => params);
  });
}

/** Works something out once for each operand. */
export function once<K extends Operand, V>(compute: (key: K, effort: Effort) => V) {
  const known = new WeakMap<K, V>();
  return (key: K, effort: Effort): V => {
    const value = known.get(key) ?? compute(key, effort);
    known.set(key, value);
    return value;
  };
}
