/** The page's entry. It has the evidence audited, and shows the view that the address names. */

import { address } from "./address.ts";
import { Auditor } from "./auditor.ts";
import { byId, fill } from "./dom.ts";
import type { State } from "./state.ts";
import { replaceFrame, showNavigation, showProgress, showStatus } from "./views/frame.ts";
import { viewOf } from "./views/index.ts";
import { discardPlots } from "./views/plot.ts";
import type { Examination } from "./worker/examining.ts";

const MOST_BYTES = 2 ** 30; // of a dropped file
const WANTED = "Choose a bundle, a zipped ledger, or a page from `evidence report`.";
const [statement, files, nodes, worker] = ["statement", "files", "nodes", "worker"].map(
  (id) => document.querySelector(`script#${id}`)?.textContent ?? "",
);
const FRESH = { isAuditing: false, examination: null, error: null, refusal: null };
const state: State = {
  ...{ ...FRESH, auditor: null, file: null, remarks: byId("remarks"), open },
  refresh() {
    showNavigation(state);
    showStatus(state);
  },
};

function show(): void {
  const [focused, place] = [document.activeElement?.id, scrollY];
  discardPlots();
  let view: ReturnType<typeof viewOf>;
  try {
    state.refresh();
    view = viewOf(state);
  } catch (error) {
    // What the author added is not of the shape that a page is written with.
    Object.assign(state, { ...FRESH, error: (error as Error).message });
    state.refresh();
    view = viewOf(state);
  }
  fill(byId("view"), view);
  document.title = state.examination?.results?.news[0].text.slice(0, 90) ?? "Benchmark evidence";
  if (focused) byId(focused)?.focus({ preventScroll: true });
  scrollTo(0, place);
}

async function examine(start: (auditor: Auditor) => Promise<Examination>): Promise<void> {
  state.auditor?.stop();
  Object.assign(state, { ...FRESH, isAuditing: true });
  state.refresh();
  try {
    state.auditor = new Auditor(worker, (update) => {
      if ("progress" in update) return showProgress(update.progress);
      state.examination = update.sofar;
      show();
    });
    state.examination = await start(state.auditor);
  } catch (error) {
    const { message, cause } = error as Error;
    const said =
      cause === true ? { refusal: `${state.file} ${message}. ${WANTED}` } : { error: message };
    Object.assign(state, FRESH, said);
  }
  state.isAuditing = false;
  show();
}

/** It starts afresh. Only a root that was pasted in an empty viewer is meant for it. */
function open(file: File): void {
  history.replaceState(null, "", state.examination || state.error ? "#" : address({}));
  Object.assign(state, { file: file.name, remarks: null });
  discardPlots();
  fill(byId("view"));
  examine(async (auditor) => {
    if (file.size <= MOST_BYTES) return auditor.ask("file", file);
    throw new Error("is over 1 GiB, and needs `evidence verify`", { cause: true });
  });
}

function start(): void {
  const isViewer = statement === "null";
  replaceFrame(isViewer ? [] : [...document.querySelectorAll("#unchecked")]);
  history.scrollRestoration = "manual";
  const keepPlace = () => history.replaceState({ place: scrollY }, "");
  addEventListener("click", keepPlace, { capture: true });
  addEventListener("scrollend", keepPlace);
  addEventListener("hashchange", () => {
    if (state.isAuditing && !state.examination) return;
    const place = history.state?.place ?? 0;
    show();
    scrollTo(0, place);
    byId("view").focus({ preventScroll: true });
  });
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    open(file);
  });
  const folder = location.protocol.startsWith("http") ? location.href : null;
  if (isViewer) show();
  else examine((auditor) => auditor.ask("page", { statement, files, nodes }, folder));
}

// Markup that follows the script is replaced too.
addEventListener("DOMContentLoaded", start);
