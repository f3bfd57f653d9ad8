/** The distribution of a series' samples, and their order. */

import uPlot from "uplot";
import { breakable, type Child, h } from "../dom.ts";
import { counted, quantity } from "../format.ts";
import type { Picture } from "../pictures.ts";
import { axis, colour, plot, quantityAxis, WHOLE_STEPS } from "./plot.ts";

const [HEIGHT, LISTED] = [170, 1000];

export function samplesView(picture: Picture): Child {
  const { name, unit, count, low, high, values } = picture;
  const range = `from ${quantity(low, unit)} to ${quantity(high, unit)}`;
  const figure = (title: string, draw: typeof order) =>
    h("figure", {}, h("figcaption", {}, title), draw(picture, `${title}, ${range}`));
  return [
    h(
      "h3",
      {},
      breakable(name),
      h("span", { class: "dim" }, ` ${counted(count, "sample")}, ${range}`),
    ),
    Number.isFinite(high - low) &&
      h(
        "div",
        { class: "pair" },
        figure("How many samples have each value", distribution),
        figure("The samples in the order that they were taken", order),
      ),
    count <= LISTED &&
      h(
        "details",
        {},
        h("summary", {}, `The numbers${unit && `, in ${unit}`}`),
        h("code", {}, values.join(" ")),
      ),
  ];
}

function distribution({ unit, low, high, bins }: Picture, label: string): HTMLElement {
  const width = (high - low) / bins.length;
  const middles = bins.map((_, i) => low + (i + 0.5) * width);
  const margin = width || Math.abs(low) / 10 || 1;
  const bars = uPlot.paths.bars?.({ size: [0.9, 60, 1] });
  return plot({ "aria-label": label }, HEIGHT, [middles, bins.map((count) => count || null)], {
    scales: {
      x: { range: () => [low - margin, high + margin] },
      y: { range: (_, __, most) => [0, most * 1.05] },
    },
    series: [{}, { paths: bars, width: 0, fill: colour("plot"), points: { show: false } }],
    axes: [
      quantityAxis(high, unit, { size: 30, space: 80, grid: { show: false } }),
      quantityAxis(1, "", { incrs: WHOLE_STEPS }),
    ],
  })[0];
}

function order({ unit, count, high, positions, values }: Picture, label: string): HTMLElement {
  const points = { show: true, size: count > 200 ? 3 : 5, width: 0, fill: colour("plot") };
  return plot({ "aria-label": label }, HEIGHT, [positions.map((i) => i + 1), values], {
    scales: { x: { range: () => [0.5, count + 0.5] } },
    series: [{}, { paths: () => null, points }],
    axes: [axis({ size: 30, incrs: WHOLE_STEPS, grid: { show: false } }), quantityAxis(high, unit)],
  })[0];
}
