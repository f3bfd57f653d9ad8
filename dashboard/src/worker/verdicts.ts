/** The column "change" of a comparison or a qualification, as rows.py words it. */

import { leadOf, partOf, type Row, stands } from "../statement.ts";

const WORSE = new Set<unknown>(["slower", "failed", "harms", "mixed"]);
const BETTER = new Set<unknown>(["faster", "helps"]);

export function shiftOf(row: Row): Row["shift"] {
  const verdict = partOf(row, row.kind === "comparison" ? "verdict" : "fit/verdict");
  if (!verdict || verdict.value === null) return null;
  const [gate, { name, value }] = [partOf(row, "gate")?.value, leadOf(row)];
  const isWorse = WORSE.has(verdict.value) || WORSE.has(gate);
  const direction = isWorse ? "worse" : BETTER.has(verdict.value) ? "better" : null;
  return {
    text: `${verdict.value}${gate ? `, gate ${gate}` : ""}`,
    direction: stands(verdict) ? direction : null,
    slowdown: name.endsWith("/ratio") && typeof value === "number" ? value - 1 : 0,
  };
}

/** The author's audit has other words for a run that was only long enough for its gate. */
export function isSameShift(stated: Row["shift"], found: Row["shift"]): boolean {
  const text = stated?.text.replace(/^no clear change(?=, gate passed)/, "inconclusive");
  return text === found?.text && stated?.direction === found?.direction;
}
