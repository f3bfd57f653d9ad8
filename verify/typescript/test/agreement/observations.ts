/** Random series and comparisons, each with its conditions, policy and checks. */

import type { Entry } from "../../src/audit/derive.ts";
import type { Fields } from "../../src/index.ts";
import { STATISTICS } from "../../src/ops/statistics.ts";
import type { Author } from "./author.ts";
import type { Dice } from "./dice.ts";

type Check = { op: string; params: Fields };
interface Surroundings {
  inputs: Entry[];
  checks: Check[];
}

export const CONTROLS = ["aa_control", "comparison_control", "totals_control"];
export const [FIRST, SECOND, TOTALS] = CONTROLS;

export const statisticParams = (op: string, dice: Dice): Fields =>
  op === "quantile" ? { q: dice.share(), method: dice.pick(["linear", "nearest_rank"]) } : {};

export function limitParams(dice: Dice): Fields {
  const statistic = dice.pick(Object.keys(STATISTICS));
  const [low, high] = dice.floats(2).sort((a, b) => a - b);
  const [at_least, at_most] = dice.pick([
    [low, high],
    [null, high],
    [low, null],
    [-1e300, null],
  ]);
  return { statistic, params: statisticParams(statistic, dice), at_least, at_most };
}

function surroundings(author: Author, watched = 0.3): Surroundings {
  const { dice } = author;
  const inputs: Entry[] = [];
  const checks: Check[] = [];
  const condition = (name: string, least: number, most: number, unit: string) => {
    const values = dice.several(1, 7, () => dice.between(author.slips() ? -most : least, most));
    inputs.push(author.series(name, values, author.slips() ? "KB" : unit));
    return name;
  };
  if (dice.chance(0.2)) checks.push({ op: "limit", params: limitParams(dice) });
  if (dice.chance(watched)) {
    const [foreign, capacity] = [condition("f", 0, 2, "s"), condition("c", 1, 4, "sec")];
    checks.push({ op: "quiet", params: { foreign, capacity, at_most: dice.share() } });
  }
  if (dice.chance(0.2)) {
    const throttled = dice.chance() ? condition("hot", 0, dice.between(0, 1), "") : null;
    const clock = condition("clock", 19, 20, "GHz");
    checks.push({ op: "steady", params: { clock, throttled, at_most: dice.share() } });
  }
  if (dice.chance(0.15)) {
    const candidate = dice.pick([["x"], ["x"], ["y"], ["x", "x"]]);
    inputs.push(author.facts("outputs", { baseline: ["x"], candidate }));
    checks.push({ op: "same_output", params: {} });
  }
  if (dice.chance(0.004)) checks.push({ op: "from_the_future", params: {} });
  if (dice.chance(0.1)) inputs.push(author.facts("history", {}));
  if (checks.length && author.slips()) checks.push(dice.pick(checks));
  return { inputs, checks };
}

function checked(author: Author, around: Surroundings, write: (inputs: Entry[]) => Entry): Entry {
  const { inputs, checks } = around;
  const cut = author.dice.between(0, checks.length);
  const lists = [checks.slice(0, cut), checks.slice(cut)].filter((list) => list.length);
  const series = write([
    ...inputs,
    ...lists.map((list) => author.facts("policy", { checks: list })),
  ]);
  for (const { op, params } of checks) {
    if (author.dice.chance(0.93)) author.reduce(op, [series], params);
  }
  return series;
}

export function newSeries(author: Author, unit: string, values?: number[]): Entry {
  const { dice } = author;
  const samples = values ?? dice.floats(dice.pick([1, 2, 3, 4, 7, 8, 9, 33]));
  const source = dice.pick(["measured", "measured", "imported", "declared"]);
  return checked(author, surroundings(author), (inputs) =>
    author.series(dice.name(), samples, unit, inputs, source),
  );
}

/** `settings` are params of the rule that are not left to chance. */
export function newCandidate(author: Author, control: string, settings = {}, more: Entry[] = []) {
  const { dice } = author;
  const length = dice.pick([1, 2, 3, 5, 6, 7, 8, 9, 12, 12, 17, 20, 41, 41, 70]);
  const noise = dice.pick([0, 0, 0.001, 0.001, 0.01, 0.3]);
  const scale = dice.chance(0.9) ? 200 : Math.abs(dice.float());
  const times = (factor: number, size = scale, second = 1) => {
    if (dice.chance(0.02)) return dice.floats(length);
    const pause = dice.pick([0, 0, 0, 0.5, 20]);
    const one = (_: unknown, round: number) => {
      const time = factor + noise * dice.uniform() + (dice.chance(0.1) ? pause : 0);
      return Math.min(size * time * (round % 2 ? second : 1), Number.MAX_VALUE);
    };
    return Array.from({ length: length + Number(author.slips()) }, one);
  };
  const rounds = author.facts("rounds", { run: dice.uniform() });
  const arms: Entry[] = [];
  const arm = (name: string, values: number[], units = ["ms", "msec"]) => {
    const unit = author.slips() ? "s" : dice.pick(units);
    arms.push(author.series(name, values, unit, author.slips() ? [] : [rounds]));
    return author.slips() ? dice.pick(["A", "A2", "absent"]) : name;
  };
  const effects = [1, 1, 1.005, 0.995, 1.05, 1.1, 0.5, 3];
  const [effect, bias] = [dice.pick(effects), dice.pick([1, 1, 1, 1.005, 1.25, 0.75])];
  const secondCopy = control === TOTALS ? bias : 1;
  const typical = (name: string, factor: number) =>
    dice.chance(0.4) ? arm(name, times(factor, 1, secondCopy), ["", "1"]) : null;
  const clock = (name: string) => {
    const factor = dice.chance() ? effect : dice.pick(effects);
    const size = dice.chance(0.97) ? scale : Math.abs(dice.float());
    return {
      candidate: arm(`B ${name}`, times(factor, size, secondCopy)),
      baseline: arm(`A ${name}`, times(1)),
      typical: typical(`T ${name}`, factor),
    };
  };
  const params = {
    baseline: arm("A", times(1)),
    ...(control !== TOTALS && { control: arm("A2", times(bias)) }),
    ...(control === SECOND && { again: arm("B2", times(effect)) }),
    ...(control === TOTALS && {
      typical: typical("T", effect),
      distinct: dice.chance(0.7),
      among: dice.pick(author.slips() ? [0n, 2n ** 20n + 1n, 1] : [1n, 1n, 2n, 245n, 2n ** 20n]),
      under_load: dice.chance(0.4) ? { cpu: clock("cpu"), unqueued: clock("unqueued") } : null,
    }),
    precision: dice.share(),
    band: dice.chance(0.7) ? [1n, 200n] : dice.share(),
    confidence: dice.chance(0.8)
      ? [19n, 20n]
      : dice.pick([
          [0n, 1n],
          [1n, 2n],
          [999n, 1000n],
        ]),
    widen: dice.chance(),
    gate: dice.chance(0.9) ? dice.share() : null,
    instrument: dice.chance(0.9) ? "rig" : dice.name(),
    run: dice.name(),
    ...(control !== FIRST && {
      clock: dice.pick(["own", "wall", "wall", "cpu", "timer"]),
      one_core: dice.chance(0.3),
      uncounted: dice.chance(0.1),
      builds: dice.chance(0.3),
      together: dice.chance(),
    }),
    ...settings,
  };
  const around = surroundings(author, params.under_load ? 0.9 : 0.3);
  around.checks.push({ op: control, params });
  const ownScale = dice.chance(0.95) ? scale : Math.abs(dice.float());
  return checked(author, around, (inputs) =>
    author.series(dice.name(), times(effect, ownScale, secondCopy), "ms", [
      rounds,
      ...arms,
      ...more,
      ...inputs,
    ]),
  );
}
