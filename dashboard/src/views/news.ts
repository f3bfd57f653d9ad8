/** What the first view has above its table, and below it. */

import { address } from "../address.ts";
import { breakable, type Child, dim, h, list, prose } from "../dom.ts";
import { type Item, type Line, type Note, type Results, under } from "../results.ts";
import { STANDINGS } from "../words.ts";
import * as cells from "./cells.ts";

const [IN_VIEW, MOST] = [4, 50]; // items of a list
const CHARS = 2000; // of a text

const cut = (text: string) => (text.length > CHARS ? `${text.slice(0, CHARS)}…` : text);

/** The first few, with the others folded away. */
function some(items: Child[]): Child {
  const more = items.length - IN_VIEW;
  if (more < 2) return list(items);
  const rest = [
    ...items.slice(IN_VIEW, MOST),
    ...(items.length > MOST ? [`and ${items.length - MOST} more`] : []),
  ];
  return [
    list(items.slice(0, IN_VIEW)),
    h("details", {}, h("summary", {}, `${more} more`), list(rest)),
  ];
}

export function newsView({ news, notes, repository }: Results): Child {
  const [first, ...others] = news;

  function lineView(line: Line): Child {
    const { name, commit } = line;
    const text = name ? breakable(cut(line.text)) : prose(cut(line.text));
    const isLinked = repository && /^[0-9a-f]+$/.test(commit ?? "");
    return [
      name
        ? h("a", { href: address({ benchmark: name, commit: commit?.slice(0, 12) }) }, text)
        : text,
      isLinked && [
        " ",
        h("a", { class: "dim commit", href: `${repository}/commit/${commit}` }, "See the commit"),
      ],
    ];
  }
  const marked = (line: Line) => [lineView(line), cells.basis(line)];
  /** What only a suspicion rests on, and what to do, are a click away. */
  function rest({ name, details, remedy, basis }: Item): Child {
    const isAbout = ({ about }: Note) =>
      name && about && (under(name, about) || under(about, name));
    const [lines, isFolded] = [
      some(details.map(marked)),
      basis === "suspected" && details.length > 0,
    ];
    const title = isFolded ? "The others, and what to do" : "What to do";
    return [
      !isFolded && lines,
      remedy && h("details", {}, h("summary", {}, title), dim(prose(remedy)), isFolded && lines),
      notesView(notes.filter(isAbout).slice(-IN_VIEW)),
    ];
  }
  const itemView = (item: Item) =>
    item.tone !== "plain" && item.details.length
      ? h("details", {}, h("summary", {}, marked(item)), rest({ ...item, basis: "checked" }))
      : h("div", { class: item.tone }, marked(item), rest({ ...item, remedy: undefined }));
  return h(
    "header",
    { id: "news", class: first.tone },
    h("h1", {}, lineView(first)),
    cells.basis(first),
    rest(first),
    h("div", { class: "findings" }, some(others.map(itemView))),
  );
}

export function notesView(notes: Note[]): Child {
  return notes.slice(-MOST).map(({ title, about, text }) =>
    h(
      "p",
      { class: "note" },
      h("b", {}, title),
      about && [" (", breakable(about), ")"],
      ": ",
      cut(text)
        .split("\n")
        .map((line, i) => [i && h("br"), line]),
    ),
  );
}

/** `remarks` is the page's own markup, so it is shown only as the author's. */
export function endView({ notes }: Results, remarks: Element | null): Child {
  const meanings = Object.values(STANDINGS).map(([words, meaning]) => [
    h("b", {}, words),
    `: ${meaning}`,
  ]);
  return h(
    "section",
    { id: "notes" },
    h("details", { class: "dim" }, h("summary", {}, "What the results mean"), list(meanings)),
    notes.length && [
      h("h2", {}, "The author's notes"),
      notes.length > MOST && dim(`These are the latest ${MOST}.`),
      notesView(notes),
    ],
    remarks &&
      h(
        "details",
        { class: "authors" },
        h("summary", {}, "† What the author's own audit adds, which is not checked here"),
        remarks,
      ),
  );
}
