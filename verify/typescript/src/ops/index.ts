/** Every op of docs/reductions.md, by name. */

import { demand, fail, quoted } from "../format/fault.ts";
import type { Fields } from "../format/nodes.ts";
import { ARITHMETIC } from "./arithmetic.ts";
import { CHECKS } from "./checks.ts";
import { COMPARISONS } from "./comparisons.ts";
import { JUDGES } from "./judge.ts";
import type { Op } from "./op.ts";
import { SERVING } from "./serving.ts";
import { SIZES } from "./sizes.ts";
import { STATISTICS } from "./statistics.ts";
import { stream } from "./stream.ts";
import { SUITES } from "./suites.ts";
import { TOTALS } from "./totals.ts";

export const OPS: ReadonlyMap<string, Op> = new Map(
  [
    STATISTICS,
    ARITHMETIC,
    CHECKS,
    COMPARISONS,
    TOTALS,
    SUITES,
    SIZES,
    JUDGES,
    SERVING,
    { stream },
  ].flatMap((group) => Object.entries(group)),
);

/** The ops of docs/witness-format.md. They are unknown here, and are named only to say why. */
export const WITNESS_OPS: readonly string[] =
  "challenge witness informative witnessed calibration finite reproducibility bits recovered errors moved".split(
    " ",
  );

export const whyUnknown = (name: string): string =>
  WITNESS_OPS.includes(name)
    ? `witnesses are not checked here (the op ${quoted(name)}): use \`evidence verify\``
    : `this auditor does not know the op ${quoted(name)}: use a newer one`;

export function accepted(name: string, params: Fields): Op {
  const op = OPS.get(name) ?? fail("unknown-op", whyUnknown(name));
  demand(op.accepts(params), "bad-params", "the params are not those of the op");
  return op;
}
