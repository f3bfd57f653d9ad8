import assert from "node:assert/strict";
import { test } from "node:test";
import { sealPath } from "../src/format/ids.ts";
import { type Id, recompute } from "../src/index.ts";
import { auditFiles, encode, Forge } from "./forge.ts";

const NINE = [1.1, 2.1, 3.1, 4.1, 5.1, 6.1, 7.1, 8.1, 9.1];

function claimMax(forge: Forge, name: string, series: Id, value = 9.1, samples = 9): Id {
  return forge.claim(name, [forge.reduction("max", [series], value)], value, "ms", samples);
}

function twoClaims() {
  const forge = new Forge();
  const ids = [
    claimMax(forge, "a", forge.series("a", NINE)),
    claimMax(forge, "b", forge.series("b", [0.3]), 0.3, 1),
  ];
  return { forge, ids, nodes: forge.pending, path: sealPath(forge.seal()) };
}

const sample = Buffer.from(Float64Array.of(4.1).buffer);
const targets = {
  "a sample": (seal: Buffer) => seal.indexOf(sample),
  "a reduction's value": (seal: Buffer) => seal.indexOf(encode(9.1)),
  "a claim's value": (seal: Buffer) => seal.lastIndexOf(encode(9.1)),
};

for (const [what, find] of Object.entries(targets)) {
  test(`any changed byte of ${what} loses the claim on it, and no other`, async () => {
    const { forge, path } = twoClaims();
    const seal = Buffer.from(forge.files.get(path) as Uint8Array);
    for (let at = find(seal); at < find(seal) + 8; at++) {
      for (let flip = 1; flip < 256; flip += 7) {
        const changed = seal.map((byte, i) => (i === at ? byte ^ flip : byte));
        const { outcome, lost, report } = await auditFiles(forge.files.set(path, changed));
        assert.deepEqual([outcome, lost, Object.keys(report.claims)], ["failed", ["a"], []]);
      }
    }
  });
}

test("loose nodes give the claims whose inputs are all there", async () => {
  const { ids, nodes } = twoClaims();
  const whole = await recompute(nodes.toReversed(), ids);
  assert.deepEqual([whole.outcome, whole.report.claims.a.value], ["partial", 9.1]);
  const { outcome, lost, report } = await recompute(nodes.slice(1), ids);
  assert.deepEqual([outcome, lost, Object.keys(report.claims)], ["failed", ["a"], ["b"]]);
});

for (const op of ["witnessed", "from_the_future"]) {
  test(`the op '${op}' leaves the other claims reported`, async () => {
    const { forge } = twoClaims();
    forge.claim("w", [forge.reduction(op, [forge.series("w", [1])], "fine")], "fine", "", 1);
    forge.seal();
    const { outcome, lost, report } = await auditFiles(forge.files);
    const { a, w } = report.claims;
    assert.deepEqual([outcome, lost], ["partial", []]);
    assert.deepEqual(
      [a.value, a.standing, w.value, w.standing],
      [9.1, "unchecked", null, "unverifiable"],
    );
    assert.equal(w.reason?.includes("witnesses are not checked here"), op === "witnessed");
  });
}

test("a later series of the same name gives `older-attempt`, unless it is history", async () => {
  const { forge } = twoClaims();
  forge.series("a", [1]);
  forge.series("b", [1], "ms", [forge.facts("history", {})]);
  forge.seal();
  const { a, b } = (await auditFiles(forge.files)).report.claims;
  assert.deepEqual([a.note_codes, b.note_codes], [["older-attempt"], []]);
});

test("the samples of a withdrawn series give `copied-samples`, unless they are few", async () => {
  const { forge } = twoClaims();
  forge.node("discard", [forge.series("c", NINE.toReversed())], { reason: "noisy" });
  forge.node("discard", [forge.series("d", [0.3])], { reason: "noisy" });
  forge.seal();
  const { a, b } = (await auditFiles(forge.files)).report.claims;
  assert.deepEqual([a.note_codes, b.note_codes], [["copied-samples"], []]);
});

test("a name's attempts come in order, each with its own standing", async () => {
  const { forge, ids } = twoClaims();
  const first = forge.head;
  forge.node("discard", [ids[0]], { reason: "noisy" });
  claimMax(forge, "a", forge.series("a", [5]), 5, 1);
  const second = forge.seal();
  const attempts = (await auditFiles(forge.files)).evidence?.attempts("a");
  assert.deepEqual(
    attempts?.map(({ claim, root }) => [claim.value, claim.standing, root]),
    [
      [9.1, "withdrawn", first],
      [5, "unchecked", second],
    ],
  );
});
