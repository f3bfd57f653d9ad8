/** Which instruments are condemned (docs/format.md, "Notes"). The numbers are that section's. */

import type { Effort } from "../format/effort.ts";
import { byFirstRule, bySecondRule, type Reading } from "../ops/comparisons.ts";
import type { Sampled, Share } from "../ops/op.ts";
import { byTotals } from "../ops/totals.ts";
import type { Entry } from "./derive.ts";
import type { Place } from "./history.ts";
import { extractOf } from "./past.ts";

const LEAST_ROUNDS = 8;
const STREAK = 3;
const CONTROLS = new Map<string, Reading>([
  ["aa_control", byFirstRule],
  ["comparison_control", bySecondRule],
  ["totals_control", byTotals],
]);

interface Vote {
  /** A run that an extract stands for is a symbol, since no control can name it. */
  run: string | symbol;
  failed: boolean;
  restores: boolean;
}
interface State {
  turns: number;
  streak: Vote["run"][];
}

/** The rule of a control that was derived. */
export function controlOf({ node, result }: Entry) {
  if (node.shape !== "reduction" || !result) return undefined;
  const read = CONTROLS.get(node.op);
  const rule = node.params as unknown as {
    instrument: string;
    run: string;
    band: Share;
    builds?: true;
  };
  return read && { ...rule, read };
}

/** 1. The votes of a node, each with its instrument. */
function votesOf(entry: Entry, effort: Effort): [string, Vote][] {
  const { node, result, inputs } = entry;
  const rule = controlOf(entry);
  if (!rule || !result) {
    return (extractOf(node)?.condemned ?? []).flatMap((instrument) =>
      Array.from({ length: STREAK }, (): [string, Vote] => [
        instrument,
        { run: Symbol(), failed: true, restores: false },
      ]),
    );
  }
  const failed = !result.value;
  const restores = rule.builds !== undefined;
  const isLoose = 200n * rule.band[0] > rule.band[1];
  if (result.samples < LEAST_ROUNDS || (!failed && isLoose) || rule.builds) return [];
  if (rule.read(inputs[0] as Sampled, effort).control === "unresolved") return [];
  return [[rule.instrument, { run: rule.run, failed, restores }]];
}

/** 3 to 5. */
function after({ turns, streak }: State, { run, restores }: Vote, failed: boolean): State {
  const isCondemned = turns % 2 === 1;
  if (failed === isCondemned) return { turns, streak: [] };
  if ((isCondemned && !restores) || streak.includes(run)) return { turns, streak };
  if (streak.length + 1 === STREAK) return { turns: turns + 1, streak: [] };
  return { turns, streak: [...streak, run] };
}

export function condemnedInstruments(places: Place[], entries: Entry[], effort: Effort) {
  const cast = new Map<Entry, [string, Vote][]>();
  for (const entry of entries) {
    const votes = votesOf(entry, effort);
    if (votes.length) cast.set(entry, votes);
  }
  const byInstrument = new Map<string, Map<Place, Vote[]>>();
  for (const place of cast.size ? places : []) {
    for (const entry of place.entries) {
      for (const [instrument, vote] of cast.get(entry) ?? []) {
        effort.pay("container");
        const votes = byInstrument.get(instrument) ?? new Map<Place, Vote[]>();
        byInstrument.set(instrument, votes);
        if (!votes.get(place)?.push(vote)) votes.set(place, [vote]);
      }
    }
  }
  const names = [...byInstrument].filter(([, votes]) => endsCondemned(places, votes, effort));
  return new Set(names.map(([instrument]) => instrument));
}

function endsCondemned(places: Place[], votes: Map<Place, Vote[]>, effort: Effort): boolean {
  // 2.
  const failures = [...votes.values()].flat().filter(({ failed }) => failed);
  const failedRuns = new Set(failures.map(({ run }) => run));
  if (failedRuns.size < STREAK) return false;

  const states: State[] = [];
  for (const place of places) {
    effort.pay("step", 1 + place.parents.length);
    // 6. Parents are in the order of their ids, and a tie keeps the earlier.
    let state: State = { turns: 0, streak: [] };
    for (const { index } of place.parents) {
      const { turns, streak } = states[index];
      if ((turns - state.turns || streak.length - state.streak.length) > 0) state = states[index];
    }
    for (const vote of votes.get(place) ?? []) state = after(state, vote, failedRuns.has(vote.run));
    states.push(state);
  }
  return states[states.length - 1].turns % 2 === 1;
}
