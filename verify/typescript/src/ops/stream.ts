/** The op `stream`: what a consumer of frames holds over time (docs/reductions.md, "Serving"). */

import { demand } from "../format/fault.ts";
import { oneOf } from "../format/guards.ts";
import { FRAMES } from "../format/limits.ts";
import {
  above,
  add,
  below,
  compare,
  divide,
  type Exact,
  exact,
  fraction,
  max,
  min,
  multiply,
  rounded,
  subtract,
  weight,
  ZERO,
} from "./exact.ts";
import { isSampled, numbers, op, valueIn } from "./op.ts";
import { isSameUnit } from "./units.ts";

interface Frame {
  arrival: number;
  delivery: number;
}

/** A part of the window, in which the consumer holds the frame that arrived at `held`. */
interface Stretch {
  from: Exact;
  to: Exact;
  held: Exact;
}

function stretches(delivered: Frame[], first: number, start: Exact, end: Exact): Stretch[] {
  const found: Stretch[] = [];
  let from = start;
  let held = first;
  const close = (to: Exact) => {
    if (!below(from, to)) return;
    found.push({ from, to, held: exact(held) });
    from = to;
  };
  for (const { arrival, delivery } of delivered.toSorted((a, b) => a.delivery - b.delivery)) {
    if (arrival <= held) continue;
    close(min(exact(delivery), end));
    held = arrival;
  }
  close(end);
  return found;
}

const latency = ({ arrival, delivery }: Frame) => subtract(exact(delivery), exact(arrival));
const duration = ({ from, to }: Stretch) => subtract(to, from);

function backlog(delivered: Frame[]): Exact {
  const k = Math.floor(delivered.length / 3);
  const upperMedian = (frames: Frame[]) => frames.map(latency).sort(compare)[k >> 1];
  return k ? subtract(upperMedian(delivered.slice(-k)), upperMedian(delivered.slice(0, k))) : ZERO;
}

function totalAge(stretch: Stretch): Exact {
  const middle = multiply(add(stretch.from, stretch.to), exact(0.5));
  return multiply(duration(stretch), subtract(middle, stretch.held));
}

export const stream = op(
  { part: oneOf("coverage", "age", "gap", "backlog", "misses") },
  ([arrivals, deliveries, ...contract], { part }, effort) => {
    const bounds = numbers(contract, 2);
    demand(isSampled(arrivals) && isSampled(deliveries), "bad-inputs", "it needs two series");
    const { length } = arrivals.samples;
    const { unit } = arrivals.node;
    const alike =
      deliveries.samples.length === length && isSameUnit(deliveries.node.unit, unit, effort);
    demand(alike, "bad-inputs", "its series differ in length or unit");
    demand(length <= FRAMES, "too-large", "it has over 65,536 frames");
    const [deadline, maxAge] = bounds.map((bound) => valueIn(unit, bound, effort));

    effort.pay("exact", length * (weight(deadline) + weight(maxAge)));
    const frames = Array.from(arrivals.samples, (arrival, i) => ({
      arrival,
      delivery: deliveries.samples[i],
    })).sort((a, b) => a.arrival - b.arrival || a.delivery - b.delivery);
    const delivered = frames.filter(({ arrival, delivery }) => delivery >= arrival);
    const start = add(exact(frames[0].arrival), maxAge);
    const end = exact(frames[length - 1].arrival);
    demand(maxAge.n > 0 && below(start, end), "undefined", "its window is empty");

    const over = (measure: (stretch: Stretch) => Exact) =>
      stretches(delivered, frames[0].arrival, start, end).map(measure);
    const mean = (parts: Exact[]) => divide(parts.reduce(add), subtract(end, start));
    const fresh = ({ from, to, held }: Stretch) =>
      max(ZERO, subtract(min(to, add(held, maxAge)), from));
    const timely = (frame: Frame) => !above(latency(frame), deadline);
    const value = {
      coverage: () => mean(over(fresh)),
      age: () => mean(over(totalAge)),
      gap: () => over(duration).reduce(max),
      backlog: () => backlog(delivered),
      misses: () => fraction(length - delivered.filter(timely).length, length),
    }[part]();
    const isPure = part === "coverage" || part === "misses";
    return { value: rounded(value), unit: isPure ? "" : unit, samples: length };
  },
);
