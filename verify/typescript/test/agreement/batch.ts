/** Audits each folder or zip whose path is a line of the input, and prints a line of JSON for it. */

import { readFileSync } from "node:fs";
import { auditFolder } from "../../src/folder.ts";
import { auditZip } from "../../src/index.ts";

for (const path of readFileSync(0, "utf8").split("\n").filter(Boolean)) {
  const audit = path.endsWith(".zip") ? auditZip(readFileSync(path)) : auditFolder(path);
  const { outcome, report } = await audit;
  console.log(JSON.stringify({ outcome, ...report }));
}
