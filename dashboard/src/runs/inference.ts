/** Runs that have no record, as evidence/runs/inference.py finds them. */

import { WITNESS_OPS } from "../../../verify/typescript/src/ops/index.ts";
import {
  type Entry,
  factsOf,
  formatOf,
  inputWith,
  opOf,
  sourcesOf,
  split,
  texts,
} from "./entries.ts";
import type { Ledger } from "./ledger.ts";
import { OF_COMPARISONS, OF_SUITES } from "./rules.ts";
import type { RunKind } from "./run.ts";

export const MIDDLES = ["median", "mean", "value", "estimate", "score"];
export const PAIRED = ["verdict", "ratio", "ratio/low", "ratio/high", "control", "gate"];
export const BESIDE = ["user", "system", "memory"];
export const WITNESS_LEADS = ["verdict", "errors", "class", "bits"];
const SUMMARY = ["median", "mad", "mean", "stdev", "min", "max"];
const SPEEDUPS = ["speedup", "speedup/low", "speedup/high"];
export const SIZED = ["size_verdict", "size_gate"];
const KERNEL = "matmul/[^/]+/\\d+|triad|attention|sum|scatter";
const WITNESS_PART =
  "(?:(?:calibration|timed|failure/\\d+)/)?(?:repaired/)?(?:verdict|ratio|factor|floor)" +
  "|(?:floor|class|throughput)/(?:recovered|differential)|[^/]+";
const SCREENED = new RegExp(`^(.+)/(${KERNEL}|(?:cpu|cuda)(?::[^/]+)?)/(${WITNESS_PART})$`);
const MEMBER = new RegExp(`^(?:(.+?)/)??(${WITNESS_PART})$`, "s");
const DEEPEST = 4; // words in a part

/** A claim's run. */
export type Role = [kind: RunKind, name: string];

/** The gate of a bisection's step only steered the search, and was nobody's limit. */
export const isStep = (name: string): boolean =>
  /^bisect\/.+\/[0-9a-f]{6}\/[0-9a-f]{12}\.\.[0-9a-f]{12}\//.test(name);

export const isKernel = (label: string): boolean => new RegExp(`^(?:${KERNEL})$`).test(label);

/** The label of the kernel or device that a witness's part is about, if any, and the rest. */
export function witnessMember(part: string): [label: string, part: string] {
  const found = MEMBER.exec(part);
  return found ? [found[1] ?? "", found[2]] : ["", part];
}

/** Into a run's name and a part, the shortest name first. */
export function* splits(name: string): Generator<[string, string]> {
  const words = name.split("/");
  for (let cut = Math.max(1, words.length - DEEPEST); cut < words.length; cut++) {
    yield [words.slice(0, cut).join("/"), words.slice(cut).join("/")];
  }
}

const armsOf = (claim?: Entry) =>
  texts(factsOf(claim && (sourcesOf(claim)[0] ?? claim), "rounds").arms);
const isWitnessed = (op: string | null) => WITNESS_OPS.includes(`${op}`);

export class Inference {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  roleOf(name: string): Role {
    const claim = this.#current(name) as Entry;
    if (inputWith(claim, "qualification")) return ["qualification", name.split("/")[0]];
    const [stem, last] = split(name);
    if (last === "agreement" && this.#current(stem)) {
      const judged = this.roleOf(stem);
      if (judged[0] !== "claim") return judged;
    }
    const screened = this.#screened(name);
    if (screened) return ["witness", screened];
    for (const [run, part] of splits(name)) {
      const kind = this.#judgedKind(run);
      if (kind && plays(kind, part, claim)) return [kind, run];
    }
    return this.#measured(name, claim) ?? ["claim", name];
  }

  /** The labels of those that shared a baseline, from the names of its rounds' arms. */
  candidatesOf(name: string): string[] {
    return armsOf(this.#current(`${name}/baseline/median`))
      .filter((arm, i) => i > 0 && i % 2 === 0 && this.#judgedKind(arm))
      .map((arm) => arm.slice(name.length + 1));
  }

  #current(name: string): Entry | undefined {
    const found = this.#ledger.current.get(name);
    return found && !this.#ledger.isRetired(found) ? this.#ledger.entry(found) : undefined;
  }

  #judgedKind(name: string): RunKind | undefined {
    const verdict = this.#current(`${name}/verdict`);
    if (verdict) {
      const op = opOf(verdict);
      if (OF_SUITES.has(op) || inputWith(verdict, "suite") || inputWith(verdict, "claims"))
        return "suite";
      if (OF_COMPARISONS.has(op) || (op === null && this.#current(`${name}/control`)))
        return "comparison";
    }
    const leads = WITNESS_LEADS.flatMap((part) => this.#current(`${name}/${part}`) ?? []);
    return leads.map(opOf).some(isWitnessed) ? "witness" : undefined;
  }

  /** The survey or soak that it is of. */
  #screened(name: string): string | undefined {
    const isSurveyed = (one: string) => inputWith(this.#current(one), "survey");
    const [stem, last] = split(name);
    if (["cases", "recovered"].includes(last) && isSurveyed(`${stem}/cases`)) return stem;
    const [, run, label] = SCREENED.exec(name) ?? [];
    const errors = run && this.#current(`${run}/${label}/errors`);
    const isOfOne =
      run && (isSurveyed(`${run}/${label}/floor`) || (errors && opOf(errors) === "errors"));
    return isOfOne ? run : undefined;
  }

  #measured(name: string, claim: Entry): Role | undefined {
    const [stem, last] = split(name);
    const source = sourcesOf(claim)[0] ?? claim;
    const isImported = formatOf(source) !== undefined;
    if (!stem || !([...SUMMARY, ...MIDDLES, "rate"].includes(last) || isImported)) return undefined;
    if (last === "rate" && !this.#current(`${stem}/median`)) return undefined;
    const run = this.#runOfQuantity(stem, source);
    if (armsOf(this.#current(`${run}/median`))[0] === run) return ["comparison", split(run)[0]];
    return [isImported ? "import" : "measurement", run];
  }

  /** Its own name, unless it was taken beside another quantity. */
  #runOfQuantity(quantity: string, source: Entry): string {
    const metric = factsOf(source, "method").part;
    if (metric)
      return quantity.endsWith(`/${metric}`) ? quantity.slice(0, -`/${metric}`.length) : quantity;
    const [run, last] = split(quantity);
    const main = this.#current(`${run}/median`) ?? this.#current(`${run}/mean`);
    if (!BESIDE.includes(last) || !main) return quantity;
    if (source.node.shape === "unmeasured" || source.node.shape === "claim") {
      return this.#current(`${quantity}/user/median`) ? quantity : run;
    }
    const [other] = sourcesOf(main);
    return other && isBeside(source, other) ? run : quantity;
  }
}

function isBeside(source: Entry, main: Entry): boolean {
  const rounds = inputWith(source, "rounds");
  if (rounds) return rounds === inputWith(main, "rounds");
  if (`${source.node.inputs}` !== `${main.node.inputs}`) return false;
  return "timer" in factsOf(source, "method") || formatOf(source) === "hyperfine";
}

/** Whether a claim under the name of a run that gives a verdict is one of that run's. */
function plays(kind: RunKind, part: string, claim: Entry): boolean {
  const op = opOf(claim);
  if (kind === "witness") {
    if (/^repaired\/(verdict|ratio)$/.test(part)) return op === null || isWitnessed(op);
    return !part.includes("/") && (op === null || isWitnessed(op) || !SUMMARY.includes(part));
  }
  if (part === "agreement") return true;
  if (SIZED.includes(part)) return kind === "comparison" && (op === null || op === part);
  if ([...PAIRED, ...SPEEDUPS].includes(part))
    return op === null || OF_COMPARISONS.has(op) || OF_SUITES.has(op);
  const [side, statistic] = split(part.replace(/^(baseline|candidate)\//, ""));
  const isFigure = [...SUMMARY, "rate"].includes(statistic) && ["", ...BESIDE].includes(side);
  const [source] = sourcesOf(claim);
  return kind === "comparison" && isFigure && (!source || !!inputWith(source, "rounds"));
}
