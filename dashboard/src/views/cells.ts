/** The cells that several tables have. */

import { address } from "../address.ts";
import { type Child, h } from "../dom.ts";
import { quantity } from "../format.ts";
import type { State } from "../state.ts";
import {
  type Figure,
  inWords,
  leadOf,
  type Row,
  resultOf,
  type StatedClaim,
  stands,
} from "../statement.ts";

export const link = ({ name }: Row): HTMLElement =>
  h("a", { href: address({ benchmark: name }) }, name);

export const value = (figure: Figure | undefined): string =>
  figure ? quantity(figure.value, figure.unit) : "-";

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
