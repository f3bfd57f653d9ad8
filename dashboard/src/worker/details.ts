/** What the view of one claim shows, taken from audited evidence. All of it is bounded. */

import type { Entry } from "../../../verify/typescript/src/audit/derive.ts";
import type { Data, Evidence, Fields, Id } from "../../../verify/typescript/src/index.ts";
import { counted, quantity } from "../format.ts";
import { type Picture, pictureOf } from "../pictures.ts";
import type { Figure } from "../statement.ts";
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
  attempts: (Figure & { id: Id; date: string | null })[];
  /** What a qualification concluded. */
  conclusion: { reasons: string[]; remarks: string[] };
}

const [STEPS, OPERANDS, PICTURES, ATTEMPTS, TEXT] = [60, 6, 4, 50, 400];
const CHECKS = new Map([
  ["quiet", "other programs left the CPU alone"],
  ["steady", "the clock speed held"],
  ["aa_control", "the baseline matched its own rerun"],
  ["comparison_control", "the baseline matched its own rerun"],
  ["totals_control", "the first and second copies gave the same ratio"],
  ["same_output", "both sides gave the same output"],
  ["witness", "the output was right, says the author's audit"],
]);

export function detailsOf(evidence: Evidence | null, id: Id): Details | null {
  const claim = evidence?.entries.get(id);
  if (!evidence || !claim || !("name" in claim.node)) return null;
  const attempts = evidence.attempts(claim.node.name).slice(-ATTEMPTS).reverse();
  const concluded = claim.inputs
    .map(({ node }) => node)
    .find((node) => isFacts(node, "conclusion"));
  const said = (key: string) => {
    const found = concluded?.shape === "facts" && concluded.facts[key];
    return Array.isArray(found) ? found.map(inText) : [];
  };
  return {
    path: stepOf(claim, judgesOf(evidence), { left: STEPS }),
    pictures: picturesOf(claim),
    attempts: attempts.map(({ claim, date }) => ({ ...claim, date })),
    conclusion: { reasons: said("reasons"), remarks: said("remarks") },
  };
}

const isFacts = (node: Entry["node"], role: string) => node.shape === "facts" && node.role === role;

function operands({ node, inputs }: Entry): readonly Entry[] {
  return node.shape === "reduction" ? inputs : node.shape === "claim" ? inputs.slice(0, 1) : [];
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

type Judges = Map<Entry, Step["checks"]>;
const judgesSoFar = new WeakMap<Evidence, Judges>();

/** The checks and discards, by their subjects. */
function judgesOf(evidence: Evidence): Judges {
  const known = judgesSoFar.get(evidence);
  if (known) return known;
  const judges: Judges = new Map();
  const add = (subject: Entry, text: string, passed: boolean) =>
    judges.get(subject)?.push({ text, passed }) ?? judges.set(subject, [{ text, passed }]);
  for (const { node, inputs } of evidence.entries.values()) {
    if (node.shape === "discard") add(inputs[0], `Discarded: ${node.reason}`, false);
    if (node.shape === "reduction" && typeof node.value === "boolean") {
      const what =
        CHECKS.get(node.op) ??
        (node.op === "limit" ? limitOf(node.params) : `is called ${node.op}`);
      add(inputs[0], `${node.value ? "Passed" : "Failed"} the check that ${what}`, node.value);
    }
  }
  judgesSoFar.set(evidence, judges);
  return judges;
}

function limitOf({ statistic, at_least, at_most }: Fields): string {
  const bounds = [
    at_least !== null && `at least ${at_least}`,
    at_most !== null && `at most ${at_most}`,
  ];
  return `the ${statistic} is ${bounds.filter(Boolean).join(" and ")}`;
}

function stepOf(entry: Entry, judges: Judges, room: { left: number }): Step {
  const all = operands(entry);
  const shown = all.slice(0, Math.max(0, Math.min(OPERANDS, room.left)));
  room.left -= shown.length;
  // A witness' kernel and tensors are one step further, behind its challenge.
  const around = all.length ? [] : entry.inputs.flatMap((one) => [one, ...operands(one)]);
  return {
    text: described(entry),
    id: entry.node.id,
    checks: judges.get(entry)?.slice(0, STEPS) ?? [],
    context: around
      .flatMap(({ node }) => (node.shape === "facts" && node.role !== "policy" ? [node] : []))
      .map(({ role, name, facts }): [string, string] => [role, inText(facts) || name])
      .slice(0, 2 * OPERANDS),
    below: shown.map((operand) => stepOf(operand, judges, room)),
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
