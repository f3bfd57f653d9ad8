/** What a reader must hear first. A favourable item never stands above an unfavourable one. */

import { counted, listed, roughly, share } from "../format.ts";
import { type Benchmark, type Item, type Line, weakest } from "../results.ts";
import { grouped } from "../runs/entries.ts";
import { deadlineOf, NOISY } from "../words.ts";
import { FEWEST } from "./changes.ts";

const NAMED = 3; // runs, in an item that stands for several
const SUSPICION =
  "A change between unpaired runs is only a suspicion. `evidence bisect --name NAME` can prove one.";
const PROVED =
  "Accept a change that is meant with `evidence note REASON --about NAME --accept COMMIT`.";
const DOUBTED =
  "`evidence trend NAME --fail-if-slower LIMIT` judges it by your limit, and has a remedy.";
const QUIETER =
  "Measure again on a quiet machine, or use `evidence compare`, which copes with load.";

/**
 * Never none. `isSearched` says whether the author has looked for changes in the trends, and
 * `isWhole` whether the rows are all that the archive has.
 */
export function newsOf(
  rows: Benchmark[],
  warnings: string[],
  remarks: Line[],
  { isSearched, isWhole }: { isSearched: boolean; isWhole: boolean },
): Item[] {
  const live = rows.filter(({ retired }) => !retired);
  const within = grouped(live, (row) => row.within);
  const runs = within.get(null) ?? [];
  const members = (row: Benchmark) => within.get(row.name)?.filter((one) => one !== row) ?? [];

  /** A slowdown is news also where no limit was set. */
  function troubleOf(row: Benchmark): string | undefined {
    if (row.outcome === "failed") return "failed";
    if (row.outcome === "void") return `have no result (${row.result})`;
    if (row.outcome === "undecided") return "are undecided";
    if (
      [row, ...members(row)].some(
        ({ kind, shift }) => kind === "comparison" && shift?.direction === "worse",
      )
    )
      return "are slower";
    if (row.shift?.direction === "worse") return "have a candidate that does harm";
    return row.caveats.length ? "may not measure what was meant" : undefined;
  }
  function itemOf(row: Benchmark, tone: Item["tone"]): Item {
    // Its answer has told of the only member that failed.
    const blamed = members(row).filter(troubleOf);
    const isTold =
      blamed.length === 1 &&
      row.outcome === "failed" &&
      blamed[0].shift &&
      row.answer.includes(blamed[0].name.slice(row.name.length + 1));
    return {
      ...lineOf(row),
      tone,
      details: [...(isTold ? [] : blamed.map(lineOf)), ...qualified(row)],
    };
  }

  const troubles = grouped(runs, troubleOf);
  const quiet = troubles.get(undefined) ?? [];
  const news = [...troubles].flatMap(([trouble, some]): Item[] => {
    if (!trouble) return [];
    const [{ outcome, lead, result }] = some;
    const isBad =
      outcome === "failed" || ["unverifiable", "refused", "conflicted"].includes(lead.standing);
    const [tone, remedy] = [
      isBad ? ("bad" as const) : ("caution" as const),
      result === NOISY ? QUIETER : undefined,
    ];
    if (some.length === 1) return [{ ...itemOf(some[0], tone), remedy }];
    const text = `${counted(some.length, "run")} ${trouble}: ${listed(
      some.map(({ name }) => name),
      NAMED,
    )}`;
    const details =
      outcome === "void" ? [] : some.flatMap((row) => [lineOf(row), ...itemOf(row, tone).details]);
    return [{ tone, text, basis: weakest(some), details, remedy }];
  });
  news.push(
    ...regressions(live),
    ...undecidedTrends(live),
    ...warnings.map((text) => said(text, "caution")),
  );
  if (quiet.length === 1 && runs.length === 1 && quiet[0].kind !== "benchmark")
    news.push(itemOf(quiet[0], "plain"));
  else {
    if (!news.length) news.push(...allQuiet(rows, runs, isSearched, isWhole));
    news.push(
      ...quiet.filter(({ kind }) => kind === "qualification").map((row) => itemOf(row, "plain")),
    );
  }
  return [...news, ...remarks.map((line) => ({ ...said(line.text), ...line }))];
}

const said = (text: string, tone: Item["tone"] = "plain"): Item => ({
  text,
  tone,
  basis: "checked",
  details: [],
});

function lineOf({ name, kind, answer, value, basis, caveats, outcome }: Benchmark): Line {
  const times =
    kind === "comparison" && value.includes("→") && !answer.includes(value)
      ? ` Its median: ${value}.`
      : "";
  const text = `${name}: ${answer}${times}`;
  const isRemarked = caveats.length || (kind === "qualification" && outcome === "failed");
  return { name, text, basis: basis === "checked" && isRemarked ? "remarked" : basis };
}

function qualified({ name, basis, streams, findings }: Benchmark): Line[] {
  const deadlines = streams.map((one) => {
    const missed = one.misses === null ? "" : `, and ${share(one.misses)} missed it`;
    const latency = one.p95 === null ? "" : ` Its worst p95 was ${roughly(one.p95, "s")}${missed}.`;
    return `${one.name}, with a deadline of ${roughly(one.deadline, "s")}: ${deadlineOf(one)}.${latency}`;
  });
  return [...deadlines.map((text) => ({ text, basis })), ...findings].map((one) => ({
    ...one,
    name,
  }));
}

function regressions(rows: Benchmark[]): Item[] {
  const worse = rows.filter(({ past }) => past.shift?.direction === "worse");
  const lines = worse
    .flatMap(({ name, past: { shift } }) => (shift ? [{ ...shift, name }] : []))
    .sort((a, b) => b.slowdown - a.slowdown)
    .map(({ name, text, levels, commit }): Line => {
      return {
        name,
        commit,
        basis: "suspected",
        text: `${name}: ${text.replace(/, worse$/, "")} (${levels})`,
      };
    });
  if (!lines.length) return [];
  const [worst, ...details] = lines;
  const [one, several, remedy] = worse.every(({ past }) => past.histories[0].pairing)
    ? ["got", "got", PROVED]
    : ["seems to have got", "seem to have got", SUSPICION];
  const some = details.length
    ? `${counted(lines.length, "benchmark")} ${several} worse, most of all`
    : `One benchmark ${one} worse,`;
  return [{ ...worst, tone: "caution", text: `${some} ${worst.text}`, details, remedy }];
}

function undecidedTrends(rows: Benchmark[]): Item[] {
  const details = rows.flatMap(({ name, past: { shift } }): Line[] => {
    if (!shift?.isUndecided) return [];
    const text = `${name}: ${shift.text}${shift.levels ? ` (${shift.levels})` : ""}`;
    return [{ name, text, basis: "suspected" }];
  });
  if (!details.length) return [];
  if (details.length === 1)
    return [{ ...details[0], tone: "caution", details: [], remedy: DOUBTED }];
  const text = `${details.length} trends are undecided`;
  return [{ text, tone: "caution", basis: "suspected", details, remedy: DOUBTED }];
}

function allQuiet(
  rows: Benchmark[],
  runs: Benchmark[],
  isSearched: boolean,
  isWhole: boolean,
): Item[] {
  // Of a part, only the author knows that nothing which failed was left out.
  const basis = isWhole ? weakest(runs) : "stated";
  const none = rows.length ? "Every benchmark has been retired" : "Nothing has been measured yet";
  if (!runs.length) return [{ ...said(none), basis }];
  const unpaired = runs.filter(({ result }) => result !== "paired");
  const unchecked = unpaired.filter(({ lead }) => lead.standing === "unchecked").length;
  const found = `No latest run failed in ${counted(runs.length, "benchmark")}`;
  let text = unpaired.length < runs.length ? found : `${found}, and all passed their checks`;
  if (unchecked === runs.length) text = `${found}; the samples were not checked for noise`;
  else if (unchecked)
    text = `${found}; ${unchecked.toLocaleString("en-US")} had no check for noise`;
  const lengths = unpaired.map(({ past }) => past.histories[0]?.total ?? 0);
  const short = lengths.filter((total) => total > 1 && total < 2 * FEWEST).length;
  const but = short ? `, but ${counted(short, "trend is", "trends are")} too short to search` : "";
  const trends: Item = isSearched
    ? { ...said(`No regression is suspected${but}.`), basis: "suspected" }
    : said("The trends were not searched for regressions: `evidence report` does that.");
  const hasTrends = rows.some(({ past }) => past.histories.some(({ total }) => total > 1));
  return [{ ...said(text), basis }, ...(hasTrends ? [trends] : [])];
}
