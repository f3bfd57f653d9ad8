/** docs/reductions.md, "Checks" and "Guards". */

import type { Effort } from "../format/effort.ts";
import { demand, Fault } from "../format/fault.ts";
import { isFloat, isMap, isName, oneOf, orNull } from "../format/guards.ts";
import { above, divide, type Exact, exact, ONE, subtract } from "./exact.ts";
import {
  check,
  condition,
  isShare,
  type Op,
  oneSeries,
  type Result,
  type Sampled,
  share,
} from "./op.ts";
import { median, Sample, sampleOf } from "./sample.ts";
import { STATISTICS } from "./statistics.ts";
import { isSameUnit } from "./units.ts";

/** A result without a unit, which counts the samples of one series. */
export const about = (series: { samples: Float64Array }, value: Result["value"]): Result => ({
  value,
  unit: "",
  samples: series.samples.length,
});

const limit = check(
  {
    statistic: oneOf(...Object.keys(STATISTICS)),
    params: isMap,
    at_least: orNull(isFloat),
    at_most: orNull(isFloat),
  },
  (inputs, { statistic, params, at_least, at_most }, effort) => {
    const series = oneSeries(inputs);
    try {
      const value = STATISTICS[statistic].derive(inputs, params, effort).value as number;
      return about(series, (at_least ?? value) <= value && value <= (at_most ?? value));
    } catch (error) {
      if (error instanceof Fault && error.code === "undefined") return about(series, false);
      throw error;
    }
  },
  ({ statistic, params, at_least, at_most }) =>
    STATISTICS[statistic].accepts(params) &&
    (at_least ?? at_most) !== null &&
    (at_least ?? -Infinity) <= (at_most ?? Infinity),
);

export function loadOn(
  series: Sampled,
  names: Record<"foreign" | "capacity", string>,
  effort: Effort,
): Exact {
  const foreign = condition(series, names.foreign, effort);
  const capacity = condition(series, names.capacity, effort);
  const same = isSameUnit(foreign.node.unit, capacity.node.unit, effort);
  demand(same, "unit-mismatch", "its conditions are not in the same unit");
  const available = sampleOf(capacity, effort).sum;
  demand(available.n > 0, "undefined", "the capacity is not above 0");
  return divide(sampleOf(foreign, effort).sum, available);
}

const quiet = check(
  { foreign: isName, capacity: isName, at_most: isShare },
  (inputs, params, effort) => {
    const series = oneSeries(inputs);
    return about(series, !above(loadOn(series, params, effort), share(params.at_most)));
  },
);

const steady = check(
  { clock: isName, throttled: orNull(isName), at_most: isShare },
  (inputs, params, effort) => {
    const series = oneSeries(inputs);
    const clock = condition(series, params.clock, effort);
    const flags = params.throttled && sampleOf(condition(series, params.throttled, effort), effort);
    demand(sampleOf(clock, effort).at(0) > 0, "undefined", "a clock sample is not above 0");
    const cut = (third: number) => Math.floor((third * clock.samples.length) / 3);
    const levels = [0, 1, 2]
      .map((third) => clock.samples.subarray(cut(third), cut(third + 1)))
      .filter((part) => part.length)
      .map((part) => median(new Sample(part, effort)));
    const drift = subtract(ONE, divide(exact(Math.min(...levels)), exact(Math.max(...levels))));
    const throttled = flags && (flags.at(0) || flags.at(flags.length - 1));
    return about(series, !throttled && !above(drift, share(params.at_most)));
  },
);

export const CHECKS = { limit, quiet, steady } satisfies Record<string, Op>;
