/** The steps of an audit, numbered as in docs/format.md. Step 10, signatures, is not done here. */

import type { Effort } from "../format/effort.ts";
import { demand, Halt, quoted } from "../format/fault.ts";
import { type Read, readFile } from "../format/files.ts";
import { hash, isSealPath, sealPath, toId } from "../format/ids.ts";
import type { Id } from "../format/nodes.ts";
import { POINTER, readPointer } from "../format/pointer.ts";
import type { Zip } from "../format/zip.ts";
import type { Audit, Options } from "../report.ts";
import { checkBundle, findDroppedBundle, listingOf } from "./bundle.ts";
import { Catalog } from "./catalog.ts";
import type { Entry } from "./derive.ts";
import { Findings } from "./findings.ts";
import { Graph } from "./graph.ts";
import { arrange, openSeals, type Place, reaches } from "./history.ts";
import { condemnedInstruments } from "./instruments.ts";
import { conclude, type Draft } from "./outcome.ts";
import { dated, warnOfExtracts } from "./past.ts";
import { Standings } from "./standing.ts";

export function auditArchive(
  read: Read,
  options: Options,
  effort: Effort,
  zip?: Zip,
): Promise<Audit> {
  const { since, paths, onProgress } = options;
  const findings = new Findings();
  const graph = new Graph(read, effort, findings);

  return conclude(graph, findings, async (draft) => {
    // 1.
    const head = await readHead(read, findings);
    if (!head) return;
    draft.root = head;

    // 2.
    const listed = [...(paths ?? [])].filter(isSealPath);
    const seals = await openSeals(head, listed, read, effort, findings, (done, total) =>
      onProgress?.({ phase: "reading", done, total }),
    );
    const places = arrange(head, seals, effort);
    const isWhole = places.length === seals.size;
    graph.expectsInputs = isWhole;

    // 3.
    const reached = new Set([...seals.keys()].map(sealPath));
    for (const path of isWhole ? listed.filter((path) => !reached.has(path)).sort() : []) {
      findings.add(
        "seal-unreachable",
        "the seal is outside the history, and could hide a discard",
        path,
      );
    }
    if (!paths) draft.notChecked.push("seals outside the history: the files could not be listed");

    // 4 to 7.
    for (const place of places) {
      await checkSeal(place, graph, effort, findings);
      await onProgress?.({ phase: "checking", done: place.index + 1, total: places.length });
    }
    if (isWhole) draft.checked.push("every hash and value in the ledger");

    // 8.
    const isSound = !findings.faulty;
    judge(places, graph, effort, findings, draft);

    // 9.
    if (since === undefined) {
      draft.notChecked.push("that history was not rewritten: give a root that you already trust");
    } else if (seals.has(since)) {
      draft.checked.push(`that the history goes on from ${since}`);
    } else if (isWhole) {
      findings.add("history-rewritten", `${quoted(since)} is neither the head nor an ancestor`);
    }

    // After a fault in the archive, it is not known which seals and blobs belong in the zip.
    const isBundle = isWhole && listingOf(places[places.length - 1]) !== undefined;
    if (zip && isSound && isBundle) {
      checkBundle(zip, places, graph, findings, draft);
    } else if (isBundle) {
      draft.notChecked.push("the bundle's files, among them its configs and documents");
    } else if (zip && isSound) {
      findDroppedBundle(zip, places, effort, findings);
      draft.notChecked.push("any other files in the zip: it is not a bundle");
    }
  });
}

async function readHead(read: Read, findings: Findings): Promise<Id | undefined> {
  try {
    const bytes = await readFile(read, POINTER);
    if (!bytes) throw new Halt("storage", "there is no root.json, so this is not a ledger");
    return readPointer(bytes);
  } catch (error) {
    findings.caught(error, POINTER);
    return undefined;
  }
}

/** Step 4. The nodes before a fault are still checked, which names the claims that it touches. */
function split({ root, frames, nodes }: Place, effort: Effort, findings: Findings): Uint8Array[] {
  const encoded: Uint8Array[] = [];
  const ids = hash.create();
  try {
    while (encoded.length < root.size) {
      effort.pay("node");
      const bytes = frames.next();
      const digest = hash(bytes);
      ids.update(digest);
      nodes.push(toId(digest));
      encoded.push(bytes);
    }
    demand(frames.ended, "seal-trailing", "bytes follow the seal's last node");
    demand(toId(ids.digest()) === root.nodes, "seal-hash", "the nodes are not those of its root");
  } catch (error) {
    findings.caught(error, sealPath(root.id));
  }
  return encoded;
}

/** Steps 4 to 7. */
async function checkSeal(
  place: Place,
  graph: Graph,
  effort: Effort,
  findings: Findings,
): Promise<void> {
  const file = sealPath(place.root.id);
  const encoded = split(place, effort, findings);
  if (encoded.length < place.root.size) graph.expectsInputs = false;
  const isAncestor = (index: number) => reaches(place, { index }, effort);
  const isEarlier = ({ seals = [] }: Entry) =>
    typeof seals === "number" ? isAncestor(seals) : seals.findLast(isAncestor) !== undefined;

  for (const [i, id] of place.nodes.entries()) {
    let entry = graph.entries.get(id);
    if (!entry) {
      const node = graph.parse(id, encoded[i], file);
      const added = node && graph.add(node, file);
      entry = added instanceof Promise ? await added : added;
    }
    if (!entry) continue;
    graph.checkPresent(entry, isEarlier, file);
    place.entries.push(entry);
    if (Array.isArray(entry.seals)) entry.seals.push(place.index);
    else entry.seals = entry.seals === undefined ? place.index : [entry.seals, place.index];
  }
}

/** Step 8. */
function judge(places: Place[], graph: Graph, effort: Effort, findings: Findings, draft: Draft) {
  const entries = [...graph.entries.values()];
  const condemned = condemnedInstruments(places, entries, effort);
  for (const instrument of condemned) {
    const message = `the controls of ${quoted(instrument)} failed for three runs in a row`;
    findings.add("instrument-condemned", message);
  }
  const seals = dated(places, findings);
  warnOfExtracts(entries, findings);
  if (findings.faulty) return;
  const standings = new Standings(entries, condemned, effort);
  const catalog = new Catalog(places, standings, effort);
  draft.claims = [...catalog.current.values()];
  draft.history = {
    seals,
    attempts: (name) => catalog.attempts(name, seals),
    objection: (id) => standings.objection(graph.entries.get(id)),
  };
}
