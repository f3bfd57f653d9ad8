/** An archive in a folder, for Node. It follows no link and opens no special file. */

import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { demand } from "./format/fault.ts";
import { type Audit, audit, type Options } from "./index.ts";

const statOf = (path: string) => lstatSync(path, { throwIfNoEntry: false });

function read(folder: string, path: string): Uint8Array | undefined {
  let at = folder;
  for (const name of path.split("/")) {
    at = join(at, name);
    const stat = statOf(at);
    if (!stat) return undefined;
    const isLast = at === join(folder, path);
    demand(
      isLast ? stat.isFile() : !stat.isSymbolicLink(),
      "not-a-file",
      `${path} is not a plain file`,
    );
    if (!isLast && !stat.isDirectory()) return undefined;
  }
  return readFileSync(at);
}

function* sealFiles(folder: string): Generator<string> {
  const list = (path: string) =>
    statOf(join(folder, path))?.isDirectory() ? readdirSync(join(folder, path)) : [];
  for (const start of list("seals")) {
    for (const name of list(`seals/${start}`)) yield `seals/${start}/${name}`;
  }
}

export const auditFolder = (folder: string, options: Omit<Options, "paths"> = {}): Promise<Audit> =>
  audit((path) => read(folder, path), { ...options, paths: sealFiles(folder) });
