// The History tab: every entry, newest first, and comments on the whole set.

import { call } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { systemLabel } from "../session.js";
import { button, form } from "../widgets.js";
import { count, moment } from "../words.js";

const PAGE = 100;
const VERBS = { include: "included", exclude: "excluded", undecided: "marked for review" };
const ACTIONS = {
  draft: ["page", (entry) => `drafted “${entry.title}”`],
  import: ["upload", (entry) => `imported “${entry.title}” from a file`],
  selection: ["page", () => "submitted a selection from the pool"],
  decide: ["person", verdicts],
  sheet: ["upload", (entry) => `applied a sheet that ${verdicts(entry)}`],
  answer: ["question", (entry) => `answered ${entry.answer} about ${count(size(entry), "code")}`],
  rename: ["page", () => "renamed the set"],
  undo: ["undo", (entry) => `undid entry ${entry.undoes}${entry.codes.length ? `, which ${verdicts(entry)}` : ""}`],
  comment: ["comment", (entry) => `commented on ${entry.codes[0] ?? "the set"}`],
  publish: ["check", () => "signed and published a version"],
  archive: ["dash", () => "archived the set"],
  restore: ["plus", () => "restored the set"],
};

export async function historyTab(model) {
  const list = h("ol.history");
  const older = button("", null, "Show older entries", () => load(entries));
  let entries = [];
  async function load(newer) {
    entries = [
      ...newer,
      ...(await call(`${model.path}/history`, { query: { limit: PAGE, before: newer.at(-1)?.revision } })),
    ];
    fill(list, entries.map(line));
    older.hidden = entries.at(-1).revision === 1;
  }
  model.addEventListener("change", () => load([]));
  await load([]);

  const text = h("input", {
    required: true,
    maxlength: 10000,
    placeholder: "Comment on the whole set",
    "aria-label": "Comment",
  });
  const submit = async () => (await model.comment(text.value)) && (text.value = "");
  const commenting = form(".joined", submit, text, h("button", { type: "submit" }, "Comment"));
  return h(".versions.reversed", h(".card.stack", commenting, list, older), provenance(model.header));
}

function provenance({ promise, provenance: json }) {
  const facts = (value) =>
    Object.entries(value ?? {}).map(([name, part]) =>
      part?.constructor === Object
        ? facts(part)
        : part !== "" && [h("dt", systemLabel(name).replaceAll("_", " ")), h("dd", String(part))],
    );
  return h(
    "section.card.stack",
    h("h2", "How the proposal was made"),
    promise && h("p", promise),
    json && h("dl.plain", facts(JSON.parse(json))),
  );
}

function line(entry) {
  const [symbol, describe] = ACTIONS[entry.action];
  return h(
    "li",
    h(`span.disc.${entry.action === "publish" ? "good" : "plain"}`, icon(symbol)),
    h(
      "div",
      h("p", h("strong", entry.reviewer), " ", describe(entry)),
      entry.scope && h("p.muted", `Scope: ${entry.scope}`),
      entry.note && h("blockquote", entry.note),
    ),
    h("small", `${entry.revision} · ${moment(entry.time)}`),
  );
}

const size = (entry) => Object.values(entry.verdicts).reduce((sum, part) => sum + part, 0);

function verdicts({ verdicts: counts, codes }) {
  const parts = Object.entries(counts);
  const total = size({ verdicts: counts });
  if (total === 1) return `${VERBS[parts[0][0]]} ${codes[0]}`;
  const summary = parts.map(([verdict, part]) => `${VERBS[verdict]} ${count(part, "code")}`).join(" and ");
  return `${summary}: ${codes.join(", ")}${total > codes.length ? "…" : ""}`;
}
