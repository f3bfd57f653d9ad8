/** Audited evidence, as runs are read from it. */

import { listedChecks } from "../../../verify/typescript/src/format/shapes.ts";
import type { Claim, Evidence, Facts, Id } from "../../../verify/typescript/src/index.ts";
import { WITNESS_OPS } from "../../../verify/typescript/src/ops/index.ts";
import { percent } from "../format.ts";
import type { Figure } from "../results.ts";
import {
  behind,
  type Entry,
  factsOf,
  grouped,
  inputWith,
  isRejected,
  operands,
  texts,
} from "./entries.ts";

/** By op and param: what it is called, its default, and the side on which it is looser. */
const DEFAULTS: [op: RegExp, param: string, words: string, usual: number, sign: number][] = [
  [/^quiet$/, "at_most", "a limit of % on load from other programs", 0.1, 1],
  [/^steady$/, "at_most", "a limit of % on clock drift", 0.05, 1],
  [/_control$/, "band", "an A/A band of %", 0.005, 1],
  [/_control$/, "precision", "a precision of %", 0.005, 1],
  [/_control$/, "confidence", "a confidence of %", 0.95, -1],
];

const isJudge = ({ node }: Entry) =>
  node.shape === "discard" || (node.shape === "reduction" && typeof node.value === "boolean");

export class Ledger {
  readonly evidence: Evidence;
  /** The current claims, by name. */
  readonly current = new Map<string, Figure>();
  readonly #judges: Map<Entry, Entry[]>;

  constructor(evidence: Evidence, claims: Claim[]) {
    this.evidence = evidence;
    const judges = [];
    for (const entry of evidence.entries.values()) if (isJudge(entry)) judges.push(entry);
    this.#judges = grouped(judges, ({ inputs }) => inputs[0]);
    for (const claim of claims.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
      this.current.set(claim.name, this.figure(claim));
    }
  }

  entry({ id }: { id: Id }): Entry {
    return this.evidence.entries.get(id) as Entry;
  }

  /** The checks and discards of this very node. */
  judges(entry: Entry): Entry[] {
    return this.#judges.get(entry) ?? [];
  }

  isDiscarded(entry: Entry): boolean {
    return this.judges(entry).some(({ node }) => node.shape === "discard");
  }

  isRetired(figure: Figure): boolean {
    return figure.standing === "unmeasured" && !!inputWith(this.entry(figure), "retirement");
  }

  figure(claim: Claim): Figure {
    const { id, name, value, unit, samples, source, standing, reason } = claim;
    const figure = { id, name, value, unit, samples, source, standing, reason };
    const entry = this.entry(claim);
    if (standing === "unverifiable") {
      const { node } = entry;
      const recorded = node.shape === "claim" && {
        ...{ value: node.value, unit: node.unit, source: node.source },
        samples: Number(node.samples),
      };
      const found = this.asRecorded(entry);
      return { ...figure, ...(found && { ...recorded, ...found }), basis: "recorded" };
    }
    const failed = standing === "refused" && /failed its check '(\w+)'$/.exec(`${reason}`);
    return {
      ...figure,
      basis: "checked",
      thin: isThin(entry),
      ...(failed && { failedCheck: failed[1] }),
      rejected: !!failed && failed[1] === "same_output" && [...behind([entry])].some(isRejected),
    };
  }

  /** The standing of what rests on a witness, if its checks came out as they were recorded. */
  asRecorded(entry: Entry): Pick<Figure, "standing" | "reason" | "failedCheck"> | undefined {
    const grounds = [...behind([entry])];
    const judges = grounds.flatMap((one) => this.judges(one));
    if ([...grounds, ...judges].some(({ unknown }) => unknown && !WITNESS_OPS.includes(unknown)))
      return undefined;
    for (const { node } of judges) {
      if (node.shape === "discard")
        return { standing: "withdrawn", reason: `it was discarded: ${node.reason}` };
    }
    if (entry.node.shape === "unmeasured")
      return { standing: "unmeasured", reason: entry.node.reason };
    // A wrong result says more than a check that could not have shown one.
    const isWeak = ({ node }: Entry) => +("op" in node && node.op === "informative");
    for (const { node } of judges.sort((a, b) => isWeak(a) - isWeak(b))) {
      if (node.shape === "reduction" && !node.value) {
        return {
          standing: "refused",
          reason: `it failed its check '${node.op}'`,
          failedCheck: node.op,
        };
      }
    }
    for (const series of grounds.filter(({ samples }) => samples)) {
      const had = this.judges(series).map(({ node }) => "op" in node && node.op);
      const lacking = series.inputs
        .flatMap(({ node }) => listedChecks(node))
        .find(({ op }) => !had.includes(op));
      if (lacking)
        return { standing: "refused", reason: `it lacks its required check '${lacking.op}'` };
    }
    const isGuarded = [...behind([entry], true)].some(({ guarded }) => guarded);
    return { standing: isGuarded ? "open" : "unchecked", reason: null };
  }

  /** The notes that nobody has withdrawn, oldest first. */
  notes(): Facts["facts"][] {
    const found = [];
    for (const entry of this.evidence.entries.values()) {
      const { node } = entry;
      if (node.shape === "facts" && node.role === "note" && !this.isDiscarded(entry))
        found.push(node.facts);
    }
    return found;
  }

  /** What the methods behind it warned of; or only that it may not have measured what was meant. */
  warnings(figure: Figure, onlyCaveats = false): string[] {
    const said = [...behind([this.entry(figure)])].flatMap((entry) => {
      const { warnings, caveats } = factsOf(entry, "method");
      return texts(warnings).filter((one) => !onlyCaveats || texts(caveats).includes(one));
    });
    return [...new Set(said)];
  }

  /** Words for the limits behind these that are looser than the default, if any are. */
  loosened(figures: Iterable<Figure>): string {
    const found = new Set<string>();
    for (const { node } of behind([...figures].map((one) => this.entry(one)))) {
      for (const { op, params } of listedChecks(node)) {
        for (const [, param, words, usual, sign] of DEFAULTS.filter(([ops]) => ops.test(op))) {
          const [n, d] = texts(params[param]).map(Number);
          if ((sign * n) / d <= sign * usual || !d) continue;
          found.add(
            `${words.replace("%", percent(n / d))} is looser than the default ${percent(usual)}`,
          );
        }
      }
    }
    return found.size ? `a loosened limit (${[...found].join("; ")})` : "";
  }
}

/** With fewer samples, the chance is over about 5 % that none lies beyond the percentile. */
function isThin(claim: Entry): boolean {
  const [given] = operands(claim);
  if (given?.node.shape !== "reduction" || given.node.op !== "quantile") return false;
  const [above, whole] = texts(given.node.params.q).map(Number);
  const tail = Math.min(above, whole - above);
  return tail > 0 && (given.result?.samples ?? 0) * tail < 3 * whole;
}
