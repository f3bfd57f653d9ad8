/** One row, opened: its trend or its own kind of summary, its samples, attempts and figures. */

import { address, asked } from "../address.ts";
import { breakable, type Child, dim, fill, h, list, prose, section, table } from "../dom.ts";
import { counted } from "../format.ts";
import { pictureOf } from "../pictures.ts";
import { type Benchmark, type Figure, type Results, type Row, stands, under } from "../results.ts";
import type { Shown } from "../state.ts";
import type { Details, Step } from "../worker/details.ts";
import * as cells from "./cells.ts";
import { forest } from "./comparisons.ts";
import { notesView } from "./news.ts";
import { qualificationView } from "./qualifications.ts";
import { samplesView } from "./samples.ts";
import { trendView } from "./trend.ts";
import { residuals } from "./witnesses.ts";

const FIGURES_IN_VIEW = 12; // more are folded away

/** The address may name any of the row's claims, whose samples and path are then the ones shown. */
export function benchmarkView(state: Shown, row: Benchmark, level: "h1" | "h2"): Child {
  const { results } = state;
  const claim = row.figures.find(({ name }) => name === asked().get("benchmark")) ?? row.lead;
  const isLead = claim.name === row.lead.name;
  const [remarks, evidence] = [h("div", { class: "dim" }), h("div")];
  const showEvidence = (found: Details | null) => {
    fill(remarks, list(found?.remarks ?? []));
    fill(evidence, evidenceView(row, claim, found));
  };
  if (claim.basis === "stated") showEvidence(null);
  else if (row.figures.length)
    state.auditor
      ?.ask("details", claim.id)
      .catch(() => null)
      .then((found) => evidence.isConnected && showEvidence(found));
  const isAbout = (about: string | null) =>
    about && (under(row.name, about) || under(about, row.name));
  const hasAnswer = isLead && (row.kind !== "benchmark" || !stands(claim) || row.caveats.length);
  return [
    h(
      level,
      { class: "title" },
      isLead
        ? breakable(row.name)
        : [cells.link(row), breakable(claim.name.slice(row.name.length))],
    ),
    h(
      "p",
      { class: "figure" },
      h("b", {}, isLead ? row.value : cells.value(claim)),
      isLead && cells.range(row) && h("span", { class: "dim" }, cells.range(row)),
      h("span", {}, isLead ? cells.result(row) : cells.standing(claim)),
      isLead && h("span", {}, cells.change(row)),
    ),
    hasAnswer
      ? level === "h1" && h("p", { class: "answer" }, breakable(row.answer))
      : claim.reason && h("p", {}, claim.reason),
    level === "h1" && notesView(results.notes.filter(({ about }) => isAbout(about))),
    remarks,
    isLead && summary(results, row),
    evidence,
    row.figures.length > 1 && figures(row),
  ];
}

function summary(results: Results, row: Benchmark): Child {
  const family = [row, ...results.rows.filter(({ within }) => within === row.name)];
  if (row.kind === "comparison") return forest(family);
  if (row.kind === "qualification") return qualificationView(row);
  if (row.kind === "witness") return residuals(family);
  const { histories, otherMachines } = row.past;
  if (!histories.some(({ total }) => total > 1) && histories.length < 2) return null;
  const left = `\`evidence trend\` shows ${counted(otherMachines, "older kind")} of machine too.`;
  return section(
    "Trend",
    histories.map((history, i) => trendView(results, history, i)),
    otherMachines && dim(prose(left)),
    dim(
      "† The order and the titles of the commits, and where a change is suspected, are the author's. The sizes are computed from the points.",
    ),
  );
}

function evidenceView(
  { kind, lead, past }: Benchmark,
  claim: Figure,
  found: Details | null,
): Child {
  const isLead = claim.name === lead.name;
  const { sketch } = past;
  const pictures = found?.pictures.map(samplesView) ?? [];
  if (!found && isLead && sketch) {
    const name = `One sample in every ${sketch.step.toLocaleString("en-US")}, as the author states them`;
    pictures.push(samplesView(pictureOf(name, sketch.unit, Float64Array.from(sketch.values))));
  }
  const attempts = found?.attempts.length ? found.attempts : isLead ? [claim, ...past.earlier] : [];
  // Imported and backfilled results are in the trend, and are no attempts at the current figure.
  const isTold = attempts.length === 1 && past.histories.some(({ total }) => total > 1);
  const tried = attempts.length && !isTold && attemptsView(attempts, isLead ? past.attempts : 0);
  if (kind === "qualification" && isLead) return tried; // its value only counts tasks
  return [
    pictures.length && section("Samples", pictures),
    section(
      "From the figure to its samples",
      found
        ? h("ul", { class: "path" }, stepView(found.path))
        : dim(
            "This page does not hold its evidence. ",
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
    breakable(text),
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

function attemptsView(attempts: (Figure & { date?: string | null })[], all: number) {
  if (attempts.length < 2) return section("Attempts", dim("There was no other attempt."));
  const isDated = attempts.some(({ date }) => date);
  const lines = attempts.map((one, i) => [
    isDated ? (one.date?.slice(0, 16).replace("T", " ") ?? "-") : i ? `${i} before` : "current",
    cells.value(one),
    one.samples.toLocaleString("en-US"),
    [cells.standing(one), one.reason && h("span", { class: "dim" }, ` ${one.reason}`)],
  ]);
  const whole = table(
    [isDated ? "Recorded (UTC)" : "Attempt", "#Value", "#Samples", "Result"],
    lines,
  );
  const title =
    all > lines.length
      ? `The latest ${lines.length} of ${counted(all, "attempt")}`
      : `All ${counted(lines.length, "attempt")}`;
  const open = lines.length <= FIGURES_IN_VIEW;
  return section("Attempts", h("details", { open }, h("summary", {}, title), whole));
}

function figures(row: Row): Child {
  const lines = row.figures.map((claim) => [
    h(
      "a",
      { href: address({ benchmark: claim.name }) },
      breakable(claim.name.slice(row.name.length + 1) || claim.name),
    ),
    cells.value(claim),
    claim.samples ? claim.samples.toLocaleString("en-US") : "-",
    cells.standing(claim),
  ]);
  return section(
    "Figures",
    h(
      "details",
      { open: lines.length <= FIGURES_IN_VIEW },
      h("summary", {}, `All ${counted(lines.length, "figure")} of ${row.name}`),
      table(["Figure", "#Value", "#Samples", "Result"], lines),
    ),
  );
}
