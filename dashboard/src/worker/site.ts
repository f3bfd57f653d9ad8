/** Audits the archive that lies beside a page on a web server. */

import { type Audit, audit, type Id, type Options } from "../../../verify/typescript/src/index.ts";

const LISTING = "evidence-files.txt";
const PATIENCE_S = 10; // for a server that sends nothing

/** The audit, or else the reason why there is none. `root` is the page's. */
export async function auditSite(
  folder: string,
  root: Id | null,
  { onProgress }: Options,
): Promise<Audit | string> {
  async function attempt(usual: RequestCache): Promise<Audit | string> {
    // Seals and blobs are named by their hashes, so only the other files can be stale.
    const read = (path: string) => fetched(path, folder, path.includes("/") ? usual : "reload");
    if (!(await read("root.json"))) return "root.json is missing there";
    const listing = await read(LISTING);
    const paths = listing && new TextDecoder().decode(listing).split(/\s+/);
    const found = await audit(read, { paths, onProgress });
    if (found.evidence?.seals.slice(0, -1).some(({ id }) => id === root)) {
      return "it has grown since this page was written: reload the page";
    }
    const unread = found.report.findings.find(({ code }) => code === "storage");
    return unread && found.outcome !== "failed" ? unread.message.replace("Error: ", "") : found;
  }
  try {
    const found = await attempt("default");
    // The browser may have kept a damaged file that has been repaired since.
    return typeof found === "string" || found.evidence ? found : await attempt("reload");
  } catch (error) {
    return (error as Error).message;
  }
}

async function fetched(
  path: string,
  folder: string,
  cache: RequestCache,
): Promise<Uint8Array | undefined> {
  const control = new AbortController();
  const giveUp = () =>
    control.abort(new Error(`the server sent nothing of ${path} for ${PATIENCE_S} s`));
  let timer = setTimeout(giveUp, PATIENCE_S * 1000);
  try {
    const response = await fetch(new URL(path, folder), { cache, signal: control.signal });
    if (response.status === 404) return undefined;
    if (!response.ok) throw new Error(`the server answered ${response.status} for ${path}`);
    const [reader, chunks] = [response.body?.getReader(), [] as Uint8Array[]];
    for (let next = await reader?.read(); next?.value; next = await reader?.read()) {
      chunks.push(next.value);
      clearTimeout(timer);
      timer = setTimeout(giveUp, PATIENCE_S * 1000);
    }
    const bytes = new Uint8Array(chunks.reduce((sum, { length }) => sum + length, 0));
    let at = 0;
    for (const chunk of chunks) {
      bytes.set(chunk, at);
      at += chunk.length;
    }
    return bytes;
  } catch (error) {
    throw control.signal.reason ?? error;
  } finally {
    clearTimeout(timer);
  }
}
