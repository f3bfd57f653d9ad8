/** From the address to a view. */

import { address, asked } from "../address.ts";
import { breakable, type Child, dim, h } from "../dom.ts";
import type { Results } from "../results.ts";
import type { State } from "../state.ts";
import { auditView } from "./audit.ts";
import { benchmarkView } from "./benchmark.ts";
import { comparisonsView } from "./comparisons.ts";
import { endView, newsView } from "./news.ts";
import { qualificationsView } from "./qualifications.ts";
import { tableView } from "./table.ts";
import { witnessesView } from "./witnesses.ts";

const VIEWS = new Map<string | null, (results: Results) => Child>([
  ["comparisons", comparisonsView],
  ["qualifications", qualificationsView],
  ["witnesses", witnessesView],
]);

export function viewOf(state: State): Child {
  const [name, view] = [asked().get("benchmark"), asked().get("view")];
  const results = state.examination?.results;
  if (!results || (view === "audit" && name === null)) return auditView(state);
  const [{ rows }, shown] = [results, { ...state, results }];
  if (name === null) {
    return (
      VIEWS.get(view)?.(results) ?? [
        state.file && dim(`The results in ${state.file}`),
        newsView(results),
        tableView(results),
        // A report on one thing needs no click to get to it.
        rows.length === 1 && benchmarkView(shown, rows[0], "h2"),
        endView(results, state.remarks),
      ]
    );
  }
  const row =
    rows.find((one) => one.name === name) ??
    rows.find((one) => one.figures.some((figure) => figure.name === name));
  if (row) return benchmarkView(shown, row, "h1");
  const back = h("a", { href: address({}) }, "See the benchmarks that it has.");
  return [h("h1", {}, breakable(`This page has no benchmark ${name}`)), dim(back)];
}
