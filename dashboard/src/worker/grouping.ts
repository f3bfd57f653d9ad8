/** Claims gathered into rows. A test holds this to the rows of evidence/reports/rows.py. */

import type { Claim, Evidence } from "../../../verify/typescript/src/index.ts";
import type { Kind } from "../statement.ts";
import { SUITE_VERDICTS, VERDICTS } from "./rules.ts";

const MIDDLES = ["median", "mean", "value", "estimate", "score"];
const LEADS: Record<Kind, string[]> = {
  benchmark: MIDDLES,
  comparison: ["ratio", "verdict"],
  qualification: ["outcome"],
  witness: ["verdict", "errors", "class", "bits"],
};
const JUDGING = [...VERDICTS.keys(), ...SUITE_VERDICTS.keys()];
const WITNESSED = ["witnessed", "errors", "reproducibility", "bits"];
const OF_COMPARISON = ["baseline", "candidate", "ratio", "speedup"];
const FIGURES = [...MIDDLES, "mad", "stdev", "min", "max", "rate", "agreement"];
const SIDE_FIGURES = ["user", "system", "memory"];

function split(name: string): [stem: string, last: string] {
  const at = name.lastIndexOf("/");
  return [name.slice(0, Math.max(0, at)), name.slice(at + 1)];
}

export function ownersOf(claims: Record<string, Claim>, evidence: Evidence) {
  const kinds = kindsOf(claims, evidence);
  const members = new Map<string, Claim[]>();
  for (const name of Object.keys(claims).sort()) {
    const owner = ownerOf(claims[name], kinds);
    if (!members.get(owner)?.push(claims[name])) members.set(owner, [claims[name]]);
  }
  return [...members].map(([name, own]) => {
    const kind = kinds.get(name) ?? "benchmark";
    const named = (part: string) => own.filter((claim) => claim.name === `${name}/${part}`);
    const scores = named("score").filter(({ source }) => source === "declared");
    const leads = [...scores, ...LEADS[kind].flatMap(named)];
    const some = leads.length ? leads : own;
    return { name, kind, claims: own, lead: some.find(({ value }) => value !== null) ?? some[0] };
  });
}

/** The names that gather other claims. No other kind gives way to a benchmark. */
function kindsOf(claims: Record<string, Claim>, { entries }: Evidence): Map<string, Kind> {
  const kinds = new Map<string, Kind>();
  for (const { name, id } of Object.values(claims)) {
    const [stem, last] = split(name);
    const [owner, side] = split(stem);
    const inputs = entries.get(id)?.inputs.map(({ node }) => node) ?? [];
    const op = inputs[0]?.shape === "reduction" ? inputs[0].op : "";
    const isOfRun = inputs.some((node) => node.shape === "facts" && node.role === "qualification");
    const isAside = SIDE_FIGURES.includes(side) && `${owner}/${last}` in claims;
    if (last === "outcome" && isOfRun) kinds.set(stem, "qualification");
    else if (last === "verdict" && JUDGING.includes(op)) kinds.set(stem, "comparison");
    else if (LEADS.witness.includes(last) && WITNESSED.includes(op)) kinds.set(stem, "witness");
    else if (MIDDLES.includes(last) && !isAside && !kinds.has(stem)) kinds.set(stem, "benchmark");
  }
  kinds.delete("");
  return kinds;
}

function ownerOf({ name, source }: Claim, kinds: Map<string, Kind>): string {
  const parts = name.split("/");
  for (let depth = 1; depth < parts.length; depth++) {
    const stem = parts.slice(0, depth).join("/");
    const kind = kinds.get(stem);
    if (kind === "qualification") return stem;
    if (kind === "comparison" && OF_COMPARISON.includes(parts[depth])) return stem;
  }
  const [parent, last] = split(name);
  const [grandparent, side] = split(parent);
  const isUsual = FIGURES.includes(last) || source === "imported";
  if (kinds.has(parent)) return isUsual || kinds.get(parent) !== "benchmark" ? parent : name;
  const kind = kinds.get(grandparent);
  return kind === "witness" || (kind && SIDE_FIGURES.includes(side)) ? grandparent : name;
}
