// One box for a question, a text to check or a medication list.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { afterPause, button, empty, notice, working } from "../widgets.js";
import { count } from "../words.js";
import { answerView } from "./answer.js";
import { checkedTextView } from "./checked_text.js";
import { LabelPane } from "./label.js";
import { reviewView } from "./review.js";

const KINDS = {
  question: { label: "Question", noun: "a question", verb: "Ask", route: "ask", view: answerView },
  text: { label: "Text to check", noun: "a text to check", verb: "Check", route: "verify", view: checkedTextView },
  list: { label: "Medication list", noun: "a medication list", verb: "Review", route: "check", view: reviewView },
};
const EXAMPLE = "Ask a question, or paste a text to check, or a medication list with what is known of the patient.";
const MISMATCHES = {
  list: "This looks like a medication list. Only “Medication list” checks its drugs against each other and the patient.",
  text: "This looks like a text. Only “Text to check” checks it sentence by sentence.",
};

/** `id` names an input that the server holds in memory, so that no text reaches the browser's disk. */
export async function drugsPage(signal, id) {
  const { total } = await call("/drugs/documents", { query: { limit: 0 } });
  if (!total) return noLabels();
  const text = h("textarea", {
    rows: 2,
    required: true,
    autofocus: true,
    // A spelling checker may send the text away, and a form's history is kept on disk.
    spellcheck: "false",
    autocomplete: "off",
    placeholder: EXAMPLE,
    "aria-label": "Question, text or medication list",
  });
  const [send, hint] = [h("button.primary", { type: "submit" }), h("small", { role: "status" })];
  const [result, label] = [h(".stack.result"), new LabelPane()];
  const choices = Object.entries(KINDS).map(([kind, { label: words }]) =>
    button("", null, words, () => choose(kind), { "data-kind": kind }),
  );
  let [guessed, chosen, sent] = ["question", null, 0];

  function showKind() {
    const kind = chosen ?? guessed;
    for (const each of choices) each.ariaPressed = each.dataset.kind === kind;
    send.textContent = KINDS[kind].verb;
    hint.textContent = text.value.trim() && !chosen ? `Read as ${KINDS[kind].noun}.` : "";
  }
  function choose(kind) {
    chosen = kind;
    showKind();
    if (result.hasChildNodes() && text.value.trim()) submit();
  }
  const guess = afterPause(async () => {
    const typed = text.value;
    const { kind } = await call("/drugs/kind", { body: { text: typed } }).catch(() => ({ kind: guessed }));
    if (typed === text.value) guessed = kind;
    showKind();
  });

  /** Only the answer to the latest input is ever shown. */
  async function answer(getInput) {
    const turn = ++sent;
    label.clear();
    text.classList.add("sent");
    const done = await working(result, "Reading the labels", async (report) => {
      const input = await getInput();
      if (turn !== sent || signal.aborted) return undefined;
      if (location.hash !== `#/drugs/${input.id}`) history.pushState(null, "", `#/drugs/${input.id}`);
      if (text.value === input.text) guessed = input.guessed;
      showKind();
      const body = { text: input.text };
      return { input, found: await call(`/drugs/${KINDS[input.kind].route}`, { body, report }) };
    });
    if (!done || turn !== sent) return;
    const { input, found } = done;
    const mismatch = input.kind !== input.guessed && MISMATCHES[input.guessed];
    fill(result, mismatch && notice("warn", mismatch), KINDS[input.kind].view(found, label));
  }
  const submit = () => answer(() => call("/drugs/inputs", { body: { text: text.value, kind: chosen } }));

  const asking = h(
    "form.card.stack",
    { onsubmit: (event) => (event.preventDefault(), submit()) },
    text,
    h(".spread", h(".wrap", h(".choice", { role: "group", "aria-label": "Read it as" }, choices), hint), send),
  );
  text.addEventListener("input", ({ inputType }) => {
    if (!text.value.trim() || inputType === "insertFromPaste") chosen = null;
    guess();
  });
  for (const event of ["input", "click"]) text.addEventListener(event, () => text.classList.remove("sent"));
  text.addEventListener("keydown", (event) => {
    const sends = event.ctrlKey || event.metaKey || (text.value.trimEnd().endsWith("?") && !event.shiftKey);
    if (event.key !== "Enter" || event.isComposing || !sends) return;
    event.preventDefault();
    asking.requestSubmit();
  });

  const kept = id && (await call(`/drugs/inputs/${encodeURIComponent(id)}`).catch(() => null));
  if (kept) {
    [text.value, guessed, chosen] = [kept.text, kept.guessed, kept.kind === kept.guessed ? null : kept.kind];
    answer(async () => kept);
  } else if (id) {
    fill(result, notice("plain", "The server no longer holds that text. Enter it again."));
  }
  showKind();
  const lead = h("p.lead", `Everything is checked against the ${count(total, "stored document")}, and quoted.`);
  return h(".drugs", h(".stack", h("header", h("h1", "Drugs"), lead), asking, result), label.element);
}

function noLabels() {
  const how =
    "Fetch some with `clinvouch drugs fetch warfarin metformin`, or add files with `clinvouch drugs import PATH`. Then open this page again.";
  const why = "Answers quote FDA labels that you have stored, and nothing else.";
  return h(".page", h("h1", "Drugs"), empty("page", "No labels are stored yet", why, how));
}
