// A medication list: what was read, and what the labels say against it.

import { h } from "../dom.js";
import { badge, notice } from "../widgets.js";
import { capital, count } from "../words.js";
import { footnotes, headline, Quotes, showFirstQuote } from "./parts.js";

const KINDS = {
  interaction: "Interaction",
  condition: "Condition",
  population: "Patient group",
  allergy: "Allergy",
  dose: "Dose",
  duplicate: "Duplicate",
};

export function reviewView(review, label) {
  const quotes = new Quotes(label);
  const [serious, cautions] = ["serious", "caution"].map((severity) =>
    review.findings.filter((finding) => finding.severity === severity),
  );
  function list(findings, tone, symbol) {
    const card = ({ kind, text, evidence }) =>
      h(
        "li.card.stack.tight.finding",
        h("p.statement", badge(tone, symbol, KINDS[kind]), " ", text),
        evidence.map((each) => quotes.make(each)),
      );
    return h("ol.stack.tight", findings.map(card));
  }
  const seriousList = list(serious, "bad", "cross");
  showFirstQuote(seriousList);
  const commands = review.missing.map(({ command }) => command.replace("clinvouch drugs fetch ", ""));
  return [
    overview(review, serious, cautions),
    review.unread.map(({ text, reason }) => notice("warn", h("p", h("b", `Not read: “${text}”. `), reason))),
    h("section.card.stack", { "aria-label": "What was read" }, patient(review.patient), table(review, serious, cautions)),
    serious.length && h("section.stack.tight", { "aria-label": "Serious findings" }, seriousList),
    cautions.length &&
      h("details.cautions", h("summary", count(cautions.length, "caution")), list(cautions, "warn", "alert")),
    review.silent_pairs &&
      h("p.muted", `No restriction was found for ${count(review.silent_pairs, "pair")} of drugs.`),
    commands.length && notice("plain", `To get the missing labels, run \`clinvouch drugs fetch ${commands.join(" ")}\`.`),
    footnotes(review),
  ];
}

function overview({ summary, medications, unread }, serious, cautions) {
  const points = serious.map(({ text }) => text);
  if (points.length) return headline("bad", "cross", count(points.length, "serious finding"), summary, points);
  if (!medications.length) return headline("plain", "dash", "Nothing could be checked", summary);
  const tone = cautions.length || unread.length ? "warn" : "plain";
  return headline(tone, "alert", "Nothing serious was found", `${summary} That does not show that the list is safe.`);
}

function patient(read) {
  const age = read.age !== null && (read.age < 2 ? count(Math.round(read.age * 12), "month") : `${read.age} years`);
  const person = [age, read.sex, read.weight && `${read.weight} kg`, read.pregnancy, read.breastfeeding && "breastfeeding"];
  const rows = {
    Patient: person.filter(Boolean).join(", ") || "Nothing is known",
    Kidneys: read.kidneys,
    Liver: read.liver,
    Allergies: read.allergies.join("; "),
    Conditions: read.conditions.join("; "),
    Family: read.family.join("; "),
    "Ruled out": read.ruled_out.join("; "),
  };
  return h("dl", Object.entries(rows).map(([name, value]) => value && [h("dt", name), h("dd", value)]));
}

function table({ medications }, serious, cautions) {
  function row({ written, name, ingredients, dose, route, stopped, remark }) {
    const own = (findings) =>
      !stopped && findings.filter(({ drugs }) => drugs.some((drug) => drug === name || ingredients.includes(drug))).length;
    return h(
      `tr${stopped ? ".stopped" : ""}`,
      h("td", h("b", capital(name)), h("small", written)),
      h("td", [dose, route !== "oral" && route].filter(Boolean).join(", "), remark && h("small", remark)),
      h(
        "td",
        h(
          ".wrap",
          own(serious) && badge("bad", "cross", `${own(serious)} serious`),
          own(cautions) && badge("warn", "alert", count(own(cautions), "caution")),
        ),
      ),
    );
  }
  const header = h("tr", ["Medication", "Read as", "Findings"].map((title) => h("th", { scope: "col" }, title)));
  return medications.length && h("table.medications", h("thead", header), h("tbody", medications.map(row)));
}
