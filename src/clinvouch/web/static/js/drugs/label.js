// A document, with one quote highlighted.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { badge, empty, working } from "../widgets.js";

export class LabelPane {
  element = h("aside.card.flush.label", { "aria-label": "Document" });
  #documents = new Map();

  constructor() {
    this.clear();
  }

  clear() {
    this.#documents.clear();
    fill(
      this.element,
      empty(
        "page",
        "The label appears here",
        "Each quote is highlighted in its own section, so you can read what surrounds it.",
      ),
    );
  }

  async show({ document: id, start, end, old }) {
    const source = await working(
      this.element,
      "Opening the document",
      async () => this.#documents.get(id) ?? call("/drugs/document", { query: { id } }),
    );
    if (!source) return;
    this.#documents.set(id, source);
    // Offsets count code points, and JavaScript's strings do not.
    const characters = Array.from(source.text);
    const slice = (from, to) => characters.slice(from, Math.max(from, to)).join("");
    const sections = source.sections.map((section) => {
      const [from, to] = [Math.max(start, section.start), Math.min(end, section.end)];
      const text =
        from < to
          ? [slice(section.start, from), h("mark", slice(from, to)), slice(to, section.end)]
          : slice(section.start, section.end);
      return h("section", h("h3", section.title), h("p", text));
    });
    const facts = [source.version && `Version ${source.version}`, source.date, id]
      .filter(Boolean)
      .join(" · ");
    const body = h(".text", { tabindex: 0 }, sections);
    fill(
      this.element,
      h(
        "header",
        h(".wrap", h("h2", source.title), old && badge("warn", "alert", "May be out of date")),
        h("small", facts),
      ),
      body,
    );
    body.scrollTop = (body.querySelector("mark")?.offsetTop ?? 0) - body.clientHeight / 3;
  }
}
