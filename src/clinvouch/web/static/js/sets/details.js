// The panel about the current code or branch.

import { fill, h } from "../dom.js";
import { systemLabel } from "../session.js";
import { badge, button, form } from "../widgets.js";
import { count, moment, number, percent } from "../words.js";
import { keyOf } from "./model.js";
import { stateOf, verdictState } from "./states.js";

const STANDINGS = {
  valid: "Valid in the current release",
  "not billable": "Not billable: records use the codes below it",
  retired: "Retired: only older records have it",
  unchecked: "Unchecked: no installed release holds it",
};
const NOT_DECIDED = {
  proposal: "No person has decided yet.",
  answer: "An answer about its group settles it, unless a person decides otherwise.",
  inference: "No person has decided yet. This is only proposed, and undoing the answers takes it back.",
};
const HOW = { decide: "", sheet: " on a sheet", import: " on importing", publish: " on signing" };

export class Details {
  #facts = h(".stack");
  #text = h("input", {
    maxlength: 10000,
    required: true,
    placeholder: "Add a comment",
    "aria-label": "Comment",
  });
  #unsent = new Map();
  #row;
  #key;

  /** `done()` is called when a comment has been saved. */
  constructor(model, done) {
    this.model = model;
    const submit = async () => {
      const key = this.#key;
      if (!(await model.comment(this.#text.value, this.#row))) return;
      this.#unsent.delete(key);
      if (this.#key === key) this.#text.value = "";
      done();
    };
    this.commenting = form(".joined", submit, this.#text, h("button", { type: "submit" }, "Comment"));
    this.#text.addEventListener("input", () => this.#unsent.set(this.#key, this.#text.value));
    this.element = h("aside.card.flush.details", { "aria-label": "Details" }, this.#facts, this.commenting);
  }

  show(node, rows) {
    const row = node && !node.children ? rows[0] : undefined;
    const key = row && keyOf(row);
    if (key !== this.#key) this.#text.value = this.#unsent.get(key) ?? "";
    [this.#row, this.#key] = [row, key];
    this.commenting.hidden = !row;
    if (!node) return fill(this.#facts, h("p.muted", "Choose a code to see why it is here."));
    const state = row && stateOf(row);
    const name = h("div", h("small", systemLabel(node.system)), h("h2.code", node.code));
    const heading = h(
      "header.spread",
      name,
      state ? badge(state.tone, state.symbol, state.label) : badge("plain", null, "Branch"),
    );
    return fill(
      this.#facts,
      heading,
      h("p.name", node.display),
      row ? this.#aboutCode(row) : this.#aboutBranch(node, rows),
    );
  }

  focusComment() {
    this.#text.focus();
  }

  #buttons(rows, labels, branch) {
    const decide = (verdict) => () => this.model.decide(rows, verdict, branch);
    return h(
      ".pair",
      button("", "check", labels[0], decide("include")),
      button("", "cross", labels[1], decide("exclude")),
    );
  }

  #aboutCode(row) {
    const { promise } = this.model.header;
    const chance =
      row.probability !== null &&
      h(
        "p.chance",
        { title: promise },
        h("span.meter", { style: { "--share": row.probability } }),
        `${percent(row.probability)} likely to belong`,
      );
    return [
      this.#buttons([row], ["Include", "Exclude"]),
      section("Why it is here", chance, h("p", row.reason)),
      section(
        row.conflict ? "These decisions conflict" : "Decision",
        row.decisions.map((decision) => decisionLine(decision)),
        row.overruled.map((decision) => h(".muted", decisionLine(decision, " (reversed)"))),
        !row.decisions.length && h("p.muted", NOT_DECIDED[row.source]),
      ),
      row.comments.length &&
        section(
          "Comments",
          row.comments.map(({ text, reviewer, time }) =>
            h("blockquote", h("p", text), h("small", `${reviewer}, ${moment(time)}`)),
          ),
        ),
      section(
        "In the terminology",
        h("p", STANDINGS[row.standing]),
        row.path.map(({ code, display }) => h("p.muted", h("span.code", code), " ", display)),
      ),
    ];
  }

  #aboutBranch(node, rows) {
    const tallies = Object.entries(Object.groupBy(rows, (row) => stateOf(row).label)).map(([label, some]) => {
      const { tone, symbol } = stateOf(some[0]);
      return badge(tone, symbol, `${label}: ${number(some.length)}`);
    });
    return [
      section(
        `The ${count(rows.length, "code")} listed here`,
        h(".wrap", tallies),
        this.#buttons(rows, ["Include these", "Exclude these"]),
      ),
      section(
        "The whole branch",
        h("p", `${node.code} and every code below it in the release, listed here or not.`),
        this.#buttons(rows, ["Include all", "Exclude all"], node),
        h("small", "Keys: Shift+I and Shift+E. One Undo takes it back."),
      ),
    ];
  }
}

function section(title, ...content) {
  return h("section.stack.tight", h("h3", title), content);
}

function decisionLine({ verdict, reviewer, time, action }, remark = "") {
  return h(
    "p",
    h("strong", verdictState(verdict).label),
    ` by ${reviewer}${HOW[action]}${remark}`,
    h("small", moment(time)),
  );
}
