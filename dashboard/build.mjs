// Bundles the page's script, its worker and its style into the Python package, or into the folder
// that is given as an argument.

import { readFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = process.argv[2] ?? "evidence/reports/built";
const LIBRARIES = {
  "page.ts": ["uplot"],
  "worker/worker.ts": ["@noble/hashes", "fflate"],
  "page.css": [],
};

/** Every page is a copy of these libraries, so it carries their licences. */
function licence(library) {
  const text = readFileSync(`node_modules/${library}/LICENSE`, "utf8");
  return `/*! ${library}\n${text.replaceAll("\r", "").trim()}\n*/`;
}

for (const [entry, libraries] of Object.entries(LIBRARIES)) {
  await build({
    entryPoints: [`dashboard/src/${entry}`],
    outdir,
    bundle: true,
    minify: true,
    lineLimit: 500,
    target: "es2023",
    legalComments: "none",
    banner: { js: libraries.map(licence).join("\n") },
    logLevel: "warning",
  });
}
