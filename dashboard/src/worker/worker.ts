/** The worker's entry. It audits one body of evidence, and then answers questions about it. */

import type { Id, Progress } from "../../../verify/typescript/src/index.ts";
import type { Ledger } from "../runs/ledger.ts";
import { detailsOf } from "./details.ts";
import { type Examination, examineFile, examinePage, type Watcher } from "./examining.ts";
import { NoEvidence, type PageSource } from "./files.ts";

const PAUSE_EVERY_MS = 100;

let latest: Ledger | null = null;
let paused = 0;
/** What the page's own evidence gave, while the archive beside it is still being audited. */
let sofar: Examination | undefined;

const watcher: Watcher = {
  onExamined(examination, ledger) {
    [sofar, latest] = [examination, ledger];
    setTimeout(() => sofar && reply({ sofar }));
  },
  async onProgress(progress) {
    if (performance.now() - paused < PAUSE_EVERY_MS) return;
    reply({ progress });
    await new Promise((resolve) => setTimeout(resolve)); // lets a question in
    paused = performance.now();
  },
};

const calls = {
  page: (source: PageSource, folder: string | null) => examinePage(source, folder, watcher),
  file: async (file: File) => examineFile(new Uint8Array(await file.arrayBuffer()), watcher),
  details: (claim: Id) => detailsOf(latest, claim),
};

export type Calls = typeof calls;
export type Update = { progress: Progress } | { sofar: Examination };
export type Reply =
  Update | { call: number; answer: unknown } | { call: number; error: string; isPlain: boolean };

const reply = (message: Reply) => postMessage(message);

self.onmessage = async ({ data: { call, name, given } }) => {
  try {
    const answer = await (calls[name as keyof Calls] as (...given: unknown[]) => unknown)(...given);
    reply({ call, answer });
  } catch (error) {
    reply({ call, error: (error as Error).message, isPlain: error instanceof NoEvidence });
  }
  if (name !== "details") sofar = undefined;
};
