/** Dates and extracts (docs/format.md, "The ledger's past"). */

import { quoted } from "../format/fault.ts";
import { having, isCount, isDigest, isProse, isText, listOf, mapOf } from "../format/guards.ts";
import { sealPath, toId } from "../format/ids.ts";
import type { Node } from "../format/nodes.ts";
import { hasRole } from "../format/shapes.ts";
import type { Seal } from "../report.ts";
import type { Entry } from "./derive.ts";
import { counted, type Findings } from "./findings.ts";
import type { Place } from "./history.ts";

const isExtract = having({
  source: isDigest,
  reason: isProse,
  left_out: mapOf(isCount),
  unread: listOf(isDigest),
  condemned: listOf(isText),
});

export const extractOf = (node: Node) =>
  hasRole(node, "extract") && isExtract(node.facts) ? node.facts : undefined;

export function warnOfExtracts(entries: Entry[], findings: Findings): void {
  for (const { node } of entries) {
    const facts = extractOf(node);
    if (!facts) continue;
    const message = `this ledger was copied out of ${toId(facts.source)}: ${quoted(facts.reason)}`;
    findings.add("extract", message, null, node.id);
    if (!facts.unread.length) continue;
    const lossy = `${counted(facts.unread.length, "seal")} of the source could not be used`;
    findings.add("extract-lossy", `${lossy}, and could have held a discard`, null, node.id);
  }
}

/** The seals with their dates. It warns of each that is dated before a parent. */
export function dated(places: Place[], findings: Findings): Seal[] {
  const seals: Seal[] = [];
  for (const { root, parents, nodes } of places) {
    const { id, inputs, meta = {} } = root;
    const inherited =
      parents
        .map(({ index }) => seals[index].date ?? "")
        .sort()
        .at(-1) ?? "";
    const { time } = meta;
    const own = isText(time) && /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/.test(time) ? time : "";
    if (own && own < inherited) {
      const message = `the seal is dated ${own}, before its parent's ${inherited}`;
      findings.add("seal-backdated", message, sealPath(id));
    }
    seals.push({ id, parents: inputs, date: own || inherited || null, meta, nodes });
  }
  return seals;
}
