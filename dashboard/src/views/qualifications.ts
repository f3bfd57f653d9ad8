/** A qualification: its outcome, its latencies, and how far each contract was from breaking. */

import { type Child, dim, fill, h, list, section, table } from "../dom.ts";
import { number } from "../format.ts";
import type { Shown } from "../state.ts";
import { leadOf, partOf, type Row, type StatedClaim, stands } from "../statement.ts";
import * as cells from "./cells.ts";
import { axis, colour, plot, quantityAxis } from "./plot.ts";

/** Each has the claims whose names match, by the `row` and the `column` in those names. */
const TABLES: [title: string, rows: string, names: RegExp, note?: string][] = [
  ["Latency alone", "Workload", /^solo\/(?<row>.+)\/(?<column>p50|p95|p99)$/],
  [
    "Under the planned load, in the median run",
    "Path and workload",
    /^fit\/(?!shift\/)(?<row>[^/]+\/[^/]+)\/(?<column>.+)\/median$/,
  ],
  [
    "Margins of the contracts",
    "Path and workload",
    /^margin\/(?<row>[^/]+\/[^/]+)\/(?<column>.+)$/,
    "A margin is how far the worst run stayed inside its bound. A negative one is a broken contract.",
  ],
  [
    "Interference",
    "Workload and its neighbour",
    /^interference\/(?<row>.+)\/(?<column>ratio|low|high|added)$/,
    "The ratio is how many times slower the workload is beside its neighbour, from low to high.",
  ],
];
const AT_LOAD = /^(?:load\/(?<load>[\d.]+)%\/)?fit\/(?<curve>[^/]+\/[^/]+)\/latency\/p95\/median$/;
const MARGIN_AT_LOAD = /^(?:load\/(?<load>[\d.]+)%\/)?margin\/(?<curve>[^/]+\/[^/]+)\//;
const SHARES = /\/(coverage|misses|delivered|loss)(\/median)?$/;

export function qualificationsView(state: Shown): Child {
  const rows = state.statement.rows.filter(({ kind }) => kind === "qualification");
  return rows.map((row) => [
    h("h1", { class: "title" }, cells.link(row)),
    qualificationView(state, row),
  ]);
}

export function qualificationView(state: Shown, row: Row): Child {
  const [outcome, concluded] = [leadOf(row), h("div")];
  state.auditor?.ask("details", outcome.id).then((found) => {
    fill(concluded, found && list([...found.conclusion.reasons, ...found.conclusion.remarks]));
  });
  const verdicts = matching(row, /^fit\/(?:(?<path>[^/]+)\/)?verdict$/).filter(({ claim }) =>
    stands(claim),
  );
  const highest = partOf(row, "load/highest");
  return [
    h(
      "p",
      { class: stands(outcome) ? "outcome" : "outcome worse" },
      stands(outcome)
        ? "Nothing spoke against it on this machine, in these runs. That is not an approval."
        : "It did not qualify.",
    ),
    list([
      ...verdicts.map(
        ({ claim, path }) => `The candidate${path ? ` ${path}` : ""}: ${claim.value}`,
      ),
      ...(highest && stands(highest)
        ? [`The highest load at which the contracts held: ${cells.value(highest)}`]
        : []),
    ]),
    concluded,
    TABLES.map((one) => grid(state, row, ...one)),
    byLoad(row),
  ];
}

function matching(row: Row, names: RegExp) {
  return row.claims.flatMap((claim) => {
    const found = names.exec(claim.name.slice(row.name.length + 1));
    return found
      ? [{ ...found.groups, claim } as Record<string, string> & { claim: StatedClaim }]
      : [];
  });
}

function grid(state: Shown, row: Row, ...[title, rows, names, note]: (typeof TABLES)[0]): Child {
  const found = matching(row, names).filter(({ claim }) => claim.value !== null);
  const [down, across] = ["row", "column"].map((key) => [...new Set(found.map((x) => x[key]))]);
  const byPlace = new Map(found.map((one) => [`${one.row}\n${one.column}`, one.claim]));
  const isMargin = (claim: StatedClaim) => claim.name.startsWith(`${row.name}/margin/`);
  const cell = (claim?: StatedClaim) => {
    if (!claim) return "-";
    const isShare = SHARES.test(claim.name) && !claim.unit;
    const text = isShare ? `${number(Number(claim.value) * 100)} %` : cells.value(claim);
    const isBroken = isMargin(claim) && Number(claim.value) < 0;
    return [
      cells.flagged(claim, state, text),
      isBroken && h("span", { class: "worse" }, " broken"),
    ];
  };
  const lines = down.map((name) => [
    name,
    ...across.map((x) => cell(byPlace.get(`${name}\n${x}`))),
  ]);
  const head = [rows, ...across.map((column) => `#${column.replaceAll(/[/_]/g, " ")}`)];
  return found.length && section(title, table(head, lines), note && dim(note));
}

/** One plot for each path and workload, where several loads were tried. */
function byLoad(row: Row): Child {
  const found = matching(row, AT_LOAD).filter(({ claim }) => claim.value !== null && stands(claim));
  const margins = matching(row, MARGIN_AT_LOAD).filter(({ claim }) => Number(claim.value) < 0);
  const figures = [...new Set(found.map(({ curve }) => curve))].map((curve) => {
    const points = found
      .filter((one) => one.curve === curve)
      .map(({ load = "100", claim }) => ({ load: Number(load), claim }))
      .sort((a, b) => a.load - b.load);
    if (points.length < 2) return null;
    const [loads, values] = [points.map((x) => x.load), points.map((x) => Number(x.claim.value))];
    const said = points.map(({ load, claim }) => `${cells.value(claim)} at ${load} %`).join(", ");
    const broken = margins
      .filter((one) => one.curve === curve)
      .map(({ load = "100" }) => Number(load));
    const rings = values.map((value, i) => (broken.includes(loads[i]) ? value : null));
    const ring = { show: true, size: 15, width: 2, stroke: colour("bad"), fill: "transparent" };
    const [host] = plot({ "aria-label": said }, 190, [loads, values, rings], {
      padding: [10, 24, 0, 0],
      scales: { y: { range: (_, __, most) => [0, most * 1.1] } },
      series: [
        {},
        { stroke: colour("plot"), width: 2, points: { show: true, size: 7, fill: colour("plot") } },
        { paths: () => null, points: ring },
      ],
      axes: [
        axis({ size: 30, splits: loads, values: (_, ticks) => ticks.map((x) => `${x} %`) }),
        quantityAxis(Math.max(...values), points[0].claim.unit),
      ],
    });
    const at = loads.filter((load) => broken.includes(load)).join(" %, ");
    const flaw = at && h("span", { class: "worse" }, ` ◯ its contract broke at ${at} %`);
    return h("figure", {}, h("figcaption", {}, curve, flaw), host);
  });
  const title = "Latency (p95) at each share of the contracts' rates";
  return figures.some(Boolean) && section(title, h("div", { class: "pair" }, figures));
}
