/** A statement for evidence that comes with no page, such as a bundle. Its trends are by run. */

import type { Audit, Claim, Evidence } from "../../../verify/typescript/src/index.ts";
import { factor } from "../format.ts";
import { type History, leadOf, type Row, type Statement, stands } from "../statement.ts";
import { viewsOf } from "./estimates.ts";
import { ownersOf } from "./grouping.ts";
import { verdictOf } from "./verdicts.ts";

export function statementOf({ report, evidence }: Audit): Statement {
  const statement: Statement = {
    ...{ root: report.root, prefix: null, faults: [], sound: true, whole: true, beside: false },
    ...{ repository: null, rows: [], histories: [], commits: [], roots: [] },
  };
  if (!evidence) return statement;
  for (const { name, kind, lead, claims } of ownersOf(report.claims, evidence)) {
    const around = evidence.entries.get(lead.id)?.inputs.map(({ node }) => node) ?? [];
    const row: Row = {
      ...{ name, kind, lead: lead.name, otherMachines: 0, shift: null },
      ...{ interval: null, control: null, ...viewsOf(evidence, lead.id) },
      claims: claims.map((claim) => ({ ...claim, remarks: remarksOn(claim), enclosed: true })),
      histories: kind === "benchmark" ? addHistory(statement, evidence, lead) : [],
      attempts: new Set(evidence.attempts(lead.name).map(({ claim }) => claim.id)).size,
      retired: around.some((node) => node.shape === "facts" && node.role === "retirement"),
    };
    statement.rows.push({ ...row, shift: verdictOf(row, evidence)?.shift ?? null });
  }
  const rank = (row: Row) => (!stands(leadOf(row)) ? 0 : row.shift?.direction === "worse" ? 1 : 2);
  statement.rows.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
  return statement;
}

/** One note reaches a suite's claims from any of its benchmarks, and is true only of that one. */
const remarksOn = ({ notes, note_codes }: Claim) =>
  notes.filter((_, i) => note_codes[i] !== "gate-only");

function addHistory(statement: Statement, evidence: Evidence, { name, unit }: Claim): number[] {
  const runs = evidence.attempts(name).filter(({ claim }) => {
    const isNumber = typeof claim.value === "number" && factor(claim.unit, unit) > 0;
    return isNumber && claim.standing !== "withdrawn";
  });
  if (runs.length < 2) return [];
  const history: History = {
    ...{ machine: "", unit, better: null, byRun: true, total: runs.length, at: null },
    ...{ dirty: [], marks: [], breaks: [] },
    values: runs.map(({ claim }) => Number(claim.value) * factor(claim.unit, unit)),
    commits: runs.map(({ date }) => statement.commits.push(["", date, ""]) - 1),
    refused: runs.flatMap(({ claim }, i) => (claim.standing === "refused" ? [i] : [])),
    remarks: ["these are the runs on all machines; `evidence report` sorts them by commit"],
  };
  return [statement.histories.push(history) - 1];
}
