/** The cells that several tables have. */

import { address } from "../address.ts";
import { type Child, h } from "../dom.ts";
import { ends, quantity } from "../format.ts";
import type { State } from "../state.ts";
import {
  type Figure,
  inWords,
  leadOf,
  partOf,
  type Row,
  resultOf,
  type StatedClaim,
  stands,
} from "../statement.ts";

const WIDEST = 10; // a spread beyond this many times the median is no telling share of it

export const link = ({ name }: Row): HTMLElement =>
  h("a", { href: address({ benchmark: name }) }, name);

export const value = (figure: Figure | undefined): string =>
  figure ? quantity(figure.value, figure.unit) : "-";

/** Its interval; or else the spread of a median, from the audited figure beside it. */
export function range(row: Row): string {
  const [lead, mad] = [leadOf(row), partOf(row, "mad")];
  if (row.interval) return ends(row.interval, lead.unit);
  if (!mad || lead.name !== `${row.name}/median` || lead.samples < 2) return "";
  // A figure of another run, or one that was withdrawn alone, says nothing of this one.
  const isAlike = (["samples", "standing", "unit"] as const).every((key) => mad[key] === lead[key]);
  const share = Number(mad.value) / Math.abs(Number(lead.value));
  return isAlike && share < WIDEST ? `spread ±${(share * 100).toFixed(1)} %` : "";
}

/** In a table whose column of standings is about another figure. */
export function flagged(claim: StatedClaim | undefined, state: State, text = value(claim)): Child {
  if (!claim || claim.value === null) return "-";
  const flaw =
    stands(claim) && claim.audit !== "failed"
      ? claim.thin && "too few samples"
      : standing(claim, state);
  return [
    h("a", { href: address({ benchmark: claim.name }) }, text),
    flaw && h("span", { class: "dim skipped" }, flaw),
  ];
}

/** With what this browser made of it, unless that is the best. */
export function standing(
  figure: Figure & Partial<StatedClaim>,
  { words }: State,
  row?: Row,
): Child {
  if (figure.audit === "failed") return h("span", { class: "refused" }, "fails the audit");
  return [
    h(
      "span",
      {
        class: `${row?.outcome ?? ""} ${figure.standing}`.trim(),
        title: figure.reason ?? undefined,
      },
      row ? resultOf(row, words) : inWords(figure, words),
    ),
    figure.audit === "skipped" && [" ", h("span", { class: "dim skipped" }, "not audited here")],
  ];
}

export const result = (row: Row, state: State): Child => standing(leadOf(row), state, row);

export const change = ({ shift }: Row): Child =>
  shift && h("span", { class: shift.direction ?? undefined }, shift.text);
