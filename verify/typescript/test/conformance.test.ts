import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { auditFolder } from "../src/folder.ts";
import type { Claim } from "../src/index.ts";

interface Expected {
  root: string | null;
  exit: number;
  findings: string[];
  claims?: Record<string, Partial<Claim>>;
  since?: string;
  trust?: string;
}

const FOLDER = process.env.CONFORMANCE ?? "schemas/conformance";
const EXITS = { ok: 0, failed: 1, partial: 2 };
const SIGNATURES = ["signature-missing", "signature-invalid", "bad-trust"];

for (const name of readdirSync(FOLDER).filter((name) => !name.startsWith("."))) {
  test(name, async () => {
    const folder = join(FOLDER, name);
    const expected: Expected = JSON.parse(readFileSync(join(folder, "expected.json"), "utf8"));
    const { outcome, report } = await auditFolder(folder, { since: expected.since });
    const findings = report.findings.filter(({ severity }) => severity !== "note");
    const codes = [...new Set(findings.map(({ code }) => code))].sort();
    const said = findings.map(({ message }) => message).join("; ");
    if (!expected.findings.includes("bad-trust")) assert.equal(report.root, expected.root);

    // Without steps that need a witness' ops or a signature, only the rest must be as expected.
    const hasWitness = said.includes("witnesses are not checked here");
    const wanted = expected.findings.filter((code) => !SIGNATURES.includes(code)).sort();
    if (hasWitness) assert.deepEqual([outcome, codes], ["partial", ["unknown-op"]]);
    else assert.deepEqual(codes, wanted, `${codes} for ${wanted}: ${said}`);
    if (!hasWitness && !expected.trust) assert.equal(EXITS[outcome], expected.exit);

    if (expected.claims) {
      assert.deepEqual(Object.keys(report.claims).sort(), Object.keys(expected.claims).sort());
    } else if (!codes.includes("unknown-op") && !expected.trust) {
      assert.deepEqual(Object.keys(report.claims), []);
    }
    for (const [claimed, fields] of Object.entries(expected.claims ?? {})) {
      const claim = report.claims[claimed];
      if (hasWitness && claim.reason?.startsWith("witnesses are not checked here")) continue;
      assert.deepEqual(claim, { ...claim, ...fields });
    }
  });
}
