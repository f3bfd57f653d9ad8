/** Every run's result in the evidence, by commit, as evidence/history/trends.py gathers them. */

import { terms } from "../../../verify/typescript/src/format/terms.ts";
import type { Fields } from "../../../verify/typescript/src/index.ts";
import { counted, factor } from "../format.ts";
import { type Commit, type Figure, type Pairing, type Points, under } from "../results.ts";
import {
  behind,
  type Entry,
  factsOf,
  grouped,
  quantityOf,
  sourcesOf,
  split,
} from "../runs/entries.ts";
import type { Ledger } from "../runs/ledger.ts";
import { anchorOf, isPoint, meanOf, seriesOf } from "../runs/points.ts";
import type { Statement } from "../statement.ts";
import { middleOf } from "./estimates.ts";

/** Its last points, as many as are `aside`, are of commits that the author's order leaves out. */
export type Traced = Points & { aside: number };

interface Sealed {
  entry: Entry;
  time: string | null;
}
interface Subject {
  commit?: string;
  dirty: boolean;
  date: string | null;
  machine: string;
}
type Result = Subject & {
  value: number;
  unit: string;
  time: string | null;
  state?: string;
  said: unknown;
  /** `origin` is the series that gives its scale. */
  paired?: { anchor: string; reach: number; origin: Entry };
};

const MIDDLES = ["median", "mean", "value", "min"]; // of a summary without samples, the best first
const PAIRED = "any machine, paired";
const SHORTEST = 7; // digits of a commit

export class Trends {
  readonly commits: Commit[] = [];
  readonly #ledger: Ledger;
  readonly #renamings: Fields[];
  readonly #sealed: Map<string, Sealed[]>;
  readonly #withdrawn = new Set<Entry>();
  readonly #numbers = new Map<string, number>();
  readonly #subjects = new Map<string, Subject>();
  /** The author's commits by their first digits, with a rank if they are on the author's branch. */
  readonly #stated: Map<string, { commit: Commit; rank?: number }[]>;

  constructor(ledger: Ledger, { commits, line }: Statement) {
    this.#ledger = ledger;
    this.#renamings = ledger.notes().filter(({ kind }) => kind === "renamed");
    const ranks = new Map(line.map((number, rank) => [commits[number][0], rank]));
    const stated = commits.map((commit) => ({ commit, rank: ranks.get(commit[0]) }));
    this.#stated = grouped(stated, ({ commit }) => commit[0].slice(0, SHORTEST));
    this.#sealed = grouped(this.#everyResult(), ({ entry }) => this.#nameNow(quantityOf(entry)));
  }

  /** Those of the one result behind a figure: its own machine's, and then the newest. */
  of(lead: Figure): Traced[] {
    const claim = this.#ledger.entry(lead);
    const point = seriesOf(claim);
    const [source = claim, ...others] = point ? [point] : sourcesOf(claim);
    const sealed = others.length ? [] : (this.#sealed.get(this.#nameNow(quantityOf(source))) ?? []);
    const results = sealed.map((one) => this.#result(one));
    const units = [...new Set(results.map(({ unit }) => unit).reverse())];
    const newest = (unit: string) => units.find((one) => factor(unit, one) > 0) ?? unit;
    const kinds = grouped(results, ({ machine, unit }) => `${machine}\n${newest(unit)}`);
    const all = [...kinds.values()].map((some) => this.#traced(some, newest(some[0].unit)));
    const found = all.filter(({ total }) => total);
    if (lead.value !== null && !found.some(({ unit }) => factor(unit, lead.unit) > 0)) return [];
    const machine = point ? PAIRED : this.#subject(source).machine;
    const start = (one: Traced) => this.commits[one.commits[0]][1] ?? "";
    return found
      .reverse()
      .sort(
        (a, b) =>
          +(b.machine === machine) - +(a.machine === machine) || start(b).localeCompare(start(a)),
      );
  }

  *#everyResult(): Generator<Sealed> {
    for (const { nodes, date: time } of this.#ledger.evidence.seals) {
      const summaries = new Map<string, [rank: number, Entry]>();
      for (const id of nodes) {
        const entry = this.#ledger.entry({ id });
        const { node } = entry;
        if (node.shape === "series") yield { entry, time };
        if (node.shape === "claim" && this.#ledger.isDiscarded(entry)) {
          const point = seriesOf(entry); // and not its anchor's
          if (point) this.#withdrawn.add(point);
          else if (MIDDLES.slice(0, -1).includes(split(node.name)[1]))
            for (const one of behind([entry], true)) this.#withdrawn.add(one);
        }
        if (node.shape !== "constant" || !node.summary) continue;
        const [stem, last] = split(node.name);
        const [key, rank] = [`${stem} ${node.inputs}`, MIDDLES.indexOf(last)];
        if (stem && rank >= 0 && rank <= (summaries.get(key)?.[0] ?? rank))
          summaries.set(key, [rank, entry]);
      }
      for (const [, entry] of summaries.values()) yield { entry, time };
    }
  }

  /** After every renaming of it or of a prefix, in order. */
  #nameNow(given: string): string {
    return this.#renamings.reduce((name, { was, about }) => {
      const [old, now] = [`${was}`, `${about}`];
      const isRenamed = under(name, old) && !(under(now, old) && under(name, now));
      return isRenamed ? now + name.slice(old.length) : name;
    }, given);
  }

  #result({ entry, time }: Sealed): Result {
    const { node, samples, result } = entry;
    let state: string | undefined = this.#ledger.evidence.objection(node.id);
    if (state === "unverifiable") state = this.#ledger.asRecorded(entry)?.standing;
    const found = {
      ...this.#subject(entry),
      value: samples ? middleOf(samples) : Number(result?.value),
      unit: "unit" in node ? node.unit : "",
      time,
      state: this.#withdrawn.has(entry) ? "withdrawn" : state,
      said: factsOf(entry, "method").better,
    };
    return "code" in Object(Object(node).meta) && isPoint(entry) ? paired(entry, found) : found;
  }

  #pairing(points: Result[][], last: number): Pairing | undefined {
    const origin = points[last]?.[0].paired?.origin;
    if (!origin) return undefined;
    const { commit: scale = "", machine } = this.#subject(origin);
    const reachOf = (runs: Result[]) =>
      Math.hypot(...runs.map((one) => Number(one.paired?.reach))) / runs.length;
    const anchors = points.map((runs) => `${runs.at(-1)?.paired?.anchor}`.slice(0, 8));
    return { scale, machine, reaches: points.map(reachOf), anchors };
  }

  #subject(entry: Entry): Subject {
    const key = `${entry.node.inputs}`;
    const subject = this.#subjects.get(key) ?? subjectOf(entry);
    this.#subjects.set(key, subject);
    return subject;
  }

  /** Some tools record only the start of an id. */
  #told(id: string) {
    const found = this.#stated
      .get(id.slice(0, SHORTEST))
      ?.filter(({ commit }) => commit[0].startsWith(id) || id.startsWith(commit[0]));
    return found?.find(({ rank }) => rank !== undefined) ?? found?.[0];
  }

  #traced(results: Result[], unit: string): Traced {
    const kept = results.filter(({ state }) => state !== "withdrawn");
    const placed = kept.filter(({ commit }) => commit);
    const byCommit = grouped(
      placed,
      ({ commit = "" }) => (commit.length < 40 && this.#told(commit)?.commit[0]) || commit,
    );
    const byRun = byCommit.size < 2 && kept.length > byCommit.size && !kept[0].paired;
    const points = (byRun ? kept.map((one) => [one]) : [...byCommit.values()].map(best)).map(
      (runs) => {
        const [{ commit = "", date, time }] = runs;
        const told = this.#told(commit);
        const when = byRun ? time : (told?.commit[1] ?? date);
        return {
          runs,
          rank: told?.rank,
          order: when ?? time ?? "",
          commit: [commit, when, told?.commit[2] ?? ""] as Commit,
        };
      },
    );
    const [ordered, aside] = byRun ? [points, []] : arranged(points);
    const all = [...ordered, ...aside];
    const where = (is: (run: Result) => boolean) =>
      all.flatMap(({ runs }, i) => (is(runs[0]) ? [i] : []));
    const [withdrawn, unplaced] = [
      results.length - kept.length,
      byRun ? 0 : kept.length - placed.length,
    ];
    return {
      ...{
        machine: results[0].machine,
        unit,
        byRun,
        total: all.length,
        at: null,
        aside: aside.length,
      },
      better: betterOf(unit, results[results.length - 1].said),
      values: all.map(({ runs }) =>
        middleOf(runs.map((one) => one.value * (one.unit === unit ? 1 : factor(one.unit, unit)))),
      ),
      commits: all.map(({ commit }) => this.#numberOf(commit)),
      refused: where(({ state }) => state === "refused"),
      dirty: where(({ dirty }) => dirty),
      pairing: this.#pairing(
        all.map(({ runs }) => runs),
        ordered.length - 1,
      ),
      remarks: [
        ...(withdrawn ? [`${counted(withdrawn, "run")} withdrawn, and left out`] : []),
        ...(unplaced ? [`${counted(unplaced, "run")} left out, with no commit`] : []),
      ],
    };
  }

  #numberOf(commit: Commit): number {
    const key = `${commit[0]} ${commit[1]}`;
    const number = this.#numbers.get(key) ?? this.commits.push(commit) - 1;
    this.#numbers.set(key, number);
    return number;
  }
}

/** A point is its mean ratio times the audited value of its anchor's, on whichever machine. */
function paired(series: Entry, found: Result): Result {
  const [{ log, reach }, given] = [meanOf(series), anchorOf(series)];
  const { anchor, doubt } = factsOf(series, "method");
  let origin = series;
  for (let next = given && seriesOf(given); next; ) {
    origin = next;
    const earlier = anchorOf(origin);
    next = earlier && seriesOf(earlier);
  }
  return {
    ...found,
    machine: PAIRED,
    value: Math.exp(log) * (given ? Number(given.result?.value) : 1),
    unit: given?.result?.unit ?? found.unit,
    state: found.state ?? (doubt ? "refused" : undefined),
    paired: { anchor: `${anchor}`, reach, origin },
  };
}

/** Commits that are not on the author's branch keep their place, by date, only before its first. */
function arranged<T extends { rank?: number; order: string }>(
  points: T[],
): [ordered: T[], aside: T[]] {
  const byDate = points.toSorted((a, b) => +(a.order > b.order) - +(a.order < b.order));
  const isKnown = ({ rank }: T) => rank !== undefined;
  const known = byDate.filter(isKnown).sort((a, b) => Number(a.rank) - Number(b.rank));
  const later = known.length ? byDate.splice(byDate.findIndex(isKnown)) : [];
  return [[...byDate, ...known], later.filter((one) => !isKnown(one))];
}

/** Runs of a clean tree before those of a dirty one, and then sound ones before refused ones. */
function best(given: Result[]): Result[] {
  // Points on two scales have no median.
  const runs = given.filter(({ paired }) => paired?.origin === given.at(-1)?.paired?.origin);
  const flaw = ({ dirty, state }: Result) => 2 * +dirty + +(state === "refused");
  const least = runs.reduce((most, run) => Math.min(most, flaw(run)), 3);
  return runs.filter((run) => flaw(run) === least);
}

/** Older runs of a revision name it only in their method. */
function subjectOf(entry: Entry): Subject {
  const environment = factsOf(entry, "environment");
  const [git, cpu, device, os] = ["git", "cpu", "device", "os"].map((key) =>
    Object(environment[key]),
  );
  const parts = [
    device.model,
    cpu.model,
    cpu.cores && `${cpu.cores} cores`,
    os.system,
    environment.runner,
  ];
  const machine = parts.filter(Boolean).join(", ");
  const commitIn = (...given: unknown[]) =>
    given
      .find((one): one is string => typeof one === "string" && /^[0-9a-f]{7,64}$/i.test(one))
      ?.toLowerCase();
  const commit = commitIn(
    git.commit,
    environment.commit,
    environment.commit_id,
    environment.build_commit,
  );
  const revision = commitIn(factsOf(entry, "method").revision);
  if (revision && revision !== commit)
    return { commit: revision, dirty: false, date: null, machine };
  return { commit, dirty: git.dirty === true, date: utc(git.date), machine };
}

function utc(moment: unknown): string | null {
  const text = typeof moment === "string" && (/T[\d:.]+$/.test(moment) ? `${moment}Z` : moment);
  const time = new Date(text || Number(moment ?? Number.NaN) * 1000);
  return Number.isNaN(+time) ? null : `${time.toISOString().slice(0, 19)}Z`;
}

/** As its tool said, or else by the unit: less time, space or energy, and more per second. */
function betterOf(unit: string, said: unknown): Points["better"] {
  if (said) return said === "higher" || said === "lower" ? said : null;
  const all = terms(unit) ?? [];
  const is = (one: string, other: string) => factor(one, other) > 0;
  const seconds = all.reduce((sum, { symbol, power }) => sum + (is(symbol, "s") ? power : 0), 0);
  if ((seconds === -1 && !is(unit, "W")) || /^([rqtf]|io)ps$/i.test(unit) || is(unit, "FLOPS"))
    return "higher";
  const [first, last] = [all[0], all[all.length - 1]];
  if (last.power < 0 && ["op", "iter"].includes(last.symbol)) return "lower";
  const isCost = ["s", "B", "J"].some((cost) => is(unit, cost)) || is(first.symbol, "s");
  return first.power > 0 && isCost ? "lower" : null;
}
