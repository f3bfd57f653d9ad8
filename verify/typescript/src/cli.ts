/** The command line, for Node. */

import { readFileSync, statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { parseArgs } from "node:util";
import { auditFolder } from "./folder.ts";
import { isId } from "./format/ids.ts";
import { POINTER } from "./format/pointer.ts";
import { type Audit, auditZip } from "./index.ts";

const USAGE = `usage: node cli.js [--since ROOT] [--effort N] [--json] ARCHIVE

Recomputes an archive: a folder, its root.json, or a zip.
Exit 0: it holds; 1: it does not; 2: not judged.`;

const ENDINGS = { ok: ["OK", 0], failed: ["FAILED", 1], partial: ["NOT JUDGED", 2] } as const;

function summary({ outcome, report }: Audit): string {
  const counts = new Map<string, number>();
  for (const { standing } of Object.values(report.claims)) {
    counts.set(standing, (counts.get(standing) ?? 0) + 1);
  }
  const list = (title: string, items: string[]) =>
    items.length ? [`${title}:`, ...items.map((item) => `  - ${item}`)] : [];
  return [
    `${ENDINGS[outcome][0]}: ${report.root ?? "no root"}`,
    ...report.findings.map(
      ({ severity, code, file, message }) =>
        `${severity} ${code}: ${file ? `${file}: ` : ""}${message}`,
    ),
    ...list(
      "Claims",
      [...counts].map(([standing, count]) => `${count} ${standing}`),
    ),
    ...list("Checked", report.checked),
    ...list("Not checked", report.not_checked),
  ].join("\n");
}

async function main(): Promise<number> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      since: { type: "string" },
      effort: { type: "string", default: "1" },
      json: { type: "boolean" },
      help: { type: "boolean", short: "h" },
    },
  });
  if (values.help) {
    console.log(USAGE);
    return 0;
  }
  const [path] = positionals;
  const options = { since: values.since, effort: Number(values.effort) };
  if (positionals.length !== 1) throw new Error(`give one ledger\n${USAGE}`);
  if (!(options.effort > 0)) throw new Error("--effort must be a number above 0");
  if (options.since !== undefined && !isId(options.since)) {
    throw new Error("--since must be a root: 'blake3:' and 64 hex digits");
  }

  const folder = basename(path) === POINTER ? dirname(path) : statSync(path).isDirectory() && path;
  const audit = await (folder
    ? auditFolder(folder, options)
    : auditZip(readFileSync(path), options));
  console.log(values.json ? JSON.stringify(audit.report, null, 2) : summary(audit));
  return ENDINGS[audit.outcome][1];
}

// An uncaught error would exit with 1, which says that the evidence does not hold.
process.exitCode = await main().catch((error: Error) => {
  console.error(`error: ${error.message}`);
  return 2;
});
