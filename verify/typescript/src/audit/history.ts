/** The roots under the head, and which is an ancestor of which (steps 2 and 4). */

import type { Effort } from "../format/effort.ts";
import { decode } from "../format/encoding.ts";
import { demand, fail } from "../format/fault.ts";
import { Frames, type Read, readFile } from "../format/files.ts";
import { idOf, sealPath } from "../format/ids.ts";
import type { Id } from "../format/nodes.ts";
import { type Root, toRoot } from "../format/shapes.ts";
import type { Entry } from "./derive.ts";
import type { Findings } from "./findings.ts";

const READERS = 8;

export interface Opened {
  root: Root;
  /** What follows the root. */
  frames: Frames;
}

/** A seal, by its place in an order that has parents before children. */
export interface Place extends Opened {
  index: number;
  parents: Place[];
  /** The indexes of its ancestors and itself, as ascending ranges with both ends included. */
  ancestry: [number, number][];
  /** The ids of its nodes, once they have been read. */
  nodes: Id[];
  /** Those of its nodes that have a shape. */
  entries: Entry[];
}

/** Whether `earlier` is `place` itself or one of its ancestors. */
export function reaches(place: Place, earlier: { index: number }, effort: Effort): boolean {
  effort.pay("step", 1 + place.ancestry.length / 10);
  return place.ancestry.some(([from, to]) => from <= earlier.index && earlier.index <= to);
}

/** Step 2. A root that could not be read is in the map, with no value. */
export async function openSeals(
  head: Id,
  listed: string[],
  read: Read,
  effort: Effort,
  findings: Findings,
  onSeal: (done: number, total: number) => void | Promise<void>,
): Promise<Map<Id, Opened | undefined>> {
  const reads = new Map<string, Promise<Uint8Array | undefined>>();
  const load = (path: string) => {
    const reading = reads.get(path) ?? readFile(read, path);
    reads.set(path, reading);
    return reading;
  };
  // A seal names the next only once it has come, so the listed ones are fetched meanwhile. A failure
  // counts only if the history leads to that seal.
  const waiting = [...listed];
  const readAhead = async () => {
    for (let path = waiting.pop(); path; path = waiting.pop()) await load(path).catch(() => {});
  };
  for (let i = 0; i < READERS; i++) readAhead();

  const seals = new Map<Id, Opened | undefined>([[head, undefined]]);
  let done = 0;
  try {
    for (const id of seals.keys()) {
      try {
        const opened = open(id, await load(sealPath(id)), effort);
        seals.set(id, opened);
        for (const parent of opened.root.inputs) seals.set(parent, seals.get(parent));
      } catch (error) {
        findings.caught(error, sealPath(id));
      }
      await onSeal(++done, Math.max(seals.size, listed.length));
    }
  } finally {
    waiting.length = 0;
  }
  return seals;
}

export function open(id: Id, file: Uint8Array | undefined, effort: Effort): Opened {
  const bytes = file ?? fail("seal-missing", "the history leads to this seal, which is missing");
  effort.earn(bytes.length);
  effort.pay("byte", bytes.length);
  const frames = new Frames(bytes);
  const first = frames.next();
  demand(idOf(first) === id, "root-hash", "the seal's root is not the one that names it");
  return { root: toRoot(id, decode(first, effort)), frames };
}

/** The seals that could be read, parents first. The head, if it is among them, is last. */
export function arrange(head: Id, seals: Map<Id, Opened | undefined>, effort: Effort): Place[] {
  const places = new Map<Id, Place>();
  for (const id of inputsFirst([head], (root) => seals.get(root)?.root.inputs)) {
    const opened = seals.get(id) as Opened;
    const parents = opened.root.inputs.flatMap((parent) => places.get(parent) ?? []);
    const index = places.size;
    const ancestry = joined(parents, index, effort);
    places.set(id, { ...opened, index, parents, ancestry, nodes: [], entries: [] });
  }
  return [...places.values()];
}

/** A depth-first order keeps a root's ancestors in few ranges, also after many merges. */
function joined(parents: Place[], index: number, effort: Effort): [number, number][] {
  for (const { ancestry } of parents) effort.pay("item", ancestry.length);
  const ranges = parents.flatMap(({ ancestry }) => ancestry).sort((a, b) => a[0] - b[0]);
  const union: [number, number][] = [];
  for (const [from, to] of [...ranges, [index, index]]) {
    const last = union.at(-1);
    if (last && from <= last[1] + 1) last[1] = Math.max(last[1], to);
    else union.push([from, to]);
  }
  return union;
}

/** All that `starts` lead to, each after its inputs. An id without `inputsOf` is left out. */
export function inputsFirst(starts: Iterable<Id>, inputsOf: (id: Id) => Id[] | undefined): Id[] {
  const order: Id[] = [];
  const seen = new Set<Id>();
  const stack = [{ id: "", inputs: [...starts], next: 0 }];
  while (stack.length) {
    const top = stack[stack.length - 1];
    if (top.next === top.inputs.length) {
      stack.pop();
      if (stack.length) order.push(top.id);
      continue;
    }
    const id = top.inputs[top.next++];
    const inputs = seen.has(id) ? undefined : inputsOf(id);
    seen.add(id);
    if (inputs) stack.push({ id, inputs, next: 0 });
  }
  return order;
}
