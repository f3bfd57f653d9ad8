/** root.json, which names the head. */

import { demand, fail } from "./fault.ts";
import { refuseLfs } from "./files.ts";
import { isMap } from "./guards.ts";
import { isId } from "./ids.ts";
import { POINTER_BYTES } from "./limits.ts";
import type { Id } from "./nodes.ts";

export const POINTER = "root.json";

export function readPointer(bytes: Uint8Array): Id {
  refuseLfs(bytes);
  demand(bytes.length <= POINTER_BYTES, "bad-pointer", "root.json is too large");
  demand(
    !/(^|\n)(<{7}|>{7})( |\r?\n|\r?$)/.test(new TextDecoder().decode(bytes)),
    "conflict-markers",
    "root.json has conflict markers: run `evidence merge`",
  );
  const pointer = parse(bytes);
  const ours = isMap(pointer) && ("format" in pointer || "root" in pointer);
  demand(ours, "bad-pointer", "root.json is not the head of a ledger");
  const { format, root, ...others } = pointer;
  const newer = (typeof format === "number" && format > 1) || Object.keys(others).length > 0;
  demand(!newer, "newer-format", "root.json is in a newer format: use a newer auditor");
  demand(format === 1 && isId(root), "bad-pointer", "root.json lacks a valid format or root");
  return root;
}

/** `JSON.parse` keeps the last of two equal keys, so the keys kept and written are counted. */
function parse(bytes: Uint8Array): unknown {
  try {
    const text = toText(bytes);
    let kept = -1;
    const parsed = JSON.parse(text, function (this: unknown, _, value) {
      if (!Array.isArray(this)) kept++;
      return value;
    });
    const written = [...text.matchAll(/"(?:[^"\\]|\\.)*"\s*(:?)/gs)].filter((match) => match[1]);
    if (written.length === kept) return parsed;
  } catch {
    fail("bad-pointer", "root.json is not JSON");
  }
  fail("bad-pointer", "root.json has a key twice");
}

/** JSON starts with ASCII or a byte-order mark, so its first bytes tell the encoding. */
function toText(bytes: Uint8Array): string {
  const [a, b, c, d] = bytes;
  const big = a === 0 || a === 0xfe;
  const little = !big && (b === 0 || a === 0xff);
  if (big ? a === 0 && b === 0 : little && c === 0 && d === 0) {
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const length = Math.ceil(bytes.length / 4);
    const points = Array.from({ length }, (_, i) => view.getUint32(4 * i, little));
    return String.fromCodePoint(...points).replace(/^\ufeff/, "");
  }
  const encoding = big ? "utf-16be" : little ? "utf-16le" : "utf-8";
  return new TextDecoder(encoding, { fatal: true }).decode(bytes);
}
