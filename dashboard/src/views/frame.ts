/** What every view has above it: the links to the others, and the result of the audit. */

import type { Progress } from "../../../verify/typescript/src/index.ts";
import { address, asked } from "../address.ts";
import { byId, fill, h, list, prose } from "../dom.ts";
import { counted } from "../format.ts";
import { againstRoot, outcomeOf, type State } from "../state.ts";
import type { Kind } from "../statement.ts";

const NAMED_PROBLEMS = 12;
const LINKS: [title: string, view: string | null, kind?: Kind][] = [
  ["Benchmarks", null],
  ["Comparisons", "comparisons", "comparison"],
  ["Qualifications", "qualifications", "qualification"],
  ["Witnesses", "witnesses", "witness"],
  ["Audit", "audit"],
];

export function showNavigation({ statement }: State): void {
  const kinds = new Set(statement?.rows.map(({ kind }) => kind));
  const current = asked().has("benchmark") ? undefined : asked().get("view");
  const links = LINKS.filter(([, , kind]) => statement && (!kind || kinds.has(kind)));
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
  if (!outcome) return state.auditor ? "Auditing in this browser…" : "Nothing to audit yet";
  const claims = state.statement?.rows.flatMap((row) => row.claims) ?? [];
  if (outcome === "ok") return `✓ This browser recomputed all ${counted(claims.length, "figure")}`;
  const done = claims.filter(({ audit }) => audit === "checked").length;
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

  const root = againstRoot(state);
  const problems = [
    ...(state.error
      ? [{ text: `${state.file ?? "The page"} cannot be read: ${state.error}` }]
      : []),
    ...(root?.holds === false ? [root] : []),
    ...(state.examination?.problems ?? []),
  ].map(({ text, claim }: { text: string; claim?: string }) => [
    claim && [h("a", { href: address({ benchmark: claim }) }, claim), ": "],
    text,
  ]);
  const more = problems.length - NAMED_PROBLEMS;
  fill(
    byId("alarm"),
    outcome === "failed" && [
      h("strong", {}, "Do not rely on these figures. They could not be confirmed by the evidence."),
      list([...problems.slice(0, NAMED_PROBLEMS), ...(more > 0 ? [`and ${more} more`] : [])]),
      h(
        "p",
        {},
        prose("Get a fresh copy from its author, or run `evidence verify` on the archive."),
      ),
    ],
  );
}
