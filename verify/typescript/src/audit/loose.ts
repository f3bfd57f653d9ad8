/** Steps 5 to 8 for nodes that come without their seals. */

import type { Effort } from "../format/effort.ts";
import type { Read } from "../format/files.ts";
import { idOf } from "../format/ids.ts";
import { NODE_BYTES } from "../format/limits.ts";
import type { Id, Node } from "../format/nodes.ts";
import type { Audit } from "../report.ts";
import { Findings } from "./findings.ts";
import { Graph } from "./graph.ts";
import { inputsFirst } from "./history.ts";
import { conclude } from "./outcome.ts";
import { isClaimed, Standings } from "./standing.ts";

export function auditNodes(
  encoded: Iterable<Uint8Array>,
  claims: Iterable<Id>,
  read: Read,
  effort: Effort,
): Promise<Audit> {
  const findings = new Findings();
  const graph = new Graph(read, effort, findings);

  return conclude(graph, findings, async (draft) => {
    draft.notChecked.push(
      "that these nodes are under the root: their seals are not here",
      "discards, checks and later attempts that are not among these nodes",
    );
    const nodes = new Map<Id, Node | undefined>();
    for (const bytes of encoded) {
      effort.earn(bytes.length);
      effort.pay("node");
      const id = idOf(bytes);
      if (bytes.length > NODE_BYTES) findings.add("too-large", "a node is over 4 MiB", null, id);
      else if (!nodes.has(id)) nodes.set(id, graph.parse(id, bytes, null));
    }
    for (const id of inputsFirst(nodes.keys(), (input) => nodes.get(input)?.inputs)) {
      const entry = await graph.add(nodes.get(id) as Node, null);
      graph.checkPresent(entry, () => true, null);
    }

    const standings = new Standings([...graph.entries.values()], new Set(), effort);
    for (const id of new Set(claims)) {
      const entry = graph.entries.get(id);
      if (!entry || !isClaimed(entry)) {
        findings.add("missing-input", "this claim is not among the nodes", null, id);
      } else if (!entry.spoiled) {
        effort.pay("item", entry.constants.length);
        draft.claims.push(standings.report(entry));
      }
    }
    draft.checked.push("the values of these claims, from their samples");
    const objection = (id: Id) => standings.objection(graph.entries.get(id));
    if (!findings.faulty) draft.history = { seals: [], attempts: () => [], objection };
  });
}
