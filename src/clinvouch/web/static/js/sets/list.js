// The first page: start a set, or open one.

import { call, IMPORT_FIELDS } from "../api.js";
import { fill, h } from "../dom.js";
import { refresh, server } from "../session.js";
import { badge, button, empty, field, form, keepingNotices, taskDialog, toast, working } from "../widgets.js";
import { count, moment, number } from "../words.js";
import { ideaFields, twinNotice } from "./idea.js";

const ORDERS = {
  "Last changed": (a, b) => b.time.localeCompare(a.time),
  Title: (a, b) => a.title.localeCompare(b.title),
  "Most to review": (a, b) => b.pending - a.pending,
  Largest: (a, b) => b.included - a.included,
};

export async function setsPage(signal) {
  const [summaries] = await Promise.all([call("/reviews"), refresh()]);
  const list = h("section.stack");
  showSets(list, summaries);

  async function started({ ids }) {
    if (ids.length === 1 && !signal.aborted) location.hash = `#/sets/${ids[0]}`;
    else {
      toast(`Ready to review: ${ids.join(", ")}.`);
      showSets(list, await call("/reviews"));
    }
  }
  const heading = h(
    "div",
    h("h1", "Value sets"),
    h("p.lead", "Draft one from its title, review the codes, and sign a version."),
  );
  const importing = button("", "upload", "Import and audit", () => importDialog(started));
  return h(".page.stack.loose", h("header.spread", heading, importing), draftCard(started, summaries), list);
}

function draftCard(started, summaries) {
  const [idea, progress] = [ideaFields(), h("div")];
  async function submit() {
    const body = idea.read();
    const result = await working(progress, `Drafting “${body.title}”`, (report) =>
      call("/reviews", { body, report }),
    );
    if (result) await started(result);
  }
  const library = server.library_sets
    ? `${count(server.library_sets, "set")} in the library`
    : "an empty library";
  const basis = `Drafts use ${library} and ${server.llm ?? "no LLM"}.`;
  return form(
    ".card.stack.draft",
    submit,
    h("h2", "What should the set cover?"),
    h(".joined", idea.title, h("button.primary", { type: "submit" }, "Draft")),
    twinNotice(idea.title, summaries),
    h("details", h("summary", "Scope and code systems", h("small", basis)), h(".stack", idea.details)),
    progress,
  );
}

function importDialog(started) {
  const file = h("input", { type: "file", required: true });
  const systems = Object.entries(server.systems).map(([value, label]) => h("option", { value }, label));
  const system = h("select", h("option", { value: "" }, "As the file says"), systems);
  const [column, category, subcodes] = [h("input"), h("input"), h("input", { type: "checkbox" })];
  const work = keepingNotices((report) => {
    const [body] = file.files;
    const layout = { column: column.value, category: category.value, subcodes: subcodes.checked };
    return call("/reviews/import", { query: { name: body.name, system: system.value, ...layout }, body, report });
  });
  taskDialog(
    { title: "Import and audit", verb: "Import", doing: "Auditing", work, done: started },
    h("p", "Every member is kept. Suspect members, and codes that may be missing, are marked for review."),
    field("File", file, "CSV, Excel, FHIR, VSAC, ATLAS or JSON Lines, up to 16 MiB."),
    field(IMPORT_FIELDS.system, system, "For a list that does not name its own."),
    h(
      "details",
      h("summary", "For a table whose header is unclear"),
      h(
        ".stack",
        field(IMPORT_FIELDS.column, column, "Its header."),
        field(IMPORT_FIELDS.category, category, "The header of the column that divides it into sets, or none."),
        h("label.check", subcodes, `${IMPORT_FIELDS.subcodes}, so that I50 means I50*`),
      ),
    ),
  );
}

function showSets(place, summaries) {
  if (!summaries.length) return fill(place, empty("page", "No value sets yet", "Type a title above, or import a file."));
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search the sets" });
  const order = h(
    "select",
    { "aria-label": "Sort by" },
    Object.keys(ORDERS).map((name) => h("option", name)),
  );
  const tables = h(".stack");
  function show() {
    const words = search.value.toLowerCase().split(/\s+/);
    const matches = (set) => words.every((word) => `${set.title} ${set.id} ${set.reviewer}`.toLowerCase().includes(word));
    const found = summaries.filter(matches).sort(ORDERS[order.value]);
    const [active, archived] = [false, true].map((state) => found.filter((set) => set.archived === state));
    fill(
      tables,
      active.length && setTable(active),
      archived.length &&
        h("details", { open: !active.length }, h("summary", `Archived (${archived.length})`), setTable(archived)),
      !found.length && empty("question", "No set matches", "Try other words."),
    );
  }
  show();
  return fill(place, h(".spread", h("h2", "In this workspace"), h(".wrap.finder", { oninput: show }, search, order)), tables);
}

function setTable(summaries) {
  const row = (set) =>
    h(
      "tr",
      h("td", h("a.title", { href: `#/sets/${set.id}` }, set.title), h("small.code", set.id)),
      h("td", h(".wrap", badges(set))),
      h("td.figure", number(set.included)),
      h("td.figure.roomy", number(set.pending)),
      h("td.roomy", set.reviewer, h("small", moment(set.time))),
    );
  const head = h(
    "tr",
    h("th", "Set"),
    h("th", "Status"),
    h("th.figure", "Included"),
    h("th.figure.roomy", "To review"),
    h("th.roomy", "Last change"),
  );
  return h(".card.flush", h("table.sets", h("thead", head), h("tbody", summaries.map(row))));
}

function badges({ version, changed, conflicts, overruled }) {
  const reversed = Object.hasOwn(overruled, server.reviewer) && overruled[server.reviewer];
  return [
    version ? badge("good", "check", `Version ${version}`) : badge("plain", null, "Draft"),
    changed && badge("warn", null, "Changed since"),
    conflicts && badge("bad", "alert", count(conflicts, "conflict")),
    reversed && badge("warn", "alert", `${number(reversed)} of your verdicts reversed`),
  ];
}
