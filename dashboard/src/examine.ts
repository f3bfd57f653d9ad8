/**
 * Runs the page's own logic without a browser, for tests/dashboard. Each line of its input is a
 * `Question`, and each line of its output the examination of that file, or an `error`.
 */

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { examineFile } from "./worker/examining.ts";

interface Question {
  file: string;
  /** Puts `text` in the place of these bytes first. */
  edit?: [start: number, end: number, text: string];
}

for await (const line of createInterface({ input: process.stdin })) {
  const { file, edit: [start, end, text] = [0, 0, ""] }: Question = JSON.parse(line);
  const whole = readFileSync(file);
  const bytes = Buffer.concat([whole.subarray(0, start), Buffer.from(text), whole.subarray(end)]);
  const found = await examineFile(bytes, { onExamined() {} }).catch(({ message }) => ({
    error: message,
  }));
  console.log(JSON.stringify(found));
}
