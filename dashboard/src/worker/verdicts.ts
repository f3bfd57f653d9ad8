/** A row's result and change, from the audit. evidence/runs/ words them for the author. */

import type { Entry } from "../../../verify/typescript/src/audit/derive.ts";
import { Effort } from "../../../verify/typescript/src/format/effort.ts";
import type { Evidence } from "../../../verify/typescript/src/index.ts";
import {
  gateOf,
  type Reading,
  verdictOf as verdictBy,
} from "../../../verify/typescript/src/ops/comparisons.ts";
import type { Sampled } from "../../../verify/typescript/src/ops/op.ts";
import { signedPercent } from "../format.ts";
import {
  type Direction,
  inWords,
  isOwnWords,
  leadOf,
  type Outcome,
  partOf,
  type Row,
  stands,
  type Words,
} from "../statement.ts";
import * as rules from "./rules.ts";

/** Without a `result`, the lead's standing is all that there is to say. */
export interface Verdict extends Pick<Row, "result" | "outcome" | "shift"> {
  /** Of a suite: what each benchmark is counted as. */
  tally?: string[];
}

const DIRECTIONS = new Map<unknown, Direction>([
  ...["slower", "harms", "mixed"].map((word) => [word, "worse"] as const),
  ...["faster", "helps"].map((word) => [word, "better"] as const),
]);
const GATES = { failed: "over the limit", undecided: "undecided", passed: "within the limit" };
const RULES = new Map([...rules.RATIOS, ...rules.VERDICTS, ...rules.GATES]);
// The gate of a bisection's step only steered the search, and was nobody's limit.
const STEP = /^bisect\/.+\/[0-9a-f]{6}\/[0-9a-f]{12}\.\.[0-9a-f]{12}\//;
const SIZE = /[+-][\d.]+(?:e\+\d+)?|[\d.]+(?:e[+-]\d+)?(?= %)/g;

/** It is undefined for a comparison whose evidence is not at hand. */
export function verdictOf(row: Row, evidence: Evidence | null): Verdict | undefined {
  const lead = leadOf(row);
  const claims = ["verdict", "ratio", "gate"].flatMap((part) => partOf(row, part) ?? []);
  const entries = claims.flatMap(({ id }) => evidence?.entries.get(id) ?? []);
  const isUnknown = entries.length < claims.length || entries.some(({ unknown }) => unknown);
  if (row.kind === "comparison" && isUnknown) return undefined;

  for (const { inputs } of entries) {
    const op = inputs[0]?.node.shape === "reduction" ? inputs[0].node.op : "";
    const listing = inputs.find(({ node }) => node.shape === "facts" && node.role === "suite");
    const readEach = rules.SUITE_VERDICTS.get(op);
    if (readEach) {
      const compared = inputs[0].inputs.map((series) => judged(row, series, readEach));
      return ofSuite(row, compared, listing);
    }
    if (listing) return ofSuite(row, [], listing);
    const read = RULES.get(op);
    if (read && stands(lead)) return ofComparison(row, judged(row, inputs[0].inputs[0], read));
  }
  const fit = partOf(row, "fit/verdict");
  const direction = (fit && stands(fit) && DIRECTIONS.get(fit.value)) || null;
  return {
    result: stands(lead) && typeof lead.value === "string" ? lead.value : undefined,
    shift: fit && fit.value !== null ? { text: `${fit.value}`, direction, slowdown: 0 } : null,
  };
}

function judged({ name }: Row, series: Entry, read: Reading) {
  const found = read(series as Sampled, new Effort(Number.POSITIVE_INFINITY));
  const { estimate, rule } = found;
  return {
    ratio: estimate.ratio,
    words: estimate.low === undefined ? "too few rounds" : verdictBy(found),
    gate: rule.gate && !STEP.test(name) ? (gateOf(found) as keyof typeof GATES) : undefined,
    limit: rule.gate ? Number(rule.gate[0]) / Number(rule.gate[1]) : 0,
  };
}

function ofComparison(row: Row, { ratio, words, gate, limit }: ReturnType<typeof judged>): Verdict {
  const hasRatio = typeof partOf(row, "ratio")?.value === "number";
  const shift = hasRatio ? shiftOf(row, ratio, gate === "failed" ? "slower" : words) : null;
  if (words === "too few rounds") return { result: words, outcome: gate ?? "undecided", shift };
  if (!gate) return { result: words, outcome: "measured", shift };
  const place = { failed: "over", passed: "within", undecided: "undecided at" }[gate];
  const held = `${place} the limit of ${Number((Math.min(limit, 1e6) * 100).toPrecision(3))} %`;
  const move = gate === "failed" ? "slower" : DIRECTIONS.has(words) && words;
  return { result: move ? `${move}, ${held}` : held, outcome: gate, shift };
}

function ofSuite(row: Row, compared: ReturnType<typeof judged>[], listing?: Entry): Verdict {
  const listed = listing?.node.shape === "facts" ? listing.node.facts.benchmarks : [];
  const statuses = Array.isArray(listed) ? listed.map((one) => `${Object(one).status}`) : [];
  const tally = [
    ...compared.map(({ gate, words }) => (gate ? GATES[gate] : words)),
    ...statuses.filter((status) => status !== "compared"),
  ];
  const worst = Object.keys(GATES).find((one) => compared.some(({ gate }) => gate === one));
  const gate = STEP.test(row.name) ? undefined : partOf(row, "gate")?.value;
  const outcome = (gate ?? worst) as Outcome | undefined;
  const counts = [...new Set(tally)].map(
    (one) => `${tally.filter((x) => x === one).length} ${one}`,
  );
  const [ratio, said] = ["ratio", "verdict"].map((part) => partOf(row, part)?.value);
  const hasRatio = stands(leadOf(row)) && typeof ratio === "number";
  return {
    result: `${outcome ? `${outcome}: ` : ""}${counts.join(", ")}`,
    outcome,
    shift: hasRatio ? shiftOf(row, ratio, outcome === "failed" ? "slower" : said) : null,
    tally,
  };
}

function shiftOf({ interval }: Row, ratio: number, verdict: unknown): Row["shift"] {
  const digits = interval && interval[1] - interval[0] < 0.003 ? 2 : 1;
  const ends = interval?.map((end) => signedPercent(end - 1, digits).replace(" %", ""));
  return {
    text: `${signedPercent(ratio - 1, digits)}${ends ? ` (${ends.join(" to ")})` : ""}`,
    direction: DIRECTIONS.get(verdict) ?? null,
    slowdown: ratio - 1,
  };
}

export function isSameShift(stated: Row["shift"], found: Row["shift"]): boolean {
  return isSameText(stated?.text, found?.text) && stated?.direction === found?.direction;
}

/** Python rounds a tie to the even digit, and gives only three digits of a huge percentage. */
function isSameText(stated = "", found = ""): boolean {
  const [theirs, ours] = [stated, found].map((text) => text.match(SIZE) ?? []);
  const isNear = (size: string, i: number) => {
    const decimals = Math.max(...[size, ours[i]].map((one) => one.split(".")[1]?.length ?? 0));
    const step = decimals && !size.includes("e") ? 10 ** -decimals : Math.abs(+ours[i]) / 100;
    return Math.abs(+size - +ours[i]) <= 1.001 * step;
  };
  return stated.replace(SIZE, "0") === found.replace(SIZE, "0") && theirs.every(isNear);
}

export function isSameResult(row: Row, found: Verdict, words: Words, rows: Row[]): boolean {
  const [lead, { result = "", outcome }] = [leadOf(row), row];
  const isWelcome = outcome === "passed" || outcome === "measured";
  const isRefusal = (label: string) => words[`refusal: ${label}`] === label;
  if (!found.tally && !found.outcome && isOwnWords(row)) return stands(lead) || !isWelcome;
  if (!stands(lead) && !isWelcome) {
    const standing =
      row.retired && lead.standing === "unmeasured" ? "retired" : inWords(lead, words);
    if (result === standing || (lead.standing === "refused" && isRefusal(result))) return true;
  }
  const isSameOutcome = !found.outcome || found.outcome === outcome;
  if (!found.tally) {
    const expected = found.result ?? inWords(lead, words);
    return isSameOutcome && stands(lead) && isSameText(result, expected);
  }

  // A benchmark that has no result is counted under its standing, and can leave a suite undecided.
  const isVoid = (label: string) =>
    isRefusal(label) || ["refused", "withdrawn", "conflicted"].some((key) => words[key] === label);
  const gate = found.outcome ? `${outcome}: ` : "";
  const counts = result.slice(gate.length).split(", ").filter(Boolean);
  const left = [...found.tally];
  let voids = 0;
  for (const [, count, label] of counts.map((one) => /^(\d+) (.*)$/.exec(one) ?? [])) {
    if (!count || +count > left.length) return false;
    if (isVoid(label)) voids += +count;
    for (let i = 0; !isVoid(label) && i < +count; i++) {
      if (!left.includes(label)) return false;
      left.splice(left.indexOf(label), 1);
    }
  }
  // So can a newer comparison of one, which has an audited row of its own.
  const overtakes = (one: Row) =>
    one.kind === "comparison" &&
    one.name.startsWith(`${row.name}/`) &&
    one.outcome !== "passed" &&
    one.outcome !== "measured";
  const isOpen =
    outcome === "undecided" && (voids > 0 || (found.outcome === "passed" && rows.some(overtakes)));
  return (isSameOutcome || isOpen) && result.startsWith(gate) && left.length === voids;
}
