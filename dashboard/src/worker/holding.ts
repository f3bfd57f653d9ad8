/** Holds what a page states against what the audit found. The audit's figures replace the page's. */

import type { Audit, Claim, Evidence } from "../../../verify/typescript/src/index.ts";
import { ends, factor, printable, quantity, shows } from "../format.ts";
import type { Printed } from "../source.ts";
import {
  isOutcome,
  leadOf,
  type Row,
  resultOf,
  type StatedClaim,
  type Statement,
  stands,
  type Words,
} from "../statement.ts";
import { middleOf, viewsOf } from "./estimates.ts";
import { isSameResult, isSameShift, verdictOf } from "./verdicts.ts";

export interface Problem {
  text: string;
  /** The name of the claim that it is about. */
  claim?: string;
}

const FIELDS = ["id", "value", "unit", "samples", "source", "standing"] as const;
const POINT_ROUNDING = 1e-5; // a point of a trend is stated to six digits

function failed(claim: StatedClaim, text: string): Problem {
  claim.audit = "failed";
  return { claim: claim.name, text };
}

export function* holdClaims(statement: Statement, found: Audit, isWhole: boolean, words: Words) {
  const { report, evidence } = found;
  const [lost, faulty] = [new Set(found.lost), new Set(report.findings.map(({ node }) => node))];
  const unstated = new Set(statement.sound ? Object.keys(report.claims) : []);
  for (const row of statement.rows) {
    for (const claim of row.claims) {
      const audited = report.claims[claim.name];
      const isLost = lost.delete(claim.name) || (!evidence && faulty.has(claim.id));
      unstated.delete(claim.name);
      claim.audit = "skipped";
      if (!`${claim.name}/`.startsWith(`${row.name}/`)) {
        yield failed(claim, `The page shows it under another name, ${row.name}.`);
      } else if (isLost)
        yield failed(claim, "It does not follow from the evidence, which was changed.");
      else if (audited) yield* holdClaim(claim, audited, evidence, isWhole);
      else if (evidence && (isWhole || claim.enclosed)) {
        yield failed(claim, "The page states it, but the evidence has no such claim.");
      }
    }
    const views = evidence && viewsOf(evidence, leadOf(row).id);
    for (const key of ["interval", "control"] as const) {
      if (views?.[key] === undefined || (key === "control" && row.lead === row.name)) continue;
      if (JSON.stringify(views[key]) !== JSON.stringify(row[key], KEYS)) {
        yield failed(leadOf(row), `Its ${key} in the page is not the one that the samples give.`);
      }
      Object.assign(row, { [key]: views[key] });
    }
    yield* holdVerdict(row, evidence, words, statement.rows);
  }
  for (const claim of lost) yield { claim, text: "It rests on evidence that was changed." };
  const prefix = statement.prefix ? `${statement.prefix.replace(/\/+$/, "")}/` : "";
  for (const claim of [...unstated].filter((name) => `${name}/`.startsWith(prefix))) {
    yield { claim, text: "The evidence has it, but the page leaves it out." };
  }
}

function* holdVerdict(
  row: Row,
  evidence: Evidence | null,
  words: Words,
  rows: Row[],
): Generator<Problem> {
  const [found, lead] = [verdictOf(row, evidence), leadOf(row)];
  if (!found) return;
  if (row.result === undefined) {
    if (stands(lead)) Object.assign(row, { result: found.result, outcome: found.outcome });
    if (found.shift || !row.histories.length) row.shift = found.shift;
    return;
  }
  if ((found.shift || !row.histories.length) && !isSameShift(row.shift, found.shift)) {
    const [said, right] = [row.shift?.text ?? "", found.shift?.text ?? ""];
    yield failed(lead, `The page gives its change as “${said}”, not “${right}”.`);
    row.shift = found.shift;
  }
  if (!isSameResult(row, found, words, rows)) {
    const said = `${row.outcome}: ${row.result}`;
    Object.assign(row, { result: found.result, outcome: found.outcome });
    yield failed(lead, `The page gives its result as “${said}”, not “${resultOf(row, words)}”.`);
  }
}

const KEYS = ["ratio", "interval", "band", "state"]; // of a control, in the order of `viewsOf`

function* holdClaim(
  claim: StatedClaim,
  audited: Claim,
  evidence: Evidence | null,
  isWhole: boolean,
): Generator<Problem> {
  const expected: Partial<Claim> = { ...audited };
  const isUnknown = audited.standing === "unverifiable";
  if (isUnknown && claim.standing !== "unverifiable") {
    // The author's auditor knew the op. What the claim itself records is all that can be compared.
    const node = evidence?.node(audited.id);
    const recorded = node?.shape === "claim" && { ...node, samples: Number(node.samples) };
    Object.assign(expected, recorded, { standing: claim.standing, reason: claim.reason });
  }
  // Only the whole history shows a conflict.
  if (!isWhole && claim.standing === "conflicted") expected.standing = claim.standing;

  const field = FIELDS.find((one) => claim[one] !== expected[one]);
  claim.audit = isUnknown ? "skipped" : "checked";
  if (field) {
    const [said, found] = [claim[field], expected[field]];
    const unit = field === "value" && claim.unit ? ` ${claim.unit}` : "";
    const text = `The page gives its ${field} as ${said}${unit}, and the evidence as ${found}${unit}.`;
    yield failed(claim, text);
    claim.reason = expected.reason ?? null;
  }
  for (const one of FIELDS) Object.assign(claim, { [one]: expected[one] });
}

/** The table that shows without scripts has the first rows that are not retired, in order. */
export function holdTable(
  { rows }: Statement,
  printed: Printed[],
  words: Words,
  hasResults: boolean,
): Problem[] {
  const listed = rows.filter((row) => !row.retired);
  return printed.flatMap((cells, i): Problem[] => {
    if (!listed[i]) return [{ text: `The table has a row that nothing supports: ${cells.name}` }];
    const { interval, shift } = listed[i];
    const lead = leadOf(listed[i]);
    const result = resultOf(listed[i], words);
    const value = isOutcome(listed[i], lead) ? null : lead.value;
    const isRight = (text: string, end: number) => shows(text, end, lead.unit);
    const [low, high] = halves(cells.interval);
    const wrong = [
      // Python and this browser may know different letters, and so spell out different ones.
      ["name", cells.name.includes("\\") || cells.name === printable(lead.name), lead.name],
      ["value", shows(cells.value, value, lead.unit), quantity(value, lead.unit)],
      [
        "interval",
        interval ? isRight(low, interval[0]) && isRight(high, interval[1]) : !cells.interval,
        ends(interval, lead.unit),
      ],
      ["change", !hasResults || cells.change === printable(shift?.text ?? ""), shift?.text],
      ["standing", !hasResults || cells.standing === printable(result), result],
    ].find(([, holds]) => !holds) as [keyof Printed, boolean, string] | undefined;
    if (!wrong || lead.audit === "failed") return [];
    const [cell, , right] = wrong;
    return [failed(lead, `The table gives its ${cell} as “${cells[cell]}”, not “${right ?? ""}”.`)];
  });
}

/** The ends of "1 ms to 2 ms". A unit may have the word "to" in it. */
function halves(text: string): [string, string] {
  const parts = text.split(" to ");
  return [parts.splice(0, parts.length / 2).join(" to "), parts.join(" to ")];
}

/** Each point must be the median of the runs that the page says are behind it. */
export function* holdHistories(statement: Statement, evidence: Evidence): Generator<Problem> {
  const digits = statement.roots[0]?.length ?? 0;
  const seals = new Map(evidence.seals.map((seal) => [seal.id.slice(7, 7 + digits), seal]));
  for (const row of statement.rows) {
    for (const { values, behind, unit } of row.histories.map((i) => statement.histories[i])) {
      const point = (places: number[]) =>
        middleOf(
          Float64Array.from({ length: places.length / 2 }, (_, i) => {
            const id = seals.get(statement.roots[places[2 * i]])?.nodes[places[2 * i + 1]];
            const node = id && evidence.node(id);
            if (!node || (node.shape !== "series" && node.shape !== "constant")) return Number.NaN;
            const value = "value" in node ? node.value : middleOf(evidence.samples(id) ?? []);
            return value * factor(node.unit, unit);
          }),
        );
      const found = behind?.map(point) ?? values;
      const isOff = (value: number, i: number) =>
        !(Math.abs(value - found[i]) <= POINT_ROUNDING * Math.abs(value));
      const wrong = values.findIndex(isOff);
      if (wrong >= 0) {
        const [said, right] = [values[wrong], found[wrong]].map((x) => `${x} ${unit}`.trim());
        yield failed(leadOf(row), `A point of its trend is ${said}; the samples give ${right}.`);
      }
    }
  }
}
