import assert from "node:assert/strict";
import { test } from "node:test";
import { zipSync } from "fflate";
import { hash, hexOf } from "../src/format/ids.ts";
import { auditZip, type Fields } from "../src/index.ts";
import { auditFiles, type Files, Forge } from "./forge.ts";

const PAPER = Buffer.from("It took 2 ms.");

function measured(): Forge {
  const forge = new Forge();
  forge.claim("p50", [forge.reduction("median", [forge.series("t", [1, 2, 3])], 2)], 2, "ms", 3);
  forge.seal();
  return forge;
}

function bundled(files: Fields = { "paper.md": hash(PAPER) }): Forge {
  const forge = measured();
  forge.facts("bundle", { files, configs: [], docs: ["paper.md"] });
  forge.seal(undefined, { meta: { bundle: true } });
  return forge;
}

const under = (folder: string, files: Files): Files =>
  new Map([...files].map(([path, bytes]) => [folder + path, bytes]));
const packed = (forge = bundled()) => under("ledger/", forge.files).set("paper.md", PAPER);
const audited = (files: Files) => auditZip(zipSync(Object.fromEntries(files)));
const found = async (files: Files) =>
  (await audited(files)).report.findings.map(({ code, file }) => `${code} ${file}`);

for (const folder of ["", "ledger/", "a/b/"]) {
  test(`a plain archive in '${folder}' is audited`, async () => {
    const { outcome, report } = await audited(under(folder, measured().files));
    assert.deepEqual([outcome, report.claims.p50.value], ["ok", 2]);
  });
}

test("a bundle passes, also in a folder, and its documents are said to be unchecked", async () => {
  for (const files of [packed(), under("paper/", packed())]) {
    const { outcome, report } = await audited(files);
    assert.equal(outcome, "ok");
    assert.match(report.checked.join(), /bundle's 1 file/);
    assert.match(report.not_checked.join(), /configs and documents agree with the ledger/);
  }
});

test("an unpacked bundle is said to have unchecked files", async () => {
  const { outcome, report } = await auditFiles(bundled().files);
  assert.equal(outcome, "ok");
  assert.match(report.not_checked.join(), /the bundle's files/);
});

test("a changed file fails a bundle, and leaves its claims", async () => {
  const files = packed().set("paper.md", Buffer.from("It took 1 ms."));
  const { outcome, report } = await audited(files);
  assert.deepEqual([outcome, report.claims.p50.value], ["failed", 2]);
  assert.deepEqual(await found(files), ["bundle-changed paper.md"]);
});

test("a missing file fails a bundle", async () => {
  assert.deepEqual(await found(under("ledger/", bundled().files)), ["bundle-missing paper.md"]);
});

test("an added file fails a bundle, unless it is a signature of the head", async () => {
  const forge = bundled();
  const signature = `ledger/signatures/${hexOf(forge.head as string)}/a.sig`;
  const files = packed(forge).set(signature, PAPER).set("more.md", PAPER);
  assert.deepEqual(await found(files), ["bundle-added more.md"]);
});

test("a bundle is not judged if its list of files cannot be understood", async () => {
  const paper = hash(PAPER);
  const lists: Fields[] = [{ "paper.md": "" }, {}, { "paper.md": paper, "../a": paper }];
  for (const files of lists)
    assert.deepEqual(await found(packed(bundled(files))), ["storage null"]);
});

test("a bundle fails if root.json is moved to the parent", async () => {
  const files = packed().set("ledger/root.json", measured().files.get("root.json") as Uint8Array);
  assert.match((await found(files)).join(), /^seal-unreachable .*,bundle-changed /);
});

test("a zip that cannot be used is not judged", async () => {
  const twice = packed().set("root.json", PAPER);
  for (const { outcome, report } of [await auditZip(PAPER), await audited(twice)]) {
    assert.deepEqual([outcome, report.findings.map(({ code }) => code)], ["partial", ["storage"]]);
  }
});
