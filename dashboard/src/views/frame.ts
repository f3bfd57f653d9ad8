/** What every view has above it: the links to the others, and the result of the audit. */

import type { Progress } from "../../../verify/typescript/src/index.ts";
import { address, asked } from "../address.ts";
import { breakable, byId, fill, h, list, prose } from "../dom.ts";
import { counted } from "../format.ts";
import type { Kind } from "../results.ts";
import { againstRoot, outcomeOf, type State } from "../state.ts";

const NAMED_PROBLEMS = 12;
const LINKS: [title: string, view: string | null, kind?: Kind][] = [
  ["Benchmarks", null],
  ["Comparisons", "comparisons", "comparison"],
  ["Qualifications", "qualifications", "qualification"],
  ["Witnesses", "witnesses", "witness"],
  ["Audit", "audit"],
];

/** The script shows nothing of the page's own markup as its own. `waiting` is there until it can. */
export function replaceFrame(waiting: Element[]): void {
  document.body = h(
    "body",
    {},
    h(
      "div",
      { id: "bar" },
      h("nav", { id: "views", "aria-label": "Views" }),
      h("p", { id: "status", role: "status" }),
    ),
    h(
      "main",
      {},
      h("div", { id: "alarm", role: "alert" }),
      h("div", { id: "notice", role: "status" }),
      h("div", { id: "view", tabindex: -1 }, waiting),
    ),
    h(
      "footer",
      {},
      h(
        "p",
        {},
        prose(
          "Whoever can change this page can change its script too. If you do not trust them, open the evidence in an empty page from a source that you do trust: `evidence report --viewer` writes one.",
        ),
      ),
      h(
        "p",
        {},
        "Passing the checks is no approval: other loads, machines and days were not measured.",
      ),
    ),
  );
}

export function showNavigation({ examination }: State): void {
  const results = examination?.results;
  const kinds = new Set(results?.rows.map(({ kind }) => kind));
  const current = asked().has("benchmark") ? undefined : asked().get("view");
  const links = LINKS.filter(([, , kind]) => results && (!kind || kinds.has(kind)));
  fill(
    byId("views"),
    links.map(([title, view]) =>
      h("a", { href: address({ view }), "aria-current": view === current && "page" }, title),
    ),
  );
}

export function showProgress({ phase, done, total }: Progress): void {
  const doing = phase === "reading" ? "Reading" : "Checking";
  fill(byId("progress"), ` ${doing} ${done.toLocaleString("en-US")} of ${counted(total, "file")}`);
}

export function statusOf(state: State): string {
  const outcome = outcomeOf(state);
  if (outcome === "failed") return state.error ? "✗ The audit could not run" : "✗ The audit failed";
  if (!outcome) return state.isAuditing ? "Auditing in this browser…" : "Nothing to audit yet";
  const claims = state.examination?.results?.rows.flatMap((row) => row.figures);
  if (!claims) return "◐ This browser could not check the evidence";
  if (outcome === "ok") return `✓ This browser recomputed all ${counted(claims.length, "figure")}`;
  const done = claims.filter(({ basis }) => basis === "checked").length;
  const share = done < claims.length ? `${done.toLocaleString("en-US")} of` : "all";
  const rest = state.examination?.roots ? "" : ", but not their history";
  return `◐ This browser recomputed ${share} ${counted(claims.length, "figure")}${rest}`;
}

export function showStatus(state: State): void {
  const outcome = outcomeOf(state);
  if (outcome) document.documentElement.dataset.audit = outcome;
  else delete document.documentElement.dataset.audit;
  const progress = h("span", { id: "progress", "aria-hidden": "true" });
  fill(byId("status"), h("a", { href: address({ view: "audit" }) }, statusOf(state), progress));

  const { examination, error, file, isAuditing } = state;
  const unreached = examination?.unreached;
  fill(
    byId("notice"),
    isAuditing &&
      (examination
        ? "Until the audit ends, the trends and what else is marked † are unchecked."
        : "Unchecked: the audit has not ended, so nothing here has been recomputed yet."),
    unreached && `The ledger beside this page was not audited, since ${unreached}.`,
  );
  const root = againstRoot(state);
  const problems = [
    ...(error ? [`${file ?? "The page"} cannot be read: ${error}`] : []),
    ...(root?.holds === false ? [root.text] : []),
    ...(examination?.problems ?? []),
  ].map(breakable);
  const more = problems.length - NAMED_PROBLEMS;
  fill(
    byId("alarm"),
    outcome === "failed" && [
      h("strong", {}, "Do not rely on this report. The evidence does not confirm it."),
      list([...problems.slice(0, NAMED_PROBLEMS), ...(more > 0 ? [`and ${more} more`] : [])]),
      h(
        "p",
        {},
        prose("Get a fresh copy from its author, or run `evidence verify` on the ledger."),
      ),
    ],
  );
}
