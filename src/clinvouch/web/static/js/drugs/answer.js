// The answer to a question: each part with its quotes.

import { h } from "../dom.js";
import { badge } from "../widgets.js";
import { capital } from "../words.js";
import { footnotes, headline, missingLabels, Quotes, showFirstQuote } from "./parts.js";

const ACTIONS = {
  full: ["quoted", "page", "The label answers this"],
  partial: ["warn", "alert", "The label answers this in part, or with a caution"],
  conflict: ["bad", "cross", "This goes against the label"],
  abstain: ["plain", "dash", "No answer was found in the label"],
};
const STATUSES = {
  certified: ["quoted", "page", "From the label"],
  "condition-limited": ["warn", "alert", "With a condition"],
  conflicting: ["bad", "cross", "Against the label"],
  omitted: ["plain", "dash", "Not found in the label"],
};

export function answerView(answer, label) {
  const quotes = new Quotes(label);
  const card = ({ text, status, reason, evidence, checked }) =>
    h(
      "li.card.stack.tight.claim",
      h(".wrap", checked ? badge(...STATUSES[status]) : badge("plain", "dash", "Not checked")),
      h("p.statement", capital(text)),
      h("p.muted", reason),
      status === "omitted" && evidence.length && h("h3", "The nearest passages, which do not settle it"),
      evidence.map((each) => quotes.make(each, text)),
    );
  const claims = h("ol.stack", answer.claims.map(card));
  const warnings = answer.warnings.map((each) => quotes.make(each));
  showFirstQuote(claims);
  return [
    h("blockquote", { "aria-label": "The question" }, answer.text),
    headline(...ACTIONS[answer.action], answer.summary),
    missingLabels(answer.missing),
    claims,
    warnings.length &&
      h("section.card.stack.tight", h(".wrap", badge("bad", "alert", "Warnings that bear on this")), warnings),
    footnotes(answer),
  ];
}
