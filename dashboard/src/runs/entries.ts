/** Questions about one audited node and what it rests on. */

import type { Entry } from "../../../verify/typescript/src/audit/derive.ts";
import type { Facts, Fields } from "../../../verify/typescript/src/index.ts";

export type { Entry };

export function operands({ node, inputs }: Entry): readonly Entry[] {
  return node.shape === "reduction" ? inputs : node.shape === "claim" ? inputs.slice(0, 1) : [];
}

/** These and all that they rest on, or only what their values come from; each once. */
export function* behind(starts: Entry[], valuesOnly = false): Generator<Entry> {
  const [stack, seen] = [starts.toReversed(), new Set<Entry>()];
  for (let entry = stack.pop(); entry; entry = stack.pop()) {
    if (seen.has(entry)) continue;
    seen.add(entry);
    yield entry;
    for (const input of (valuesOnly ? operands(entry) : entry.inputs).toReversed())
      stack.push(input);
  }
}

export function inputWith(entry: Entry | undefined, role: string): Facts | undefined {
  const found = entry?.inputs.find(({ node }) => node.shape === "facts" && node.role === role);
  return found?.node as Facts | undefined;
}

export const factsOf = (entry: Entry | undefined, role: string): Fields =>
  inputWith(entry, role)?.facts ?? {};

export const texts = (data: unknown): string[] => (Array.isArray(data) ? data.map(String) : []);

/** Whether the outputs of a series were tested by `check=`, and not held against a baseline's. */
export const isTested = (series: Entry): boolean =>
  isRejected(series) || outputsOf(series).every((one) => one === "accepted");

export const isRejected = (series: Entry): boolean =>
  outputsOf(series).includes("rejected by the check");

const outputsOf = (series: Entry) => texts(factsOf(series, "outputs").candidate);

/** The series and summaries behind a claim's value. */
export const sourcesOf = (claim: Entry): Entry[] =>
  [...behind([claim], true)].filter(
    ({ node }) => node.shape === "series" || (node.shape === "constant" && node.summary),
  );

/** That gave a claim its value. It is empty if that is no reduction, and null without a value. */
export function opOf(claim: Entry): string | null {
  const [given] = operands(claim);
  return given ? (given.node.shape === "reduction" ? given.node.op : "") : null;
}

/** The format of the file that it was imported from. */
export function formatOf({ inputs }: Entry): string | undefined {
  const files = inputs.flatMap(({ node }) => (node.shape === "facts" ? [node] : []));
  return files.find(({ role, source }) => role === "file" && source === "imported")?.name;
}

export function split(name: string): [stem: string, last: string] {
  const at = name.lastIndexOf("/");
  return [name.slice(0, Math.max(0, at)), name.slice(at + 1)];
}

/** A summary whose samples are gone is named after its statistic too, as in `sort/mean`. */
export function quantityOf({ node }: Entry): string {
  const name = "name" in node ? node.name : "";
  return node.shape === "series" ? name : split(name)[0];
}

/** Groups in the order of their first items. */
export function grouped<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
