/** What this browser checked and what it could not, and ways to check more. */

import { asked, remember } from "../address.ts";
import { type Child, dim, fill, h, list, prose, section } from "../dom.ts";
import { againstRoot, type State } from "../state.ts";
import { statusOf } from "./frame.ts";

const sentences = (clauses: string[]) =>
  list(clauses.map((x) => prose(x[0].toUpperCase() + x.slice(1))));

export function auditView(state: State): Child {
  const { examination, file, refusal } = state;
  const title = h(
    "h1",
    {},
    examination || state.error ? statusOf(state) : "Audit a bundle of benchmark results",
  );
  const ways = [fileInput(state), rootInput(state, title)];
  if (!examination)
    return [title, refusal && h("p", { id: "refusal", role: "status" }, prose(refusal)), ways];
  const root = examination.roots ? "has the root" : "names the root";
  return [
    title,
    dim(
      `${file ?? "This page"} ${root} `,
      h("code", { class: "hash" }, `${examination.root ?? "?"}`),
    ),
    [
      examination.checked.length && section("Checked here", sentences(examination.checked)),
      examination.gaps.length &&
        section(
          "Not checked here",
          sentences(examination.gaps),
          dim(prose("To check it all, run `evidence verify` on the ledger or on a bundle of it.")),
        ),
      section("What this audit takes on trust", sentences(examination.limits)),
    ],
    ways,
  ];
}

function fileInput(state: State): Child {
  const input = h("input", {
    id: "file",
    type: "file",
    onchange: () => input.files?.[0] && state.open(input.files[0]),
  });
  const words = "Drop a bundle (.zip) or a report (.html) anywhere on this page, or choose one.";
  return section(
    state.examination ? "Open other evidence" : "Open evidence",
    h("label", { class: "drop" }, h("p", {}, words), input),
    dim("It is audited in this browser. Nothing is uploaded, and none of its code runs."),
  );
}

function rootInput(state: State, title: HTMLElement): Child {
  const answer = h("p", { id: "root-answer", role: "status" });
  function tell(): void {
    const { text, holds } = againstRoot(state) ?? {};
    answer.className = holds === undefined ? "" : holds ? "better" : "worse";
    fill(answer, holds !== undefined && (holds ? "✓ " : "✗ "), text);
  }
  tell();
  const input = h("input", {
    id: "root",
    type: "text",
    placeholder: "blake3:…",
    spellcheck: "false",
    autocomplete: "off",
    value: asked().get("root") ?? "",
    oninput() {
      remember({ root: input.value.trim() });
      state.refresh();
      if (state.examination) fill(title, statusOf(state));
      tell();
    },
  });
  const words = "A root is one hash that stands for all the evidence. Paste one that you trust:";
  return section("Hold it against a root", h("label", {}, h("p", {}, words), input), answer);
}
