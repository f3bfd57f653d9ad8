/** Checks of arithmetic: of one kernel or core, or of many. Their figures are as recorded. */

import { counted, listed, sentence, share } from "../format.ts";
import { type Outcome, stands } from "../results.ts";
import { causeOf, labelOf } from "../words.ts";
import { factsOf, grouped } from "./entries.ts";
import { isKernel, WITNESS_LEADS, witnessMember } from "./inference.ts";
import type { Ledger } from "./ledger.ts";
import { numberOf, type Parts, plain, present, type Record, type Run, speaker } from "./run.ts";

const CHECKS = [...WITNESS_LEADS, "calibration/verdict", "timed/verdict"];
const NAMED = 5; // members in a sentence

/** Its lead is the check that failed, or else its verdict. */
function checked(name: string, parts: Parts, ledger: Ledger): Run {
  const fallen = present(parts, CHECKS).filter(({ standing }) => standing === "refused");
  const refused = fallen.find(({ value }) => value !== "uninformative") ?? fallen[0];
  const lead = refused ?? parts.get("errors") ?? speaker(parts, CHECKS);
  const run: Run = { ...plain(name, parts, lead, ledger), kind: "witness" };
  if (refused && (lead.failedCheck !== "informative" || lead.value === "wrong")) {
    const isHeld = lead.value === "consistent" || lead.value === 0;
    const answer = `Wrong result${isHeld ? " in an earlier check, which still stands" : ""}: ${causeOf(lead)}.`;
    return { ...run, outcome: "failed", result: "wrong result", answer };
  }
  if (refused || (stands(lead) && lead.value === "uninformative")) {
    const answer = "Undecided: the tolerance is too large, beside the output, to show an error.";
    return { ...run, outcome: "undecided", result: "uninformative", answer };
  }
  if (!stands(lead)) return run;
  const result = typeof lead.value === "string" ? lead.value : run.result;
  if (parts.has("errors")) {
    const answer = `No error was seen in ${counted(lead.samples, "check")}.`;
    return { ...run, outcome: "passed", result: "no error", answer };
  }
  const ratio = numberOf(parts.get("ratio"));
  const residual =
    ratio === null
      ? ""
      : `: the worst residual is ${Number(ratio.toPrecision(2))} of its tolerance`;
  return { ...run, outcome: "passed", result, answer: sentence(result + residual) };
}

/** `timing` gives the run that timed a survey's kernel. However many are wrong, it is one failure. */
export function witness(
  { name, parts }: Record,
  timing: (name: string) => Run | undefined,
  ledger: Ledger,
): Run {
  const grid = grouped(parts, ([part]) => witnessMember(part)[0]);
  const partsOf = (label: string): Parts =>
    new Map(grid.get(label)?.map(([part, one]) => [witnessMember(part)[1], one]));
  const [own, labels] = [partsOf(""), [...grid.keys()].filter(Boolean)];
  if (!labels.length) return checked(name, own, ledger);
  const members = new Map(
    labels.map((label) => [label, checked(`${name}/${label}`, partsOf(label), ledger)]),
  );
  const isSoak = !labels.some(isKernel);
  const all = [...members.values()];
  for (const kernel of isSoak ? [] : all) {
    const timed = timing(`${kernel.name}/time`);
    if (timed) kernel.members.set("time", timed);
  }
  const having = (outcome: Outcome) =>
    labels.filter((label) => members.get(label)?.outcome === outcome);
  const [wrong, lost, unclear] = [having("failed"), having("void"), having("undecided")];
  const lead =
    members.get(wrong[0] ?? lost[0] ?? unclear[0])?.lead ??
    present(own, ["recovered", "cases"])[0] ??
    all[0].lead;
  const run: Run = { ...plain(name, own, lead, ledger), kind: "witness", members, value: "" };
  const count = counted(labels.length, isSoak ? "device" : "kernel");
  const ended = (outcome: Outcome, result: string, answer: string) => ({
    ...run,
    outcome,
    result,
    answer,
  });

  if (wrong.length) {
    const some = `${wrong.length} of ${count}`;
    return ended(
      "failed",
      `${some} wrong`,
      `Failed: ${some} gave wrong results: ${listed(wrong, NAMED)}.`,
    );
  }
  if (lost.length) {
    const some = `${lost.length} of ${count}`;
    return ended(
      "undecided",
      `${some} without a result`,
      `Undecided: ${some} gave no result: ${listed(lost, NAMED)}.`,
    );
  }
  if (unclear.length) {
    const answer = `Undecided: the check of ${listed(unclear, NAMED)} could not have shown an error.`;
    return ended("undecided", `${unclear.length} of ${count} uninformative`, answer);
  }
  if (!(isSoak ? all.every((one) => one.parts.has("errors")) : own.has("cases"))) {
    return ended("undecided", "unfinished", "Undecided: it has not finished.");
  }
  if (!stands(lead) && lead.standing !== "unmeasured")
    return ended("void", labelOf(lead), run.answer);
  if (isSoak) {
    const checks = counted(
      all.reduce((sum, one) => sum + one.lead.samples, 0),
      "check",
    );
    return ended("passed", `none of ${count} wrong`, `No error was seen in ${checks} on ${count}.`);
  }
  const device = factsOf(ledger.entry(present(own, ["cases"])[0]), "conditions").device ?? "";
  if (!own.has("recovered")) {
    return ended(
      "passed",
      `none of ${count} wrong`,
      `No wrong result was seen in ${count} on ${device}.`,
    );
  }
  if (typeof lead.value !== "number")
    return ended("undecided", "nothing to recover", `Undecided: ${lead.reason}.`);
  return ended(
    lead.value === 1 ? "passed" : "undecided",
    `${share(lead.value)} recovered`,
    `Recovered ${share(lead.value)} of the transferable claims on ${device}, and no wrong result was seen.`,
  );
}
