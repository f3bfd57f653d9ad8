/** `node generate.mjs FOLDER SEED COUNT` writes random archives, of which some have faults. */

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Entry } from "../../src/audit/derive.ts";
import { hash } from "../../src/format/ids.ts";
import type { Id } from "../../src/index.ts";
import { unitOf } from "../../src/ops/op.ts";
import type { Files } from "../forge.ts";
import { Author } from "./author.ts";
import { CONTROLS, newCandidate, newSeries } from "./observations.ts";
import { recipes } from "./recipes.ts";

const TIMES = ["2026-01-31T12:00:00Z", "2026-02-01T00:00:00Z", "2025-13-45T99:00:00Z", "today", 1n];

/** What an author may do next, each with its weight. */
function moves(author: Author): [number, () => unknown][] {
  const { dice } = author;
  const book = Object.entries(recipes(author));
  const anyOf = (...shapes: string[]): Entry[] => {
    const found = author.visible.filter(
      ({ node, usable }) => usable && shapes.includes(node.shape),
    );
    return found.length ? [dice.pick(found)] : [];
  };
  const supports = () => {
    if (dice.chance(0.05)) return [author.facts("restoration", {})];
    return dice.chance(0.2) ? anyOf("series", "facts", "reduction", "claim", "unmeasured") : [];
  };
  // Most names are new, so that most values reach the report.
  const name = () => dice.name() + (dice.chance(0.7) ? dice.between(0, 99) : "");
  const claim = (of?: Entry) => of && author.claim(name(), of, supports());
  const reduce = () => {
    const [op, recipe] = dice.pick(book);
    claim(author.reduce(op, ...recipe()));
  };
  const discard = (target: Entry) => author.write("discard", [target], { reason: dice.name() });
  const copy = (series: Entry) => {
    const again = newSeries(
      author,
      dice.pick([unitOf(series), "B"]),
      [...(series.samples ?? [])].reverse(),
    );
    claim(author.reduce("max", [again]));
    if (dice.chance()) discard(series);
  };
  const extract = () =>
    author.facts("extract", {
      source: hash(Buffer.of()),
      reason: dice.pick(["a secret", ""]),
      left_out: { a: dice.pick([1n, 1n, 0n, -1n, 1]) },
      unread: dice.several(0, 1, () => hash(Buffer.of())),
      condemned: dice.several(0, 2, () => dice.pick(["rig", "rig", "a", ""])),
    });
  const attach = () => {
    const file = author.forge.blob(Buffer.from(dice.name()));
    author.facts("file", {}, { [dice.name()]: file, [dice.name()]: file });
  };
  const controls = () => dice.several(3, 6, () => newCandidate(author, dice.pick(CONTROLS)));
  return [
    [60, reduce],
    [10, () => anyOf("constant", "reduction", "claim").map(claim)],
    [4, () => author.write("claim", supports(), { name: name(), reason: "no meter" })],
    [6, () => anyOf("series", "constant", "facts", "claim", "unmeasured").map(discard)],
    [5, () => anyOf("series", "claim", "reduction").map((entry) => author.repeat(entry))],
    [6, () => anyOf("series").map(copy)],
    [2, extract],
    [2, attach],
    [3, controls],
    [0.5, () => anyOf("series", "reduction").map((of) => claim(author.reduce("newer", [of])))],
  ];
}

function generate(seed: string): Files {
  const author = new Author(seed);
  const { dice, forge } = author;
  const choices = moves(author).flatMap(([weight, move]) => Array(2 * weight).fill(move));
  const visibleAt = new Map<Id, Entry[]>();
  const tips = new Set<Id>();
  const seal = (parents: Id[]) => {
    author.visible = [...new Set(parents.flatMap((parent) => visibleAt.get(parent) ?? []))];
    dice.several(0, 6, () => dice.pick(choices)());
    const root = forge.seal(parents, dice.chance(0.3) ? { meta: { time: dice.pick(TIMES) } } : {});
    for (const parent of parents) tips.delete(parent);
    tips.add(root);
    visibleAt.set(root, author.visible);
  };
  dice.several(1, 5, () => {
    const roots = [...visibleAt.keys()];
    seal(roots.filter((root) => dice.chance(tips.has(root) ? 0.6 : 0.2)));
  });
  seal([...tips].filter(() => dice.chance(0.97)));
  return forge.files;
}

const [folder, seed, count] = process.argv.slice(2);
for (let i = 0; i < Number(count); i++) {
  for (const [path, bytes] of generate(`${seed}/${i}`)) {
    const file = join(folder, `${seed}-${i}`, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, bytes);
  }
}
