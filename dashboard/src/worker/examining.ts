/** Finds the evidence for a page, has it audited, and says how far that went. */

import {
  type Audit,
  audit,
  auditZip,
  type Evidence,
  type Id,
  type Options,
  recompute,
} from "../../../verify/typescript/src/index.ts";
import { counted } from "../format.ts";
import type { PageSource } from "../source.ts";
import type { Statement, Words } from "../statement.ts";
import { holdClaims, holdHistories, holdTable, type Problem } from "./holding.ts";
import { statementOf } from "./stating.ts";

export interface Examination {
  outcome: Audit["outcome"];
  /** With the figures that the audit found, wherever it found any. */
  statement: Statement;
  problems: Problem[];
  checked: string[];
  /** Why the outcome is at best `partial`. */
  gaps: string[];
  /** What no audit in a page can check. */
  limits: string[];
  /** The roots of the history, the head last; or null if that was not all there. */
  roots: Id[] | null;
}

export interface Watcher extends Pick<Options, "onProgress"> {
  onEvidence(evidence: Evidence | null): void;
}

const LISTING = "evidence-files.txt";
// The format leaves these unjudged. Where the author's audit could read it all, they are damage.
const UNREADABLE = new Set(["storage", "bad-pointer", "conflict-markers", "lfs-pointer"]);
const VIEWS = [
  "the author's own words: the headline, the notes, the reasons and remarks beside a figure, " +
    "and the wording of a qualification's or a witness's result",
  "how the trends are drawn: which runs and commit a point stands for, and the marks on them",
  "intervals other than those of medians and comparisons",
];

/** `folder` is the address of the page's own, where that can be fetched. */
export async function examinePage(
  source: PageSource,
  words: Words,
  folder: string | null,
  watcher: Watcher,
): Promise<Examination> {
  const stated: Statement = JSON.parse(source.statement);
  const hasResults = stated.rows.every(({ result }) => result !== undefined);
  const conclude = (found: Audit, isWhole: boolean) => {
    watcher.onEvidence(found.evidence);
    const holdPrinted = (now: Statement) => holdTable(now, source.printed, words, hasResults);
    const examined = withUntraced(held(stated, found, isWhole, words, holdPrinted));
    if (hasResults) return examined;
    return withGap(examined, "the words in the page's own table, which are an earlier release's");
  };
  const enclosed = conclude(await auditEnclosed(source, stated, watcher), stated.whole);
  if (!stated.beside || enclosed.outcome === "failed") return enclosed;

  const beside = folder
    ? await auditFolder(folder, stated.root, watcher)
    : "the page is not on a web server";
  if (typeof beside !== "string") return conclude(beside, true);
  const gap = `the archive that should lie beside the page, since ${beside}`;
  (stated.whole ? enclosed.limits : enclosed.gaps).push(gap);
  return enclosed;
}

/** If the bundle is of the page's own root, the page's `statement` is held against it. */
export async function examineBundle(
  zip: Uint8Array,
  statement: Statement | null,
  words: Words,
  watcher: Watcher,
): Promise<Examination> {
  const found = await auditZip(zip, { onProgress: watcher.onProgress });
  watcher.onEvidence(found.evidence);
  const head = found.evidence?.seals.at(-1);
  const same = [head?.id, ...(head?.meta.bundle && head.nodes.length === 1 ? head.parents : [])];
  if (statement?.root && same.includes(statement.root)) {
    return withUntraced(held({ ...statement, root: found.report.root }, found, true, words));
  }
  return held(statementOf(found), found, true, words);
}

/** Damaged base64 gives no bytes, which the audit then reports as it does any other damage. */
function decoded(text = ""): Uint8Array {
  try {
    const letters = atob(text);
    return new Uint8Array(letters.length).map((_, i) => letters.charCodeAt(i));
  } catch {
    return new Uint8Array();
  }
}

function auditEnclosed(source: PageSource, stated: Statement, { onProgress }: Watcher) {
  const lines = (text: string) => text.match(/\S.*/g) ?? [];
  const files = new Map(lines(source.files).map((line) => line.split(" ") as [string, string]));
  const read = (path: string) => (files.has(path) ? decoded(files.get(path)) : undefined);
  if (stated.whole) return audit(read, { paths: files.keys(), onProgress });
  const claims = stated.rows.flatMap((row) => row.claims).filter((claim) => claim.enclosed);
  const ids = claims.map(({ id }) => id);
  return recompute(lines(source.nodes).map(decoded), ids, read);
}

/** The audit, or else the reason why there is none. */
async function auditFolder(
  folder: string,
  root: Id | null,
  { onProgress }: Watcher,
): Promise<Audit | string> {
  async function read(path: string): Promise<Uint8Array | undefined> {
    // Seals and blobs are named by their hashes, so only the other files can be stale.
    const cache = path.includes("/") ? "default" : "no-cache";
    const response = await fetch(new URL(path, folder), { cache });
    if (response.status === 404) return undefined;
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  }
  try {
    if (!(await read("root.json"))) return "there is no root.json there";
    const listing = await read(LISTING);
    const paths = listing && new TextDecoder().decode(listing).split(/\s+/);
    const found = await audit(read, { paths, onProgress });
    if (found.evidence?.seals.slice(0, -1).some(({ id }) => id === root)) {
      return "it has grown since this page was written: reload the page";
    }
    const unread = found.report.findings.find(({ code }) => code === "storage");
    return unread && found.outcome !== "failed" ? unread.message : found;
  } catch (error) {
    return `it could not be fetched (${(error as Error).message})`;
  }
}

function held(
  stated: Statement,
  found: Audit,
  isWhole: boolean,
  words: Words,
  holdMore: (statement: Statement) => Problem[] = () => [],
): Examination {
  const { report, evidence } = found;
  const statement = structuredClone(stated);
  const problems = [
    ...holdClaims(statement, found, isWhole, words),
    ...holdMore(statement),
    ...(isWhole && evidence ? holdHistories(statement, evidence) : []),
    ...report.findings
      .filter(
        ({ severity, code }) => severity === "error" || (stated.sound && UNREADABLE.has(code)),
      )
      .map(({ message, file }) => ({ text: file ? `${file}: ${message}` : message })),
    ...stated.faults.map((fault) => ({ text: `The author's own audit found: ${fault}` })),
  ];
  if (isWhole && report.root && report.root !== stated.root) {
    problems.push({ text: `The page is of the root ${stated.root}, not ${report.root}.` });
  }
  const gaps = [...gapsOf(statement, found, isWhole)];
  const isComplete = found.outcome === "ok" && !gaps.length;
  const isTraced = isWhole && evidence && statement.histories.some(({ behind }) => behind);
  return {
    outcome: problems.length ? "failed" : isComplete ? "ok" : "partial",
    statement,
    problems,
    checked: [
      ...report.checked,
      ...(isTraced ? ["the points of the trends, from their samples"] : []),
    ],
    gaps,
    limits: [...report.not_checked, ...VIEWS],
    roots: isWhole && evidence ? evidence.seals.map(({ id }) => id) : null,
  };
}

/** A stated trend can be checked only if the page lists the runs behind it. */
function withUntraced(examination: Examination): Examination {
  const { statement, roots } = examination;
  const untraced = statement.histories.filter(({ behind }) => !behind).length;
  if (!roots || !untraced) return examination;
  return withGap(examination, `${counted(untraced, "trend")}, whose runs the page does not list`);
}

function withGap(examination: Examination, gap: string): Examination {
  const { gaps, outcome } = examination;
  return { ...examination, outcome: outcome === "ok" ? "partial" : outcome, gaps: [...gaps, gap] };
}

function* gapsOf(statement: Statement, { report, evidence }: Audit, isWhole: boolean) {
  const skipped = statement.rows.flatMap((row) => row.claims).filter((c) => c.audit === "skipped");
  const named = (claims: typeof skipped) =>
    `${counted(claims.length, "figure")}, such as ${claims[0].name}`;
  const absent = skipped.filter(({ enclosed }) => !isWhole && !enclosed);
  const unknown = skipped.filter(({ enclosed }) => isWhole || enclosed);
  if (!isWhole) {
    yield "the trends and the earlier attempts, and that the current figures are those of the " +
      "root: the page holds only their own samples";
  }
  if (absent.length) yield `${named(absent)}: the samples are too large for the page`;
  if (evidence && unknown.length) {
    yield `${named(unknown)}: a witness or an unknown operation needs \`evidence verify\``;
  }
  const unjudged = report.findings.filter(({ severity }) => severity === "unjudged");
  const told = (code: string) => code === "unknown-op" && unknown.length > 0;
  const untold = unjudged.filter(({ code }) => !told(code)).map(({ message }) => message);
  yield* [...new Set(untold)].slice(0, 10);
  if (!statement.sound && evidence) yield "the figures, since the author's audit gave none";
}
