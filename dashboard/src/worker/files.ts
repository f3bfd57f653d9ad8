/** What a reader's file holds, whatever its name. None of a page's scripts run. */

import { unzipSync } from "fflate";

/** The data of a page, still as text. */
export interface PageSource {
  statement: string;
  files: string;
  nodes: string;
}

/** It is told plainly, since no figure is in doubt. */
export class NoEvidence extends Error {}

const PAGE_BYTES = 2 ** 28;

/** A page, or else the zip of an archive. */
export function contentOf(bytes: Uint8Array): PageSource | Uint8Array {
  if (bytes[0] !== 0x50 || bytes[1] !== 0x4b) return sourceOf(bytes);
  const names: string[] = [];
  unzipped(bytes, (name) => !names.push(name));
  if (names.some((name) => /(^|[/\\])root\.json$/.test(name))) return bytes;
  // macOS adds a hidden twin of each file.
  const pages = names.filter((name) => /\.html?$/i.test(name) && !/(^|\/)\._/.test(name));
  if (pages.length > 1) throw new NoEvidence("holds several pages: unpack it, and choose one");
  const [page] = unzipped(bytes, (name) => name === pages[0]);
  if (!page) throw new NoEvidence("holds no evidence");
  return sourceOf(page);
}

function unzipped(zip: Uint8Array, wanted: (name: string) => boolean): Uint8Array[] {
  let room = zip.length;
  try {
    const filter = ({ name, originalSize }: { name: string; originalSize: number }) => {
      room -= 46; // an entry takes as much, whatever count the zip states
      if (room < 0) throw new Error();
      return wanted(name) && originalSize <= PAGE_BYTES;
    };
    return Object.values(unzipSync(zip, { filter }));
  } catch {
    throw new NoEvidence("is a damaged zip, or was cut short");
  }
}

function sourceOf(bytes: Uint8Array): PageSource {
  const text = new TextDecoder().decode(bytes.subarray(0, PAGE_BYTES));
  const [statement, files, nodes] = ["statement", "files", "nodes"].map((id) => {
    const start = new RegExp(`<script type="[\\w/]+" id="${id}">`).exec(text);
    const end = start ? text.indexOf("</", start.index) : -1;
    return start && end > 0 ? text.slice(start.index + start[0].length, end) : undefined;
  });
  const isOurs =
    statement === undefined ? /<div id="(unchecked|bar)">/.test(text) : statement !== "null";
  if (!isOurs) throw new NoEvidence("holds no evidence");
  if (statement === undefined || files === undefined || nodes === undefined) {
    throw new NoEvidence("was cut short, so nothing in it can be checked");
  }
  return { statement, files, nodes };
}
