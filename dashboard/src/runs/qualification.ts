/** A machine that was held to a plan's contracts. */

import { counted, roughly, sentence } from "../format.ts";
import { type Direction, type Stream, stands } from "../results.ts";
import { deadlineOf } from "../words.ts";
import { factsOf, inputWith, texts } from "./entries.ts";
import type { Ledger } from "./ledger.ts";
import { Misfit, numberOf, type Parts, plain, present, type Record, type Run } from "./run.ts";

const VERDICTS = new Map<unknown, [string, Direction]>([
  ["helps", ["helps", "better"]],
  ["harms", ["does harm", "worse"]],
  ["mixed", ["helps in some ways, and harms in others", "worse"]],
  ["no gain", ["brings nothing", null]],
]);

const candidateName = (path: string) =>
  path === "candidate" ? "the candidate" : `the candidate ${path}`;

/** While a run is unfinished, the current outcome is that of the run before it, or none. */
export function qualification({ name, parts }: Record, ledger: Ledger): Run {
  const marks = present(parts, ["outcome", "attempt"]);
  if (!marks.length) throw new Misfit();
  const last = marks[marks.length - 1];
  const [ended, begun] = [marks[0], last].map((one) =>
    inputWith(ledger.entry(one), "qualification"),
  );
  const isFinished = (parts.get("outcome")?.value ?? null) !== null && ended === begun;
  const lead = isFinished ? marks[0] : last;
  const run: Run = { ...plain(name, parts, lead, ledger), kind: "qualification", value: "" };
  if (!isFinished) {
    const answer = "Undecided: it has not finished, and `evidence qualify` goes on with it.";
    return { ...run, outcome: "undecided", result: "unfinished", answer };
  }

  const conclusion = factsOf(ledger.entry(lead), "conclusion");
  const judged = `${conclusion.judged ?? "direct"}`;
  // The claims of earlier plans stay current, as unmeasured ones.
  const listed = begun?.facts.claims;
  const planned = Array.isArray(listed)
    ? texts(listed).filter((part) => parts.has(part))
    : [...parts.keys()];
  const labels = (pattern: RegExp) => planned.flatMap((part) => pattern.exec(part)?.[1] ?? []);
  const streams = [...new Set([...planned, ...parts.keys()])].flatMap((part) => {
    const stream = /^contract\/([^/]+)\/deadline$/.exec(part)?.[1];
    const isMeant = planned.includes(part) || numberOf(parts.get(part)) !== null;
    return stream && isMeant ? [streamOf(stream, judged, parts)] : [];
  });
  const verdicts = new Map(
    labels(/^fit\/([^/]+)\/verdict$/).map((path) => [path, parts.get(`fit/${path}/verdict`)]),
  );
  if (planned.includes("fit/verdict") && labels(/^margin\/candidate\/([^/]+)\/misses$/).length) {
    verdicts.set("candidate", parts.get("fit/verdict"));
  }
  for (const [path, verdict] of verdicts) {
    if (!verdict) continue;
    const [words, direction] = VERDICTS.get(verdict.value) ?? [verdict.value, null];
    const said = stands(verdict) ? words : `has no verdict: ${verdict.reason}`;
    run.findings.push({ text: sentence(`${candidateName(path)} ${said}`), basis: verdict.basis });
    if (stands(verdict) && run.shift?.direction !== "worse")
      run.shift = { text: `${verdict.value}`, direction, slowdown: 0 };
  }
  const [reason = lead.reason, ...further] = texts(conclusion.reasons);
  const recorded = [
    ...further.map((one) => `it also failed: ${one}`),
    ...texts(conclusion.remarks),
  ];
  for (const words of recorded) run.findings.push({ text: sentence(words), basis: "recorded" });
  run.streams = streams;
  const timed = streams.filter(({ p95, deadline }) => p95 && deadline);
  const [closest] = timed.sort(
    (a, b) => Number(b.p95) / Number(b.deadline) - Number(a.p95) / Number(a.deadline),
  );
  if (closest) run.value = `p95 ${roughly(closest.p95, "s")} of ${roughly(closest.deadline, "s")}`;

  const looser = ledger.loosened(parts.values());
  const terms = looser && `, with ${looser}`;
  if (lead.standing === "refused") {
    return { ...run, outcome: "failed", result: "failed", answer: `Failed${terms}: ${reason}.` };
  }
  if (lead.standing !== "open") return { ...run, outcome: "void" };
  // No audit ties the outcome to the margins, or to the path that the conclusion names.
  const lapse =
    streams.find(({ held, broken }) => held === false || broken.length) ??
    streams.find(({ held }) => !held);
  if (lapse) {
    const outcome = lapse.held === null && !lapse.broken.length ? "undecided" : "failed";
    const answer = `${outcome}: its outcome is that it passed, but the deadline of ${lapse.name} says "${deadlineOf(lapse)}"`;
    return { ...run, outcome, result: outcome, answer: sentence(answer) };
  }
  const count = streams.length;
  const held = [undefined, "The deadline", "Both deadlines"][count] ?? `All ${count} deadlines`;
  const way = judged === "direct" ? "" : ` through ${candidateName(judged)}`;
  let nearest = "";
  if (closest) {
    const figures = `a p95 of ${roughly(closest.p95, "s")} against ${roughly(closest.deadline, "s")}`;
    nearest =
      count === 1
        ? `; ${closest.name} had ${figures}`
        : `; the closest was ${closest.name}, with ${figures}`;
  }
  const answer = `${held} held${way} in these runs${terms}${nearest}.`;
  return {
    ...run,
    outcome: "passed",
    result: `passed: ${counted(count, "deadline")} held`,
    answer,
  };
}

export function streamOf(name: string, path: string, parts: Parts): Stream {
  const figure = (part: string) => numberOf(parts.get(part));
  const prefix = `margin/${path}/${name}/`;
  // A broken margin is refused by its own check, and still has its value.
  const broken = [...parts]
    .filter(
      ([part, { value, standing }]) =>
        part.startsWith(prefix) && Number(value) < 0 && standing !== "withdrawn",
    )
    .map(([part]) => part.slice(prefix.length));
  return {
    name,
    deadline: figure(`contract/${name}/deadline`),
    p95: figure(`fit/${path}/${name}/latency/p95/max`),
    misses: figure(`fit/${path}/${name}/misses/max`),
    allowed: figure(`contract/${name}/max_misses`),
    held: broken.includes("misses") ? false : figure(`${prefix}misses`) === null ? null : true,
    broken: broken.filter((part) => part !== "misses"),
  };
}
