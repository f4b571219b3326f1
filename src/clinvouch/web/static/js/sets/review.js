// The page of one set: its heading and actions, above one of three tabs.

import { fill, h, icon } from "../dom.js";
import { badge, button } from "../widgets.js";
import { number } from "../words.js";
import { downloadDialog, publishDialog, sheetDialog } from "./actions.js";
import { codesTab } from "./codes.js";
import { historyTab } from "./history.js";
import { ReviewModel } from "./model.js";
import { draftAgainDialog, renameDialog } from "./redraft.js";
import { VIEWS } from "./states.js";
import { versionsTab } from "./versions.js";

const TABS = {
  codes: ["Codes", codesTab],
  versions: ["Versions", versionsTab],
  history: ["History", historyTab],
};

const SAVING = {
  saved: ["check", "Saved"],
  saving: ["more", "Saving"],
  unreachable: ["alert", "Server unreachable"],
  refused: ["alert", "The server cannot read this set"],
  signedOut: ["alert", "Your token is no longer accepted"],
};

export async function reviewPage(signal, id, named) {
  const tab = Object.hasOwn(TABS, named) ? named : "codes";
  const model = await ReviewModel.open(id, signal);
  const [heading, progress, saving] = [h(".heading"), h(".left"), h("span.saving", { role: "status" })];

  function showFacts() {
    const { title, scope } = model.header;
    const latest = model.versions.at(-1);
    const state = latest
      ? badge("good", "check", `Version ${latest.number} published`)
      : badge("plain", null, "Draft, not signed");
    const { shortlist, pending, included, later } = model.tally({
      ...VIEWS,
      later: (row) => row.decisions.some(({ revision }) => revision > latest?.revision),
    });
    const reworded = latest?.title !== title || latest.scope !== scope;
    const edited = latest && (later || reworded || included !== latest.size) && badge("warn", null, "Edited since");
    fill(
      heading,
      h(".wrap", h("h1", title), state, edited, model.archived && badge("warn", null, "Archived")),
      scope && h("p.muted", { title: scope }, scope),
    );
    const share = h("span.meter", { style: { "--share": shortlist ? 1 - pending / shortlist : 1 } });
    fill(progress, share, pending ? `${number(pending)} left to review` : "No codes marked for review");
  }
  function showSaving() {
    const state = model.unsaved ? "saving" : (model.trouble ?? "saved");
    if (saving.dataset.state === state) return;
    saving.dataset.state = state;
    const signIn = state === "signedOut" && button(".quiet", null, "Sign in again", () => location.reload());
    const [symbol, text] = SAVING[state];
    fill(saving, icon(symbol), h("span", text), signIn).classList.toggle("bad", symbol === "alert");
  }
  model.addEventListener("change", showFacts);
  model.addEventListener("saving", showSaving);
  showFacts();
  showSaving();

  const links = Object.entries(TABS).map(([name, [label]]) =>
    h("a", { href: `#/sets/${model.id}/${name}`, "aria-current": name === tab ? "page" : null }, label),
  );
  return h(
    `.review.on-${tab}`,
    h("header.spread", heading, actions(model)),
    h(
      ".spread.ruled",
      h("nav.tabs", { "aria-label": "This set" }, links),
      h(".wrap.status", progress, saving),
    ),
    await TABS[tab][1](model, signal),
  );
}

function actions(model) {
  const archive = button(".quiet", null, "", () => model.archive(!model.archived));
  const menu = h(
    ".menu",
    {
      id: "more",
      popover: "auto",
      onbeforetoggle: () => (archive.textContent = model.archived ? "Restore from the archive" : "Archive"),
      onclick: () => menu.hidePopover(),
    },
    button(".quiet", null, "Rename", () => renameDialog(model)),
    button(".quiet", null, "Draft again", () => draftAgainDialog(model)),
    button(".quiet", null, "Apply a review sheet", () => sheetDialog(model)),
    archive,
  );
  return h(
    ".wrap",
    button(".square", "more", "", undefined, { popovertarget: "more", "aria-label": "More actions" }),
    menu,
    button("", "download", "Download", () => downloadDialog(model)),
    button(".primary", null, "Publish", () => publishDialog(model)),
  );
}
