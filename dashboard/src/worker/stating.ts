/** A statement for evidence that comes with no page, such as a bundle. Its trends are by run. */

import type { Audit, Claim, Evidence } from "../../../verify/typescript/src/index.ts";
import { factor } from "../format.ts";
import type { Direction, History, Kind, Row, Statement } from "../statement.ts";
import { viewsOf } from "./estimates.ts";

/** A claim with this ending leads a row, whose kind is this if it has the other claim too. */
const LEADS: [lead: string, kind: Kind, companion?: string][] = [
  ["outcome", "qualification", "slots"],
  ["ratio", "comparison", "control"],
  ["verdict", "witness", "ratio"],
  ["median", "benchmark"],
  ["mean", "benchmark"],
  ["value", "benchmark"],
];
const DIRECTIONS = new Map<unknown, Direction>([
  ["slower", "worse"],
  ["faster", "better"],
]);

export function statementOf({ report, evidence }: Audit): Statement {
  const statement: Statement = {
    ...{ root: report.root, prefix: null, faults: [], sound: true, whole: true, beside: false },
    ...{ repository: null, rows: [], histories: [], commits: [], roots: [] },
  };
  const rows = new Map<string, Row>();
  for (const claim of Object.values(report.claims)) {
    const { name, lead, kind } = ownerOf(claim.name, report.claims);
    if (!rows.has(name) && evidence) {
      const verdict = kind === "comparison" ? report.claims[`${name}/verdict`]?.value : null;
      const direction = DIRECTIONS.get(verdict) ?? null;
      rows.set(name, {
        ...{ name, kind, lead: lead.name, claims: [], otherMachines: 0, retired: false },
        ...{ interval: null, control: null, ...viewsOf(evidence, lead.id) },
        shift: verdict ? { text: `${verdict}`, direction, slowdown: Number(lead.value) - 1 } : null,
        histories: kind === "benchmark" ? addHistory(statement, evidence, lead) : [],
        attempts: new Set(evidence.attempts(lead.name).map(({ claim }) => claim.id)).size,
      });
    }
    rows.get(name)?.claims.push({ ...claim, remarks: claim.notes, enclosed: true });
  }
  return { ...statement, rows: [...rows.values()].sort((a, b) => a.name.localeCompare(b.name)) };
}

/** The outermost qualification or comparison above a name, or else the benchmark just above it. */
function ownerOf(full: string, claims: Record<string, Claim>) {
  const parts = full.split("/");
  for (let depth = 1; depth < parts.length; depth++) {
    const name = parts.slice(0, depth).join("/");
    const isAbove = (kind: Kind) =>
      depth === parts.length - 1 ||
      kind === "qualification" ||
      (kind === "comparison" && ["baseline", "candidate", "ratio"].includes(parts[depth]));
    for (const [ending, kind, companion = ending] of LEADS) {
      const lead = claims[`${name}/${ending}`];
      if (lead && claims[`${name}/${companion}`] && isAbove(kind)) return { name, lead, kind };
    }
  }
  return { name: full, lead: claims[full], kind: "benchmark" as Kind };
}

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
