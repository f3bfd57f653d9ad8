/** Makes elements. Strings only ever become text nodes, so users' text cannot become markup. */

import { printable } from "./format.ts";

export type Child = Node | string | null | undefined | false | 0 | Child[];
type Attributes = Record<string, string | number | boolean | undefined | ((event: never) => void)>;

function nodes(children: Child[]): (Node | string)[] {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodes(child);
    return child ? [typeof child === "string" ? printable(child) : child] : [];
  });
}

export function fill<E extends Element>(element: E, ...children: Child[]): E {
  element.replaceChildren();
  for (const node of nodes(children)) element.append(node);
  return element;
}

function make<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key.slice(2), value as () => void);
    else if (value !== undefined && value !== false) element.setAttribute(key, String(value));
  }
  return fill(element, ...children);
}

/** An attribute whose value is a function, such as `onclick`, is a listener. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return make(document.createElement(tag), attributes, children);
}

export const svg = (tag: string, attributes: Attributes, ...children: Child[]): SVGElement =>
  make(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id: string): HTMLElement => document.getElementById(id) as HTMLElement;

/** One of our own sentences, in which backticks mark a command. */
export const prose = (text: string): Child =>
  text.split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part));

/** A name, which may break after a separator rather than in the middle of a word. */
export const breakable = (name: string): Child =>
  name
    .split(/(?<=[/_.:,=-])(?=[^\d/_.:,=\s-])|(?<=[/_])(?=\d)|(?=[[(])|(?<=[a-z]{4})(?=[A-Z])/)
    .map((part, i) => [i && h("wbr"), part]);

export const dim = (...children: Child[]): HTMLElement => h("p", { class: "dim" }, children);

export const list = (items: Child[]): Child =>
  items.length &&
  h(
    "ul",
    {},
    items.map((item) => h("li", {}, item)),
  );

export const section = (title: string, ...children: Child[]): HTMLElement =>
  h("section", {}, h("h2", {}, title), children);

/** The first cell of a row is its heading. A title that starts with `#` is that of numbers. */
export function table(head: string[], rows: Child[][]): HTMLElement {
  const kind = (column: number) => (head[column].startsWith("#") ? "number" : undefined);
  const titles = head.map((x, i) => h("th", { scope: "col", class: kind(i) }, x.replace(/^#/, "")));
  const lines = rows.map(([first, ...rest]) => {
    const cells = rest.map((cell, i) =>
      h(
        "td",
        { class: kind(i + 1), "data-title": head[i + 1].replace(/^#/, "") },
        h("span", {}, cell),
      ),
    );
    return h("tr", {}, h("th", { scope: "row" }, first), cells);
  });
  const whole = h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, lines));
  return h("div", { class: "scrolls", tabindex: 0 }, whole);
}
