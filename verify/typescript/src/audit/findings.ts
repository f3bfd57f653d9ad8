/** The findings of one audit. */

import { type Code, Fault, severity } from "../format/fault.ts";
import type { Id } from "../format/nodes.ts";
import type { Finding } from "../report.ts";

export class Findings {
  readonly all: Finding[] = [];
  /** Whether there is a fault other than `unknown-op`, after which no claim is reported. */
  faulty = false;

  add(code: Code, message: string, file: string | null = null, node: Id | null = null): void {
    const level = severity(code);
    this.faulty ||= level === "error" || (level === "unjudged" && code !== "unknown-op");
    this.all.push({ code, severity: level, message, file, line: null, node });
  }

  /** Reports a fault that was caught, and throws anything else on. */
  caught(error: unknown, file: string | null, node: Id | null = null): void {
    if (!(error instanceof Fault)) throw error;
    this.add(error.code, error.message, file, node);
  }
}

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
