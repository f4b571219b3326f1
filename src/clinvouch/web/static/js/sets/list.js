// The first page: start a set, or open one.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { refresh, server } from "../session.js";
import { badge, button, empty, field, form, taskDialog, toast, working } from "../widgets.js";
import { count, moment, number } from "../words.js";
import { ideaFields } from "./idea.js";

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
  return h(".page.stack.loose", h("header.spread", heading, importing), draftCard(started), list);
}

function draftCard(started) {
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
    h("details", h("summary", "Scope and code systems", h("small", basis)), h(".stack", idea.details)),
    progress,
  );
}

function importDialog(started) {
  const file = h("input", { type: "file", required: true });
  const systems = Object.entries(server.systems).map(([value, label]) => h("option", { value }, label));
  const system = h("select", h("option", { value: "" }, "As the file says"), systems);
  function work(report) {
    const [body] = file.files;
    return call("/reviews/import", { query: { name: body.name, system: system.value }, body, report });
  }
  taskDialog(
    { title: "Import and audit", verb: "Import", doing: "Auditing", work, done: started },
    h("p", "Every member is kept. Suspect members, and codes that may be missing, are marked for review."),
    field("File", file, "CSV, Excel, FHIR, VSAC, ATLAS or JSON Lines, up to 16 MiB."),
    field("Code system", system, "For a list that does not name its own."),
  );
}

function showSets(place, summaries) {
  const [active, archived] = [false, true].map((state) =>
    summaries.filter((each) => each.archived === state),
  );
  fill(
    place,
    active.length
      ? [h("h2", "In this workspace"), setTable(active)]
      : empty(
          "page",
          "No value sets yet",
          "Type a title above. The first draft takes about a minute, as it indexes ICD-10-CM; later ones take a moment.",
        ),
    archived.length && h("details", h("summary", `Archived (${archived.length})`), setTable(archived)),
  );
}

function setTable(summaries) {
  const row = (set) =>
    h(
      "tr",
      h("td", h("a.title", { href: `#/sets/${set.id}` }, set.title), h("small.code", set.id)),
      h("td", h(".wrap", standing(set))),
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

function standing({ version, changed, conflicts }) {
  return [
    version ? badge("good", "check", `Version ${version}`) : badge("plain", null, "Draft"),
    changed && badge("warn", null, "Changed since"),
    conflicts && badge("bad", "alert", count(conflicts, "conflict")),
  ];
}
