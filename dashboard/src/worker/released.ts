/** Takes what is still used from the page of an earlier release, which stated everything. */

import {
  type Figure,
  OUTCOMES,
  type Outcome,
  type Past,
  type Points,
  type Row,
  stands,
} from "../results.ts";
import type { StatedHistory, Statement, Suspicion } from "../statement.ts";

interface History extends Points {
  marks: { at: number; from: number; to: number; text: string; detail: string | null }[];
  breaks: { at: number; text: string }[];
}

export interface Released extends Omit<Statement, "enclosed" | "absent" | "pasts" | "line"> {
  rows: (Pick<Row, "name" | "kind" | "interval" | "shift" | "control" | "retired"> &
    Partial<Omit<Past, "histories" | "shift">> & {
      lead: string;
      claims: (Figure & { enclosed: boolean })[];
      histories: number[];
    })[];
  histories: History[];
}

/** Release 0.2.0 gave none. */
function outcomeOf(claims: Figure[]): Outcome {
  const gate = OUTCOMES.find((one) => claims.some(({ value }) => value === one));
  return gate ?? (claims.some(stands) ? "measured" : "void");
}

export function statementOf(page: Released): Statement {
  const { rows, histories, commits } = page;
  const isEnclosed = ({ claims }: Released["rows"][0]) =>
    claims.every(({ enclosed, standing }) => enclosed && standing !== "conflicted");
  // A run is read from its members, so it is enclosed only if they are.
  const lacking = rows.filter((row) => !isEnclosed(row));
  const absent = rows.filter(
    (row) => !isEnclosed(row) || lacking.some(({ name }) => name.startsWith(`${row.name}/`)),
  );
  const claims = rows.filter((row) => !absent.includes(row)).flatMap((row) => row.claims);

  function historyOf(history: History): StatedHistory {
    const commitAt = (point: number) =>
      commits[history.commits[history.at?.indexOf(point) ?? point]]?.[0] ?? "";
    const placed = (...points: number[]) => ({ points, commits: points.map(commitAt) });
    const suspicions: Suspicion[] = [
      ...history.marks.map(({ at, from, to, text, detail }) => ({
        kind: text.includes("drift") ? ("drift" as const) : ("step" as const),
        undone: text.includes("undone"),
        accepted: detail?.replace("Accepted: ", ""),
        ...placed(at, from, to),
      })),
      ...history.breaks.map(({ at, text }) => ({
        ...{ kind: "break" as const, text, steps: text.includes("with a step") },
        ...placed(at, at, at),
      })),
    ];
    return { ...history, suspicions, points: history };
  }
  const longest = histories
    .filter(({ byRun, at }) => !byRun && !at)
    .reduce((most, { commits }) => (commits.length > most.length ? commits : most), [] as number[]);
  const measured = new Set(histories.flatMap((one) => (one.byRun ? [] : one.commits)));
  return {
    ...page,
    digest: null,
    enclosed: [{ kind: null, name: "", claims: claims.map(({ id }) => id), members: [] }],
    absent: absent.map((row) => ({
      outcome: outcomeOf(row.claims),
      ...row,
      lead: row.claims.find(({ name }) => name === row.lead) ?? row.claims[0],
      figures: row.claims,
    })),
    pasts: rows.map((row) => ({
      ...row,
      histories: row.histories.map((i) => historyOf(histories[i])),
    })),
    // It gave an order for each history. Unless one of them has every commit, dates decide.
    line: longest.length === measured.size ? longest : [],
  };
}
