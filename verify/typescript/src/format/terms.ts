/** How a unit is spelled (docs/reductions.md, "Units"). */

import { fitsLength, isText } from "./guards.ts";
import { UNIT_LENGTH } from "./limits.ts";

export interface Term {
  symbol: string;
  power: number;
}

const TERM = /([*/])((?:[^*/^()]|\([^()]*\))+)(?:\^(-?[1-9]) *)?/y;

/** The terms of a unit, or undefined if the text is not one. */
export function terms(unit: string): Term[] | undefined {
  if (!fitsLength(unit, UNIT_LENGTH)) return undefined;
  const text = `*${unit || "1"}`;
  const found: Term[] = [];
  for (TERM.lastIndex = 0; TERM.lastIndex < text.length; ) {
    const match = TERM.exec(text);
    const symbol = match?.[2].replace(/^ +| +$/g, "");
    if (!match || !symbol) return undefined;
    found.push({ symbol, power: Number(match[3] ?? 1) * (match[1] === "/" ? -1 : 1) });
  }
  return found;
}

export const isUnit = (data: unknown): data is string => isText(data) && terms(data) !== undefined;
