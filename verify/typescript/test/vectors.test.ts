import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import type { Data, Fields, Id, Source, Value } from "../src/index.ts";
import { fromBits } from "../src/ops/exact.ts";
import { OPS, WITNESS_OPS } from "../src/ops/index.ts";
import { auditFiles, Forge } from "./forge.ts";

type Input =
  | { series: number[]; name: string; unit: string; source: Source; inputs: Input[] }
  | { constant: number; name: string; unit: string }
  | { role: string; facts: unknown }
  | { op: string; params: unknown; inputs: Input[]; value: Value };

interface Vector {
  name: string;
  op: string;
  params: unknown;
  inputs: Input[];
  expected: { finding?: string; value: Value; bits?: string; unit: string; samples: number };
}

/** Long integers are set aside as text first, since `JSON.parse` would round them. */
function parse(line: string): Vector {
  const tokens = /"(?:[^"\\]|\\.)*"|-?[\d.e+-]+/g;
  return JSON.parse(
    line.replace(tokens, (t) => (/^-?\d{16,}$/.test(t) ? `{"integer":"${t}"}` : t)),
  );
}

function typed(json: unknown): Data {
  if (typeof json === "number") return BigInt(json);
  if (Array.isArray(json)) return json.map(typed);
  if (typeof json !== "object" || json === null) return json as Data;
  if ("float" in json) return json.float as number;
  if ("integer" in json) return BigInt(json.integer as string);
  return Object.fromEntries(Object.entries(json).map(([key, value]) => [key, typed(value)]));
}

function write(forge: Forge, input: Input): Id {
  if ("constant" in input) return forge.constant(input.name, input.constant, input.unit);
  if ("role" in input) return forge.facts(input.role, typed(input.facts) as Fields);
  const inputs = input.inputs.map((each) => write(forge, each));
  if ("op" in input) {
    return forge.reduction(input.op, inputs, input.value, typed(input.params) as Fields);
  }
  return forge.series(input.name, input.series, input.unit, inputs, { source: input.source });
}

const vectors = readFileSync("schemas/vectors.jsonl", "utf8").trim().split("\n").map(parse);

for (const { name, expected, ...reduction } of vectors) {
  test(name, async () => {
    const value = expected.bits ? fromBits(BigInt(`0x${expected.bits}`)) : (expected.value ?? 0);
    const forge = new Forge();
    const id = write(forge, { ...reduction, value });
    if (!expected.finding) forge.claim("it", [id], value, expected.unit, expected.samples);
    forge.seal();
    const { report } = await auditFiles(forge.files);
    // A vector does not state the source, so the claim's may be wrong.
    const found = report.findings.filter(({ code }) => !/^claim(-source|s-lost)/.test(code));
    assert.deepEqual(
      found.map(({ code, node }) => [code, node]),
      expected.finding ? [[expected.finding, id]] : [],
      found.map(({ message }) => message).join("; "),
    );
  });
}

test("every op of the schemas is known here, or is a witness'", () => {
  const names = Object.keys(JSON.parse(readFileSync("schemas/params.schema.json", "utf8")).$defs);
  const unknown = names.filter((name) => !OPS.has(name));
  assert.deepEqual(unknown.sort(), WITNESS_OPS.toSorted());
});

// Only the ops of witnesses have no vectors, so no other op can pass for one of theirs.
test("the ops that are known here are exactly those that have vectors", () => {
  const worked = vectors.filter(({ expected }) => !expected.finding).map(({ op }) => op);
  assert.deepEqual(new Set(OPS.keys()), new Set(worked));
});
