/** Hashes, as bytes and as text. */

import { blake3 } from "@noble/hashes/blake3.js";
import type { Id } from "./nodes.ts";

export { blake3 as hash };

const PREFIX = "blake3:";
const DIGITS = "0123456789abcdef";
const codes = Array.from(PREFIX.padEnd(PREFIX.length + 64), (letter) => letter.charCodeAt(0));

/** Ids are keys of maps. Made in one call, they are flat strings, which are quicker to look up. */
export function toId(digest: Uint8Array): Id {
  for (let i = 0, at = PREFIX.length; i < 32; i++) {
    codes[at++] = DIGITS.charCodeAt(digest[i] >> 4);
    codes[at++] = DIGITS.charCodeAt(digest[i] & 15);
  }
  return String.fromCharCode(...codes);
}

export const idOf = (bytes: Uint8Array): Id => toId(blake3(bytes));

export const isId = (text: unknown): text is Id =>
  typeof text === "string" && /^blake3:[0-9a-f]{64}$/.test(text);

export const hexOf = (id: Id): string => id.slice(PREFIX.length);

const spread = (id: Id) => `${hexOf(id).slice(0, 2)}/${hexOf(id)}`;

export const sealPath = (root: Id): string => `seals/${spread(root)}.cbor`;
export const blobPath = (hash: Id): string => `blobs/${spread(hash)}`;

export const isSealPath = (path: string): boolean =>
  /^seals\/([0-9a-f]{2})\/\1[0-9a-f]{62}\.cbor$/.test(path);
