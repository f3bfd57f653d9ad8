/** The page's entry. It has the evidence audited, and shows the view that the address names. */

import { asked } from "./address.ts";
import { Auditor } from "./auditor.ts";
import { byId, fill } from "./dom.ts";
import { sourceOf } from "./source.ts";
import { outcomeOf, type State } from "./state.ts";
import { showNavigation, showProgress, showStatus } from "./views/frame.ts";
import { viewOf } from "./views/index.ts";
import { discardPlots } from "./views/plot.ts";
import type { Examination } from "./worker/examining.ts";

const MOST_BYTES = 2 ** 30; // of a dropped file
const own = sourceOf(document);
const state: State = {
  words: {},
  statement: null,
  auditor: null,
  examination: null,
  error: null,
  file: null,
  open,
  refresh() {
    showNavigation(state);
    showStatus(state);
  },
};

function show(): void {
  const focused = document.activeElement?.id;
  const view = byId("view");
  discardPlots();
  showNavigation(state);
  fill(view, viewOf(state));
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

async function examine(start: (auditor: Auditor) => Promise<Examination>): Promise<void> {
  state.auditor?.stop();
  Object.assign(state, { auditor: null, examination: null, error: null });
  try {
    state.auditor = new Auditor(showProgress);
    showStatus(state);
    [state.examination] = await Promise.all([start(state.auditor), Promise.resolve().then(show)]);
    state.statement = state.examination.statement;
  } catch (error) {
    Object.assign(state, { error: (error as Error).message, statement: null });
  }
  showStatus(state);
  // A reader who is already looking at figures that the audit has confirmed is not interrupted.
  const isConfirmed = outcomeOf(state) === "ok" && !state.file;
  if (!isConfirmed || asked().get("view") === "audit") show();
}

/** A bundle, a zipped archive or another page. None of the file's own scripts run. */
function open(file: File): void {
  const statement = JSON.parse(own.statement);
  Object.assign(state, { file: file.name, statement: null });
  examine(async (auditor) => {
    if (file.size > MOST_BYTES) throw new Error("it is over 1 GiB: use `evidence verify`");
    if (!/\.html?$/i.test(file.name)) {
      return auditor.ask(
        "bundle",
        new Uint8Array(await file.arrayBuffer()),
        statement,
        state.words,
      );
    }
    const source = sourceOf(new DOMParser().parseFromString(await file.text(), "text/html"));
    if (!source.statement.startsWith("{")) {
      throw new Error("it holds no evidence: give a bundle, or a page from `evidence report`");
    }
    return auditor.ask("page", source, state.words, null);
  });
}

function start(): void {
  state.words = JSON.parse(byId("words").textContent);
  state.statement = JSON.parse(own.statement);
  addEventListener("hashchange", () => {
    showStatus(state);
    show();
    scrollTo(0, 0);
    byId("view").focus({ preventScroll: true });
  });
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    open(file);
  });
  if (!state.statement) {
    showStatus(state);
    show();
    return;
  }
  const folder = location.protocol.startsWith("http") ? location.href : null;
  examine((auditor) => auditor.ask("page", own, state.words, folder));
}

try {
  start();
} catch (error) {
  // The page's own data is not JSON, so somebody has changed it.
  state.error = (error as Error).message;
  showStatus(state);
}
