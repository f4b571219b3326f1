// An answer: its action, and each claim with its status and quotes.

import { h, icon } from "../dom.js";
import { badge, notice, prose } from "../widgets.js";
import { capital, number } from "../words.js";

const ACTIONS = {
  full: ["good", "check", "Full support"],
  partial: ["warn", "alert", "Partial support"],
  conflict: ["bad", "cross", "Conflict"],
  abstain: ["plain", "dash", "No answer"],
};
const STATUSES = {
  certified: ["good", "check", "Certified"],
  "condition-limited": ["warn", "alert", "Condition-limited"],
  conflicting: ["bad", "cross", "Conflicting"],
  omitted: ["plain", "dash", "Omitted"],
};

export function answerView(answer, label) {
  const quotes = [];
  function quote(evidence, claimText) {
    const source = [evidence.title, evidence.section, evidence.date].filter(Boolean).join(" · ");
    const show = () => {
      for (const other of quotes) other.element.ariaPressed = other.element === element;
      return label.show(evidence);
    };
    const onclick = () => show().then(() => label.element.scrollIntoView({ block: "nearest" }));
    // A claim that is its own quote need not be read twice.
    const words =
      evidence.quote !== claimText &&
      h(
        "span.words",
        !evidence.quote.startsWith(evidence.context) && h("small", `Under “${evidence.context}”`),
        evidence.quote,
      );
    const element = h(
      "button.quote",
      { onclick, title: "Show it in the document" },
      words,
      h("small", icon("page"), source, evidence.old && " · may be out of date"),
    );
    quotes.push({ element, show });
    return element;
  }
  const claimCard = ({ text, status, reason, evidence, checked }) =>
    h(
      "li.card.stack.tight.claim",
      h(".wrap", badge(...STATUSES[status]), !checked && badge("plain", null, "Not checked")),
      // Read alone, a claim that the label contradicts would look like the answer.
      h("p.statement", status === "certified" ? capital(text) : [h("span.muted", "Claim: "), `“${text}”`]),
      h("p.muted", reason),
      status === "omitted" && evidence.length && h("h3", "Nearest passages, which do not establish it"),
      evidence.map((each) => quote(each, text)),
    );
  const [tone, symbol, title] = ACTIONS[answer.action];
  const view = [
    h(
      `section.action.${tone}`,
      h("span.disc", icon(symbol)),
      h("div", h("h2", title), h("p", prose(answer.summary))),
    ),
    answer.missing.map(({ name, near, command }) =>
      notice(
        "warn",
        `No label is stored for ${name}. Run \`${command}\`.${near.length ? ` Similar names, which were not used: ${near.join(", ")}.` : ""}`,
      ),
    ),
    h("ol.stack", answer.claims.map(claimCard)),
    answer.warnings.length &&
      h(
        "section.card.stack.tight",
        h(".wrap", badge("bad", "alert", "Warnings that bear on this")),
        answer.warnings.map((each) => quote(each)),
      ),
    answer.notices.map((text) => notice("plain", text)),
    h("small", answer.disclaimer, answer.bound && boundText(answer.bound)),
  ];
  quotes[0]?.show();
  return view;
}

function boundText({ risk, confidence, statements, data }) {
  const share = (value) => `${Number((value * 100).toPrecision(3))}%`;
  return ` At ${share(confidence)} confidence, at most ${share(risk)} of false or unstated statements are certified, judging by ${number(statements)} such statements (${data}).`;
}
