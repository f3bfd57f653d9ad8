/** A figure that is no time, on both sides of a comparison: its memory, or a harness's own. */

import { Effort } from "../../../verify/typescript/src/format/effort.ts";
import { rounded } from "../../../verify/typescript/src/ops/exact.ts";
import { type Sampled, share } from "../../../verify/typescript/src/ops/op.ts";
import { sizesOf } from "../../../verify/typescript/src/ops/sizes.ts";
import { number, percent, quantity } from "../format.ts";
import { stands } from "../results.ts";
import type { Comparison, Gate } from "./comparison.ts";
import { type Entry, factsOf, inputWith, opOf } from "./entries.ts";
import { SIZED } from "./inference.ts";
import type { Ledger } from "./ledger.ts";
import type { Parts } from "./run.ts";

export const [VERDICT, GATE] = SIZED;
const GATES: Gate[] = ["failed", "undecided", "passed"];
const WHERE = { failed: "over", undecided: "undecided at", passed: "within" };
const NOUNS = new Map<unknown, string>([
  ["traced", "peak memory"],
  ["resident", "peak memory"],
  ["allocated", "allocated memory"],
]);

/** One without a `direction` has no figures that can be cited, and leaves its gate open. */
export interface Size {
  isMemory: boolean;
  direction?: string;
  hasMoved: boolean;
  growth: number;
  gate?: Gate;
  limit?: string;
  atLimit?: string;
  /** For an answer, and for a row of a table. */
  words: string;
  result: string;
}

const UNKNOWN: Size = {
  ...{ isMemory: false, hasMoved: false, growth: Number.MAX_VALUE, gate: "undecided" },
  ...{ words: "there is no figure of memory to hold to its limit", result: "no figure of memory" },
};

export const worst = (...gates: (Gate | undefined)[]) => GATES.find((one) => gates.includes(one));

export const isNotable = ({ hasMoved, gate }: Size) => hasMoved || (!!gate && gate !== "passed");

/** The sized candidate, if that part is the value of its op and can be cited. */
export function judgedBy(parts: Parts, op: string, ledger: Ledger): Entry | undefined {
  const figure = parts.get(op);
  const claim = figure && stands(figure) ? ledger.entry(figure) : undefined;
  return claim && opOf(claim) === op ? claim.inputs[0].inputs[0] : undefined;
}

/** Only a size from the same rounds as the series that was `timed` is that comparison's. */
export function sizeOf(parts: Parts, ledger: Ledger, timed?: Entry): Size | undefined {
  const series = judgedBy(parts, VERDICT, ledger);
  const isOwn = !timed || inputWith(series, "rounds") === inputWith(timed, "rounds");
  if (!series || !isOwn || (parts.has(GATE) && judgedBy(parts, GATE, ledger) !== series))
    return parts.has(GATE) ? UNKNOWN : undefined;
  const found = sizesOf(series as Sampled, new Effort(Number.POSITIVE_INFINITY));
  const { direction, rule } = found;
  const [before, after] = [found.before.middle, found.after.middle];
  const hows = [found.baseline as Entry, series].map((one) => factsOf(one, "method"));
  const bounds = hows.map((how) => how.is_bound === true);
  const { unit } = (series as Sampled).node;
  const figures = [before, after].map((x, i) => (bounds[i] ? "under " : "") + quantity(x, unit));
  const ratio = before > 0 && after >= 0 ? after / before : undefined;
  const hasMoved = direction === "higher" || direction === "lower";

  let change = direction === "higher" ? "larger" : "smaller";
  if (!hasMoved) change = direction === "the same" ? direction : "not clearly changed";
  else if (ratio !== undefined && !bounds.includes(true))
    change =
      ratio >= 2
        ? `${number(Number(Math.min(ratio, 1e300).toPrecision(3)))} times as large`
        : `${percent(Math.abs(ratio - 1))} ${change}`;
  const size: Size = {
    ...{ isMemory: "memory" in hows[1], direction, hasMoved, growth: ratio ?? Number.MAX_VALUE },
    words: `${NOUNS.get(hows[1].memory) ?? "the figure"} is ${change} (${figures.join(" → ")})`,
    result: hasMoved ? `${direction === "higher" ? "more" : "less"} memory` : "",
  };
  if (!rule.gate) return size;
  const [gate, allowed] = [found.gate as Gate, rounded(share(rule.gate))];
  const limit = `the limit of ${percent(allowed)}`;
  const isFloored = gate === "passed" && after > before * (1 + allowed);
  const atLimit = `${isFloored ? "too few bytes to count against" : WHERE[gate]} ${limit}`;
  const result = hasMoved ? `${size.result}, ${atLimit}` : `memory ${atLimit}`;
  return { ...size, gate, limit, atLimit, result, words: `${size.words}, ${atLimit}` };
}

/** Each one's memory, and the figures that are gated as such. The worst first. */
export function sizesIn(members: Map<string, Comparison>): [string, Size][] {
  const found = [...members].flatMap(([label, { figure, memory, ratio }]): [string, Size][] => {
    const size = figure ?? (ratio ? memory : undefined);
    return size && (size.isMemory || size.gate) ? [[label, size]] : [];
  });
  const rank = ({ gate }: Size) => Number(gate !== "failed");
  return found.sort(([, a], [, b]) => rank(a) - rank(b) || b.growth - a.growth);
}

/** The worst change in memory, if there is one. */
export function resized(sizes: [string, Size][]): string[] {
  const moved = sizes.filter(([, one]) => one.hasMoved || one.gate === "failed");
  const more = moved[1] ? `, and memory has changed in ${number(moved.length - 1)} more` : "";
  return moved.slice(0, 1).map(([label, { words }]) => `in ${label}, ${words}${more}`);
}
