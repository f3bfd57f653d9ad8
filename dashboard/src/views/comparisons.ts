/** Comparisons as a forest plot, each beside its control. */

import { breakable, type Child, dim, h, svg, table } from "../dom.ts";
import { number, signedPercent } from "../format.ts";
import type { Interval, Results, Row } from "../results.ts";
import * as cells from "./cells.ts";

const REACHES = [1.01, 1.02, 1.05, 1.1, 1.25, 1.5, 2];

export const comparisonsView = ({ rows }: Results): Child => [
  h("h1", {}, "Comparisons"),
  forest(rows),
];

export function forest(given: Row[]): Child {
  const rows = given.filter(({ kind, retired }) => kind === "comparison" && !retired);
  const ratioOf = ({ shift }: Row) => shift && shift.slowdown + 1;
  // Both columns have one logarithmic scale, so that half and double are equally far from 1.
  const ratios = rows.flatMap((row) => [
    ratioOf(row) ?? 1,
    ...(row.interval ?? []),
    row.control?.ratio ?? 1,
    ...(row.control?.interval ?? []),
  ]);
  const furthest = ratios.reduce((most, x) => (x > 0 ? Math.max(most, x, 1 / x) : most), 1);
  const reach = REACHES.find((one) => one >= furthest) ?? 2;
  const x = (ratio: number) =>
    50 + 47 * Math.max(-1, Math.min(1, Math.log(Math.max(0, ratio)) / Math.log(reach)));

  const change = (ratio: number) => (ratio > 2 ? `${number(ratio)}×` : signedPercent(ratio - 1));

  function span(ratio: number, interval: Interval | null, band = 0): Child {
    const [low, high] = interval ?? [ratio, ratio];
    const wide = x(1 + band) - x(1 - band);
    const beyond = ratio > reach ? "▶" : ratio < 1 / reach && "◀";
    return [
      svg(
        "svg",
        { height: 22, "aria-hidden": "true" },
        band && svg("rect", { x: `${x(1 - band)}%`, width: `${wide}%`, height: 22 }),
        svg("line", { class: "zero", x1: "50%", x2: "50%", y1: 0, y2: 22 }),
        svg("line", { x1: `${x(low)}%`, x2: `${x(high)}%`, y1: 11, y2: 11 }),
        beyond
          ? svg(
              "text",
              { x: `${x(ratio)}%`, y: 16, "text-anchor": "middle", stroke: "none" },
              beyond,
            )
          : svg("circle", { cx: `${x(ratio)}%`, cy: 11, r: 4 }),
      ),
      h("b", {}, change(ratio)),
      interval && [" ", h("span", {}, `(${change(low)} to ${change(high)})`)],
    ];
  }

  const ticks = () =>
    h(
      "div",
      { class: "ticks" },
      [1 / reach, 1, reach].map((one) =>
        h("span", {}, one === 1 ? "0" : signedPercent(one - 1, 0)),
      ),
    );
  const head = h(
    "tr",
    {},
    h("th", { scope: "col" }, "Comparison"),
    h("th", { scope: "col" }, "Candidate against baseline", ticks()),
    h("th", { scope: "col" }, "Control: copy against copy", ticks()),
  );
  const lines = rows.map((row) => {
    const [ratio, { control }] = [ratioOf(row), row];
    return h(
      "tr",
      {},
      h(
        "th",
        { scope: "row" },
        cells.link(row),
        h("p", {}, cells.result(row)),
        h("p", {}, row.value),
      ),
      h(
        "td",
        { class: row.shift?.direction ?? undefined },
        ratio === null ? "-" : span(ratio, row.interval),
      ),
      h(
        "td",
        { class: control?.state === "failed" ? "worse" : "control" },
        control ? [span(control.ratio, control.interval, control.band), `, ${control.state}`] : "-",
      ),
    );
  });
  return [
    h("table", { class: "forest" }, h("thead", {}, head), h("tbody", {}, lines)),
    dim(
      "A dot is the change in time, so faster is to the left, and its line is the interval. The " +
        "control (A/A) compares two copies of the same work: it shows the noise, and " +
        "should lie in the shaded band.",
    ),
    rows.map(whyView),
  ];
}

function whyView({ name, why }: Row): Child {
  if (!why) return null;
  const head = ["Function", "Where", "#Calls", "#Added time", "Notes"];
  const lines = why.rows.map((row) => row.map(breakable));
  return [
    h("p", {}, h("b", {}, breakable(name)), `: ${why.heading}`),
    lines.length && table(head, lines),
  ];
}
