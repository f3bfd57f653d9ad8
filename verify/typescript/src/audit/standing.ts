/** What speaks against each claim (docs/format.md, "Status"). */

import type { Effort } from "../format/effort.ts";
import { quoted } from "../format/fault.ts";
import type { Measured, Unmeasured } from "../format/nodes.ts";
import { hasRole, listedChecks } from "../format/shapes.ts";
import { whyUnknown } from "../ops/index.ts";
import { checkKey, type Operand, once, valueInputs } from "../ops/op.ts";
import type { Claim, Objection, Standing } from "../report.ts";
import type { Entry } from "./derive.ts";
import { described } from "./graph.ts";
import { controlOf } from "./instruments.ts";
import { copies } from "./repeats.ts";

export type Claimed = Entry & { node: Measured | Unmeasured };

export const isClaimed = (entry: Entry): entry is Claimed =>
  entry.node.shape === "claim" || entry.node.shape === "unmeasured";

/** For each kind of objection to a node, the first reason that was found. */
interface Objections {
  unverifiable?: string;
  withdrawn?: string;
  refused?: string;
  /** A false guard, which does not count against pairs. */
  disturbed?: string;
  /** The name of a condemned instrument behind its value. It gives a note. */
  condemned?: string;
}

const GUARDS = ["quiet", "steady"];
const PAIRED = new Set([
  ...["aa_control", "paired", "verdict", "gate", "agreement"],
  ...["comparison", "comparison_control", "comparison_verdict", "comparison_gate"],
  ...["comparison_agreement", "suite", "suite_verdict", "suite_gate"],
  ...["totals", "totals_control", "totals_verdict", "totals_gate", "totals_agreement"],
  ...["totals_suite", "totals_suite_verdict", "totals_suite_gate"],
  ...["bounded_gate", "bounded_suite_gate"],
  ...["size_verdict", "size_gate", "size_suite_gate"],
]);

const requiredKeys = once(({ node }: Entry) =>
  listedChecks(node).map(({ op, params }) => ({ op, key: checkKey(op, params) })),
);

export class Standings {
  readonly #against = new Map<Operand, Objections>();
  readonly #copies: Map<Operand, string>;

  /** `entries` are all the nodes that count, each after its inputs. */
  constructor(entries: Entry[], condemned: Set<string>, effort: Effort) {
    const had = new Map<Entry, Set<string>>();
    for (const entry of entries) if (entry.complete) this.#takeJudgement(entry, had, condemned);
    for (const entry of entries) {
      if (entry.unknown) this.#object(entry, "unverifiable", whyUnknown(entry.unknown));
      if (entry.samples) this.#findLacking(entry, had.get(entry), effort);
      this.#inherit(entry);
    }
    const hasFallen = (series: Operand) => {
      const { unverifiable, withdrawn, refused, disturbed } = this.#against.get(series) ?? {};
      return !unverifiable && Boolean(withdrawn || refused || disturbed);
    };
    this.#copies = copies(entries, hasFallen, effort);
  }

  isWithdrawn(claim: Entry): boolean {
    return this.#against.get(claim)?.withdrawn !== undefined;
  }

  objection(entry: Entry | undefined): Objection | undefined {
    const { unverifiable, withdrawn, refused, disturbed } =
      (entry && this.#against.get(entry)) ?? {};
    if (unverifiable) return "unverifiable";
    if (withdrawn) return "withdrawn";
    return refused || disturbed ? "refused" : undefined;
  }

  /**
   * `rivals` is how many claims are current under its name, if it is one of them. `measuredAgain`
   * names a series behind its value that a later attempt supersedes.
   */
  report(entry: Claimed, rivals = 1, measuredAgain?: string): Claim {
    const { node, result } = entry;
    const against = this.#against.get(entry) ?? {};
    const inOrder: [Standing, string | undefined][] = [
      ["unverifiable", against.unverifiable],
      ["withdrawn", against.withdrawn],
      ["conflicted", rivals > 1 ? `${rivals} merged histories each have a claim` : undefined],
      ["unmeasured", node.shape === "unmeasured" ? node.reason : undefined],
      ["refused", against.refused ?? against.disturbed],
    ];
    const bad = inOrder.find(([, reason]) => reason !== undefined);
    const notes: Record<string, string> = {};
    if (against.condemned) {
      notes["instrument-condemned"] =
        `the timing method ${quoted(against.condemned)} is unreliable`;
    }
    if (node.shape === "claim" && entry.inputs.some(({ node }) => hasRole(node, "restoration"))) {
      notes.restored = "restored after a later run was withdrawn";
    }
    if (measuredAgain) {
      notes["older-attempt"] = `it rests on an older attempt at ${quoted(measuredAgain)}`;
    }
    const copy = this.#copies.get(entry);
    if (copy) {
      notes["copied-samples"] = `${quoted(copy)} has the samples of a withdrawn or refused series`;
    }
    return {
      id: node.id,
      name: node.name,
      value: result?.value ?? null,
      unit: result?.unit ?? "",
      samples: result?.samples ?? 0,
      source: entry.source ?? "declared",
      standing: bad?.[0] ?? (entry.guarded ? "open" : "unchecked"),
      reason: bad?.[1] ?? null,
      constants: entry.constants.map(({ name, value, unit }) => ({ name, value, unit })),
      notes: Object.values(notes),
      note_codes: Object.keys(notes),
    };
  }

  #object(entry: Entry, kind: keyof Objections, reason: string | undefined): void {
    if (reason === undefined) return;
    const against = this.#against.get(entry) ?? {};
    against[kind] ??= reason;
    this.#against.set(entry, against);
  }

  /** A discard or a check speaks of its first input, wherever it stands. */
  #takeJudgement(entry: Entry, had: Map<Entry, Set<string>>, condemned: Set<string>): void {
    const { node, inputs } = entry;
    const [subject] = inputs;
    if (node.shape === "discard" && entry.usable) {
      const reason = `${described(subject.node)} was discarded: ${quoted(node.reason)}`;
      this.#object(subject, "withdrawn", reason);
    }
    if (node.shape !== "reduction" || typeof node.value !== "boolean") return;
    if (entry.unknown) this.#object(subject, "unverifiable", whyUnknown(entry.unknown));
    if (!entry.result) return;
    if (inputs.length === 1) {
      had.set(subject, (had.get(subject) ?? new Set<string>()).add(checkKey(node.op, node.params)));
    }
    if (entry.result.value === false) {
      const reason = `${described(subject.node)} failed its check '${node.op}'`;
      this.#object(subject, GUARDS.includes(node.op) ? "disturbed" : "refused", reason);
    }
    const instrument = controlOf(entry)?.instrument;
    if (instrument && condemned.has(instrument)) this.#object(subject, "condemned", instrument);
  }

  #findLacking(series: Entry, had: Set<string> | undefined, effort: Effort): void {
    for (const input of series.inputs) {
      if (!listedChecks(input.node).length) continue;
      const checks = requiredKeys(input, effort);
      effort.pay("step", checks.length);
      const lacking = checks.find(({ key }) => !had?.has(key));
      if (!lacking) continue;
      const reason = `${described(series.node)} lacks its required check ${quoted(lacking.op)}`;
      this.#object(series, "refused", reason);
    }
  }

  #inherit(entry: Entry): void {
    const isPaired = entry.node.shape === "reduction" && PAIRED.has(entry.node.op);
    for (const input of valueInputs(entry)) {
      this.#object(entry, "condemned", this.#against.get(input)?.condemned);
    }
    for (const input of entry.inputs) {
      const against = this.#against.get(input);
      for (const key in against) {
        const kind = key as keyof Objections;
        if (kind === "condemned" || (kind === "disturbed" && isPaired && input.samples)) continue;
        this.#object(entry, kind, against[kind]);
      }
    }
  }
}
