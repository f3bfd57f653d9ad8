/** An archive in a zip (docs/scale.md, "Zips and URLs"). */

import { type UnzipFileInfo, unzipSync } from "fflate";
import type { Effort } from "./effort.ts";
import { Halt } from "./fault.ts";
import { ZIP_BYTES, ZIP_GROWTH } from "./limits.ts";
import { POINTER } from "./pointer.ts";

/** The archive's files, by their paths beside `root.json`. */
export function unzip(zip: Uint8Array, effort: Effort): Map<string, Uint8Array> {
  try {
    return extract(zip, effort);
  } catch (error) {
    if (error instanceof Halt) throw error;
    throw new Halt("storage", `the zip cannot be used: ${(error as Error).message}`);
  }
}

function extract(zip: Uint8Array, effort: Effort): Map<string, Uint8Array> {
  const entries = list(zip, effort);
  const pointers = entries.filter(({ name }) => slashed(name).split("/").at(-1) === POINTER);
  if (pointers.length !== 1) throw new Error(`it must have one root.json, not ${pointers.length}`);
  const folder = slashed(pointers[0].name).slice(0, -POINTER.length);
  const within = (name: string) => slashed(name).slice(folder.length);
  const filter = ({ name }: UnzipFileInfo) =>
    slashed(name).startsWith(folder) && /^(root\.json$|seals\/|blobs\/)/.test(within(name));

  const wanted = entries.filter(filter);
  const total = (size: (entry: UnzipFileInfo) => number) =>
    wanted.reduce((sum, entry) => sum + size(entry), 0);
  if (new Set(wanted.map(({ name }) => within(name))).size < wanted.length) {
    throw new Error("it has two files of one name");
  }
  if (total((entry) => entry.size) > zip.length) throw new Error("its files overlap");
  const grown = total((entry) => entry.originalSize);
  if (grown > ZIP_BYTES && grown > ZIP_GROWTH * zip.length) {
    throw new Error("it would grow to over 1 GiB and 200 times its size");
  }
  effort.pay("byte", grown);
  const files = Object.entries(unzipSync(zip, { filter }));
  return new Map(files.map(([name, bytes]) => [within(name), bytes]));
}

function list(zip: Uint8Array, effort: Effort): UnzipFileInfo[] {
  const entries: UnzipFileInfo[] = [];
  unzipSync(zip, {
    filter(entry) {
      effort.pay("container");
      // An entry takes 46 bytes or more, whatever count the zip states.
      if (46 * entries.push(entry) > zip.length) throw new Error("its list of files is damaged");
      return false;
    },
  });
  return entries;
}

/** Some tools on Windows write backslashes. */
const slashed = (name: string) => name.replaceAll("\\", "/");
