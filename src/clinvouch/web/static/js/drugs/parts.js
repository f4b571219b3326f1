// What the three kinds of result share. None is ever green: a label's words may be a prohibition.

import { h, icon } from "../dom.js";
import { notice, prose } from "../widgets.js";
import { number } from "../words.js";

export function headline(tone, symbol, title, summary, points = []) {
  return h(
    `section.action.${tone}`,
    h("span.disc", icon(symbol)),
    h("div", h("h2", title), points.length && h("ul", points.map((each) => h("li", each))), summary && h("p", prose(summary))),
  );
}

/** Makes the quotes of one result. Pressing one shows it in its label. */
export class Quotes {
  #label;
  #shown;

  constructor(label) {
    this.#label = label;
  }

  /** A claim that is its own quote need not be read twice. */
  make(evidence, claimText) {
    const source = [evidence.title, evidence.section, evidence.date].filter(Boolean).join(" · ");
    const context = !evidence.quote.startsWith(evidence.context) && h("small", `Under “${evidence.context}”`);
    const element = h(
      "button.quote",
      { type: "button", title: "Show it in the document", onclick: () => press() },
      evidence.quote !== claimText && h("span.words", context, evidence.quote),
      h("small", icon("page"), source, evidence.old && " · may be out of date"),
    );
    element.show = () => {
      if (this.#shown) this.#shown.ariaPressed = false;
      (this.#shown = element).ariaPressed = true;
      return this.#label.show(evidence);
    };
    const press = () => element.show().then(() => this.#label.element.scrollIntoView({ block: "nearest" }));
    return element;
  }
}

export function showFirstQuote(element) {
  element?.querySelector(".quote")?.show();
}

export function missingLabels(missing) {
  return missing.map(({ name, near, command }) => {
    const unused = near.length ? ` Not used in its place: ${near.join("; ")}.` : "";
    return notice("warn", `No label is stored for ${name}.${unused} To get one, run \`${command}\`.`);
  });
}

export function footnotes({ notices, disclaimer, bound }) {
  return h("footer.stack.tight", [...notices, bound && boundText(bound), disclaimer].filter(Boolean).map((text) => h("small", prose(text))));
}

function boundText({ risk, confidence, statements, data }) {
  const share = (value) => `${Number((value * 100).toPrecision(3))}%`;
  return `At ${share(confidence)} confidence, at most ${share(risk)} of false or unstated statements are shown as matching the label, judging by ${number(statements)} such statements (${data}).`;
}
