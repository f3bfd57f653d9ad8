/** What the views share. */

import { asked } from "./address.ts";
import type { Auditor } from "./auditor.ts";
import type { Statement, Words } from "./statement.ts";
import type { Examination } from "./worker/examining.ts";

export interface State {
  words: Words;
  /** Null in an empty viewer, and while a dropped file is read. */
  statement: Statement | null;
  auditor: Auditor | null;
  /** Null until the audit has ended. */
  examination: Examination | null;
  /** Why the audit could not run. */
  error: string | null;
  /** The name of the file that the reader has opened in place of the page's own evidence. */
  file: string | null;
  open(file: File): void;
  /** Shows the audit's result again, after the reader has given a root. */
  refresh(): void;
}

/** A state in which there is something to show. */
export type Shown = State & { statement: Statement };

/** What the root that the reader has pasted, if any, says of the evidence. */
export function againstRoot({ examination }: State): { text: string; holds?: boolean } | null {
  const pasted = asked().get("root")?.trim().toLowerCase();
  if (!pasted || !examination) return null;
  const digits = /(?:^|[^0-9a-f])([0-9a-f]{64})(?![0-9a-f])/.exec(pasted)?.[1];
  if (!digits) return { text: "That is not a whole root, which has 64 hexadecimal digits." };
  const [root, { roots }] = [`blake3:${digits}`, examination];
  if (!roots) {
    const same = examination.statement.root === root ? "names that root too" : "names another root";
    return { text: `The page ${same}, but only a whole, sound archive can be held against one.` };
  }
  if (root === roots.at(-1)) return { text: "This evidence has exactly that root.", holds: true };
  if (roots.includes(root)) {
    const text = "This evidence grew from that root. What was added since rests on its author.";
    return { text, holds: true };
  }
  return { text: `The root ${root} is not in the history of this evidence.`, holds: false };
}

/** Null while the audit runs, and in an empty viewer. */
export function outcomeOf(state: State): Examination["outcome"] | null {
  if (state.error || againstRoot(state)?.holds === false) return "failed";
  return state.examination?.outcome ?? null;
}
