/** What the view of one claim shows, taken from audited evidence. All of it is bounded. */

import type { Data, Fields, Id } from "../../../verify/typescript/src/index.ts";
import { counted, quantity } from "../format.ts";
import { type Picture, pictureOf } from "../pictures.ts";
import type { Figure } from "../results.ts";
import { type Entry, isTested, operands } from "../runs/entries.ts";
import type { Ledger } from "../runs/ledger.ts";
import { comparisonOf } from "./estimates.ts";

/** A node on the path from a figure to its samples. */
export interface Step {
  text: string;
  id: Id;
  checks: { text: string; passed: boolean }[];
  /** How and where it was measured. */
  context: [title: string, text: string][];
  below: Step[];
  more: number;
}

export interface Details {
  path: Step;
  pictures: Picture[];
  /** The newest first. It is empty where the page holds no history. */
  attempts: (Figure & { date: string | null })[];
  /** What must be said wherever it is shown. */
  remarks: string[];
}

const [STEPS, OPERANDS, PICTURES, ATTEMPTS, TEXT] = [60, 6, 4, 50, 400];
const CHECKS = new Map([
  ["quiet", "other programs left the CPU alone"],
  ["steady", "the clock speed held"],
  ["aa_control", "the baseline matched its own rerun"],
  ["comparison_control", "the baseline matched its own rerun"],
  ["totals_control", "the first and second copies gave the same ratio"],
  ["same_output", "both sides gave the same output"],
  ["witness", "the output was right, as recorded"],
  ["informative", "the tolerance was narrow enough to show an error, as recorded"],
  ["finite", "the output had no NaN or infinity, as recorded"],
]);

export function detailsOf(ledger: Ledger | null, id: Id): Details | null {
  const claim = ledger?.entry({ id });
  if (!ledger || !claim || !("name" in claim.node)) return null;
  const attempts = ledger.evidence.attempts(claim.node.name).slice(-ATTEMPTS).reverse();
  const figures = [ledger.current.get(claim.node.name) ?? []].flat();
  const notes = attempts.find((one) => one.claim.id === id)?.claim.notes ?? [];
  const loosened = ledger.loosened(figures);
  const declared = claim.source === "declared" ? [] : claim.constants;
  return {
    path: stepOf(claim, ledger, { left: STEPS }),
    pictures: picturesOf(claim),
    attempts: attempts.map(({ claim, date }) => ({ ...ledger.figure(claim), date })),
    remarks: [
      ...notes,
      ...figures.flatMap((one) => ledger.warnings(one)),
      ...(loosened ? [`measured with ${loosened}`] : []),
      ...declared.map(
        ({ name, value, unit }) => `uses the declared ${name} = ${quantity(value, unit)}`,
      ),
    ].slice(0, STEPS),
  };
}

function picturesOf(claim: Entry): Picture[] {
  const behind = new Set([claim]);
  for (const entry of behind) for (const operand of operands(entry)) behind.add(operand);
  let series = [...behind].filter(({ samples }) => samples);
  const compared = comparisonOf(claim);
  if (compared) {
    const isBaseline = ({ node }: Entry) => "name" in node && node.name === compared.rule.baseline;
    series = [...series[0].inputs.filter(isBaseline), series[0]];
  }
  return [
    ...(compared
      ? [
          pictureOf(
            "candidate over baseline, by round",
            "",
            compared.ratios.filter(Number.isFinite),
          ),
        ]
      : []),
    ...series
      .slice(0, PICTURES)
      .flatMap(({ node, samples }) =>
        node.shape === "series" && samples ? [pictureOf(node.name, node.unit, samples)] : [],
      ),
  ];
}

/** A check or a discard. */
function judgementOf({ node, inputs }: Entry): Step["checks"][0] {
  if (node.shape !== "reduction")
    return { text: `Discarded: ${"reason" in node && node.reason}`, passed: false };
  let what = CHECKS.get(node.op) ?? `is called ${node.op}`;
  if (node.op === "limit") what = limitOf(node.params);
  if (node.op === "same_output" && isTested(inputs[0]))
    what = "the author's own test accepted the outputs of timed calls";
  return {
    text: `${node.value ? "Passed" : "Failed"} the check that ${what}`,
    passed: !!node.value,
  };
}

function limitOf({ statistic, at_least, at_most }: Fields): string {
  const bounds = [
    at_least !== null && `at least ${at_least}`,
    at_most !== null && `at most ${at_most}`,
  ];
  return `the ${statistic} is ${bounds.filter(Boolean).join(" and ")}`;
}

function stepOf(entry: Entry, ledger: Ledger, room: { left: number }): Step {
  const all = operands(entry);
  const shown = all.slice(0, Math.max(0, Math.min(OPERANDS, room.left)));
  room.left -= shown.length;
  // A witness' kernel and tensors are one step further, behind its challenge.
  const around = all.length ? [] : entry.inputs.flatMap((one) => [one, ...operands(one)]);
  return {
    text: described(entry),
    id: entry.node.id,
    checks: ledger.judges(entry).slice(0, STEPS).map(judgementOf),
    context: around
      .flatMap(({ node }) => (node.shape === "facts" && node.role !== "policy" ? [node] : []))
      .map(({ role, name, facts }): [string, string] => [role, inText(facts) || name])
      .slice(0, 2 * OPERANDS),
    below: shown.map((operand) => stepOf(operand, ledger, room)),
    more: all.length - shown.length,
  };
}

function described({ node, result, samples }: Entry): string {
  switch (node.shape) {
    case "series": {
      const when = typeof node.meta?.time === "string" ? ` at ${node.meta.time}` : "";
      return `${counted(samples?.length ?? 0, "sample")} of ${node.name}, ${node.source}${when}`;
    }
    case "constant":
      return `${node.name}, declared to be ${quantity(node.value, node.unit)}`;
    case "reduction": {
      const params = inText(node.params);
      const value = quantity(node.value, result?.unit ?? "");
      return `${node.op}${params && ` (${params})`} = ${value}${result ? "" : ", as recorded"}`;
    }
    case "claim":
      return `${node.name} = ${node.value} ${node.unit}`;
    case "unmeasured":
      return `${node.name} was not measured: ${node.reason}`;
    default:
      return node.shape;
  }
}

function inText(data: Data): string {
  if (data instanceof Uint8Array) return counted(data.length, "byte");
  if (data === null || typeof data !== "object") return `${data}`.slice(0, TEXT);
  const isFlat = (one: Data) => one === null || typeof one !== "object";
  const parts = Array.isArray(data)
    ? data.slice(0, TEXT).map(inText)
    : Object.entries(data).map(([k, x]) => `${k} ${isFlat(x) ? inText(x) : `(${inText(x)})`}`);
  const text = parts.join(", ");
  return text.length > 2 * TEXT ? `${text.slice(0, 2 * TEXT)}…` : text;
}
