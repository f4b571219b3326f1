// Publishing, downloading and applying a sheet.

import { call, download } from "../api.js";
import { h } from "../dom.js";
import { nameInput, server, setReviewer } from "../session.js";
import { button, dialog, field, keepingNotices, notice, taskDialog, toast, working } from "../widgets.js";
import { count, some } from "../words.js";
import { VIEWS } from "./states.js";

export async function publishDialog(model) {
  // The signature covers the set as the person last saw it, and their own writes that are still under way.
  await model.settled();
  const [seen, next] = [model.revision, model.versions.length + 1];
  const { included, pending, conflicts } = model.tally(VIEWS);
  if (model.archived) return toast("This set is archived. Restore it first, under More actions.", "bad");
  if (conflicts)
    return toast(
      `Settle the ${count(conflicts, "conflict")} first: decide each of those codes again.`,
      "bad",
    );
  const [name, note] = [nameInput(), h("textarea", { rows: 2, maxlength: 10000 })];
  const accept = h("input", { type: "checkbox", required: true });
  async function work() {
    if (!server.signed_in) await setReviewer(name.value);
    return call(`${model.path}/versions`, {
      body: { seen, note: note.value, accept_pending: accept.checked },
    });
  }
  function done({ number }) {
    toast(
      number < next
        ? `Nothing has changed since version ${number}.`
        : `Version ${number} is published, and in the library.`,
    );
    location.hash = `#/sets/${model.id}/versions`;
    return model.catchUp();
  }
  const codesIn = (view) => [...model.rows.values()].filter(view).map(({ code }) => code);
  const [suspects, disputed] = [VIEWS.suspect, (row) => row.overruled.length].map(codesIn);
  const terms = `${count(pending, "code")} still to review. Publish anyway: undecided codes stay out, and suspect members stay in.`;
  return taskDialog(
    { title: `Publish version ${next}`, verb: "Sign and publish", doing: "Publishing", work, done },
    h(
      "p",
      "You are signing ",
      h("strong", count(included, "code")),
      ` as “${model.header.title}”. A version never changes. It joins the library, and other systems can use it over FHIR.`,
    ),
    suspects.length && notice("bad", `Suspect, and about to be signed: ${some(suspects)}.`),
    disputed.length && notice("warn", `One reviewer has reversed another's verdict on ${some(disputed)}.`),
    pending && notice("warn", h("label.check", accept, terms)),
    field("Reviewer", name),
    field("Note", note, "Optional: what changed, and why."),
  );
}

export function downloadDialog(model, at = model.versions.at(-1)?.number ?? "draft") {
  const progress = h("div");
  const which = versionSelect(model, at);
  const fetchAs = (format) => () =>
    working(progress, "Preparing", () => download(`${model.path}/export`, { format, at: which.value }));
  const formats = Object.entries(server.formats).map(([format, label]) =>
    button("", "download", label, fetchAs(format)),
  );
  dialog("Download", h(".stack", field("Version", which), h(".formats", formats), progress));
}

export function versionSelect(model, chosen) {
  const options = [
    ["draft", "Current draft, not signed"],
    ...model.versions.map(({ number }) => [number, `Version ${number}`]).reverse(),
  ];
  return h(
    "select",
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

export function sheetDialog(model) {
  const file = h("input", { type: "file", required: true });
  const work = keepingNotices((report) =>
    call(`${model.path}/sheet`, { query: { name: file.files[0].name }, body: file.files[0], report }),
  );
  function done({ decisions, comments }) {
    toast(`Recorded ${count(decisions, "decision")} and ${count(comments, "comment")}.`);
    return model.catchUp();
  }
  taskDialog(
    { title: "Apply a review sheet", verb: "Apply", doing: "Applying", work, done },
    h(
      "p",
      `Download the draft as an Excel review sheet, edit it, and bring it back here. What was changed on it is recorded under ${server.reviewer}. To remove a code, mark it exclude; deleting its row changes nothing.`,
    ),
    field("Edited sheet", file),
  );
}
