// Asking about a drug, or checking a text.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { choice, empty, form, working } from "../widgets.js";
import { count } from "../words.js";
import { answerView } from "./answer.js";
import { LabelPane } from "./label.js";

const MODES = {
  ask: { label: "Ask a question", verb: "Ask", example: "Can warfarin be taken during pregnancy?" },
  verify: {
    label: "Check a text",
    verb: "Check",
    example: "Paste a note, a leaflet or an assistant's answer. Each statement is checked.",
  },
};

export async function drugsPage() {
  const { total } = await call("/drugs/documents", { query: { limit: 0 } });
  if (!total) {
    const how =
      "Fetch some with `clinvouch drugs fetch warfarin metformin`, or add files with `clinvouch drugs import PATH`. Then open this page again.";
    return h(
      ".page",
      h("h1", "Drugs"),
      empty(
        "page",
        "No labels are stored yet",
        "Answers quote FDA labels that you have stored, and nothing else.",
        how,
      ),
    );
  }
  const text = h("textarea", { rows: 2, required: true, autofocus: true, "aria-label": "Question or text" });
  const [send, result, label] = [h("button.primary", { type: "submit" }), h(".stack"), new LabelPane()];
  let mode;
  function setMode(name) {
    mode = name;
    [send.textContent, text.placeholder] = [MODES[name].verb, MODES[name].example];
  }
  async function submit() {
    label.clear();
    const answer = await working(result, "Reading the labels", (report) =>
      call(`/drugs/${mode}`, { body: { text: text.value }, report }),
    );
    if (answer) fill(result, answerView(answer, label));
  }
  setMode("ask");
  const modes = choice(
    "What to do",
    Object.fromEntries(Object.entries(MODES).map(([name, { label: words }]) => [name, words])),
    mode,
    setMode,
  );
  const asking = form(".card.stack", submit, text, h(".spread", modes, send));
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || mode !== "ask") return;
    event.preventDefault();
    asking.requestSubmit();
  });
  const heading = h(
    "header",
    h("h1", "Drugs"),
    h("p.lead", `Each claim is checked against the ${count(total, "stored document")}, and quoted.`),
  );
  return h(".drugs", h(".stack", heading, asking, result), label.element);
}
