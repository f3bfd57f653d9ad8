/** The worker's entry. It audits one body of evidence, and then answers questions about it. */

import type { Evidence, Id, Progress } from "../../../verify/typescript/src/index.ts";
import type { PageSource } from "../source.ts";
import type { Statement, Words } from "../statement.ts";
import { detailsOf } from "./details.ts";
import { type Examination, examineBundle, examinePage, type Watcher } from "./examining.ts";

const PAUSE_EVERY_MS = 100;

let first: (evidence: Evidence | null) => void;
let latest = new Promise<Evidence | null>((resolve) => {
  first = resolve;
});
let paused = 0;

const watcher: Watcher = {
  onEvidence(evidence) {
    first(evidence);
    latest = Promise.resolve(evidence);
  },
  async onProgress(progress) {
    if (performance.now() - paused < PAUSE_EVERY_MS) return;
    reply({ progress });
    await new Promise((resolve) => setTimeout(resolve)); // lets a question in
    paused = performance.now();
  },
};

const calls = {
  page: (source: PageSource, words: Words, folder: string | null): Promise<Examination> =>
    examinePage(source, words, folder, watcher),
  bundle: (zip: Uint8Array, statement: Statement | null, words: Words): Promise<Examination> =>
    examineBundle(zip, statement, words, watcher),
  details: async (claim: Id) => detailsOf(await latest, claim),
};

export type Calls = typeof calls;
export type Reply =
  { progress: Progress } | { call: number; answer: unknown } | { call: number; error: string };

const reply = (message: Reply) => postMessage(message);

self.onmessage = async ({ data: { call, name, given } }) => {
  try {
    const answer = await (calls[name as keyof Calls] as (...given: unknown[]) => unknown)(...given);
    reply({ call, answer });
  } catch (error) {
    first(null);
    reply({ call, error: String(error) });
  }
};
