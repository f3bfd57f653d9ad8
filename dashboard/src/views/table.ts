/** The table of benchmarks, which can be searched, filtered and sorted. */

import { asked, remember } from "../address.ts";
import { breakable, type Child, dim, fill, h, svg } from "../dom.ts";
import { counted, scale } from "../format.ts";
import {
  type History,
  isWelcome,
  type Results,
  type Benchmark as Row,
  shiftOf,
} from "../results.ts";
import * as cells from "./cells.ts";

const AT_FIRST = 200; // rows
const [SPARK_POINTS, SPARK_WIDTH, SPARK_HEIGHT] = [40, 120, 24];

const isBad = (row: Row) =>
  !isWelcome(row) || row.caveats.length > 0 || !!row.past.shift?.isUndecided;
const FILTERS: [key: string, title: string, passes: (row: Row) => boolean][] = [
  ["", "All", (row) => !row.retired],
  ["worse", "Got worse", (row) => shiftOf(row)?.direction === "worse"],
  ["better", "Got better", (row) => shiftOf(row)?.direction === "better"],
  ["problems", "Have a problem", (row) => !row.retired && isBad(row)],
  ["retired", "Retired", (row) => row.retired],
];

type Key = (row: Row) => (string | number)[];
const COLUMNS: [name: string, title: string, key?: Key][] = [
  ["name", "Benchmark", (row) => [row.name]],
  ["value", "Value", (row) => size(row)],
  ["interval", "Interval", (row) => [width(row)]],
  ["trend", "Trend"],
  ["change", "Change", (row) => [-(shiftOf(row)?.slowdown ?? 0)]],
  ["standing", "Result", (row) => [-isBad(row), row.result]],
];

/** Values of one kind stand together, whatever their units: 900 µs comes before 1 ms. */
function size(row: Row): [string, number] {
  const { value, unit } = row.lead;
  if (typeof value !== "number") return [`~${value}`, 0];
  const [least, by] = scale(Number.MIN_VALUE, unit);
  return [least, value * by];
}

function width(row: Row): number {
  const [low, high] = row.interval ?? [0, Number.MAX_VALUE];
  return (high - low) / (Math.abs(Number(row.lead.value)) || 1);
}

const collator = new Intl.Collator("en", { numeric: true });

function compare(a: (string | number)[], b: (string | number)[]): number {
  const order = (x: string | number, i: number) =>
    typeof x === "number" ? x - Number(b[i]) : collator.compare(x, `${b[i]}`);
  return a.map(order).find(Boolean) ?? 0;
}

/** The rows that have every word of the search, each with the commit that had one, if any did. */
function searched({ rows, commits }: Results): Map<Row, string | undefined> {
  const terms = (asked().get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const matches = terms.map((term) =>
    commits.map(
      ([id, , title]) =>
        term.length > 3 &&
        ((id && (id.startsWith(term) || term.startsWith(id))) ||
          title.toLowerCase().includes(term)),
    ),
  );
  const found = new Map<Row, string | undefined>();
  for (const row of rows) {
    const text =
      `${row.name} ${row.lead.name} ${row.result} ${shiftOf(row)?.text ?? ""}`.toLowerCase();
    const lacking = matches.filter((_, i) => !text.includes(terms[i]));
    const measured = lacking.length ? row.past.histories.flatMap((one) => one.commits) : [];
    const at = measured.findLast((i) => lacking.every((match) => match[i]));
    if (!lacking.length) found.set(row, undefined);
    else if (at !== undefined) found.set(row, commits[at][0]);
  }
  return found;
}

/** Without a sort, the rows keep their order, which has the worst first. */
function sorted(rows: Row[]): Row[] {
  const sort = asked().get("sort") ?? "";
  const key = COLUMNS.find(([name]) => name === sort.replace("-", ""))?.[2];
  if (!key) return rows;
  const keyed = rows.map((row) => ({ row, key: key(row) }));
  const sign = sort.startsWith("-") ? -1 : 1;
  return keyed.sort((a, b) => sign * compare(a.key, b.key)).map(({ row }) => row);
}

export function tableView(results: Results): Child {
  if (!results.rows.length) return null;
  const [head, body, foot] = [h("tr"), h("tbody"), h("div", { role: "status" })];
  const search = h("input", {
    id: "search",
    type: "search",
    placeholder: "Search names and commits",
    "aria-label": "Search benchmarks and commits",
    value: asked().get("search") ?? "",
    oninput: () => update({ search: search.value }),
  });
  const show = h("select", {
    id: "show",
    "aria-label": "Filter",
    onchange: () => update({ show: show.value }),
  });

  function update(changes = {}): void {
    if (Object.keys(changes).length) remember(changes);
    const matching = searched(results);
    const filter = FILTERS.find(([key]) => key === asked().get("show")) ?? FILTERS[0];
    const found = sorted([...matching.keys()].filter(filter[2]));
    const shown = asked().has("all") ? found : found.slice(0, AT_FIRST);
    const focused = head.contains(document.activeElement) && document.activeElement?.id;
    fill(
      head,
      COLUMNS.map((column) => heading(column, update)),
    );
    if (focused) document.getElementById(focused)?.focus();
    const options = FILTERS.map(([value, title, passes]) => {
      const selected = value === filter[0];
      const words = `${title} (${[...matching.keys()].filter(passes).length.toLocaleString("en-US")})`;
      return (
        (selected || !value || results.rows.some(passes)) && h("option", { value, selected }, words)
      );
    });
    fill(show, options);
    fill(
      body,
      shown.map((row) => line(row, matching.get(row))),
    );
    const all = h("button", { onclick: () => update({ all: 1 }) }, "Show them all");
    const isAuthors = ({ past }: Row) =>
      past.shift?.isAuthors || past.histories[0]?.basis === "stated";
    fill(
      foot,
      !found.length && dim("No benchmark matches."),
      found.length > shown.length &&
        dim(`These are ${shown.length} of ${counted(found.length, "row")}. `, all),
      shown.some(isAuthors) &&
        dim(
          "† This rests on the author's word: the order of the commits, where a change is suspected, or a trend whose runs are not in the page.",
        ),
    );
  }
  update();
  const whole = h("table", { class: "benchmarks" }, h("thead", {}, head), body);
  return [results.rows.length > 1 && h("div", { class: "controls" }, search, show), whole, foot];
}

function heading([name, title, key]: (typeof COLUMNS)[0], update: (changes: object) => void) {
  const sort = asked().get("sort");
  const order = sort === name ? "ascending" : sort === `-${name}` ? "descending" : undefined;
  const next = order === "ascending" ? `-${name}` : order ? null : name;
  const button = h("button", { id: `sort-${name}`, onclick: () => update({ sort: next }) }, title);
  return h("th", { scope: "col", class: name, "aria-sort": order }, key ? button : title);
}

function line(row: Row, commit: string | undefined): HTMLElement {
  const [history] = row.past.histories;
  const part =
    row.kind === "benchmark" &&
    h("span", { class: "dim" }, h("wbr"), breakable(row.lead.name.slice(row.name.length)));
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, cells.link(row, commit), part),
    h("td", { class: "value" }, row.value || "-"),
    h("td", { class: "interval" }, cells.range(row)),
    h(
      "td",
      { class: "trend" },
      history?.values.length > 1 && [sparkline(history), history.basis === "stated" && "†"],
    ),
    h("td", { class: "change" }, cells.change(row)),
    h("td", { class: "standing" }, cells.result(row)),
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
