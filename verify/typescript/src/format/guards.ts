/** Tests of decoded values, from which the shapes of nodes, facts and params are put together. */

import { NAME_LENGTH } from "./limits.ts";
import type { Fields } from "./nodes.ts";

export type Guard<T> = (data: unknown) => data is T;
export type Schema = Record<string, Guard<unknown>>;
export type Matching<S extends Schema> = {
  [K in keyof S]: S[K] extends Guard<infer T> ? T : never;
};

export const isText = (data: unknown): data is string => typeof data === "string";
export const isFloat = (data: unknown): data is number => typeof data === "number";
export const isBoolean = (data: unknown): data is boolean => typeof data === "boolean";
export const isBytes = (data: unknown): data is Uint8Array => data instanceof Uint8Array;
export const isDigest = (data: unknown): data is Uint8Array => isBytes(data) && data.length === 32;
export const isProse = (data: unknown): data is string => isText(data) && data !== "";
export const isName = (data: unknown): data is string =>
  isProse(data) && fitsLength(data, NAME_LENGTH);
export const isMap = (data: unknown): data is Fields =>
  typeof data === "object" && data !== null && !Array.isArray(data) && !isBytes(data);

export const integer =
  (least: number, most: number): Guard<bigint> =>
  (data): data is bigint =>
    typeof data === "bigint" && least <= data && data <= most;
export const isCount = integer(0, Infinity);

export const oneOf =
  <const T extends string>(...texts: T[]): Guard<T> =>
  (data): data is T =>
    texts.includes(data as T);

export const orNull =
  <T>(guard: Guard<T>): Guard<T | null> =>
  (data): data is T | null =>
    data === null || guard(data);

export const listOf =
  <T>(guard: Guard<T>, least = 0, most = Infinity): Guard<T[]> =>
  (data): data is T[] =>
    Array.isArray(data) && least <= data.length && data.length <= most && data.every(guard);

export const mapOf =
  <T>(guard: Guard<T>): Guard<Record<string, T>> =>
  (data): data is Record<string, T> =>
    isMap(data) && Object.values(data).every(guard);

/** A map with these keys, and perhaps others. */
export const having =
  <S extends Schema>(schema: S): Guard<Matching<S>> =>
  (data): data is Matching<S> =>
    isMap(data) && wrongKey(schema, data) === undefined;

/** A map with these keys and no others. */
export const exactly =
  <S extends Schema>(schema: S): Guard<Matching<S>> =>
  (data): data is Matching<S> =>
    isMap(data) && (unknownKey(schema, data) ?? wrongKey(schema, data)) === undefined;

export function wrongKey(schema: Schema, fields: Fields): string | undefined {
  for (const key in schema) if (!schema[key](fields[key])) return key;
  return undefined;
}

export function unknownKey(schema: Schema, fields: Fields): string | undefined {
  for (const key in fields) if (!Object.hasOwn(schema, key)) return key;
  return undefined;
}

/** Lengths are in code points, of which each is one or two of a string's units. */
export const fitsLength = (text: string, most: number): boolean =>
  text.length <= most || (text.length <= 2 * most && [...text].length <= most);

/** Orders texts by code point. `<` goes by UTF-16 units, and puts an emoji before U+FFFD. */
export function byCodePoint(a: string, b: string): number {
  let i = 0;
  while (i < a.length && a.charCodeAt(i) === b.charCodeAt(i)) i++;
  return (a.codePointAt(i) ?? -1) - (b.codePointAt(i) ?? -1);
}
