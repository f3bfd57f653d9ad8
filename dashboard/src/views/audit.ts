/** What this browser checked and what it could not, and ways to check more. */

import { asked, remember } from "../address.ts";
import { type Child, dim, fill, h, list, prose, section } from "../dom.ts";
import { againstRoot, type State } from "../state.ts";
import { statusOf } from "./frame.ts";

const sentences = (clauses: string[]) =>
  list(clauses.map((x) => prose(x[0].toUpperCase() + x.slice(1))));

export function auditView(state: State): Child {
  const { examination, statement, file } = state;
  const title = h("h1", {}, statusOf(state));
  const ways = [fileInput(state), rootInput(state, title)];
  if (!statement) return [file && title, ways];
  return [
    title,
    dim(file && `${file} has the `, file ? "root " : "Root ", h("code", {}, statement.root ?? "?")),
    examination && [
      examination.checked.length && section("Checked here", sentences(examination.checked)),
      examination.gaps.length &&
        section(
          "Not checked here",
          sentences(examination.gaps),
          dim(prose("To check it all, run `evidence verify` on the archive or on a bundle of it.")),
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
    accept: ".zip,.html",
    onchange: () => input.files?.[0] && state.open(input.files[0]),
  });
  const words = "Drop a bundle (.zip) or a report (.html) anywhere on this page, or choose one.";
  return section(
    "Open other evidence",
    h("label", { class: "drop" }, h("p", {}, words), input),
    dim("It is audited in this browser. Nothing is uploaded, and none of its code runs."),
  );
}

function rootInput(state: State, title: HTMLElement): Child {
  const answer = h("p", { id: "root-answer", role: "status" }, againstRoot(state)?.text);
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
      fill(title, statusOf(state));
      fill(answer, againstRoot(state)?.text);
    },
  });
  const words = "A root is one hash that stands for all the evidence. Paste one that you trust:";
  return section("Hold it against a root", h("label", {}, h("p", {}, words), input), answer);
}
