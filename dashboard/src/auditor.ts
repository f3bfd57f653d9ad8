/** The page's handle on the worker, which audits without blocking the page. */

import type { Calls, Reply, Update } from "./worker/worker.ts";

type Answer<Name extends keyof Calls> = Awaited<ReturnType<Calls[Name]>>;

/** One for each body of evidence. An error has a true `cause` if there was no evidence at all. */
export class Auditor {
  readonly #worker: Worker;
  readonly #waiting: { resolve(answer: never): void; reject(error: Error): void }[] = [];

  constructor(source: string, onUpdate: (update: Update) => void) {
    const script = new Blob([source], { type: "text/javascript" });
    this.#worker = new Worker(URL.createObjectURL(script));
    this.#worker.onmessage = ({ data }: MessageEvent<Reply>) => {
      if (!("call" in data)) onUpdate(data);
      else if ("error" in data)
        this.#waiting[data.call].reject(new Error(data.error, { cause: data.isPlain }));
      else this.#waiting[data.call].resolve(data.answer as never);
    };
    this.#worker.onerror = ({ message }) => {
      for (const { reject } of this.#waiting) reject(new Error(message ?? "it did not start"));
    };
  }

  ask<Name extends keyof Calls>(name: Name, ...given: Parameters<Calls[Name]>) {
    return new Promise<Answer<Name>>((resolve, reject) => {
      this.#worker.postMessage({ call: this.#waiting.push({ resolve, reject }) - 1, name, given });
    });
  }

  /** What was asked of it is then never answered. */
  stop(): void {
    this.#worker.terminate();
  }
}
