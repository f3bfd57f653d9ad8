/** Which run each current claim is of: by the record that was sealed with it, or by inference. */

import type { Id, Node } from "../../../verify/typescript/src/index.ts";
import type { Figure } from "../results.ts";
import type { Enclosed } from "../statement.ts";
import { grouped, split } from "./entries.ts";
import { BESIDE, Inference, MIDDLES, splits } from "./inference.ts";
import type { Ledger } from "./ledger.ts";
import { KINDS, type Record, type RunKind } from "./run.ts";

type Written = Omit<Record, "parts" | "members"> & { members?: string[] };

/** A record says only where to look, and every current claim is in one. */
export function recordsOf(ledger: Ledger, enclosed: Enclosed[]): Record[] {
  const written = sealed(ledger);
  for (const { kind, name, claims, members } of enclosed) {
    for (const id of kind ? claims : []) written.set(id, { kind: kind as RunKind, name, members });
  }
  const inference = new Inference(ledger);
  const retired = [...ledger.current.values()].filter((one) => ledger.isRetired(one));
  const leads = retired
    .map(({ name }) => split(name))
    .filter(([, last]) => [...MIDDLES, "verdict"].includes(last));
  const stems = new Set(leads.map(([stem]) => stem));

  function roleOf(figure: Figure): Written {
    if (ledger.isRetired(figure)) {
      // Nothing is left to tell by, so those that begin alike are taken for one benchmark.
      const stem = [...splits(figure.name)].find(([run]) => stems.has(run))?.[0];
      return { kind: stem ? "measurement" : "claim", name: stem ?? figure.name, retired: true };
    }
    const listed = written.get(figure.id);
    const fits =
      listed &&
      (listed.kind === "claim"
        ? figure.name === listed.name
        : figure.name.startsWith(`${listed.name}/`));
    const [kind, name] = fits ? [listed.kind, listed.name] : inference.roleOf(figure.name);
    const members = fits ? listed.members : undefined;
    // An imported benchmark's further metrics, such as its allocations, are runs of their own.
    const [metric] = split(figure.name.slice(name.length + 1).replace(/\/agreement$/, ""));
    const isApart = kind === "import" && metric && !BESIDE.includes(metric);
    return { kind, name: isApart ? `${name}/${metric}` : name, members };
  }

  const roles = [...ledger.current.values()].map((figure) => ({ figure, ...roleOf(figure) }));
  const runs = grouped(roles, ({ kind, name, retired }) => `${kind} ${retired} ${name}`);
  return [...runs.values()].map((own) => {
    const [{ kind, name, retired, members }] = own;
    const parts = new Map(own.map(({ figure }) => [figure.name.slice(name.length + 1), figure]));
    return { kind, name, retired, parts, members: members ?? inference.candidatesOf(name) };
  });
}

/** For each current claim, the first record that lists it after it, in its last seal. */
function sealed({ evidence, current }: Ledger): Map<Id, Written> {
  const found = new Map<Id, Written>();
  const wanted = new Set([...current.values()].map(({ id }) => id));
  for (const { nodes } of evidence.seals) {
    const waiting = new Map<string, Id>();
    for (const id of nodes) {
      if (wanted.has(id)) {
        waiting.set((evidence.node(id) as Node & { name: string }).name, id);
        found.delete(id);
      }
      const node = waiting.size ? evidence.node(id) : undefined;
      if (node?.shape !== "facts" || node.role !== "run") continue;
      const { parts, members = [] } = node.facts;
      const kind = KINDS.find((one) => one === node.facts.kind);
      if (!kind || !areLabels(parts) || !areLabels(members)) continue;
      for (const name of parts.map((part) => `${node.name}/${part}`)) {
        const claim = waiting.get(name);
        if (claim && waiting.delete(name)) found.set(claim, { kind, name: node.name, members });
      }
    }
  }
  return found;
}

const areLabels = (given: unknown): given is string[] =>
  Array.isArray(given) && given.every((one) => typeof one === "string" && one);
