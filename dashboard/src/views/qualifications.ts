/** A qualification: its outcome, its latencies, and how far each contract was from breaking. */

import { breakable, type Child, dim, h, list, section, table } from "../dom.ts";
import { roughly, share } from "../format.ts";
import { type Figure, partOf, type Results, type Row, stands } from "../results.ts";
import { deadlineOf } from "../words.ts";
import * as cells from "./cells.ts";
import { axis, colour, plot, quantityAxis } from "./plot.ts";

/** In the order in which they are shown: a column's part of the name, its title and its meaning. */
type Columns = [part: string, title: string, meaning?: string][];
const PERCENTILES: Columns = [
  ["p50", "p50", "half of the requests took less"],
  ["p95", "p95", "95 in 100 did"],
  ["p99", "p99"],
];
const UNDER_LOAD: Columns = [
  ["latency/p50", "Latency p50"],
  ["latency/p95", "Latency p95", "95 in 100 answers came sooner"],
  ["misses", "Missed", "the share with no answer by the deadline"],
  ["delivered", "Delivered", "the share that was answered at all"],
  ["coverage", "Coverage", "the share of the time with a fresh enough answer"],
  ["age", "Age", "how old the newest answer was, on average"],
  ["gap", "Gap", "the longest time between answers"],
  ["delay", "Delay", "how late the client sent"],
  ["backlog", "Backlog", "how much the latency grew during the run"],
  ["throughput", "Throughput"],
  ["loss", "Loss", "the share of its throughput that a neighbour lost"],
];
const SPARE: Columns = [
  ["misses", "Spare misses", "the share more that could have missed the deadline"],
  ["coverage", "Spare coverage", "how far it stayed above its least"],
  ["backlog", "Spare backlog", "how far it stayed under one period"],
];
const INTERFERENCE: Columns = [
  ["ratio", "Times slower", "beside its neighbour than alone"],
  ["low", "At least"],
  ["high", "At most"],
  ["added", "Time added"],
];

/** Each has the figures whose names match, by the `row` and the `column` in those names. */
const TABLES: [title: string, rows: string, names: RegExp, Columns][] = [
  ["Latency alone", "Workload", /^solo\/(?<row>.+)\/(?<column>p50|p95|p99)$/, PERCENTILES],
  [
    "Under the planned load, in the median run",
    "Path and workload",
    /^fit\/(?!shift\/)(?<row>[^/]+\/[^/]+)\/(?<column>.+)\/median$/,
    UNDER_LOAD,
  ],
  [
    "Room to spare in the contracts",
    "Path and workload",
    /^margin\/(?<row>[^/]+\/[^/]+)\/(?<column>.+)$/,
    SPARE,
  ],
  [
    "Interference",
    "Workload and its neighbour",
    /^interference\/(?<row>.+)\/(?<column>ratio|low|high|added)$/,
    INTERFERENCE,
  ],
];
const AT_LOAD = /^(?:load\/(?<load>[\d.]+)%\/)?fit\/(?<curve>[^/]+\/[^/]+)\/latency\/p95\/median$/;
const MARGIN_AT_LOAD = /^(?:load\/(?<load>[\d.]+)%\/)?margin\/(?<curve>[^/]+\/[^/]+)\//;
const SHARES = /\/(coverage|misses|delivered|loss)(\/median)?$/;

export function qualificationsView({ rows }: Results): Child {
  return rows
    .filter(({ kind }) => kind === "qualification")
    .map((row) => [
      h("h1", { class: "title" }, cells.link(row)),
      h("p", { class: `answer ${row.outcome}` }, row.answer, cells.basis(row)),
      qualificationView(row),
    ]);
}

export function qualificationView(row: Row): Child {
  const highest = partOf(row, "load/highest");
  const shared = (value: number | null) => (value === null ? "-" : share(value));
  const deadlines = row.streams.map((one) => [
    breakable(one.name),
    h("span", { class: one.held && !one.broken.length ? "better" : "worse" }, deadlineOf(one)),
    ...[one.deadline, one.p95].map((seconds) => roughly(seconds, "s")),
    ...[one.misses, one.allowed].map(shared),
  ]);
  const head = ["Workload", "Its deadline", "#Deadline", "#Latency p95", "#Missed", "#May miss"];
  return [
    deadlines.length && [
      table(head, deadlines),
      dim("The latency and the misses are those of the worst run."),
    ],
    list([
      ...row.findings.map((one) => [one.text, cells.basis(one)]),
      ...(highest && stands(highest)
        ? [`The highest load at which the contracts held: ${cells.value(highest)}`]
        : []),
    ]),
    TABLES.map((one) => grid(row, ...one)),
    byLoad(row),
  ];
}

function matching(row: Row, names: RegExp) {
  return row.figures.flatMap((claim) => {
    const found = names.exec(claim.name.slice(row.name.length + 1));
    return found ? [{ ...found.groups, claim } as Record<string, string> & { claim: Figure }] : [];
  });
}

function grid(row: Row, ...[title, rows, names, known]: (typeof TABLES)[0]): Child {
  const found = matching(row, names).filter(({ claim }) => claim.value !== null);
  const [down, parts] = ["row", "column"].map((key) => [...new Set(found.map((x) => x[key]))]);
  const others = parts.filter((part) => !known.some(([one]) => one === part));
  const across: Columns = [
    ...known.filter(([part]) => parts.includes(part)),
    ...others.map((part): Columns[0] => [
      part,
      (known === SPARE ? "Spare " : "") + part.replaceAll(/[/_]/g, " "),
    ]),
  ];
  const byPlace = new Map(found.map((one) => [`${one.row}\n${one.column}`, one.claim]));
  const cell = (claim?: Figure) => {
    if (!claim) return "-";
    const isShare = SHARES.test(claim.name) && !claim.unit;
    const text = isShare ? share(Number(claim.value)) : cells.value(claim);
    if (known !== SPARE) return cells.flagged(claim, text);
    if (Number(claim.value) >= 0) return cells.flagged(claim, `${text} to spare`);
    return h(
      "span",
      { class: "worse" },
      cells.flagged(claim, `broken by ${text.replace("-", "")}`),
    );
  };
  const lines = down.map((name) => [
    breakable(name),
    ...across.map(([part]) => cell(byPlace.get(`${name}\n${part}`))),
  ]);
  const meanings = across.map(
    ([, words, meaning]) => meaning && [h("b", {}, words), `: ${meaning}. `],
  );
  return (
    found.length &&
    section(title, table([rows, ...across.map(([, words]) => `#${words}`)], lines), dim(meanings))
  );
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
