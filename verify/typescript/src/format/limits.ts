/** The format's limits (docs/format.md, "Limits", and docs/scale.md, "Zips and URLs"). */

const MIB = 1 << 20;

export const POINTER_BYTES = 64 * 1024;
export const SEAL_BYTES = 64 * MIB;
export const NODE_BYTES = 4 * MIB;
export const INLINE_BYTES = MIB;
export const DEPTH = 32;
export const INPUTS = 65_536;
export const ROUNDS = 65_536;
export const FRAMES = 65_536;
export const SAMPLES = 2 ** 27;
export const NAME_LENGTH = 4096;
export const UNIT_LENGTH = 128;
export const FACTORS = 64;
export const CLIENTS = 64;
export const RUNS = 64;
export const DIGITS = 400;
export const ZIP_BYTES = 1024 * MIB;
export const ZIP_GROWTH = 200;
