/** Finds the evidence of a page or a file, has it audited, and says how far that went. */

import { idOf } from "../../../verify/typescript/src/format/ids.ts";
import {
  type Audit,
  audit,
  auditZip,
  type Id,
  type Options,
  recompute,
} from "../../../verify/typescript/src/index.ts";
import { counted } from "../format.ts";
import type { Basis, Results } from "../results.ts";
import { Ledger } from "../runs/ledger.ts";
import { SILENT, type Statement } from "../statement.ts";
import { contentOf, type PageSource } from "./files.ts";
import { statementOf } from "./released.ts";
import { resultsOf } from "./rows.ts";
import { auditSite } from "./site.ts";

export interface Examination {
  outcome: Audit["outcome"];
  /** Null if the evidence gave none. After a failure, no figure is shown. */
  results: Results | null;
  problems: string[];
  checked: string[];
  /** Why the outcome is at best `partial`. */
  gaps: string[];
  /** What no audit in a page can check. */
  limits: string[];
  /** Why the archive that should lie beside the page was not audited. */
  unreached?: string;
  /** The root that the page names. */
  root: Id | null;
  /** The roots of the history, the head last; or null if that was not all there. */
  roots: Id[] | null;
}

export interface Watcher extends Pick<Options, "onProgress"> {
  /** A site has two: that of its page, and then that of its whole archive. */
  onExamined(examination: Examination, ledger: Ledger | null): void;
}

// The format leaves these unjudged. Where the author's audit could read it all, they are damage.
const UNREADABLE = new Set(["storage", "bad-pointer", "conflict-markers", "lfs-pointer"]);
const AUTHORS =
  "what is marked † as the author's: the order, dates and titles of commits, and where a change is suspected";

/** `folder` is the address of the page's own, where that can be fetched. */
export async function examinePage(
  source: PageSource,
  folder: string | null,
  watcher: Watcher,
): Promise<Examination> {
  const given = JSON.parse(source.statement);
  const isReleased = "rows" in given;
  const statement: Statement = isReleased ? statementOf(given) : given;
  const lacking = Object.keys(SILENT).find((key) => !(key in statement));
  if (lacking) throw new Error(`its data lacks "${lacking}"`);
  const lines = (text: string): string[] => text.match(/\S.*/g) ?? [];
  const files = new Map(lines(source.files).map((line) => line.split(" ") as [string, string]));
  const read = (path: string) => (files.has(path) ? decoded(files.get(path)) : undefined);
  const nodes = lines(source.nodes);
  const found = statement.whole
    ? await audit(read, { paths: files.keys(), onProgress: watcher.onProgress })
    : await recompute(
        nodes.map(decoded),
        statement.enclosed.flatMap(({ claims }) => claims),
        read,
      );
  const isIntact = isReleased || statement.digest === digestOf(statement, nodes);
  const damage = isIntact
    ? []
    : ["The evidence in the page is not what the page was written with."];
  const enclosed = concluded(found, statement, statement.whole, watcher, damage);
  if (!statement.beside || enclosed.outcome === "failed") return enclosed;

  const beside = folder
    ? await auditSite(folder, statement.root, watcher)
    : "the page is not on a web server";
  if (typeof beside !== "string") return concluded(beside, statement, true, watcher);
  (statement.whole ? enclosed.limits : enclosed.gaps).push(
    `the ledger that should lie beside the page, since ${beside}`,
  );
  return folder ? { ...enclosed, unreached: beside } : enclosed;
}

/** A bundle, a zipped archive or a page. Nothing of an earlier file, or of this page, is used. */
export async function examineFile(bytes: Uint8Array, watcher: Watcher): Promise<Examination> {
  const content = contentOf(bytes);
  if (!(content instanceof Uint8Array)) return examinePage(content, null, watcher);
  const found = await auditZip(content, { onProgress: watcher.onProgress });
  return concluded(found, { ...SILENT, root: found.report.root }, true, watcher);
}

/** Damaged base64 gives no bytes, which the audit then reports as it does any other damage. */
function decoded(text = ""): Uint8Array {
  try {
    const letters = atob(text);
    const bytes = new Uint8Array(letters.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
    return bytes;
  } catch {
    return new Uint8Array();
  }
}

/** As evidence/reports/enclosures.py takes it. */
function digestOf({ enclosed }: Statement, nodes: string[]): Id {
  const runs = enclosed.flatMap(({ kind, name, claims, members }) => [
    kind,
    name,
    ...claims,
    ...members,
  ]);
  return idOf(new TextEncoder().encode([...runs, ...nodes].join("\n")));
}

function concluded(
  found: Audit,
  statement: Statement,
  isWhole: boolean,
  watcher: Watcher,
  damage: string[] = [],
): Examination {
  const { report, evidence } = found;
  const problems = [
    ...found.lost.map((name) => `${name}: it rests on evidence that was changed.`),
    ...report.findings
      .filter(
        ({ severity, code }) => severity === "error" || (statement.sound && UNREADABLE.has(code)),
      )
      .map(({ message, file }) => (file ? `${file}: ${message}` : message)),
    ...statement.faults.map((fault) => `The author's own audit found: ${fault}`),
    ...damage,
  ];
  if (isWhole && report.root && report.root !== statement.root) {
    problems.push(`The page is of the root ${statement.root}, not ${report.root}.`);
  }
  const ledger =
    evidence && !problems.length ? new Ledger(evidence, Object.values(report.claims)) : null;
  const warnings = report.findings
    .filter(({ severity }) => severity === "warning")
    .map(({ message }) => message);
  const results = ledger && resultsOf(ledger, statement, isWhole, [...new Set(warnings)]);
  const gaps = [...gapsOf(found, results, isWhole)];
  const examination: Examination = {
    outcome: problems.length ? "failed" : found.outcome === "ok" && !gaps.length ? "ok" : "partial",
    ...{ results, problems, gaps, root: statement.root },
    checked: [
      ...report.checked,
      ...(isWhole && results ? ["every run, verdict and point of a trend, from its samples"] : []),
    ],
    limits: [...report.not_checked, ...(statement.pasts.length ? [AUTHORS] : [])],
    roots: isWhole && evidence ? evidence.seals.map(({ id }) => id) : null,
  };
  watcher.onExamined(examination, ledger);
  return examination;
}

function* gapsOf({ report }: Audit, results: Results | null, isWhole: boolean) {
  const figures = results?.rows.flatMap((row) => row.figures) ?? [];
  const named = (wanted: Basis) => {
    const some = figures.filter(({ basis }) => basis === wanted);
    return some.length && `${counted(some.length, "figure")}, such as ${some[0].name}`;
  };
  const [stated, recorded] = [named("stated"), named("recorded")];
  if (!isWhole) {
    yield "the trends and the earlier attempts, and that the current figures are those of the " +
      "root: the page holds only their own samples";
  }
  if (stated) yield `${stated}: the evidence is too large for the page`;
  if (recorded) yield `${recorded}: a witness or an unknown operation needs \`evidence verify\``;
  const unjudged = report.findings.filter(({ severity }) => severity === "unjudged");
  const untold = unjudged.filter(({ code }) => !(code === "unknown-op" && recorded));
  yield* [...new Set(untold.map(({ message }) => message))].slice(0, 10);
}
