/** An attempt that the referee judged: a suite of cases, with further facts. */

import { counted, fixed } from "../format.ts";
import { type Outcome, stands } from "../results.ts";
import { inputWith } from "./entries.ts";
import type { Ledger } from "./ledger.ts";
import { present, type Run, withCaveats } from "./run.ts";

/** The suite as it is, unless a referee made it. */
export function refereed(suite: Run, ledger: Ledger): Run {
  const [verdict, speedup] = ["verdict", "speedup"].map((x) => present(suite.parts, [x])[0]);
  const report = verdict && inputWith(ledger.entry(verdict), "referee")?.facts;
  if (!report) return suite;
  const terms = Object(report.terms);
  const attempt = `in attempt ${Number(terms.number).toLocaleString("en")}`;
  if (Array.isArray(report.fault)) {
    const [ruling, why] = report.fault;
    const word = ruling === "wrong" ? "Wrong" : "Failed";
    const result = `${word.toLowerCase()}, ${attempt}`;
    return { ...suite, outcome: "failed", result, caveats: [], answer: `${word}: ${why}.` };
  }
  if (!(stands(suite.lead) && typeof speedup?.value === "number")) return suite;

  const [least, ends] = [Number(terms.at_least ?? 0), suite.interval];
  let outcome: Outcome = ends ? "measured" : "undecided";
  let words = `${fixed(speedup.value, 2)} times as fast`;
  if (ends?.[0]) words += ` (${fixed(1 / ends[1], 2)} to ${fixed(1 / ends[0], 2)})`;
  const sure = ends ? 1 / (ends[1] * Number(report.doubt ?? 1)) : 0;
  const ruling = verdict.value === "faster" && sure <= 1 ? "inconclusive" : verdict.value;
  if (ends && least) {
    const [low, high] = ["low", "high"].map((x) => present(suite.parts, [`margin/${x}`])[0]?.value);
    outcome = "undecided";
    if (typeof low === "number" && low >= 1) outcome = "passed";
    else if (typeof high === "number" && high < 1) outcome = "failed";
    const how = { passed: "reaches", failed: "is short of", undecided: "may not reach" }[outcome];
    words += `, which ${how} ${least}`;
  }
  const link = ruling === "faster" ? "and" : "but no gain was shown:";
  const answer = `Correct on ${counted(Number(report.calls), "call")}, ${link} ${words}.`;
  const result = `${ruling}, ${attempt}`;
  return { ...suite, outcome, result, answer: withCaveats(answer, suite.caveats) };
}
