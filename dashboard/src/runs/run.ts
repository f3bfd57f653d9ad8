/** What all runs have in common, and the simplest of them. evidence/runs/ is the model. */

import { quantity, sentence } from "../format.ts";
import { type Figure, type Row, stands } from "../results.ts";
import { causeOf, labelOf } from "../words.ts";
import { behind, sourcesOf } from "./entries.ts";
import { MIDDLES } from "./inference.ts";
import type { Ledger } from "./ledger.ts";
import { seriesOf } from "./points.ts";

export const KINDS = [
  "measurement",
  "import",
  "comparison",
  "suite",
  "qualification",
  "witness",
] as const;
export type RunKind = (typeof KINDS)[number] | "claim";
export type Parts = Map<string, Figure>;

export interface Record {
  kind: RunKind;
  name: string;
  /** Its current claims, by the rest of their names. */
  parts: Parts;
  members: string[];
  retired?: boolean;
}

export interface Run extends Omit<Row, "within" | "figures" | "basis"> {
  parts: Parts;
  members: Map<string, Run>;
}

/** The claims are not those of such a run as the record says. */
export class Misfit extends Error {}

export const withMembers = (run: Run): Run[] => [
  run,
  ...[...run.members.values()].flatMap(withMembers),
];

export const present = (parts: Parts, wanted: string[]): Figure[] =>
  wanted.flatMap((part) => parts.get(part) ?? []);

/** Whether it has a value that cannot be cited. */
export const hasFallen = (figure: Figure): boolean =>
  !stands(figure) && figure.standing !== "unmeasured";

/** The first of these parts that has a value; failing that, the first that is there at all. */
export function speaker(parts: Parts, wanted: string[]): Figure {
  const found = present(parts, wanted);
  const some = found.length ? found : [...parts.values()];
  return some.find(({ value }) => value !== null) ?? some[0];
}

export function numberOf(figure: Figure | undefined): number | null {
  return figure && stands(figure) && typeof figure.value === "number" ? figure.value : null;
}

export const withCaveats = (answer: string, caveats: string[]): string =>
  caveats.length ? `${answer} But ${caveats.join(". Also, ")}.` : answer;

/** What holds for all of them, and the first of the others under its label. */
export function caveatsAmong(members: [label: string, run: Run][]): string[] {
  const every = new Set(members.flatMap(([, run]) => run.caveats));
  const shared = [...every].filter((words) =>
    members.every(([, run]) => run.caveats.includes(words)),
  );
  const others = members.filter(([, run]) => run.caveats.length > shared.length);
  if (!others.length) return shared;
  const [[label, run], ...more] = others;
  const [first, ...rest] = run.caveats.filter((words) => !shared.includes(words));
  const count = more.length
    ? [`${more.length} more ${more.length > 1 ? "have" : "has"} a caveat`]
    : [];
  return [...shared, `in ${label}, ${first}`, ...rest, ...count];
}

/** A run of which its lead says all. The other kinds start from this. */
export function plain(name: string, parts: Parts, lead: Figure, ledger: Ledger): Run {
  const [value, result] = [quantity(lead.value, lead.unit), labelOf(lead)];
  const caveats = stands(lead) ? ledger.warnings(lead, true) : [];
  return {
    ...{ name, kind: "benchmark", parts, lead, members: new Map(), value, result, caveats },
    ...{ interval: null, shift: null, control: null, retired: false, findings: [], streams: [] },
    outcome: stands(lead) ? "measured" : "void",
    answer: stands(lead)
      ? withCaveats(`${value}, ${result}.`, caveats)
      : sentence(`${result}: ${causeOf(lead)}`),
  };
}

export function retired({ name, parts }: Record, ledger: Ledger): Run {
  const run = plain(name, parts, speaker(parts, ["median"]), ledger);
  return { ...run, retired: true, result: "retired", answer: sentence(`${run.lead.reason}`) };
}

/** A claim that no run lists, so that nothing can be hidden by leaving it out. */
export function alone(lead: Figure, ledger: Ledger): Run {
  const run = plain(lead.name, new Map([["", lead]]), lead, ledger);
  const { value } = lead;
  if (typeof value !== "string") return run;
  if (
    ["failed", "wrong", "disagrees"].includes(value) &&
    (stands(lead) || lead.standing === "refused")
  )
    run.outcome = "failed";
  if (!stands(lead)) return run;
  if (["undecided", "uninformative"].includes(value)) run.outcome = "undecided";
  return { ...run, result: value, answer: withCaveats(sentence(value), run.caveats) };
}

export function measurement({ kind, name, parts }: Record, ledger: Ledger): Run {
  const [score, rate] = [parts.get("score"), parts.get("rate")];
  // A tool's own score goes before our median, since it may be a sum or a percentile of the run.
  const lead =
    score?.source === "declared" && score.value !== null ? score : speaker(parts, MIDDLES);
  const own = new Map(parts);
  if (kind === "measurement" && rate && rate.value !== null) {
    const rated = new Set(behind([ledger.entry(rate)], true));
    const isLeftOver = sourcesOf(ledger.entry(lead)).some((one) => one.samples && !rated.has(one));
    if (isLeftOver) own.delete("rate");
  }
  const run = plain(name, own, lead, ledger);
  if (lead.standing === "unchecked" && seriesOf(ledger.entry(lead))) {
    const answer = withCaveats(`${run.value}, paired.`, run.caveats);
    return { ...run, result: "paired", answer };
  }
  return lead.failedCheck === "same_output" ? { ...run, outcome: "failed" } : run;
}
