/** Reads what a page holds: this page, or one that the reader has dropped on it. */

/** A row of the table that the page shows without scripts. */
export interface Printed {
  name: string;
  value: string;
  interval: string;
  change: string;
  standing: string;
}

/** All is still text, since decoding it is the worker's job. */
export interface PageSource {
  statement: string;
  files: string;
  nodes: string;
  printed: Printed[];
}

export function sourceOf(page: Document): PageSource {
  const text = (within: ParentNode, selector: string) =>
    within.querySelector(selector)?.textContent ?? "";
  return {
    statement: text(page, "script#statement"),
    files: text(page, "script#files"),
    nodes: text(page, "script#nodes"),
    printed: [...page.querySelectorAll("table.benchmarks tbody tr")].map((row) => ({
      name: text(row, "th"),
      value: text(row, ".value"),
      interval: text(row, ".interval"),
      change: text(row, ".change"),
      standing: text(row, ".standing"),
    })),
  };
}
