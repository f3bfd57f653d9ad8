/** One row, opened: its trend or its own kind of summary, its samples, attempts and figures. */

import { address, asked } from "../address.ts";
import { type Child, dim, fill, h, list, prose, section, table } from "../dom.ts";
import { counted } from "../format.ts";
import { pictureOf } from "../pictures.ts";
import type { Shown } from "../state.ts";
import { type Figure, isOutcome, leadOf, type Row, type StatedClaim } from "../statement.ts";
import type { Details, Step } from "../worker/details.ts";
import * as cells from "./cells.ts";
import { forest, membersOf } from "./comparisons.ts";
import { qualificationView } from "./qualifications.ts";
import { samplesView } from "./samples.ts";
import { trendView } from "./trend.ts";
import { residuals } from "./witnesses.ts";

const FIGURES_IN_VIEW = 12; // more are folded away

/** The address may name any of the row's claims, whose samples and path are then the ones shown. */
export function benchmarkView(state: Shown, row: Row, level: "h1" | "h2"): Child {
  const named = row.claims.find(({ name }) => name === asked().get("benchmark"));
  const claim = named ?? leadOf(row);
  const isLead = claim === leadOf(row);
  const evidence = h("div", {}, dim("Reading the samples…"));
  state.auditor
    ?.ask("details", claim.id)
    .catch(() => null)
    .then(
      (found) => evidence.isConnected && fill(evidence, evidenceView(state, row, claim, found)),
    );
  return [
    h(
      level,
      { class: "title" },
      isLead ? row.name : [cells.link(row), claim.name.slice(row.name.length)],
    ),
    h(
      "p",
      { class: "figure" },
      !isOutcome(row, claim) && h("b", {}, cells.value(claim)),
      isLead && cells.range(row) && h("span", { class: "dim" }, cells.range(row)),
      h("span", {}, isLead ? cells.result(row, state) : cells.standing(claim, state)),
      isLead && cells.change(row),
    ),
    list([claim.reason, ...claim.remarks].filter(Boolean)),
    isLead && summary(state, row),
    evidence,
    row.claims.length > 1 && figures(state, row),
  ];
}

function summary(state: Shown, row: Row): Child {
  const { statement } = state;
  if (row.kind === "comparison") return forest(state, [row, ...membersOf(statement, row)]);
  if (row.kind === "qualification") return qualificationView(state, row);
  if (row.kind === "witness") return residuals(state, [row]);
  const histories = row.histories.map((i) => statement.histories[i]);
  if (!histories.some(({ total }) => total > 1) && histories.length < 2) return null;
  const left = `\`evidence trend\` shows ${counted(row.otherMachines, "older kind")} of machine too.`;
  return section(
    "Trend",
    histories.map((history, i) => trendView(statement, history, i)),
    row.otherMachines && dim(prose(left)),
  );
}

function evidenceView(state: Shown, row: Row, claim: StatedClaim, found: Details | null): Child {
  const isLead = claim === leadOf(row);
  const { sketch } = row;
  const pictures = found?.pictures.map(samplesView) ?? [];
  if (!found && isLead && sketch) {
    const name = `One sample in every ${sketch.step.toLocaleString("en-US")}, as the page states them`;
    pictures.push(samplesView(pictureOf(name, sketch.unit, Float64Array.from(sketch.values))));
  }
  const stated = isLead && row.earlier ? [claim, ...row.earlier] : [];
  const attempts = found?.attempts.length ? found.attempts : stated;
  // Imported and backfilled results are in the trend, and are no attempts at the current figure.
  const isTold =
    attempts.length === 1 && row.histories.some((i) => state.statement.histories[i].total > 1);
  const tried =
    attempts.length && !isTold && attemptsView(state, attempts, isLead ? row.attempts : 0);
  if (isOutcome(row, claim)) return tried;
  return [
    pictures.length && section("Samples", pictures),
    section(
      "From the figure to its samples",
      found
        ? h("ul", { class: "path" }, stepView(found.path))
        : dim(
            "This page has no sound evidence for it. ",
            h("a", { href: address({ view: "audit" }) }, "See why."),
          ),
    ),
    tried,
  ];
}

function stepView({ text, id, checks, context, below, more }: Step): HTMLElement {
  return h(
    "li",
    {},
    text,
    h("code", { class: "dim" }, ` ${id.slice(7, 19)}`),
    checks.map(({ text, passed }) => h("p", { class: passed ? "open" : "refused" }, text)),
    context.length &&
      h(
        "details",
        {},
        h("summary", {}, "How and where"),
        context.map(([title, words]) => dim(h("b", {}, `${title}: `), words)),
      ),
    (below.length || more) &&
      h("ul", {}, below.map(stepView), more && h("li", { class: "dim" }, `and ${more} more`)),
  );
}

function attemptsView(state: Shown, attempts: (Figure & { date?: string | null })[], all: number) {
  if (attempts.length < 2) return section("Attempts", dim("There was no other attempt."));
  const isDated = attempts.some(({ date }) => date);
  const lines = attempts.map((one, i) => [
    isDated ? (one.date?.slice(0, 16).replace("T", " ") ?? "-") : i ? `${i} before` : "current",
    cells.value(one),
    one.samples.toLocaleString("en-US"),
    [cells.standing(one, state), one.reason && h("span", { class: "dim" }, ` ${one.reason}`)],
  ]);
  const whole = table(
    [isDated ? "Recorded (UTC)" : "Attempt", "#Value", "#Samples", "Standing"],
    lines,
  );
  const title =
    all > lines.length
      ? `The latest ${lines.length} of ${counted(all, "attempt")}`
      : `All ${counted(lines.length, "attempt")}`;
  const open = lines.length <= FIGURES_IN_VIEW;
  return section("Attempts", h("details", { open }, h("summary", {}, title), whole));
}

function figures(state: Shown, row: Row): Child {
  const lines = row.claims.map((claim) => [
    h(
      "a",
      { href: address({ benchmark: claim.name }) },
      claim.name.slice(row.name.length + 1) || claim.name,
    ),
    cells.value(claim),
    claim.samples ? claim.samples.toLocaleString("en-US") : "-",
    cells.standing(claim, state),
  ]);
  return section(
    "Figures",
    h(
      "details",
      { open: lines.length <= FIGURES_IN_VIEW },
      h("summary", {}, `All ${counted(lines.length, "figure")} of ${row.name}`),
      table(["Figure", "#Value", "#Samples", "Standing"], lines),
    ),
  );
}
