// The Versions tab: what was signed, and how two versions differ.

import { call } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { systemLabel } from "../session.js";
import { badge, button, empty, field, working } from "../widgets.js";
import { capital, count, moment, number } from "../words.js";
import { downloadDialog, versionSelect } from "./actions.js";

export function versionsTab(model) {
  const place = h("div");
  let shown, compared;
  function show() {
    if (shown === model.versions.length) return compared?.refresh();
    shown = model.versions.length;
    compared = shown ? comparison(model) : undefined;
    const cards = model.versions.toReversed().map((version) => versionCard(model, version));
    fill(
      place,
      shown
        ? h(".versions", h(".stack", cards), compared.element)
        : empty(
            "page",
            "Nothing is published yet",
            "Publishing signs the included codes as a version that never changes.",
          ),
    );
  }
  model.addEventListener("change", show);
  show();
  return place;
}

function versionCard(model, version) {
  const releases = Object.entries(version.releases).map(([system, name]) =>
    h("div", `${systemLabel(system)} ${name}`),
  );
  const facts = {
    "Signed by": version.reviewer,
    When: moment(version.time),
    Codes: number(version.size),
    Releases: releases.length ? releases : "None installed for its systems",
    Note: version.note,
    Intent: version.answers.length && version.answers.map(({ text, answer }) => h("div", text, " ", h("strong", capital(answer)))),
    Canonical: h("code", `${version.url}|${version.number}`),
    FHIR: h(
      "code",
      `${location.origin}/fhir/ValueSet/${version.id}/$expand?valueSetVersion=${version.number}`,
    ),
  };
  return h(
    "article.card.stack",
    h(
      "header.spread",
      h("h2", `Version ${version.number}`),
      button("", "download", "Download", () => downloadDialog(model, version.number)),
    ),
    h(
      "dl",
      Object.entries(facts).map(([term, value]) => value && [h("dt", term), h("dd", value)]),
    ),
  );
}

function comparison(model) {
  const latest = model.versions.length;
  const [before, after] = (latest > 1 ? [latest - 1, latest] : [latest, "draft"]).map((at) =>
    versionSelect(model, at),
  );
  const result = h(".stack");
  async function compare() {
    const query = { before: before.value, after: after.value };
    const diff = await working(result, "Comparing", () => call(`${model.path}/diff`, { query }));
    if (!diff) return;
    const totals = [
      badge("good", "plus", `${number(diff.added.length)} added`),
      badge("bad", "dash", `${number(diff.removed.length)} removed`),
      badge("plain", null, `${number(diff.kept)} kept`),
    ];
    fill(
      result,
      h(".wrap", totals),
      rewordings(...[before, after].map(({ value }) => model.versions[value - 1] ?? model.header)),
      diff.groups.length ? diff.groups.map(changes) : h("p.muted", "They have the same codes."),
    );
  }
  compare();
  const element = h(
    "section.card.stack",
    { onchange: compare },
    h("h2", "Compare"),
    h(".pair", field("From", before), field("To", after)),
    result,
  );
  return { element, refresh: () => [before.value, after.value].includes("draft") && compare() };
}

function rewordings(before, after) {
  const changed = ["title", "scope"].filter((name) => before[name] !== after[name]);
  return changed.map((name) => h("p", h("strong", `${capital(name)}: `), `“${before[name]}” became “${after[name]}”`));
}

function changes({ system, parent, added, removed, kept }) {
  const title = parent ? `${parent.code} ${parent.display}` : systemLabel(system);
  return h(
    "section.changes",
    h("h3", title, kept && h("span.muted", ` · ${count(kept, "code")} kept`)),
    h(
      "ul",
      added.map((code) => changeLine(code, "Added")),
      removed.map((code) => changeLine(code, "Removed")),
    ),
  );
}

export function changeLine({ code, display }, change) {
  const [tone, symbol] = change === "Added" ? ["good", "plus"] : ["bad", "dash"];
  const mark = h(`span.disc.${tone}`, { role: "img", "aria-label": change }, icon(symbol));
  return h("li", mark, h("span.code", code), display);
}
