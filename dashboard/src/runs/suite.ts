/** Many comparisons as one: a suite in two revisions, or two functions over several cases. */

import { Effort } from "../../../verify/typescript/src/format/effort.ts";
import { Fault } from "../../../verify/typescript/src/format/fault.ts";
import type { Fields } from "../../../verify/typescript/src/index.ts";
import { SUITES } from "../../../verify/typescript/src/ops/suites.ts";
import { counted, sentence } from "../format.ts";
import { type Figure, isWelcome, type Outcome, stands } from "../results.ts";
import { atMost, change } from "../words.ts";
import {
  type Comparison,
  comparison,
  type Gate,
  hasMoved,
  judgedBy,
  pair,
  resultOf,
  shiftBy,
  worstFirst,
} from "./comparison.ts";
import { type Entry, factsOf, grouped, inputWith, opOf, quantityOf } from "./entries.ts";
import { isStep } from "./inference.ts";
import type { Ledger } from "./ledger.ts";
import { OF_SUITES } from "./rules.ts";
import {
  caveatsAmong,
  hasFallen,
  Misfit,
  plain,
  present,
  type Record,
  type Run,
  speaker,
  withCaveats,
} from "./run.ts";
import { isShift } from "./shift.ts";
import { resized, type Size, sizesIn } from "./size.ts";

const FAILING = ["crashing", "failing", "hanging"];
const CHANGED = ["changed", "newly skipped", "removed"];
const STATUSES = new Map([
  ["changed", "its own code changed"],
  ["fixed", "runs again"],
]);
const TALLIED = { failed: "over the limit", undecided: "undecided", passed: "within the limit" };
const GATES = Object.keys(TALLIED) as Gate[];
const WHOLE_SUITES = ["pytest", "--asv", "--suite"]; // each stands for one that did not start
const TOO_LONG = "it takes too long in both revisions";

type Members = Map<string, Comparison>;

/** The series that its verdict was computed from, by their labels. */
export function seriesOf({ name, parts }: Record, ledger: Ledger): Map<string, Entry> {
  const [verdict] = present(parts, ["verdict"]).map((one) => ledger.entry(one));
  const all =
    verdict && OF_SUITES.has(opOf(verdict)) && opOf(verdict)?.endsWith("_verdict")
      ? verdict.inputs[0].inputs
      : [];
  const caseOf = (series: Entry) =>
    quantityOf(series)
      .slice(name.length + 1)
      .replace(/^(.*)\/candidate.*$/s, "$1");
  return new Map(all.map((one) => [`${factsOf(one, "method").benchmark ?? caseOf(one)}`, one]));
}

/** Its benchmarks are those that its verdict was computed from, whatever the record lists. */
export function suite(record: Record, current: Members, ledger: Ledger): Run {
  const { name, parts } = record;
  const [verdict, series] = [parts.get("verdict"), seriesOf(record, ledger)];
  if (!verdict || (verdict.value !== null && !series.size)) throw new Misfit();
  const compared = new Map(
    [...series].map(([label, one]) => [
      label,
      memberOf(`${name}/${label}`, one, current.get(label), ledger),
    ]),
  );
  const fallen = present(parts, ["verdict", "gate", "ratio"]).filter(hasFallen);
  const lead = fallen[0] ?? speaker(parts, ["ratio", "verdict"]);
  const run = plain(name, parts, lead, ledger);
  const listing = inputWith(ledger.entry(verdict), "suite")?.facts;
  const sized = sizeGateOf(parts.get("gate"), ledger.entry(verdict), ledger);
  const gated = listing && { ...listing, gate: listing.gate ?? sized ?? null };
  const members = gated ? listed(run, gated, compared) : compared.size ? compared : current;
  // A member that fails a check of its own refuses the mean too, and is shown in its row.
  const isTold = [...compared.values()].some(
    (one) => one.control?.state === "failed" || one.lead.failedCheck === "same_output",
  );
  const isVoid =
    fallen.some(({ standing }) => standing !== "refused" || !isTold) ||
    (!listing && !compared.size);
  const gate = isStep(name) ? undefined : (sized ?? gateOf(members, listing));
  for (const [label, one] of listing ? current : []) {
    if (isShift(one.parts) && !members.has(label)) members.set(label, one);
  }
  const overtaken = [...current].filter(
    ([label, one]) => !isWelcome(one) && one !== members.get(label),
  );

  const outcomes = [...members.values()].map(({ outcome }) => outcome);
  let outcome: Outcome = gate ?? "measured";
  if (outcomes.includes("failed") && lead.standing !== "conflicted") outcome = "failed";
  else if (isVoid) outcome = "void";
  else if (overtaken.length || outcomes.includes("void") || outcomes.includes("undecided"))
    outcome = "undecided";
  const found: Run = { ...run, kind: "comparison", members, outcome, value: "", caveats: [] };
  if (series.size && stands(lead)) {
    const [ratio, low, high] = ["ratio", "low", "high"].map((part) =>
      meanOf(ledger.entry(verdict), part),
    );
    found.interval = pair(low, high);
    if (ratio !== undefined) found.shift = shiftBy(ratio, found.interval, verdict.value, gate);
  }
  if (outcome === "void") return found;

  const ranked = worstFirst(members);
  const tally = grouped(ranked, ([, one]) => {
    if (one.status !== "compared") return one.status;
    if (!(one.ratio || one.figure)) return one.result;
    return one.gate ? TALLIED[one.gate] : one.figure ? one.result : resultOf(one);
  });
  const counts = [...tally].map(([words, some]) => `${some.length} ${words}`).join(", ");
  if (!(isVoid && lead.standing === "unmeasured"))
    found.result = gate ? `${outcome}: ${counts}` : counts;
  const caveats = caveatsAmong(ranked.filter(([, one]) => one.ratio));
  const long = ranked.filter(([, one]) => one.lead.reason?.startsWith(TOO_LONG));
  if (long.length) {
    const which = long.length > 1 ? `${long.length} tests were` : `${long[0][0]} was`;
    caveats.push(`${which} left out, for taking longer than --timeout in both revisions`);
  }
  const noun = listing ? "benchmark" : "case";
  const finding = findingOf(
    ranked,
    sizesIn(members),
    noun,
    outcome,
    !!gate,
    overtaken.map(([label]) => label),
  );
  return { ...found, caveats, answer: withCaveats(finding, caveats) };
}

/** A part of the geometric mean behind a verdict, unless too few rounds leave it undefined. */
function meanOf(verdict: Entry, part: string): number | undefined {
  const op = SUITES[`${opOf(verdict)}`.replace("_verdict", "")];
  try {
    return op.derive(verdict.inputs[0].inputs, { part }, new Effort(Number.POSITIVE_INFINITY))
      .value as number;
  } catch (error) {
    if (error instanceof Fault) return undefined;
    throw error;
  }
}

/** If its name was measured again since, the suite keeps the comparison that it rests on. */
function memberOf(name: string, series: Entry, current: Comparison | undefined, ledger: Ledger) {
  if (current?.judged === series) return current;
  const attempts = ledger.evidence.attempts(`${name}/verdict`);
  const own = attempts.findLast(({ claim }) => judgedBy(ledger.entry(claim)) === series);
  if (!own) throw new Misfit();
  return comparison(name, new Map([["verdict", ledger.figure(own.claim)]]), ledger);
}

function listed(run: Run, listing: Fields, compared: Members): Members {
  const all = (Array.isArray(listing.benchmarks) ? listing.benchmarks : []).map((one) => {
    const [label, status, why] = ["benchmark", "status", "why"].map((key) => `${Object(one)[key]}`);
    const member =
      status === "compared" ? compared.get(label) : notCompared(run, label, status, why, listing);
    if (!member) throw new Misfit();
    return [label, member] as const;
  });
  const members = new Map(all);
  if ([...compared].some(([label, one]) => members.get(label) !== one)) throw new Misfit();
  return members;
}

function notCompared(
  suite: Run,
  label: string,
  status: string,
  why: string,
  listing: Fields,
): Comparison {
  const name = `${suite.name}/${label}`;
  const lead: Figure = {
    ...{ id: suite.lead.id, name, value: null, unit: "", samples: 0, source: "declared" },
    ...{ standing: "unmeasured", reason: why || status, basis: suite.lead.basis },
  };
  const isOpen =
    status === "unfinished" || (CHANGED.includes(status) && listing.gate && !listing.allow_changed);
  const bad = FAILING.includes(status) ? "failed" : isOpen ? "undecided" : undefined;
  const result = (STATUSES.get(status) ?? status) + (why && why !== status ? `: ${why}` : "");
  const answer = sentence(`not compared: ${result}`);
  return {
    ...{ ...suite, name, kind: "comparison", lead, parts: new Map(), value: "", caveats: [] },
    ...{ status, result, answer, finding: answer, outcome: bad ?? "measured" },
    gate: listing.gate ? bad : undefined,
  };
}

/** Its gate, if that is on memory too. */
function sizeGateOf(gate: Figure | undefined, verdict: Entry, ledger: Ledger): Gate | undefined {
  if (!gate || opOf(ledger.entry(gate)) !== "size_suite_gate") return undefined;
  const isOwn = verdict.inputs.includes(ledger.entry(gate).inputs[0].inputs[0]);
  return isOwn ? (gate.value as Gate) : undefined;
}

function gateOf(members: Members, listing: Fields | undefined): Gate | undefined {
  const all = [...members.values()];
  const worst = GATES.find((one) => all.some(({ gate }) => gate === one));
  if (!listing) return worst;
  if (!listing.gate) return undefined;
  const isAllNew = all.length > 0 && all.every(({ status }) => status === "new");
  return worst ?? (isAllNew || listing.allow_changed ? "passed" : "undecided");
}

function findingOf(
  ranked: [string, Comparison][],
  sizes: [string, Size][],
  noun: string,
  outcome: Outcome,
  isGated: boolean,
  overtaken: string[],
): string {
  const all = ranked.map(([, one]) => one);
  const compared = all.filter(({ status, parts }) => status === "compared" && !isShift(parts));
  const others = ranked.filter(([, one]) => isShift(one.parts));
  const limits = new Set(compared.map(({ limit }) => limit));
  const limit = limits.size === 1 ? compared[0].limit : "their limits";
  const ofSizes = new Set(sizes.flatMap(([, one]) => (one.limit ? `${one.limit} on memory` : [])));
  const ofTimes = compared.some(({ timeGate }) => timeGate) ? [limit] : [];
  const allLimits = [...ofTimes, ...[...ofSizes].sort()].join(" and ") || "the limit on memory";
  const moved = others.filter(([, one]) => hasMoved(one) && !one.gate);
  const shifted =
    moved.length > 1
      ? [`${moved.length} figures that are not gated have changed`]
      : moved.map(([label, one]) => `the figure of ${label} is ${one.verdict} (${one.value})`);
  const are = (count: number) => (count === 1 ? "is" : "are");
  const joined = (said: string[]) => said.join(", and ");
  /** Such as "2 of 3 benchmarks are slower", if any is. */
  const some = (words: string, is: (one: Comparison) => unknown) => {
    const count = compared.filter(is).length;
    return count ? [`${count} of ${counted(compared.length, noun)} ${are(count)} ${words}`] : [];
  };
  const having = (statuses: string[]) =>
    statuses.flatMap((status) => {
      const count = all.filter((one) => one.status === status && !isWelcome(one)).length;
      return count ? [`${counted(count, noun)} ${are(count)} ${status}`] : [];
    });

  const only = ranked.length === 1 && ranked[0][0];
  if (only === "--setup")
    return `${isGated ? "Failed: " : ""}--setup did not succeed, so nothing was measured.`;
  if (WHOLE_SUITES.includes(`${only}`) && all[0].status === "unfinished")
    return "Undecided: the time ran out before the benchmarks had been collected.";
  if (outcome === "failed") {
    const isOver = (one: Comparison) => one.timeGate === "failed" && one.ratio;
    const over = ranked.filter(([, one]) => isOver(one));
    const worst = over.slice(0, 1).map(([label, one]) => {
      const size = `${label} is ${change(one.ratio ?? 1)}${one.value && ` (${one.value})`}`;
      return over[1]
        ? `${some(`slower by more than ${limit}`, isOver)}, of which ${size}`
        : `${size}, over ${one.limit}`;
    });
    const wrong = some("wrong in its output", (one) => one.outcome === "failed" && !one.ratio);
    const isLarger = sizes.some(([, one]) => one.gate === "failed");
    const said = [...worst, ...(isLarger ? resized(sizes) : []), ...wrong, ...having(FAILING)];
    let words = `Failed: ${joined(said) || "a benchmark is over the limit on memory"}.`;
    words += over[0]?.[1].typical ?? "";
    const besides = isLarger ? "" : joined([...resized(sizes), ...shifted]);
    if (besides) words += ` ${sentence(besides)}`;
    const passed = all.filter((one) => one.outcome === "passed").length;
    if (!passed) return words;
    const failed = all.filter((one) => one.status === "compared" && one.outcome === "failed");
    const isRest = passed + failed.length === all.length;
    return `${words} ${isRest ? `The other ${passed > 1 ? passed : "one"}` : counted(passed, noun)} passed.`;
  }
  const open = others.filter(([, one]) => one.gate === "undecided").length;
  const doubts = [
    ...some(
      isGated ? `not decided at ${allLimits}` : "short of rounds",
      (one) => one.outcome === "undecided",
    ),
    ...some("without a result", (one) => one.outcome === "void"),
    ...(open ? [`the limit on memory is not decided for ${counted(open, "figure")}`] : []),
    ...(overtaken.length ? [`a newer comparison of ${overtaken.join(", ")} did not pass`] : []),
    ...having([...CHANGED, "unfinished"]),
  ];
  const moves = ["slower", "faster"].flatMap((word) => some(word, (one) => one.verdict === word));
  moves.push(...resized(sizes), ...shifted);
  if (isGated && outcome === "undecided") {
    const why = `no benchmark ${others.length ? "gives a time or a rate" : "could be compared"}`;
    return `Undecided: ${[joined(doubts) || why, ...resized(sizes)].join("; ")}.`;
  }
  if (!compared.length && outcome === "undecided") return sentence(joined(doubts));
  if (!compared.length && others.length && !isGated)
    return sentence(joined(moves) || "no figure has clearly changed");
  const gated = compared.length + others.filter(([, one]) => one.gate).length;
  if (!gated) return `${isGated ? "Passed: there" : "There"} is no benchmark to compare.`;
  const count = counted(gated, noun);
  if (isGated) return `Passed: ${[`${count} within ${allLimits}`, ...moves].join("; ")}.`;
  if (moves.length || doubts.length) return sentence(joined([...moves, ...doubts]));
  const highest = Math.max(...compared.map(({ interval }) => interval?.[1] ?? 0));
  return `No difference was shown in ${count}, and the worst is ${atMost(highest)}.`;
}
