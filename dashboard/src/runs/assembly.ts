/** From records and audited claims to runs. */

import { isWelcome } from "../results.ts";
import { type Comparison, candidates, comparison, isComparison } from "./comparison.ts";
import { isStep } from "./inference.ts";
import type { Ledger } from "./ledger.ts";
import { qualification } from "./qualification.ts";
import { refereed } from "./referee.ts";
import {
  alone,
  Misfit,
  measurement,
  type Record,
  type Run,
  type RunKind,
  retired,
  speaker,
  withMembers,
} from "./run.ts";
import { isShift, shift } from "./shift.ts";
import { seriesOf, suite } from "./suite.ts";
import { witness } from "./witness.ts";

type Find = (kind: RunKind, name: string) => Run | undefined;

const depthOf = ({ kind, members, parts }: Record) =>
  kind === "suite" || kind === "witness" ? 2 : members.length && !parts.has("verdict") ? 1 : 0;

/** Those that are no member of another. If a record does not fit its claims, each is a run alone. */
export function runsOf(records: Record[], ledger: Ledger): Run[] {
  const found = new Map<string, Run>();
  const loose = new Map<unknown, Run>(); // by their leads
  const find: Find = (kind, name) => found.get(`${kind} ${name}`);
  for (const record of records.toSorted((a, b) => depthOf(a) - depthOf(b))) {
    let apart: Run[];
    try {
      const run = typed(record, find, ledger);
      for (const member of withMembers(run).slice(1)) loose.delete(member.lead);
      if (!record.retired) found.set(`${record.kind} ${record.name}`, run);
      loose.set(run.members.size ? run : run.lead, run);
      apart = untold(run, record, ledger);
    } catch (error) {
      if (!(error instanceof Misfit)) throw error;
      apart = [...record.parts.values()].map((one) => alone(one, ledger));
    }
    for (const run of apart) loose.set(run, run);
  }
  return [...loose.values()];
}

/** Those that it left out, and any verdict worse than its outcome, so that none is hidden. */
function untold(run: Run, { parts }: Record, ledger: Ledger): Run[] {
  const told = new Set(withMembers(run).flatMap((one) => [...one.parts.values()]));
  const isSettled = run.outcome === "failed" || run.outcome === "void" || isStep(run.name);
  return [...parts.values()].flatMap((figure) => {
    if (!told.has(figure)) return [alone(figure, ledger)];
    if (isSettled || typeof figure.value !== "string") return [];
    const verdict = alone(figure, ledger);
    const isWorse =
      verdict.outcome === "failed" || (verdict.outcome === "undecided" && isWelcome(run));
    return isWorse ? [verdict] : [];
  });
}

function typed(record: Record, find: Find, ledger: Ledger): Run {
  if (record.retired) return retired(record, ledger);
  const { kind, name, parts } = record;
  const judged = kind === "suite" ? [...seriesOf(record, ledger).keys()] : [];
  const members = new Map<string, Comparison>();
  for (const label of [...judged, ...record.members]) {
    const member = find("comparison", `${name}/${label}`);
    if (!isComparison(member)) continue;
    if (!judged.length || judged.includes(label) || isShift(member.parts))
      members.set(label, member);
  }
  switch (kind) {
    case "measurement":
    case "import":
      return measurement(record, ledger);
    case "comparison":
      if (isShift(parts)) return shift(name, parts, ledger);
      return members.size && !parts.has("verdict")
        ? candidates(record, members, ledger)
        : comparison(name, parts, ledger);
    case "suite":
      return refereed(suite(record, members, ledger), ledger);
    case "qualification":
      return qualification(record, ledger);
    case "witness":
      return witness(record, (timed) => find("measurement", timed), ledger);
    case "claim":
      return alone(speaker(parts, []), ledger);
  }
}
