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

function surroundings(author: Author): Surroundings {
  const { dice } = author;
  const inputs: Entry[] = [];
  const checks: Check[] = [];
  const condition = (name: string, least: number, most: number, unit: string) => {
    const values = dice.several(1, 7, () => dice.between(author.slips() ? -most : least, most));
    inputs.push(author.series(name, values, author.slips() ? "KB" : unit));
    return name;
  };
  if (dice.chance(0.2)) checks.push({ op: "limit", params: limitParams(dice) });
  if (dice.chance(0.3)) {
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
  const isCurrent = control === "comparison_control";
  const length = dice.pick([1, 7, 8, 9, 12, 12, 20, 41]);
  const noise = dice.pick([0, 0, 0.001, 0.001, 0.01, 0.3]);
  const scale = dice.chance(0.9) ? 200 : Math.abs(dice.float());
  const times = (factor: number) => {
    if (dice.chance(0.02)) return dice.floats(length);
    const one = () => Math.min(scale * (factor + noise * dice.uniform()), Number.MAX_VALUE);
    return Array.from({ length: length + Number(author.slips()) }, one);
  };
  const rounds = author.facts("rounds", { run: dice.uniform() });
  const arm = (name: string, factor: number) => {
    const unit = author.slips() ? "s" : dice.pick(["ms", "msec"]);
    return author.series(name, times(factor), unit, author.slips() ? [] : [rounds]);
  };
  const effect = dice.pick([1, 1, 1.005, 0.995, 1.05, 0.5, 3]);
  const arms = [arm("A", 1), arm("A2", dice.pick([1, 1, 1, 1.005, 1.25, 0.75]))];
  if (isCurrent) arms.push(arm("B2", effect));
  const params = {
    baseline: "A",
    control: author.slips() ? "A" : "A2",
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
    ...(isCurrent && {
      again: author.slips() ? "A2" : "B2",
      clock: dice.pick(["own", "wall", "wall", "cpu", "timer"]),
      one_core: dice.chance(0.3),
      uncounted: dice.chance(0.1),
      builds: dice.chance(0.1),
      together: dice.chance(),
    }),
    ...settings,
  };
  const around = surroundings(author);
  around.checks.push({ op: control, params });
  return checked(author, around, (inputs) =>
    author.series(dice.name(), times(effect), "ms", [rounds, ...arms, ...more, ...inputs]),
  );
}
