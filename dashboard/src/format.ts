/** Numbers and text for reading, as evidence/text/display.py shows them in the terminal. */

import { Effort } from "../../verify/typescript/src/format/effort.ts";
import { terms } from "../../verify/typescript/src/format/terms.ts";
import type { Value } from "../../verify/typescript/src/index.ts";
import { rounded } from "../../verify/typescript/src/ops/exact.ts";
import { conversion } from "../../verify/typescript/src/ops/units.ts";

const DIGITS = 4;
const prefixed = (base: string, prefixes = ["", ..."kMGTPE"]) => prefixes.map((p) => p + base);
const BINARY = ["B", ...prefixed("iB", [..."KMGTPE"])];
const BITS = prefixed("bit");
const LADDERS = [
  ["ps", "ns", "µs", "ms", "s"],
  ...["B", "FLOP", "FLOPS", "Hz"].map((base) => prefixed(base)),
  ...["J", "W"].map((base) => prefixed(base, ["n", "u", "m", "", "k", "M"])),
];

const factors = new Map<string, number>();

/** What a value in `from` is multiplied by, to be in `to`. It is NaN if they do not convert. */
export function factor(from: string, to: string): number {
  const key = `${from}\n${to}`;
  if (!factors.has(key)) {
    try {
      factors.set(key, rounded(conversion(from, to, new Effort())));
    } catch {
      factors.set(key, Number.NaN);
    }
  }
  return factors.get(key) as number;
}

function ladderOf(symbol: string): string[] | undefined {
  if (BINARY.indexOf(symbol) > 0) return BINARY;
  if (symbol === "bits" || BITS.includes(symbol)) return BITS;
  return LADDERS.find(([least]) => factor(symbol, least) > 0);
}

/** The most readable unit for a value, and the factor that takes the value there. */
export function scale(value: number, unit: string): [label: string, factor: number] {
  const [first] = terms(unit) ?? [];
  const ladder = value && first?.power === 1 ? ladderOf(first.symbol) : undefined;
  if (!ladder) return [unit, 1];
  // The largest step that leaves at least 1 once rounded: 999.96 µs is 1 ms.
  const size = Math.abs(value) * (1 + 0.5 / 10 ** DIGITS);
  const step = ladder.findLast((one) => size * factor(first.symbol, one) >= 1) ?? ladder[0];
  const by = factor(first.symbol, step);
  return Number.isFinite(value * by) ? [unit.replace(first.symbol, step).trim(), by] : [unit, 1];
}

const magnitude = (value: number) => Number(value.toExponential().split("e")[1]);
const isPlain = (value: number) => -5 < magnitude(value) && magnitude(value) < 15;
const decimals = (value: number) => Math.max(0, DIGITS - 1 - magnitude(value));
const formats: Intl.NumberFormat[] = [];

/** Four significant digits, but never fewer than the whole part has. */
export function number(value: number): string {
  if (!isPlain(value)) return value.toExponential(DIGITS - 1);
  const places = decimals(value);
  formats[places] ??= new Intl.NumberFormat("en-US", {
    maximumFractionDigits: places,
    roundingMode: "halfEven",
  });
  return formats[places].format(value);
}

export function quantity(value: Value | null, unit: string): string {
  if (value === null) return "-";
  if (typeof value === "boolean") return value ? "passed" : "failed";
  if (typeof value === "string") return value;
  const [label, by] = scale(value, unit);
  return `${number(value * by)} ${label}`.trimEnd();
}

export const ends = (interval: readonly number[] | null, unit: string): string =>
  (interval ?? []).map((end) => quantity(end, unit)).join(" to ");

/** As Python rounds: an exact tie goes to the even digit. */
export function fixed(value: number, digits: number): string {
  const [, even] = /^(.*[02468])\.?50{20}$/.exec(value.toFixed(digits + 21)) ?? [];
  return even ?? value.toFixed(digits);
}

export const signedPercent = (share: number, digits = 1): string =>
  `${share < 0 ? "-" : "+"}${fixed(Math.abs(share * 100), digits)} %`;

export const counted = (count: number, noun: string, plural = `${noun}s`): string =>
  `${count.toLocaleString("en-US")} ${count === 1 ? noun : plural}`;

const digitsOf = (value: number, digits: number) => Number(value.toPrecision(digits));

export const percent = (share: number): string => `${digitsOf(Math.min(share, 1e6) * 100, 3)} %`;

/** Three digits, but more for what is nearly all, so that 99.99 % is never shown as 100 %. */
export function share(value: number): string {
  const digits = [3, 4, 5, 6, 7].find((n) => value === 1 || digitsOf(value, n) !== 1) ?? 3;
  return `${digitsOf(value * 100, digits)} %`;
}

export const roughly = (value: number | null, unit: string, digits = 3): string =>
  quantity(value && digitsOf(value, digits), unit);

export const sentence = (words: string): string =>
  `${words.charAt(0).toUpperCase()}${words.slice(1).replace(/\.$/, "")}.`;

export const listed = (names: string[], most: number): string =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");

const ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** On one line, with invisible characters spelled out, so that none can reorder its neighbours. */
export function printable(text: string): string {
  return text.replace(/(?! )[\p{C}\p{Z}]/gu, (letter) => {
    const code = letter.codePointAt(0) as number;
    const [mark, width] = code < 0x100 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
    return ESCAPES[letter] ?? `\\${mark}${code.toString(16).padStart(width, "0")}`;
  });
}
