// Searching for codes that the draft did not list.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { systemLabel } from "../session.js";
import { afterPause, badge, button, dialog, working } from "../widgets.js";
import { keyOf } from "./model.js";

export function addDialog(model) {
  const text = h("input", {
    type: "search",
    autofocus: true,
    maxlength: 1000,
    placeholder: "A code, a name or an abbreviation",
    "aria-label": "Search for codes",
    oninput: afterPause(search),
  });
  const results = h(
    ".matches",
    h("p.muted", "Searches the installed releases and the library, by wording and by meaning."),
  );

  async function search() {
    const query = { text: text.value.trim(), limit: 40 };
    if (!query.text) return;
    const matches = await working(results, "Searching", (report) => call("/codes", { query, report }));
    if (matches)
      fill(
        results,
        matches.length ? h("ul", matches.map(line)) : h("p.muted", "Nothing matches. Try other words."),
      );
  }

  function line(match) {
    const added = () => badge("good", "check", "Included");
    const add = async () =>
      (await model.decide([match], "include")) && (action.replaceWith(added()), text.focus());
    const action =
      model.rows.get(keyOf(match))?.verdict === "include"
        ? added()
        : button("", "plus", "Add", add, { "aria-label": `Add ${match.code}` });
    const facts = [systemLabel(match.system), match.standing !== "valid" && match.standing]
      .filter(Boolean)
      .join(", ");
    return h("li", h("span.code", match.code), h("span", match.display, h("small", facts)), action);
  }
  return dialog("Add codes", h(".stack", text, results));
}
