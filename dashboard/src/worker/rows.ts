/** The rows of the table, from the audited runs. The statement adds only what they cannot give. */

import { counted, listed, quantity } from "../format.ts";
import {
  type Basis,
  type Benchmark,
  type Figure,
  isWelcome,
  type Line,
  OUTCOMES,
  type Past,
  type Results,
  type Row,
  shiftOf,
  weakest,
} from "../results.ts";
import { runsOf } from "../runs/assembly.ts";
import type { Comparison } from "../runs/comparison.ts";
import { factsOf, grouped, sourcesOf, split } from "../runs/entries.ts";
import { MIDDLES } from "../runs/inference.ts";
import type { Ledger } from "../runs/ledger.ts";
import { streamOf } from "../runs/qualification.ts";
import { recordsOf } from "../runs/records.ts";
import { plain, type Run, speaker } from "../runs/run.ts";
import type { StatedPast, Statement } from "../statement.ts";
import { labelOf } from "../words.ts";
import { type Context, marked } from "./changes.ts";
import { intervalOf } from "./estimates.ts";
import { newsOf } from "./news.ts";
import { type Traced, Trends } from "./points.ts";

const MACHINES = 8;
const NOTE_TITLES = new Map([
  ["cause", "Cause"],
  ["limit", "Limit"],
  ["rejected", "Rejected hypothesis"],
  ["accepted", "Accepted regression"],
  ["renamed", "Renamed"],
  ["reproduction", "Reproduction"],
]);

/** Of a whole archive, the statement gives only the order of commits and the suspected changes. */
export function resultsOf(
  ledger: Ledger,
  statement: Statement,
  isWhole: boolean,
  warnings: string[],
): Results {
  const runs = runsOf(recordsOf(ledger, isWhole ? [] : statement.enclosed), ledger);
  const audited = runs.flatMap((run) => rowsOf(run, null, ledger));
  const trends = isWhole ? new Trends(ledger, statement) : undefined;
  const notes = ledger.notes();
  const context: Context = {
    basis: isWhole ? "checked" : "stated",
    commits: trends?.commits ?? statement.commits,
    isAccepted: (reason) =>
      !isWhole ||
      notes.some(({ kind, text }) => kind === "accepted" && `${text}`.startsWith(reason)),
  };
  // A retired run may have the name of one that goes on, which is stated before it.
  const pasts = new Map(statement.pasts.toReversed().map((one) => [one.name, one]));
  const absent = isWhole ? [] : statement.absent.map(stated);
  // What is only stated must not colour a run that was checked.
  const checked = new Set<string | null>(audited.map(({ name }) => name));
  for (const row of absent) if (checked.has(row.within)) row.within = null;
  const rows = [...audited, ...absent]
    .map((row) => {
      const past = pastOf(row, pasts.get(row.name), trends, context);
      if (isWhole)
        past.attempts = new Set(
          ledger.evidence.attempts(row.lead.name).map(({ claim }) => claim.id),
        ).size;
      return { ...row, past };
    })
    .sort(worstFirst);
  return {
    rows,
    news: newsOf(rows, warnings, [...remarksOn(rows, ledger, context.basis)], {
      isSearched: pasts.size > 0,
      isWhole,
    }),
    notes: notes.map(({ kind, text, about }) => ({
      title: NOTE_TITLES.get(`${kind}`) ?? "Note",
      text: `${text}`,
      about: about ? `${about}` : null,
    })),
    commits: context.commits,
    repository: /^https?:\/\//.test(`${statement.repository}`) ? statement.repository : null,
  };
}

/** What holds for the report as a whole. `basis` is that of its history. */
function* remarksOn(rows: Benchmark[], ledger: Ledger, basis: Basis): Generator<Line> {
  const loosened = ledger.loosened(ledger.current.values());
  if (loosened && !rows.some((row) => row.basis !== "stated" && row.answer.includes(loosened))) {
    yield { text: `Some of this was measured with ${loosened}.`, basis: "checked" };
  }
  // Times on zeros can flatter, so they must not pass for times on real data.
  const inputs = rows
    .filter((row) => row.basis !== "stated")
    .flatMap((row) => {
      const alone = row.figures.filter(({ name }) => /\/solo\/[^/]+\/p50$/.test(name));
      return (alone.length ? alone : [row.lead]).flatMap((figure) =>
        sourcesOf(ledger.entry(figure)).map((one) => ({
          data: factsOf(one, "method").data,
          name: split(figure.name)[0],
        })),
      );
    });
  const given = [
    ...grouped(
      inputs.filter(({ data }) => data),
      ({ data }) => `${data}`,
    ),
  ];
  const words = given.map(
    ([data, some]) => `${data} for ${listed([...new Set(some.map(({ name }) => name))], 6)}`,
  );
  if (words.length) yield { text: `The inputs were ${words.join("; ")}.`, basis: "recorded" };
  const runs = rows.filter(({ within, retired }) => !within && !retired);
  const repeated = runs.filter(({ past }) => past.attempts > 1).length;
  if (repeated)
    yield {
      text: `Measured more than once: ${repeated} of ${counted(runs.length, "result")}.`,
      basis,
    };
}

/** Its own, and then its members'. The figures that several candidates share get a row too. */
function rowsOf(run: Run, within: string | null, ledger: Ledger): Row[] {
  // What is left is plain data, which the worker can post.
  const { parts, members, judged: _, ...rest } = run as Run & Partial<Comparison>;
  const inner = [...members.values()].flatMap((member) => rowsOf(member, run.name, ledger));
  let figures = [...parts.values()];
  if (members.size && run.kind === "comparison" && !parts.has("verdict") && parts.size) {
    const lead = speaker(
      parts,
      MIDDLES.map((part) => `baseline/${part}`),
    );
    inner.push(...rowsOf(plain(`${run.name}/baseline`, parts, lead, ledger), run.name, ledger));
    figures = [];
  }
  const interval = run.kind === "benchmark" ? intervalOf(ledger.entry(run.lead)) : run.interval;
  return [
    { ...rest, within, figures, interval, basis: weakest([run.lead, ...figures, ...inner]) },
    ...inner,
  ];
}

const asStated = (figure: Figure): Figure => ({ ...figure, basis: "stated" });

function stated(row: Statement["absent"][0]): Row {
  const lead = asStated(row.lead);
  const { result = labelOf(lead), outcome = "undecided" } = row;
  if (!OUTCOMES.includes(outcome)) throw new Error(`${outcome} is no outcome`);
  const parts = new Map(row.figures.map((one) => [one.name.slice(row.name.length + 1), one]));
  const streams = [...parts].flatMap(([part, { value }]) => {
    const name = /^contract\/([^/]+)\/deadline$/.exec(part)?.[1];
    return name && row.judged && value !== null ? [streamOf(name, row.judged, parts)] : [];
  });
  return {
    ...{ name: row.name, kind: row.kind, within: row.within ?? null, lead, outcome, result },
    ...{ interval: row.interval ?? null, shift: row.shift ?? null, control: row.control ?? null },
    ...{ retired: !!row.retired, caveats: [], findings: [], streams, basis: "stated" },
    figures: row.figures.map(asStated),
    answer: row.answer ?? result,
    value: row.value ?? quantity(lead.value, lead.unit),
  };
}

function pastOf(
  row: Row,
  told: StatedPast | undefined,
  trends: Trends | undefined,
  context: Context,
): Past {
  const hasTrend =
    row.kind === "benchmark" && [...MIDDLES, "p50"].includes(split(row.lead.name)[1]);
  const given = told?.histories ?? [];
  let all: Traced[] = given.flatMap(({ points }) => (points ? [{ ...points, aside: 0 }] : []));
  if (trends) all = hasTrend ? trends.of(row.lead) : [];
  const drawn = all.slice(0, MACHINES).map((traced) => {
    const same = given.find((one) =>
      (["machine", "unit", "byRun"] as const).every((key) => one[key] === traced[key]),
    );
    return marked(traced, same, row.lead, context);
  });
  const beyond = trends ? undefined : told;
  return {
    histories: drawn.map(({ history }) => history),
    shift: row.retired ? null : (drawn[0]?.shift ?? null),
    otherMachines: beyond?.otherMachines ?? all.length - drawn.length,
    attempts: beyond?.attempts ?? 1,
    earlier: beyond?.earlier?.map(asStated) ?? [],
    sketch: beyond?.sketch ?? null,
  };
}

function rankOf(row: Benchmark): number[] {
  const shift = shiftOf(row);
  return [
    +row.retired,
    isWelcome(row) ? OUTCOMES.length : OUTCOMES.indexOf(row.outcome),
    +!["unverifiable", "refused", "conflicted"].includes(row.lead.standing),
    shift?.direction === "worse" ? -1 - Math.abs(shift.slowdown) : 0,
  ];
}

function worstFirst(a: Benchmark, b: Benchmark): number {
  const others = rankOf(b);
  return (
    rankOf(a)
      .map((one, i) => one - others[i])
      .find(Boolean) ?? +(a.name > b.name) - +(a.name < b.name)
  );
}
