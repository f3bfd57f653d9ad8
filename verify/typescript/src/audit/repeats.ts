/** Series that repeat others, for the notes `older-attempt` and `copied-samples`. */

import type { Effort } from "../format/effort.ts";
import { idOf } from "../format/ids.ts";
import { behind, isSampled, type Operand, type Sampled, valueInputs } from "../ops/op.ts";
import type { Entry } from "./derive.ts";
import type { Place } from "./history.ts";
import { Latest } from "./latest.ts";

const LEAST_SAMPLES = 8;
const LEAST_DISTINCT = 5;

/** The id of the one node that marks a series as a result of an earlier commit. */
const HISTORY = "blake3:5425bf20dbac3474fff5853fc29e662704ead32a54e24073d73431983af79fa9";

const isAttempt = (operand: Operand): operand is Sampled =>
  isSampled(operand) && !operand.node.inputs.includes(HISTORY);

/** For a value, a name all of whose attempts behind that value are superseded. */
export function olderAttempts(places: Place[], effort: Effort): (of: Entry) => string | undefined {
  const latest = new Latest<Operand>(effort);
  for (const place of places) {
    for (const entry of place.entries) {
      if (isAttempt(entry)) latest.add(entry.node.name, entry, place);
    }
  }
  return (claim) => {
    const attempts = [...behind([claim], effort)].filter(isAttempt);
    const fresh = attempts.filter((series) => latest.of(series.node.name).has(series));
    const names = new Set(fresh.map(({ node }) => node.name));
    return attempts.find(({ node }) => !names.has(node.name))?.node.name;
  };
}

/** Equal for two series exactly if their sorted samples are, or undefined if that could be chance. */
function fingerprint({ samples }: Sampled, effort: Effort): string | undefined {
  if (samples.length < LEAST_SAMPLES) return undefined;
  effort.pay("sample", 2 * samples.length);
  const sorted = samples.toSorted();
  const distinct = sorted.filter((x, i) => x !== sorted[i - 1]).length;
  return distinct < LEAST_DISTINCT ? undefined : idOf(new Uint8Array(sorted.buffer));
}

/** Cheap to take, and the same for any order of the samples. */
function outline({ samples }: Sampled, effort: Effort): string {
  effort.pay("step", samples.length / 10);
  return `${samples.length} ${samples.reduce((a, b) => Math.max(a, b))}`;
}

/** The values behind which a series stands and has the samples of one that fell, with its name. */
export function copies(
  entries: Operand[],
  hasFallen: (series: Operand) => boolean,
  effort: Effort,
) {
  const fallen = entries.filter(isSampled).filter(hasFallen);
  const outlines = new Set(fallen.map((series) => outline(series, effort)));
  const prints = new Set(fallen.flatMap((series) => fingerprint(series, effort) ?? []));
  const found = new Map<Operand, string>();
  for (const entry of prints.size ? entries : []) {
    if (isSampled(entry)) {
      if (hasFallen(entry) || !outlines.has(outline(entry, effort))) continue;
      if (prints.has(fingerprint(entry, effort) ?? "")) found.set(entry, entry.node.name);
    } else {
      const copy = valueInputs(entry).find((input) => found.has(input));
      if (copy) found.set(entry, found.get(copy) as string);
    }
  }
  return found;
}
