/** Witnesses: whether outputs were right, and by how wide a margin. */

import { type Child, dim, h, prose, svg, table } from "../dom.ts";
import { number } from "../format.ts";
import { partOf, type Results, type Row } from "../results.ts";
import * as cells from "./cells.ts";

const DECADES = 3; // that a gauge reaches on either side of the tolerance
const PARTS = ["throughput", "floor", "class", "checks", "errors", "bound", "bits"];

export const witnessesView = ({ rows }: Results): Child => [
  h("h1", {}, "Witnesses"),
  residuals(rows),
];

export function residuals(given: Row[]): Child {
  const rows = given.filter(({ kind }) => kind === "witness");
  const parts = PARTS.filter((part) => rows.some((row) => partOf(row, part)));
  const lines = rows.map((row) => [
    cells.link(row),
    cells.result(row),
    gauge(partOf(row, "ratio")?.value),
    ...parts.map((part) => cells.flagged(partOf(row, part))),
  ]);
  const titles = parts.map((part) => `#${part[0].toUpperCase()}${part.slice(1)}`);
  return [
    table(["Witness", "Result", "Worst error over tolerance", ...titles], lines),
    dim(
      prose(
        "A witness tests whether a kernel's output was right. Past the line, at 1, an error is more " +
          "than rounding explains. A browser cannot check a witness; `evidence verify` does.",
      ),
    ),
  ];
}

function gauge(ratio: unknown): Child {
  if (typeof ratio !== "number") return "-";
  const x = 50 + 46 * Math.max(-1, Math.min(1, Math.log10(Math.max(0, ratio)) / DECADES));
  return h(
    "span",
    { class: ratio > 1 ? "gauge worse" : "gauge" },
    svg(
      "svg",
      { height: 18, "aria-hidden": "true" },
      svg("rect", { width: "50%", height: 18 }),
      svg("line", { class: "zero", x1: "50%", x2: "50%", y1: 0, y2: 18 }),
      svg("circle", { cx: `${x}%`, cy: 9, r: 4 }),
    ),
    number(ratio),
  );
}
