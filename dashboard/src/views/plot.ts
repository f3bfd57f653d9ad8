/** uPlot, fitted to the page's width and colours. */

import uPlot from "uplot";
import { h } from "../dom.ts";
import { number, scale } from "../format.ts";

const plots = new Map<Element, uPlot>();
const sizes = new ResizeObserver((changed) => {
  for (const { target } of changed) fit(target);
});

function fit(host: Element): void {
  const plot = plots.get(host);
  if (host.clientWidth) plot?.setSize({ width: host.clientWidth, height: plot.height });
}

/** A canvas knows no style sheet, so it is drawn again when the colours change. */
function redraw(): void {
  for (const [host, plot] of plots) {
    plot.batch(() => {
      fit(host);
      plot.redraw(false, true);
    });
  }
}
for (const query of ["(prefers-color-scheme: dark)", "print"]) {
  matchMedia(query).addEventListener("change", redraw);
}

export function discardPlots(): void {
  for (const plot of plots.values()) plot.destroy();
  plots.clear();
  sizes.disconnect();
}

export const colour = (name: string) => (): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export const FONT = "12px system-ui, sans-serif";

export const axis = (options: uPlot.Axis = {}): uPlot.Axis => ({
  font: FONT,
  stroke: colour("dim"),
  grid: { stroke: colour("line"), width: 1 },
  ticks: { show: false },
  ...options,
});

/** Its ticks have one unit, which suits `typical`, and as many digits as tell them apart. */
export function quantityAxis(typical: number, unit: string, options: uPlot.Axis = {}): uPlot.Axis {
  const [label, by] = scale(typical, unit);
  const suffix = label && label.length <= 8 ? ` ${label}` : "";
  return axis({
    values(_, ticks) {
      const short = ticks.map((tick) => (tick === null ? "" : number(tick * by) + suffix));
      const isClear = new Set(short).size === short.length || ticks.includes(null as never);
      return isClear ? short : ticks.map((tick) => +(tick * by).toPrecision(10) + suffix);
    },
    size: (_, values) => 14 + 7 * Math.max(0, ...(values ?? []).map((text) => text.length)),
    ...options,
  });
}

export const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((x) => [x, 2 * x, 5 * x]);

export function plot(
  attributes: Parameters<typeof h>[1],
  height: number,
  data: uPlot.AlignedData,
  options: Partial<uPlot.Options> & Pick<uPlot.Options, "series">,
): [HTMLElement, uPlot] {
  const host = h("div", { class: "plot", role: "img", ...attributes });
  const usual = { width: 300, height, legend: { show: false }, cursor: { show: false } };
  const scales = { ...options.scales, x: { time: false, ...options.scales?.x } };
  const made = new uPlot({ ...usual, ...options, scales }, data, host);
  plots.set(host, made);
  sizes.observe(host);
  return [host, made];
}
