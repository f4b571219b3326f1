// The fields that say what to draft.

import { fill, h } from "../dom.js";
import { server } from "../session.js";
import { field, notice } from "../widgets.js";

export function ideaFields({ title = "", scope = "", systems = [] } = {}) {
  const titleInput = h("input", {
    value: title,
    required: true,
    autofocus: true,
    maxlength: 1000,
    placeholder: "Heart failure",
    "aria-label": "Title",
  });
  const scopeInput = h(
    "textarea",
    { rows: 2, maxlength: 20000, placeholder: "Exclude rheumatic heart failure." },
    scope,
  );
  const boxes = Object.keys(server.systems).map((uri) =>
    h("input", { type: "checkbox", value: uri, checked: systems.includes(uri) }),
  );
  const systemsField = h(
    "fieldset.field",
    h("legend", "Code systems"),
    h(
      ".wrap",
      boxes.map((box) => h("label.check", box, server.systems[box.value])),
    ),
    h("small", "With none ticked, all are searched."),
  );
  return {
    title: titleInput,
    details: [
      field("Scope", scopeInput, "What to include and what to leave out, in your own words."),
      systemsField,
    ],
    read: () => ({
      title: titleInput.value,
      scope: scopeInput.value,
      systems: boxes.filter((box) => box.checked).map((box) => box.value),
    }),
  };
}

/** Speaks up while `input` holds the title of one of these sets. */
export function twinNotice(input, summaries) {
  const place = h("div");
  const plain = (title) => title.trim().replaceAll(/\s+/g, " ").toLowerCase();
  function check() {
    const twin = summaries.find(({ title }) => plain(title) === plain(input.value));
    const link = twin && h("a.button", { href: `#/sets/${twin.id}` }, "Open it");
    fill(place, twin && notice("warn", `A set called “${twin.title}” exists already.`, link));
  }
  input.addEventListener("input", check);
  check();
  return place;
}
