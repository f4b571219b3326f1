// The card that puts one question at a time. Its keys work while it has the focus.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { badge, button, dialog } from "../widgets.js";
import { count, number } from "../words.js";
import { VIEWS } from "./states.js";

const REPLIES = { y: "Yes", n: "No", s: "Some" };
const CODES_LISTED = 1000;
const WORDS_WORTH_DROPPING = 3;

export class QuestionCard {
  element = h("section.card.question", {
    "aria-label": "Question",
    tabindex: 0,
    hidden: true,
    onkeydown: (event) => this.#onKey(event),
  });
  #guidance = { questions: [] };
  #passed = new Set();
  /** From an answer until the next question shows. A key pressed meanwhile would answer one unread. */
  #busy = false;
  #effect = "";

  /** `leave()` moves the focus to the codes. */
  constructor(model, leave) {
    Object.assign(this, { model, leave });
    model.addEventListener("change", () => this.#busy || model.unsaved > 1 || this.refresh());
  }

  get question() {
    return this.#guidance.questions.find(({ id }) => !this.#passed.has(id));
  }

  async refresh() {
    const guidance = await call(`${this.model.path}/questions`);
    if (guidance.revision < this.#guidance.revision) return;
    this.#guidance = guidance;
    this.#show();
  }

  async #answer(answer) {
    const { question, model } = this;
    if (this.#busy || !question || (answer === "some" && question.codes.length === 1)) return;
    this.element.ariaBusy = this.#busy = true;
    const before = model.members();
    try {
      const saved = await model.answer(question.id, answer, this.#guidance.revision);
      if (!saved) await model.catchUp();
      const after = model.members();
      const [added, removed] = [after.difference(before).size, before.difference(after).size];
      this.#effect = saved ? `Your last answer added ${number(added)} and removed ${number(removed)}.` : "";
      await this.refresh();
    } finally {
      this.element.ariaBusy = this.#busy = false;
    }
  }

  #pass() {
    this.#passed.add(this.question?.id);
    if (!this.question) this.#passed.clear();
    this.#show();
  }

  #onKey(event) {
    const key = event.key.toLowerCase();
    const actions = { p: () => this.#pass(), l: () => this.#list(), arrowdown: this.leave, escape: this.leave };
    const action = REPLIES[key] ? () => this.#answer(REPLIES[key].toLowerCase()) : actions[key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) action();
  }

  #list() {
    const { text, codes } = this.question;
    const more = codes.length > CODES_LISTED && h("p.muted", `And ${number(codes.length - CODES_LISTED)} more.`);
    dialog(text, h(".changes.matches", h("ul", codes.slice(0, CODES_LISTED).map(codeLine)), more));
  }

  #show() {
    const { question, element } = this;
    const hadFocus = element.contains(document.activeElement);
    element.hidden = !question;
    if (!question) return hadFocus && this.leave();
    const { text, codes, examples, records } = question;
    const isGroup = codes.length > 1;
    const unmarked = !this.model.tally({ pending: VIEWS.pending }).pending && ", though no code is marked for review";
    const key = (letter, label, action) =>
      button("", null, [h("kbd", { "aria-hidden": true }, letter.toUpperCase()), label], action);
    const replies = Object.entries(REPLIES)
      .filter(([letter]) => isGroup || letter !== "s")
      .map(([letter, label]) => key(letter, label, () => this.#answer(label.toLowerCase())));
    fill(
      element,
      h(
        ".stack.tight.asked",
        h("h3", `Question ${this.model.answers.length + 1}`),
        h(
          ".wrap",
          { "aria-live": "polite" },
          h("h2", text),
          isGroup && button(".quiet", null, badge("plain", null, count(codes.length, "code")), () => this.#list(), { title: "List them (L)" }),
          records !== null && badge("plain", null, count(records, "record")),
        ),
        isGroup && h("ul.examples", abridged(examples).map(codeLine)),
      ),
      h(
        ".stack.tight.replies",
        h(".wrap", replies, key("p", "Pass", () => this.#pass())),
        h("p", { role: "status" }, h("strong", errorsLeft(this.#guidance.expected_errors)), unmarked),
        h("small", this.#effect),
      ),
    );
    if (hadFocus) element.focus();
  }
}

const codeLine = ({ code, display, short = display }) => h("li", { title: display }, h("span.code", code), " ", short);

/** Long displays differ at their ends. So only the first example has the words with which all of them begin. */
function abridged(examples) {
  const displays = examples.map(({ display }) => display.split(" "));
  const shared = displays[0].findIndex((word, at) => displays.some((words) => words[at] !== word || at === words.length - 1));
  if (shared < WORDS_WORTH_DROPPING) return examples;
  return examples.map((each, at) => (at ? { ...each, short: `… ${displays[at].slice(shared).join(" ")}` } : each));
}

function errorsLeft(expected) {
  return expected < 1 ? "Less than one error expected" : `About ${count(Math.round(expected), "error")} expected`;
}
