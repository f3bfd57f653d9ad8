/** From the address to a view. */

import { address, asked } from "../address.ts";
import { byId, type Child, dim, h } from "../dom.ts";
import type { Shown, State } from "../state.ts";
import { auditView } from "./audit.ts";
import { benchmarkView } from "./benchmark.ts";
import { comparisonsView } from "./comparisons.ts";
import { qualificationsView } from "./qualifications.ts";
import { tableView } from "./table.ts";
import { witnessesView } from "./witnesses.ts";

const VIEWS = new Map<string | null, (state: Shown) => Child>([
  ["comparisons", comparisonsView],
  ["qualifications", qualificationsView],
  ["witnesses", witnessesView],
  ["audit", auditView],
]);

export function viewOf(state: State): Child {
  const [name, view] = [asked().get("benchmark"), VIEWS.get(asked().get("view"))];
  const rows = state.statement?.rows ?? [];
  // The headline and the notes are about the page's own evidence, and belong to its first view.
  for (const id of ["news", "notes"]) {
    if (byId(id)) byId(id).hidden = Boolean(state.file || (state.statement && (name || view)));
  }
  if (!state.statement) return auditView(state);
  const shown = state as Shown;
  if (name === null) {
    if (view) return view(shown);
    const title = state.file && h("h1", {}, `The results in ${state.file}`);
    // A report on one thing needs no click to get to it.
    return [title, tableView(shown), rows.length === 1 && benchmarkView(shown, rows[0], "h2")];
  }
  const row =
    rows.find((one) => one.name === name) ??
    rows.find((one) => one.claims.some((claim) => claim.name === name));
  if (row) return benchmarkView(shown, row, "h1");
  const back = h("a", { href: address({}) }, "See the benchmarks that it has.");
  return [h("h1", {}, `This page has no benchmark ${name}`), dim(back)];
}
