/** An archive in a zip (docs/scale.md, "Zips and URLs"). */

import { type UnzipFileInfo, unzipSync } from "fflate";
import type { Effort } from "./effort.ts";
import { Halt } from "./fault.ts";
import { ZIP_BYTES, ZIP_GROWTH } from "./limits.ts";
import { POINTER } from "./pointer.ts";

export class Zip {
  /** The paths of all its files. */
  readonly names: string[];
  /** Where `root.json` lies: empty, or a path that ends in a slash. */
  readonly folder: string;
  /** The archive's files, by their paths beside `root.json`. */
  readonly archive: Map<string, Uint8Array>;
  readonly #bytes: Uint8Array;
  readonly #entries: UnzipFileInfo[];
  readonly #effort: Effort;

  constructor(bytes: Uint8Array, effort: Effort) {
    this.#bytes = bytes;
    this.#effort = effort;
    this.#entries = orHalt(() => list(bytes, effort)).filter(({ name }) => !/[/\\]$/.test(name));
    this.names = this.#entries.map(({ name }) => slashed(name));
    const pointers = this.names.filter((name) => name.split("/").at(-1) === POINTER);
    if (pointers.length !== 1) refuse(`it must have one root.json, not ${pointers.length}`);
    if (new Set(this.names).size < this.names.length) refuse("it has two files of one name");
    if (total(this.#entries, "size") > bytes.length) refuse("its files overlap");
    const grown = total(this.#entries, "originalSize");
    if (grown > ZIP_BYTES && grown > ZIP_GROWTH * bytes.length) {
      refuse("it would grow to over 1 GiB and 200 times its size");
    }

    this.folder = pointers[0].slice(0, -POINTER.length);
    const within = (name: string) => name.slice(this.folder.length);
    const ours = this.names.filter(
      (name) => name.startsWith(this.folder) && /^(root\.json$|seals\/|blobs\/)/.test(within(name)),
    );
    this.archive = new Map([...this.unpack(ours)].map(([name, file]) => [within(name), file]));
  }

  /** Those of these files that it has. */
  unpack(names: string[]): Map<string, Uint8Array> {
    const wanted = new Set(names);
    const filter = ({ name }: UnzipFileInfo) => wanted.has(slashed(name));
    this.#effort.pay("byte", total(this.#entries.filter(filter), "originalSize"));
    const files = Object.entries(orHalt(() => unzipSync(this.#bytes, { filter })));
    return new Map(files.map(([name, file]) => [slashed(name), file]));
  }
}

function refuse(why: string): never {
  throw new Halt("storage", `the zip cannot be used: ${why}`);
}

function orHalt<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (error instanceof Halt) throw error;
    refuse((error as Error).message);
  }
}

const total = (entries: UnzipFileInfo[], size: "size" | "originalSize") =>
  entries.reduce((sum, entry) => sum + entry[size], 0);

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
