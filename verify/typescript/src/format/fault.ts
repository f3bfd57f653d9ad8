/** The codes of findings (docs/format.md, "Findings"). */

const NOT_ERRORS = {
  "bad-pointer": "unjudged",
  "conflict-markers": "unjudged",
  "newer-format": "unjudged",
  "lfs-pointer": "unjudged",
  "not-a-file": "unjudged",
  "unknown-op": "unjudged",
  storage: "unjudged",
  "too-costly": "unjudged",
  "seal-unreachable": "warning",
  "instrument-condemned": "warning",
  "seal-backdated": "warning",
  extract: "warning",
  "extract-lossy": "warning",
  "claims-lost": "note",
} as const;

export type Code =
  | keyof typeof NOT_ERRORS
  | `seal-${"missing" | "framing" | "truncated" | "trailing" | "hash"}`
  | `bad-${"encoding" | "node" | "samples" | "inputs" | "params"}`
  | `blob-${"missing" | "hash"}`
  | `claim-${"value" | "unit" | "samples" | "source"}`
  | `bundle-${"changed" | "added" | "missing"}`
  | "root-hash"
  | "too-large"
  | "missing-input"
  | "unit-mismatch"
  | "undefined"
  | "reduction-value"
  | "history-rewritten";

export function severity(code: Code): "error" | "unjudged" | "warning" | "note" {
  return code in NOT_ERRORS ? NOT_ERRORS[code as keyof typeof NOT_ERRORS] : "error";
}

/** Something wrong with one file or node. The audit reports it and goes on. */
export class Fault extends Error {
  readonly code: Code;

  constructor(code: Code, message: string) {
    super(message);
    this.code = code;
  }
}

/** Ends the audit, and says nothing against the evidence. */
export class Halt extends Error {
  readonly code: Code;

  constructor(code: "storage" | "too-costly", message: string) {
    super(message);
    this.code = code;
  }
}

export function fail(code: Code, message: string): never {
  throw new Fault(code, message);
}

export function demand(holds: unknown, code: Code, message: string): asserts holds {
  if (!holds) fail(code, message);
}

/** Text from an archive, as a message shows it: quoted, short, and with no control character. */
export function quoted(text: string): string {
  const short = text.length > 200 ? `${text.slice(0, 200)}…` : text;
  return `'${short.replace(/[\p{Cc}\p{Cf}\p{Cs}]/gu, "\ufffd")}'`;
}
