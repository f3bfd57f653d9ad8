/** The cells that several tables have. */

import { address } from "../address.ts";
import { breakable, type Child, h } from "../dom.ts";
import { ends, quantity } from "../format.ts";
import {
  type Benchmark,
  type Figure,
  type Line,
  partOf,
  type Row,
  shiftOf,
  stands,
} from "../results.ts";
import { BASES, labelOf } from "../words.ts";

const WIDEST = 10; // a spread beyond this many times the median is no telling share of it

export const link = ({ name }: Row, commit?: string): HTMLElement =>
  h("a", { href: address({ benchmark: name, commit: commit?.slice(0, 12) }) }, breakable(name));

/** Says so, unless this browser has recomputed it. */
export const basis = (one: Pick<Line, "basis">): Child =>
  one.basis !== "checked" && [" ", h("span", { class: "basis" }, `† ${BASES[one.basis]}`)];

export const value = (figure: Figure | undefined): string =>
  figure ? quantity(figure.value, figure.unit) : "-";

/** Its interval; or else the spread of a median, from the audited figure beside it. */
export function range(row: Row): string {
  const [lead, mad] = [row.lead, partOf(row, "mad")];
  if (row.kind !== "benchmark") return "";
  if (row.interval) return ends(row.interval, lead.unit);
  if (!mad || lead.name !== `${row.name}/median` || lead.samples < 2) return "";
  // A figure of another run, or one that was withdrawn alone, says nothing of this one.
  const isAlike = (["samples", "standing", "unit"] as const).every((key) => mad[key] === lead[key]);
  const share = Number(mad.value) / Math.abs(Number(lead.value));
  return isAlike && share < WIDEST ? `spread ±${(share * 100).toFixed(1)} %` : "";
}

/** In a table whose column of standings is about another figure. */
export function flagged(figure: Figure | undefined, text = value(figure)): Child {
  if (!figure || figure.value === null) return "-";
  const flaw = stands(figure) ? figure.thin && "too few samples" : labelOf(figure);
  return [
    h("a", { href: address({ benchmark: figure.name }) }, text),
    figure.basis !== "checked" && h("span", { title: BASES[figure.basis] }, " †"),
    flaw && h("span", { class: "basis" }, flaw),
  ];
}

export const standing = (figure: Figure): Child => [
  h("span", { class: figure.standing, title: figure.reason ?? undefined }, labelOf(figure)),
  basis(figure),
];

export const result = (row: Row): Child => [
  h("span", { class: `${row.outcome} ${row.lead.standing}`, title: row.answer }, row.result),
  row.caveats.length && h("span", { class: "undecided" }, ", with a caveat"),
  basis(row),
];

export function change(row: Benchmark): Child {
  const [shift, { past }] = [shiftOf(row), row];
  return [
    shift &&
      h(
        "span",
        { class: past.shift?.isUndecided ? "undecided" : (shift.direction ?? undefined) },
        shift.text,
      ),
    past.shift?.isAuthors && h("span", { title: BASES.suspected }, " †"),
    past.shift?.levels && h("span", { class: "basis" }, past.shift.levels),
  ];
}
