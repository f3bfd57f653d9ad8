/** From what an audit found to what it says. */

import { Halt, quoted } from "../format/fault.ts";
import { byCodePoint } from "../format/guards.ts";
import type { Id } from "../format/nodes.ts";
import type { Audit, Claim, Evidence } from "../report.ts";
import { counted, type Findings } from "./findings.ts";
import type { Graph } from "./graph.ts";

const NAMED_AT_MOST = 10;

/** What is known so far. An audit that ends early reports it as it stands. */
export interface Draft {
  root: Id | null;
  claims: Claim[];
  checked: string[];
  notChecked: string[];
  history?: Pick<Evidence, "seals" | "attempts" | "objection">;
}

export async function conclude(
  graph: Graph,
  findings: Findings,
  steps: (draft: Draft) => Promise<void>,
): Promise<Audit> {
  const draft: Draft = { root: null, claims: [], checked: [], notChecked: [] };
  try {
    await steps(draft);
  } catch (error) {
    if (!(error instanceof Halt)) throw error;
    findings.add(error.code, error.message);
  }
  const lost = [...graph.lost].sort(byCodePoint);
  if (lost.length) {
    const names = lost.slice(0, NAMED_AT_MOST).map(quoted).join(", ");
    const more = lost.length > NAMED_AT_MOST ? ", …" : "";
    findings.add(
      "claims-lost",
      `the faults spoil ${counted(lost.length, "claim")}: ${names}${more}`,
    );
  }

  const claims: Record<string, Claim> = Object.create(null);
  for (const claim of draft.claims) claims[claim.name] = claim;
  const has = (severity: string) => findings.all.some((finding) => finding.severity === severity);
  const ok = !has("error") && !has("unjudged");
  const unverifiable = draft.claims.filter(({ standing }) => standing === "unverifiable").length;
  return {
    outcome: has("error") ? "failed" : ok && draft.root ? "ok" : "partial",
    report: {
      ok,
      root: draft.root,
      claims,
      findings: findings.all,
      checked: draft.checked,
      not_checked: [
        ...(unverifiable
          ? [`${counted(unverifiable, "claim")} with an op that is unknown here`]
          : []),
        ...draft.notChecked,
        "that the samples were really measured: they are taken as they were recorded",
        "that no run was kept out of the ledger",
        "authorship: signatures are checked by `evidence verify --trust`",
      ],
      signers: [],
    },
    lost,
    evidence: draft.history
      ? {
          ...draft.history,
          entries: graph.entries,
          node: (id) => graph.entries.get(id)?.node,
          samples: (id) => graph.entries.get(id)?.samples,
        }
      : null,
  };
}
