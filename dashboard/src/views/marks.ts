/** What a trend draws besides its line. Each kind of mark has its own shape as well as a colour. */

import type uPlot from "uplot";
import type { History } from "../results.ts";
import { around } from "../runs/points.ts";
import { colour, FONT } from "./plot.ts";

export const SIGNS = { worse: "✗", better: "✓", other: "◆" };
const COLOURS = { worse: "bad", better: "good", other: "dim" };

function inPlot(u: uPlot, draw: (pen: CanvasRenderingContext2D, dot: number) => void): void {
  u.ctx.save();
  u.ctx.beginPath();
  u.ctx.rect(u.bbox.left, 0, u.ctx.canvas.width, u.bbox.top + u.bbox.height + 8);
  u.ctx.clip();
  draw(u.ctx, devicePixelRatio);
  u.ctx.restore();
}

/** The notable change and then the largest come first, and so get the room for their labels. */
export function drawMarks(u: uPlot, { marks, breaks, notable }: History): void {
  const { top, height, left, width } = u.bbox;
  const across = (point: number) => u.valToPos(point, "x", true);
  const others = breaks.map(({ at }) => ({ at, from: at, to: at, direction: null, size: "" }));
  const ranked = marks.toSorted((a, b) => +(b.at === notable) - +(a.at === notable));
  const labelled: [number, number][] = [];
  inPlot(u, (pen, dot) => {
    pen.font = FONT.replace("12", `${12 * dot}`);
    pen.textAlign = "left";
    pen.textBaseline = "bottom";
    pen.lineWidth = dot;
    pen.setLineDash([4 * dot, 3 * dot]);
    for (const { at, from, to, direction, size } of [...ranked, ...others]) {
      const x = across(at - 0.5);
      if (x < left || x > left + width) continue;
      pen.fillStyle = pen.strokeStyle = colour(COLOURS[direction ?? "other"])();
      pen.globalAlpha = 0.1;
      if (from < to)
        pen.fillRect(across(from - 0.5), top, across(to + 0.5) - across(from - 0.5), height);
      pen.globalAlpha = 1;
      pen.beginPath();
      pen.moveTo(x, top);
      pen.lineTo(x, top + height);
      pen.stroke();
      const text = `${SIGNS[direction ?? "other"]} ${size}`;
      const wide = pen.measureText(text).width + 6 * dot;
      const start = Math.min(x - 5 * dot, left + width - wide);
      if (labelled.every(([a, b]) => start + wide < a || start > b)) {
        labelled.push([start, start + wide]);
        pen.fillText(text, start, top - 3 * dot);
      }
    }
  });
}

export function drawPoints(u: uPlot, history: History, at: number[], chosen: number): void {
  const [refused, dirty] = [new Set(history.refused), new Set(history.dirty)];
  const [first, last] = u.series[0].idxs ?? [0, at.length - 1];
  const [plain, bad, ink] = ["plot", "bad", "ink"].map((name) => colour(name)());
  inPlot(u, (pen, dot) => {
    const radius = dot * (last - first > u.bbox.width / dot / 5 ? 1.5 : 2.5);
    pen.lineWidth = 1.5 * dot;
    for (let i = first; i <= last; i++) {
      const [x, y] = [u.valToPos(at[i], "x", true), u.valToPos(history.values[i], "y", true)];
      const isAside = at[i] >= history.total - history.aside;
      pen.fillStyle = pen.strokeStyle = refused.has(at[i]) ? bad : isAside ? ink : plain;
      if (history.pairing) {
        const [low, high] = around(history.values[i], history.pairing.reaches[i]).map((end) =>
          Math.max(u.bbox.top, Math.min(u.valToPos(end, "y", true), u.bbox.top + u.bbox.height)),
        );
        pen.globalAlpha = 0.35;
        pen.fillRect(x - radius / 2, high, radius, low - high);
        pen.globalAlpha = 1;
      }
      pen.beginPath();
      if (refused.has(at[i])) {
        const reach = radius + 1.5 * dot;
        for (const side of [-reach, reach]) {
          pen.moveTo(x - reach, y - side);
          pen.lineTo(x + reach, y + side);
        }
      } else if (isAside) pen.rect(x - radius, y - radius, 2 * radius, 2 * radius);
      else pen.arc(x, y, radius + (dirty.has(at[i]) ? dot : 0), 0, 2 * Math.PI);
      if (refused.has(at[i]) || dirty.has(at[i])) pen.stroke();
      else pen.fill();
      if (i === chosen) {
        pen.strokeStyle = ink;
        pen.beginPath();
        pen.arc(x, y, 7 * dot, 0, 2 * Math.PI);
        pen.stroke();
      }
    }
  });
}
