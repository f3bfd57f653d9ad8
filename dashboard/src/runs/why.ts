/** What a run says of why its candidate is slower. It is an explanation, which no audit checks. */

import { number, quantity } from "../format.ts";
import type { Row } from "../results.ts";
import { type Entry, factsOf } from "./entries.ts";

const UNAUDITED = "an explanation, not an audited figure";
const SHOWN = 3;
const USAGE = [
  ["user", "user time", "s"],
  ["system", "system time", "s"],
  ["faults", "page faults", ""],
  ["switches", "context switches", ""],
];

const amounts = (given: unknown): number[] =>
  Array.isArray(given) ? given.filter((one) => Number.isFinite(one)) : [];

export function whyOf(verdict: Entry): Row["why"] {
  const { causes, usage, profiles } = factsOf(verdict, "why");
  const start = "Why it is slower";
  if (Array.isArray(causes) && causes.length) {
    const rows = causes.slice(0, SHOWN).map((one) => rowOf(Object(one)));
    return { heading: `${start}, by a profile of each side (${UNAUDITED}):`, rows };
  }
  const figures = USAGE.flatMap(([name, words, unit]) => {
    const sides = amounts(Object(usage)[name]).map((one) => quantity(one, unit));
    return sides.length ? `${words} ${sides.join(" → ")}` : [];
  });
  const heading = figures.length
    ? `${start}, by the median process (${UNAUDITED}): ${figures.join("; ")}.`
    : profiles && `${start} does not show in its profiles.`;
  return heading ? { heading, rows: [] } : undefined;
}

function rowOf(cause: Record<string, unknown>): string[] {
  const { file, line, touched, was, library } = cause;
  const notes = [
    touched ? (cause.new ? "new" : "edited") : touched === false && "not edited",
    was && `was ${was}`,
    library && `mostly in ${library}`,
  ];
  return [
    `${cause.function}`,
    [file, line].filter(Boolean).join(":"),
    amounts([cause.calls_before, cause.calls_after]).map(number).join(" → "),
    `${Math.round(Number(cause.share) * 100)} %`,
    notes.filter(Boolean).join("; "),
  ];
}
