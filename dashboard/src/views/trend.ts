/** One benchmark on one kind of machine, over its commits. */

import type uPlot from "uplot";
import { asked, remember } from "../address.ts";
import { type Child, dim, fill, h, list } from "../dom.ts";
import { counted, ends, quantity, signedPercent } from "../format.ts";
import type { History, Results } from "../results.ts";
import { around } from "../runs/points.ts";
import * as cells from "./cells.ts";
import { drawMarks, drawPoints, SIGNS } from "./marks.ts";
import { axis, colour, plot, quantityAxis, WHOLE_STEPS } from "./plot.ts";

const HEIGHT = 270;
const LEAST_ROOM = 0.01; // in logarithms, above and below paired points
const WIDEST_LINEAR = 30; // the greatest value over the least; past it, the axis is logarithmic

/** `number` tells the plots of one benchmark apart, in the address. */
export function trendView(results: Results, history: History, number: number): Child {
  const { values, unit, total, byRun, pairing } = history;
  const at = history.at ?? values.map((_, i) => i);
  const noun = byRun ? "run" : "commit";
  const commitAt = (i: number) => results.commits[history.commits[i]];
  const idAt = (i: number) => (byRun ? `${at[i] + 1}` : commitAt(i)[0].slice(0, 12));
  const key = (name: string) => (number ? `${name}${number + 1}` : name);
  /** The point that the address names, by its run or by any start of its commit. */
  function given(name: string, text = asked().get(name)?.trim().toLowerCase()): number {
    if (!text) return -1;
    if (byRun) return at.indexOf(Number(text) - 1);
    return at.findIndex(
      (_, i) => commitAt(i)[0].startsWith(text) || text.startsWith(commitAt(i)[0]),
    );
  }
  const nearest = (x: number) =>
    at.reduce((best, one, i) => (Math.abs(one - x) < Math.abs(at[best] - x) ? i : best), 0);

  const last = at.length - 1;
  const notable = at.indexOf(history.notable ?? -1);
  let chosen =
    [given(key(noun)), given(noun), notable, last - history.aside].find((i) => i >= 0) ?? last;
  const [from, to] = [given(key("from")), given(key("to"))];
  let [first, final] = from >= 0 && to > from ? [from, to] : [0, last];
  let isDragged = false;
  const card = h("div", { class: "card" });
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const isLogarithmic = low > 0 && high > WIDEST_LINEAR * low;

  const [host, chart] = plot(
    {
      id: `trend-${number}`,
      role: "slider",
      tabindex: 0,
      "aria-label": `The trend. Arrow keys choose a ${noun}; plus and minus zoom`,
      "aria-valuemin": 1,
      "aria-valuemax": total,
      onkeydown,
    },
    HEIGHT,
    [at, values],
    {
      padding: [22, 36, 0, 0],
      scales: {
        x: { range: () => padded(at[first], at[final]) },
        y: isLogarithmic ? { distr: 3 } : pairing ? { range: withIntervals } : {},
      },
      series: [{}, { stroke: colour("trace"), width: 1, points: { show: false } }],
      axes: [
        axis({ size: 30, space: 95, incrs: WHOLE_STEPS, grid: { show: false }, values: ticks }),
        quantityAxis(values[last], unit),
      ],
      cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 6 } },
      hooks: {
        drawAxes: [(u) => drawMarks(u, history)],
        draw: [(u) => drawPoints(u, history, at, chosen)],
        setSelect: [zoomToSelection],
      },
    },
  );
  chart.over.addEventListener("click", ({ offsetX }) => {
    if (!isDragged) choose(nearest(chart.posToVal(offsetX, "x")));
  });
  chart.over.addEventListener("mousedown", () => {
    isDragged = false;
  });
  chart.over.addEventListener("dblclick", () => zoomTo(0, last));

  /** One wide interval must not flatten the rest, so the room is for a usual one. */
  function withIntervals(_: uPlot, least: number, most: number): [number, number] {
    const reaches = pairing?.reaches.slice(first, final + 1).sort((a, b) => a - b) ?? [];
    const room = Math.max(LEAST_ROOM, 1.5 * reaches[Math.floor(0.75 * reaches.length)]);
    return [around(least, room)[0], around(most, room)[1]];
  }

  /** Dates where they tell the ticks apart, or else the commits themselves. */
  function ticks(_: uPlot, places: number[]): string[] {
    const points = places.map(nearest);
    const dates = points.map((i) => commitAt(i)[1]?.slice(0, 10) ?? "");
    const useDates = !byRun && new Set(dates).size === dates.length && !dates.includes("");
    const label = (i: number) => (byRun ? `run ${at[i] + 1}` : idAt(i).slice(0, 8));
    return places.map((x, k) =>
      x < 0 || x >= total ? "" : useDates ? dates[k] : label(points[k]),
    );
  }

  function update(): void {
    host.setAttribute("aria-valuenow", `${at[chosen] + 1}`);
    host.setAttribute("aria-valuetext", `${idAt(chosen)}: ${quantity(values[chosen], unit)}`);
    fill(card, pointView(results, history, at, chosen));
  }

  function zoomTo(from: number, to: number): void {
    if (from < to || !last) [first, final] = [Math.max(0, from), Math.min(to, last)];
    chosen = Math.max(first, Math.min(chosen, final));
    const isZoomed = first > 0 || final < last;
    remember({
      [key(noun)]: idAt(chosen),
      [key("from")]: isZoomed ? idAt(first) : null,
      [key("to")]: isZoomed ? idAt(final) : null,
    });
    chart.setData(chart.data);
    update();
  }

  function choose(point: number): void {
    chosen = Math.max(0, Math.min(point, last));
    const by = Math.min(0, chosen - first) + Math.max(0, chosen - final);
    zoomTo(first + by, final + by);
  }

  /** The chosen point stays where it is on the screen. */
  function zoomBy(times: number): void {
    const now = final - first;
    const span = Math.min(last, Math.max(Math.min(4, now), Math.round(now * times)));
    const before = Math.round(((chosen - first) / (now || 1)) * span);
    const from = Math.max(0, Math.min(chosen - before, last - span));
    zoomTo(from, from + span);
  }

  function zoomToSelection(u: uPlot): void {
    const { left, width } = u.select;
    if (!width) return;
    isDragged = true;
    u.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    zoomTo(nearest(u.posToVal(left, "x")), nearest(u.posToVal(left + width, "x")));
  }

  function onkeydown(event: KeyboardEvent): void {
    const steps = {
      ArrowLeft: -1,
      ArrowRight: 1,
      PageUp: 10,
      PageDown: -10,
      Home: -last,
      End: last,
    };
    const step = steps[event.key as keyof typeof steps];
    const times = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(step || times)) return;
    event.preventDefault();
    if (times) zoomBy(times);
    else choose(chosen + step);
  }

  const button = (text: Child, onclick: () => void, label?: string) =>
    h("button", { onclick, "aria-label": label }, text);
  const events = [...history.marks, ...history.breaks.map((x) => ({ ...x, direction: null }))];
  const about = [
    pairing
      ? `${counted(total, noun)}, each with its 95 % interval`
      : `${counted(total, noun)}, each by its median; not paired, so differences between runners show too`,
    history.better && `${history.better} is better`,
    isLogarithmic && "logarithmic scale",
    history.refused.length && (pairing ? "× in doubt" : "× failed a check"),
    history.dirty.length && "○ had uncommitted changes",
    history.aside &&
      `■ the last ${counted(history.aside, "commit")}, which the author's order leaves out`,
    history.at && `the page has room for ${at.length.toLocaleString("en-US")} of them`,
  ];
  update();
  return [
    h(
      "div",
      { class: "above" },
      h(
        "h3",
        {},
        pairing ? "Paired, on any machine" : history.machine || "Machine not recorded",
        h("span", { class: "dim" }, ` ${about.filter(Boolean).join("; ")}`),
        cells.basis(history),
      ),
      last > 0 &&
        h(
          "div",
          { class: "buttons" },
          button("←", () => choose(chosen - 1), `Earlier ${noun}`),
          button("→", () => choose(chosen + 1), `Later ${noun}`),
          button("Zoom in", () => zoomBy(0.5)),
          button("Zoom out", () => zoomBy(2)),
          button("All", () => zoomTo(0, last)),
        ),
    ),
    host,
    card,
    events.length &&
      h(
        "div",
        { class: "events" },
        events
          .sort((a, b) => a.at - b.at)
          .map(({ at: place, text, direction }) =>
            button(
              h(
                "span",
                { class: direction ?? undefined },
                `${SIGNS[direction ?? "other"]} ${text} †`,
              ),
              () => choose(nearest(place)),
            ),
          ),
      ),
    pairing &&
      dim(
        `The scale is what anchor ${pairing.scale.slice(0, 8)} took`,
        pairing.machine ? ` on ${pairing.machine}.` : ".",
      ),
    history.remarks.length && dim(`Note: ${history.remarks.join("; ")}.`),
  ];
}

function padded(from: number, to: number): [number, number] {
  const margin = Math.max(0.5, (to - from) / 100);
  return [from - margin, to + margin];
}

function pointView({ commits, repository }: Results, history: History, at: number[], i: number) {
  const [id, date, title] = commits[history.commits[i]];
  const [value, before] = [history.values[i], history.values[i - 1]];
  const isLinked = repository && /^[0-9a-f]+$/.test(id);
  const short = h("code", {}, id.slice(0, 10));
  const marks = history.marks.filter((mark) => mark.at === at[i]);
  const { pairing } = history;
  const anchor = pairing && (id.startsWith(pairing.anchors[i]) ? "itself" : pairing.anchors[i]);
  return [
    h(
      "p",
      {},
      h("b", {}, quantity(value, history.unit)),
      pairing && ` (${ends(around(value, pairing.reaches[i]), history.unit)})`,
      history.byRun && ` in run ${at[i] + 1}`,
      id && [" at ", isLinked ? h("a", { href: `${repository}/commit/${id}` }, short) : short],
      title && ` ${title} †`,
      h(
        "span",
        { class: "dim" },
        date && ` · ${date.slice(0, 16).replace("T", " ")} UTC`,
        anchor && ` · paired with ${anchor}`,
        !marks.length &&
          before &&
          ` · ${signedPercent((value - before) / Math.abs(before))} on the point before`,
      ),
    ),
    list(
      [
        history.refused.includes(at[i]) &&
          (pairing
            ? "Its run could have missed a slowdown, so this value is in doubt."
            : "Its runs failed a check, so this value is in doubt."),
        history.dirty.includes(at[i]) && "It was measured with uncommitted changes.",
        ...marks.map(({ text, levels, from, to, accepted }) => {
          const range = from < to ? `; it could be any of the ${to - from + 1} shaded points` : "";
          return `${pairing ? "A change" : "A suspected change"} †: ${levels}, which is ${text}${range}. ${accepted ? `Accepted: ${accepted}` : ""}`;
        }),
        ...history.breaks
          .filter((one) => one.at === at[i])
          .map(({ text }) => `Here, says the author, ${text}.`),
      ].filter(Boolean),
    ),
  ];
}
