/** The table of benchmarks, which can be searched, filtered and sorted. */

import { asked, remember } from "../address.ts";
import { type Child, dim, fill, h, svg } from "../dom.ts";
import { counted, scale } from "../format.ts";
import type { Shown } from "../state.ts";
import { type History, isOutcome, leadOf, type Row, resultOf, stands } from "../statement.ts";
import * as cells from "./cells.ts";

const AT_FIRST = 200; // rows
const [SPARK_POINTS, SPARK_WIDTH, SPARK_HEIGHT] = [40, 120, 24];

const isBad = (row: Row) =>
  row.outcome === "failed" || !stands(leadOf(row)) || row.claims.some((c) => c.audit === "failed");
const FILTERS: [key: string, title: string, passes: (row: Row) => boolean][] = [
  ["", "All", (row) => !row.retired],
  ["worse", "Got worse", (row) => row.shift?.direction === "worse"],
  ["better", "Got better", (row) => row.shift?.direction === "better"],
  ["problems", "Have a problem", (row) => !row.retired && isBad(row)],
  ["retired", "Retired", (row) => row.retired],
];

type Key = (row: Row, state: Shown) => (string | number)[];
const COLUMNS: [name: string, title: string, key?: Key][] = [
  ["name", "Benchmark", (row) => [row.name]],
  ["value", "Value", (row) => size(row)],
  ["interval", "Interval", (row) => [width(row)]],
  ["trend", "Trend"],
  ["change", "Change", (row) => [-(row.shift?.slowdown ?? 0)]],
  ["standing", "Result", (row, { words }) => [-isBad(row), resultOf(row, words)]],
];

/** Values of one kind stand together, whatever their units: 900 µs comes before 1 ms. */
function size(row: Row): [string, number] {
  const { value, unit } = leadOf(row);
  if (typeof value !== "number") return [`~${value}`, 0];
  const [least, by] = scale(Number.MIN_VALUE, unit);
  return [least, value * by];
}

function width(row: Row): number {
  const [low, high] = row.interval ?? [0, Number.MAX_VALUE];
  return (high - low) / (Math.abs(Number(leadOf(row).value)) || 1);
}

const collator = new Intl.Collator("en", { numeric: true });

function compare(a: (string | number)[], b: (string | number)[]): number {
  const order = (x: string | number, i: number) =>
    typeof x === "number" ? x - Number(b[i]) : collator.compare(x, `${b[i]}`);
  return a.map(order).find(Boolean) ?? 0;
}

/** Without a sort, the rows keep their stated order, which has the worst first. */
function chosen(state: Shown): Row[] {
  const now = asked();
  const terms = (now.get("search") ?? "").toLowerCase().split(/\s+/);
  const [, , passes] = FILTERS.find(([key]) => key === now.get("show")) ?? FILTERS[0];
  const rows = state.statement.rows.filter((row) => {
    const text = `${row.lead} ${resultOf(row, state.words)}`.toLowerCase();
    return passes(row) && terms.every((term) => text.includes(term));
  });
  const sort = now.get("sort") ?? "";
  const key = COLUMNS.find(([name]) => name === sort.replace("-", ""))?.[2];
  if (!key) return rows;
  const keyed = rows.map((row) => ({ row, key: key(row, state) }));
  const sign = sort.startsWith("-") ? -1 : 1;
  return keyed.sort((a, b) => sign * compare(a.key, b.key)).map(({ row }) => row);
}

export function tableView(state: Shown): Child {
  const { rows } = state.statement;
  if (!rows.length) return null;
  const [head, body, foot] = [h("tr"), h("tbody"), h("div", { role: "status" })];

  function update(changes = {}, most = AT_FIRST): void {
    if (Object.keys(changes).length) remember(changes);
    const found = chosen(state);
    const focused = head.contains(document.activeElement) && document.activeElement?.id;
    fill(
      head,
      COLUMNS.map((column) => heading(column, update)),
    );
    if (focused) document.getElementById(focused)?.focus();
    fill(
      body,
      found.slice(0, most).map((row) => line(row, state)),
    );
    const all = h("button", { onclick: () => update({}, found.length) }, "Show them all");
    fill(
      foot,
      !found.length && dim("No benchmark matches."),
      found.length > most && dim(`These are ${most} of ${counted(found.length, "row")}. `, all),
    );
  }
  update();
  const whole = h("table", { class: "benchmarks" }, h("thead", {}, head), body);
  return [rows.length > 1 && controls(rows, update), whole, foot];
}

function controls(rows: Row[], update: (changes: object) => void): Child {
  const search = h("input", {
    id: "search",
    type: "search",
    placeholder: "Search benchmarks",
    "aria-label": "Search benchmarks",
    value: asked().get("search") ?? "",
    oninput: () => update({ search: search.value }),
  });
  const options = FILTERS.map(([value, title, passes]) => {
    const [count, selected] = [rows.filter(passes).length, value === asked().get("show")];
    const words = `${title} (${count.toLocaleString("en-US")})`;
    return (count || selected || !value) && h("option", { value, selected }, words);
  });
  const onchange = () => update({ show: show.value });
  const show = h("select", { id: "show", "aria-label": "Filter", onchange }, options);
  return h("div", { class: "controls" }, search, show);
}

function heading([name, title, key]: (typeof COLUMNS)[0], update: (changes: object) => void) {
  const sort = asked().get("sort");
  const order = sort === name ? "ascending" : sort === `-${name}` ? "descending" : undefined;
  const next = order === "ascending" ? `-${name}` : order ? null : name;
  const button = h("button", { id: `sort-${name}`, onclick: () => update({ sort: next }) }, title);
  return h("th", { scope: "col", class: name, "aria-sort": order }, key ? button : title);
}

function line(row: Row, state: Shown): HTMLElement {
  const lead = leadOf(row);
  const worst = row.claims.find(({ audit }) => audit === "failed");
  const history = state.statement.histories[row.histories[0]];
  const part = h("span", { class: "dim" }, lead.name.slice(row.name.length));
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, cells.link(row), part),
    h("td", { class: "value" }, isOutcome(row, lead) ? "-" : cells.value(lead)),
    h("td", { class: "interval" }, cells.range(row)),
    h("td", { class: "trend" }, history?.values.length > 1 && sparkline(history)),
    h("td", { class: "change" }, cells.change(row)),
    h("td", { class: "standing" }, worst ? cells.standing(worst, state) : cells.result(row, state)),
  );
}

/** Through the medians of equal stretches. Halves of the values cannot overflow. */
function sparkline({ values, at, total }: History): SVGElement {
  const count = Math.min(values.length, SPARK_POINTS);
  const stretches = Array.from({ length: count }, (): number[] => []);
  values.forEach((value, i) => {
    stretches[Math.floor(((at?.[i] ?? i) * count) / total)].push(value / 2);
  });
  const levels = stretches
    .filter(({ length }) => length)
    .map((some) => some.sort((a, b) => a - b)[(some.length - 1) >> 1]);
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const middle = low / 2 + high / 2;
  // At least a tenth of the level, so that noise looks as small as it is.
  const span = Math.max(high - low, Math.abs(middle) / 10) || 1;
  const points = levels.map((level, i) => {
    const x = 2 + (i * (SPARK_WIDTH - 4)) / (levels.length - 1);
    return `${x.toFixed(1)},${(2 + (SPARK_HEIGHT - 4) * (0.5 - (level - middle) / span)).toFixed(1)}`;
  });
  const frame = { viewBox: `0 0 ${SPARK_WIDTH} ${SPARK_HEIGHT}`, "aria-hidden": "true" };
  return svg("svg", frame, svg("path", { d: `M${points.join(" ")}` }));
}
