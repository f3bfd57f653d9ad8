/** What the views share. */

import { asked } from "./address.ts";
import type { Auditor } from "./auditor.ts";
import type { Results } from "./results.ts";
import type { Examination } from "./worker/examining.ts";

export interface State {
  auditor: Auditor | null;
  isAuditing: boolean;
  /** Null until there is one. That of a site's page comes while its archive is still audited. */
  examination: Examination | null;
  /** Why the audit could not run. */
  error: string | null;
  /** Why the reader's file was not audited: it is no evidence. */
  refusal: string | null;
  /** The name of the file that the reader has opened in place of the page's own evidence. */
  file: string | null;
  /** What the author's own audit remarked on. Only the page's own evidence has it. */
  remarks: Element | null;
  open(file: File): void;
  /** Shows the audit's result again, after the reader has given a root. */
  refresh(): void;
}

/** A state in which there is something to show. */
export type Shown = State & { results: Results };

const ENOUGH = 12; // digits of a root, as the commands print it

/** What the root that the reader has pasted, if any, says of the evidence. */
export function againstRoot({ examination }: State): { text: string; holds?: boolean } | null {
  const pasted = asked().get("root")?.toLowerCase().replace(/\s/g, "");
  if (!pasted || !examination) return null;
  const [, start, end = ""] =
    /([0-9a-f]{8,64})(?:(?:…|\.{2,})([0-9a-f]*))?/.exec(pasted.split("blake3:").at(-1) ?? "") ?? [];
  if (!start)
    return { text: `That is no root: give at least its first ${ENOUGH} hexadecimal digits.` };
  const is = (root: string | null) =>
    `${root}`.startsWith(`blake3:${start}`) && `${root}`.endsWith(end);
  const { root, roots } = examination;
  if (!roots) {
    const same = is(root) ? "names that root too" : "names another root";
    return { text: `The page ${same}, but only a whole, sound ledger can be held against one.` };
  }
  const digits = start.length + end.length;
  if (!roots.some(is)) {
    return {
      text: `The root ${start.slice(0, 16)}… is not in the history of this evidence.`,
      holds: false,
    };
  }
  if (digits < ENOUGH) return { text: `It fits so far, but give at least ${ENOUGH} digits.` };
  const short =
    digits < 64
      ? ` That is by ${digits} of its 64 digits: a forger could match so few, but not all.`
      : "";
  const text = is(roots[roots.length - 1])
    ? `This evidence has ${short ? "" : "exactly "}that root.`
    : "This evidence grew from that root. What was added since rests on its author.";
  return { text: text + (digits < 32 ? short : ""), holds: true };
}

/** Null while the audit runs, and in an empty viewer. */
export function outcomeOf(state: State): Examination["outcome"] | null {
  if (state.error || againstRoot(state)?.holds === false) return "failed";
  return state.isAuditing ? null : (state.examination?.outcome ?? null);
}
