// One set under review, kept in step with the server. A row changes only once the server has saved it.

import { call } from "../api.js";
import { toast } from "../widgets.js";

const POLL_MILLISECONDS = 3000;

export const keyOf = ({ system, code }) => `${system}|${code}`;

const coding = ({ system, code, display }) => ({ system, code, display });

const troubleOf = ({ status }) => (status === 401 ? "signedOut" : status ? "refused" : "unreachable");

/** Fires "change" when the set has changed, and "saving" when a write starts or ends. */
export class ReviewModel extends EventTarget {
  rows = new Map();
  unsaved = 0;
  /** Why the server cannot be used, while it cannot. */
  trouble = null;
  #queue = Promise.resolve();
  /** The last revision that brought anything but this page's own write. */
  #news = 0;

  static async open(id, signal) {
    const model = new ReviewModel();
    model.path = `/reviews/${encodeURIComponent(id)}`;
    model.#absorb(await call(model.path));
    if (signal.aborted) return model;
    const timer = setInterval(() => document.hidden || model.unsaved || model.catchUp(), POLL_MILLISECONDS);
    signal.addEventListener("abort", () => clearInterval(timer));
    addEventListener("beforeunload", (event) => model.unsaved && event.preventDefault(), { signal });
    return model;
  }

  /** How many rows pass each test. */
  tally(tests) {
    const counts = Object.fromEntries(Object.keys(tests).map((name) => [name, 0]));
    for (const row of this.rows.values()) for (const name in tests) if (tests[name](row)) counts[name] += 1;
    return counts;
  }

  decide(rows, verdict, branch) {
    return this.#write("decisions", { verdict, codes: rows.map(coding), branch: branch && coding(branch) });
  }

  /** The keys of the included codes. */
  members() {
    return new Set([...this.rows].filter(([, row]) => row.verdict === "include").map(([key]) => key));
  }

  /** `seen` is the revision at which the question was put. */
  answer(question, answer, seen) {
    return this.#write("answers", { question, answer, seen });
  }

  async undo() {
    const changes = await this.#write("undo", {});
    if (changes) toast(changes.message);
  }

  rename(title) {
    return this.#write("title", { title });
  }

  comment(text, row) {
    return this.#write("comments", { text, code: row && coding(row) });
  }

  archive(archived) {
    return this.#write("archive", { archived });
  }

  /** Resolves once every write so far has ended. */
  settled() {
    return this.#queue;
  }

  /** Fetch what others have done. */
  async catchUp() {
    const read = async () => this.#absorb(await call(this.path, { query: { since: this.revision } }));
    this.trouble = await this.#inTurn(read).then(() => null, troubleOf);
    this.dispatchEvent(new Event("saving"));
  }

  /** Resolves to the changes if it was saved, else to null. */
  async #write(action, body) {
    const shown = this.revision;
    const send = async () => {
      // The person knows of their own writes that were ahead in the queue, but not of news that came with them.
      const seen = this.#news > shown ? shown : this.revision;
      const changes = await call(`${this.path}/${action}`, { body: { seen, ...body } });
      this.#absorb(changes, 1);
      return changes;
    };
    this.#countUnsaved(+1);
    try {
      this.trouble = null;
      return await this.#inTurn(send);
    } catch (error) {
      if (!error.status || error.status === 401) this.trouble = troubleOf(error);
      toast(action === "undo" ? error.message : `That was not saved. ${error.message}`, "bad");
      return null;
    } finally {
      this.#countUnsaved(-1);
    }
  }

  #inTurn(task) {
    const result = this.#queue.then(task);
    this.#queue = result.catch(() => {});
    return result;
  }

  #countUnsaved(step) {
    this.unsaved += step;
    this.dispatchEvent(new Event("saving"));
  }

  #absorb({ rows, partial, message, ...facts }, ownEntries = 0) {
    if (facts.revision === this.revision) return;
    if (facts.revision !== this.revision + ownEntries) this.#news = facts.revision;
    if (!partial) this.rows.clear();
    for (const row of rows) this.rows.set(keyOf(row), row);
    const rearranged = !partial || facts.answers.length !== this.answers.length;
    Object.assign(this, facts);
    this.dispatchEvent(new CustomEvent("change", { detail: { rearranged } }));
  }
}
