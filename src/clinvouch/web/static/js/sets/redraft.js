// Renaming a set, and drafting it again. A new draft changes nothing until its preview is accepted.

import { call } from "../api.js";
import { h } from "../dom.js";
import { badge, button, field, notice, taskDialog, toast } from "../widgets.js";
import { count, number } from "../words.js";
import { ideaFields, twinNotice } from "./idea.js";
import { changeLine } from "./versions.js";

const CODES_SHOWN = 200;

export async function renameDialog(model, title = model.header.title) {
  const input = h("input", { value: title, required: true, autofocus: true, maxlength: 1000 });
  const others = (await call("/reviews")).filter(({ id }) => id !== model.id);
  taskDialog(
    { title: "Rename", verb: "Rename", doing: "Renaming", work: () => model.rename(input.value) },
    field("Title", input, "The codes stay as they are, and so does the set's id."),
    twinNotice(input, others),
  );
}

export function draftAgainDialog(model) {
  const idea = ideaFields({ ...model.header, title: model.drafted_as });
  const work = (report) => call(`${model.path}/preview`, { body: idea.read(), report });
  const done = (preview) => previewDialog(model, preview, idea.read().title);
  taskDialog(
    { title: "Draft again", verb: "Preview", doing: "Drafting", work, done, cancellable: true },
    h(
      "p",
      "Every decision and answer holds. Once a set has been imported or signed, codes that a new draft finds wait for review.",
    ),
    field("Title", idea.title, "This is what is searched for. To change only the set's name, use Rename."),
    idea.details,
  );
}

function previewDialog(model, { id, changes: { added, removed, kept, pending } }, title) {
  const work = () => call(`${model.path}/accept`, { body: { preview: id } });
  function done() {
    toast("The new draft is in place. Undo brings the earlier one back.");
    return model.catchUp();
  }
  function onlyRename() {
    box.close();
    return renameDialog(model, title);
  }
  const lines = [...removed.map((code) => [code, "Removed"]), ...added.map((code) => [code, "Added"])];
  const box = taskDialog(
    { title: "What the new draft would change", verb: "Replace the draft", doing: "Saving", work, done },
    h(
      ".wrap",
      badge("good", "plus", `${number(added.length)} added`),
      badge("bad", "dash", `${number(removed.length)} removed`),
      badge("plain", null, `${number(kept)} kept`),
      badge("warn", "question", `${number(pending)} to review`),
    ),
    removed.length > kept &&
      title !== model.drafted_as &&
      notice("warn", "Most of the set would go. Did you mean to change its name?", button("", null, "Only rename", onlyRename)),
    h(
      ".changes.matches",
      h("ul", lines.slice(0, CODES_SHOWN).map(([code, change]) => changeLine(code, change))),
      lines.length > CODES_SHOWN && h("p.muted", `And ${count(lines.length - CODES_SHOWN, "more code")}.`),
    ),
  );
}
