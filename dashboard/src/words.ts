/** The vocabulary. It is that of evidence/text/, and a test holds the two together. */

import { fixed, number } from "./format.ts";
import type { Figure, Interval, Stream } from "./results.ts";

/** Each standing in a few words, and what those mean. */
export const STANDINGS = {
  open: [
    "checks passed",
    "the run had to pass checks, such as for other load on the machine, and did.",
  ],
  measured: [
    "not checked",
    "the figure follows from its samples, but nobody checked the run for noise.",
  ],
  paired: [
    "paired",
    "it took turns with an earlier commit on one machine, so the machine's speed cancels out.",
  ],
  imported: ["imported", "the figure follows from samples that another tool took."],
  declared: ["declared", "somebody stated the figure, or a tool gave it without its samples."],
  refused: ["failed a check", "the run failed a check, so its figure should not be quoted."],
  unmeasured: ["not measured", "there is no figure, and none was estimated."],
  withdrawn: ["withdrawn", "the author has discarded the run, and given a reason."],
  conflicted: ["merge conflict", "merged branches each have their own figure."],
  unverifiable: ["cannot be verified", "it takes a newer release of evidence to check it."],
};

export const BASES = {
  checked: "",
  recorded: "as recorded, not recomputed here",
  stated: "the author's word, not checked here",
  remarked: "its caveat or reason is as recorded, not recomputed here",
  suspected: "the author's reading of the trends",
};

export const NOISY = "too noisy";
/** By the op of the check that failed: what is wrong, and why. */
const REFUSALS: [op: RegExp, label: string, cause: string][] = [
  [/^quiet$/, NOISY, "other programs used more of the CPU than its limit allows"],
  [/^steady$/, NOISY, "the processor's speed did not hold"],
  [/_control$/, "baseline unsteady", "two runs of the same work differ"],
  [/^same_output$/, "wrong output", "the candidate's output differs from the baseline's"],
  [/^finite$/, "wrong output", "an output holds NaN or infinity"],
  [/^witness$/, "wrong result", "the output is further off than rounding explains"],
  [/^informative$/, "uninformative", "its tolerance is about as large as the output"],
  [/undisputed$/, "judge disagrees", "an outside judge got another figure"],
  [/^limit$/, "outside its limit", ""],
];

const refusalOf = ({ failedCheck = "" }: Figure) => REFUSALS.find(([op]) => op.test(failedCheck));

const inWords = ({ standing, source }: Figure): string =>
  STANDINGS[standing === "unchecked" ? source : standing][0];

/** Its standing, or what is wrong with it if that is known. */
export const labelOf = (figure: Figure): string => refusalOf(figure)?.[1] ?? inWords(figure);

export function causeOf(figure: Figure): string {
  if (figure.rejected) return "the check rejected the output of a timed call";
  return refusalOf(figure)?.[2] || `${figure.reason}`;
}

export function deadlineOf({ held, broken }: Stream): string {
  const words = held === null ? "no result" : held ? "held" : "missed";
  return broken.length ? `${words}, and its contract broke on ${broken.join(", ")}` : words;
}

function percentages(ratio: number, interval: Interval | null, plus: string): string[] {
  // Enough digits to tell the interval's ends apart.
  const digits = interval && interval[1] - interval[0] < 0.003 ? 2 : 1;
  return [ratio, ...(interval ?? [])]
    .map((one) => (one - 1) * 100)
    .map((x) => (x < 0 ? "" : plus) + (Math.abs(x) < 1e9 ? fixed(x, digits) : x.toExponential(2)));
}

const range = (ends: string[]) => (ends.length ? ` (${ends.join(" to ")})` : "");

/** Such as "+9.8 % (+7.9 to +11.6)". */
export function signed(ratio: number, interval: Interval | null): string {
  const [size, ...ends] = percentages(ratio, interval, "+");
  return `${size} %${range(ends)}`;
}

/** Such as "9.8 % slower (7.9 to 11.6)". With `leads`, the direction comes first. */
export function change(ratio: number, interval: Interval | null = null, leads = false): string {
  if (ratio > 0 && ratio <= 0.5 && (!interval || interval[0] > 0)) {
    const times = (one: number) => number(Number(Math.min(1 / one, 1e300).toPrecision(3)));
    const words = `${times(ratio)} times as fast${range(interval?.toReversed().map(times) ?? [])}`;
    return leads ? `faster: ${words}` : words;
  }
  const [size, ...ends] =
    ratio >= 1
      ? percentages(ratio, interval, "")
      : percentages(2 - ratio, interval && [2 - interval[1], 2 - interval[0]], "");
  const way = ratio < 1 ? "faster" : "slower";
  return (leads ? `${way} by ${size} %` : `${size} % ${way}`) + range(ends);
}

export const atMost = (highest: number): string =>
  highest > 1 ? `at most ${change(highest)}` : "no slower";
