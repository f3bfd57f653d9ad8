/** The author says where a change is suspected. Its size and its direction come from the points. */

import { quantity, signedPercent } from "../format.ts";
import type { Basis, Commit, Direction, Figure, History, Mark, Past } from "../results.ts";
import type { StatedHistory, Suspicion, Unsettled } from "../statement.ts";
import { lowMedian } from "./estimates.ts";
import type { Traced } from "./points.ts";
import { pairedLevels } from "./weights.ts";

// As in evidence/history/steps.py and changes.py.
export const [FEWEST, REACH] = [3, 64]; // points on each side of a step
const BACK = 0.5; // of a change; with more left, it is not undone, whatever the author says

const DOUBTS = new Map<unknown, string>([
  ["new", "too new to judge"],
  ["faint", "it could still be noise"],
  ["break", "the machine or the benchmark changed"],
  ["noise", "too noisy to tell"],
  ["unproved", "its newest point is in doubt"],
]);

export interface Context {
  basis: Basis;
  commits: Commit[];
  /** Whether the evidence has a note that accepts a regression for this reason. */
  isAccepted(reason: string): boolean;
}

type Move = Mark & { slowdown: number; isUndone: boolean; stands: boolean; commit: string };

const sizeOf = (before: number, after: number) =>
  before ? signedPercent((after - before) / Math.abs(before)) : "up from zero";

function compared(before: number, after: number, { better, unit }: Traced) {
  const isBetter = after > before === (better === "higher");
  const way: Direction = better && after !== before ? (isBetter ? "better" : "worse") : null;
  const [low, high] = [Math.min, Math.max].map((end) => end(Math.abs(before), Math.abs(after)));
  return {
    way,
    size: sizeOf(before, after),
    levels: `${quantity(before, unit)} → ${quantity(after, unit)}`,
    slowdown: way ? Math.min(high / low - 1, 1e9) * (isBetter ? -1 : 1) : 0,
  };
}

/** Gives the level of the points from a start up to an end. */
function levelsIn(traced: Traced, { commits }: Context): (start: number, end: number) => number {
  const { values, at, pairing, aside } = traced;
  if (pairing && !at) {
    const count = values.length - aside;
    const isAnchor = (i: number) => commits[traced.commits[i]][0].startsWith(pairing.anchors[i]);
    return pairedLevels(values.slice(0, count), pairing.reaches.slice(0, count), isAnchor);
  }
  return (start, end) =>
    lowMedian(
      at ? values.filter((_, i) => start <= at[i] && at[i] < end) : values.slice(start, end),
    );
}

/** Unless it is `stated`, nobody has searched it for changes. */
export function marked(
  traced: Traced,
  stated: StatedHistory | undefined,
  lead: Figure,
  context: Context,
): { history: History; shift: Past["shift"] } {
  const placed = (stated?.suspicions ?? []).flatMap((one) => place(one, traced, context));
  const moves = movesOf(placed, traced, context);
  const [worst] = moves
    .filter(({ direction, stands }) => direction === "worse" && stands)
    .sort((a, b) => b.slowdown - a.slowdown);
  const told = worst ?? moves.findLast(({ isUndone }) => !isUndone);
  const history: History = {
    ...traced,
    basis: context.basis,
    marks: moves.toSorted((a, b) => Math.abs(b.slowdown) - Math.abs(a.slowdown)),
    breaks: placed
      .filter(({ kind }) => kind === "break")
      .map(({ at, text }) => ({ at, text: `${text}` })),
    notable: told?.at ?? null,
  };
  const open = !worst && stated?.unsettled && shiftOf(stated.unsettled, traced, context);
  if (open) return { history: { ...history, notable: null }, shift: open };
  if (told) return { history, shift: { ...told, isAuthors: true } };

  const quiet = { direction: null, slowdown: 0, isAuthors: true };
  const count = traced.total - traced.aside;
  if (stated && count >= (traced.pairing ? 2 : 2 * FEWEST))
    return { history, shift: { ...quiet, text: "no lasting change" } };
  const [before, last] = traced.values.slice(0, traced.values.length - traced.aside).slice(-2);
  // Not if the figure was discarded, is another statistic, or is one of a commit's several runs.
  const isFigure = lead.unit === traced.unit && Math.abs(last / Number(lead.value) - 1) < 1e-5;
  if (!isFigure || !before) return { history, shift: null };
  const doubt = traced.refused.includes(count - 2) ? ", which failed a check" : "";
  const text = `${sizeOf(before, last)} on the ${traced.byRun ? "run" : "commit"} before${doubt}`;
  return {
    history,
    shift: { ...quiet, text, isAuthors: !traced.byRun || context.basis === "stated" },
  };
}

function shiftOf(unsettled: Unsettled, traced: Traced, context: Context): Past["shift"] {
  const { doubt, spans, levels: given } = unsettled;
  const words = `undecided: ${DOUBTS.get(doubt) ?? DOUBTS.get("noise")}`;
  const open = { text: words, direction: null, slowdown: 0, isAuthors: true, isUndecided: true };
  const between = levelsIn(traced, context);
  const [before, after] = (traced.at && given) || spans.map(([a, b]) => between(a, b));
  if (!Number.isFinite(before + after) || !spans[0][1]) return open;
  const { way, size, levels, slowdown } = compared(before, after, traced);
  const gap = `${size} on its accepted level`;
  if (doubt || way !== "worse") return { ...open, levels, text: `${gap}, ${words}` };
  return { text: `${gap}, worse`, direction: way, slowdown, levels, isAuthors: true };
}

type Placed = Suspicion & Pick<Mark, "at" | "from" | "to">;

/** One that is at no point of the history is left out. */
function place(one: Suspicion, traced: Traced, { basis, commits }: Context): Placed[] {
  const pointOf = (id: string) => traced.commits.findIndex((i) => id.startsWith(commits[i][0]));
  const [at, ...ends] = traced.byRun || basis === "stated" ? one.points : one.commits.map(pointOf);
  const isPoint = (point: number) =>
    Number.isInteger(point) && point >= 0 && point < traced.total - traced.aside;
  const [from, to] = [0, 1].map((end) => (isPoint(ends[end]) ? ends[end] : at));
  return isPoint(at) && at > 0
    ? [{ ...one, at, from: Math.min(from, at), to: Math.max(to, at) }]
    : [];
}

/** In the order in which they ended. */
function movesOf(placed: Placed[], traced: Traced, context: Context): Move[] {
  const { byRun, pairing } = traced;
  const cuts = placed.filter(({ kind, steps }) => kind === "step" || steps).map(({ at }) => at);
  const between = levelsIn(traced, context);
  const reach = pairing ? traced.total : REACH;
  const drifts = placed.filter(({ kind }) => kind === "drift");

  function levelsOf({ kind, at, from, to, levels }: Placed): number[] {
    if (traced.at && levels) return levels;
    if (kind === "drift") {
      const ends = Math.max(FEWEST, Math.floor((to + 1 - from) / 10));
      return [between(from, from + ends), between(Math.max(from, to + 1 - ends), to + 1)];
    }
    const start = Math.max(0, at - reach, ...cuts.filter((cut) => cut < at));
    const end = Math.min(
      traced.total - traced.aside,
      at + reach,
      ...cuts.filter((cut) => cut > at),
    );
    const [ended, begun] = [
      drifts.find(({ to }) => to + 1 === at),
      drifts.find(({ from }) => from === at),
    ];
    return [
      ended ? levelsOf(ended)[1] : between(start, at),
      begun ? levelsOf(begun)[0] : between(at, end),
    ];
  }

  const moves = placed.filter(({ kind }) => kind !== "break").sort((a, b) => a.to - b.to);
  const levels = moves.map(levelsOf);
  const rises = levels.map(([before, after]) => after - before);
  return moves.map(({ kind, at, from, to, accepted: reason, undone, stands = true }, i) => {
    const { way, ...sized } = compared(levels[i][0], levels[i][1], traced);
    const isUndone = !!undone && rises.slice(i).reduce((sum, rise) => sum + rise) / rises[i] < BACK;
    const accepted = reason && context.isAccepted(reason) ? reason : null;
    const id = context.commits[traced.commits[traced.at?.indexOf(at) ?? at]]?.[0] ?? "";
    const where =
      kind === "drift" ? "in a drift" : `at ${byRun ? `run ${at + 1}` : id.slice(0, 8)}`;
    const said = accepted ? "accepted" : isUndone ? "undone since" : way;
    return {
      ...{ ...sized, at, from, to, accepted, isUndone, stands, commit: byRun ? "" : id },
      text: `${sized.size} ${where}${said ? `, ${said}` : ""}`,
      direction: accepted || isUndone ? null : way,
    };
  });
}
