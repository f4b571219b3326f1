// A checked text, shown as itself and marked sentence by sentence.

import { h, icon } from "../dom.js";
import { badge } from "../widgets.js";
import { count } from "../words.js";
import { footnotes, headline, missingLabels, Quotes, showFirstQuote } from "./parts.js";

// The worst first.
const VERDICTS = {
  conflicting: { tone: "bad", symbol: "cross", words: "Against the label" },
  "condition-limited": { tone: "warn", symbol: "alert", words: "Only with a condition" },
  omitted: { tone: "plain", symbol: "question", words: "Not found in the label" },
  certified: { tone: "quoted", symbol: "page", words: "Matches the label" },
  unchecked: { tone: "plain", symbol: "dash", words: "Not checked" },
};
const ORDER = Object.keys(VERDICTS);
const verdictOf = (claim) => (claim.checked ? claim.status : "unchecked");

export function checkedTextView(answer, label) {
  const quotes = new Quotes(label);
  const sentences = grouped(answer.claims).map((group) => sentence(group, quotes));
  function open(chosen) {
    for (const each of sentences) each.mark.ariaExpanded = each === chosen;
    showFirstQuote(chosen?.detail);
  }
  for (const each of sentences) {
    const toggle = () => open(each.mark.ariaExpanded === "true" ? undefined : each);
    each.mark.onclick = toggle;
    each.mark.onkeydown = (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), toggle());
  }

  // Offsets count code points, and JavaScript's strings do not.
  const characters = Array.from(answer.text);
  const slice = (from, to) => characters.slice(from, to).join("");
  const body = sentences.map(({ start, end, mark, detail }, at) => {
    mark.append(slice(start, end));
    return [slice(sentences[at - 1]?.end ?? 0, start), mark, detail];
  });

  const counts = ORDER.map((verdict) => {
    const own = sentences.filter((each) => each.verdict === verdict);
    const { tone, symbol, words } = VERDICTS[verdict];
    function next() {
      const chosen = own[(own.findIndex((each) => each.mark.ariaExpanded === "true") + 1) % own.length];
      open(chosen);
      chosen.detail.scrollIntoView({ block: "nearest" });
    }
    const properties = { type: "button", title: "Show the next one", onclick: next };
    return own.length && h(`button.count.${tone}`, properties, icon(symbol), h("b", `${own.length}`), words);
  });
  const first = (verdict) => sentences.find((each) => each.verdict === verdict);
  open(first("conflicting") ?? first("condition-limited"));
  return [
    overview(sentences, answer),
    h(".wrap", { role: "group", "aria-label": "Counts" }, counts),
    missingLabels(answer.missing),
    h("article.card.marked", { "aria-label": "The checked text" }, body, slice(sentences.at(-1)?.end ?? 0)),
    footnotes(answer),
  ];
}

/** Claims that share any of the text, as the items of one sentence do, are marked together. */
function grouped(claims) {
  const groups = [];
  for (const claim of claims.toSorted((a, b) => a.start - b.start)) {
    const last = groups.at(-1);
    if (last && claim.start < last.end) {
      last.end = Math.max(last.end, claim.end);
      last.claims.push(claim);
    } else {
      groups.push({ start: claim.start, end: claim.end, claims: [claim] });
    }
  }
  return groups;
}

function sentence({ start, end, claims }, quotes) {
  const worstFirst = claims.toSorted((a, b) => ORDER.indexOf(verdictOf(a)) - ORDER.indexOf(verdictOf(b)));
  const verdict = verdictOf(worstFirst[0]);
  const { tone, symbol, words } = VERDICTS[verdict];
  const properties = { role: "button", tabindex: 0, title: words, "aria-expanded": false };
  const mark = h(`span.sentence.${tone}.${verdict}`, properties, verdict !== "unchecked" && icon(symbol));
  const parts = worstFirst.map((claim) => {
    const own = VERDICTS[verdictOf(claim)];
    return h(
      ".stack.tight",
      h(".wrap", badge(own.tone, own.symbol, own.words), claims.length > 1 && h("small", claim.text)),
      h("p", claim.reason),
      claim.evidence.map((each) => quotes.make(each)),
    );
  });
  return { start, end, verdict, mark, detail: h(`.detail.stack.${tone}.${verdict}`, parts) };
}

function overview(sentences, { summary }) {
  const checked = sentences.filter((each) => each.verdict !== "unchecked");
  const having = (verdict) => checked.filter((each) => each.verdict === verdict).length;
  const [errors, shown] = [having("conflicting"), having("certified")];
  const all = count(checked.length, "statement");
  if (errors) return headline("bad", "cross", `${errors} of ${all} ${errors === 1 ? "goes" : "go"} against the label`);
  if (!checked.length) return headline("plain", "dash", "Nothing could be checked", summary);
  const title = `${shown} of ${all} ${shown === 1 ? "matches" : "match"} the label`;
  if (shown === checked.length) return headline("quoted", "page", title);
  return headline("warn", "alert", title, "The others may be true or false. Do not rely on them unchecked.");
}
