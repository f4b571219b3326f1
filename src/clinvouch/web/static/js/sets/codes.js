// The Codes tab: views, the tree, the details of its current line, and the keys.

import { fill, h } from "../dom.js";
import { button, empty, notice } from "../widgets.js";
import { count, number } from "../words.js";
import { addDialog } from "./adding.js";
import { Details } from "./details.js";
import { keyOf } from "./model.js";
import { familyOf, largestFamilies, outline, urgencyOf } from "./outline.js";
import { QuestionCard } from "./questions.js";
import { VIEWS } from "./states.js";
import { Tree } from "./tree.js";

const LABELS = {
  shortlist: "Shortlist",
  conflicts: "Conflicts",
  overruled: "Reversed",
  suspect: "Suspect",
  pending: "To review",
  included: "Included",
  excluded: "Excluded",
};
/** These views are offered only while they hold a code. */
const OCCASIONAL = ["conflicts", "overruled", "suspect"];
const KEY_HINTS = [
  ["↑ ↓", "move"],
  ["← →", "fold"],
  ["I", "include"],
  ["E", "exclude"],
  ["R", "to review"],
  ["N", "next doubt"],
  ["Q", "question"],
  ["U", "undo"],
  ["C", "comment"],
  ["A", "add"],
  ["/", "filter"],
];
const PAGE_LINES = 12;

export async function codesTab(model, signal) {
  const asking = new QuestionCard(model, () => tree.element.focus());
  await asking.refresh();
  asking.element.autofocus = Boolean(asking.question);
  const details = new Details(model, () => tree.element.focus());
  const tree = new Tree(model, (node) => details.show(node, node && tree.rowsOf(node)));
  const filter = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter the codes",
    oninput: () => regroup(),
  });
  const [views, banners, nothing] = [
    h(".choice", { role: "group", "aria-label": "View" }),
    h(".stack.tight"),
    h(".nothing"),
  ];
  const gist = h(".gist");
  let view = "shortlist";
  // Each listed row keeps the place that it had when first listed, so nothing moves from under the cursor.
  let urgencies = new Map();

  function list({ afresh }) {
    if (afresh) urgencies = new Map();
    const [before, words] = [urgencies.size, filter.value.toLowerCase().split(/\s+/).filter(Boolean)];
    const matches = (row) => words.every((word) => searchText(row).includes(word));
    for (const [key, row] of model.rows) {
      if (!urgencies.has(key) && VIEWS[view](row) && matches(row)) urgencies.set(key, urgencyOf(row));
    }
    const entries = () => [...urgencies].map(([key, urgency]) => ({ row: model.rows.get(key), urgency }));
    tree.show(afresh || urgencies.size > before ? outline(entries()) : undefined);
    fill(nothing, !urgencies.size && emptyView(view, words.length > 0));
    showCounts();
  }

  function regroup(chosen = view) {
    view = chosen;
    list({ afresh: true });
    tree.go(0);
  }

  function showCounts() {
    const counts = model.tally(VIEWS);
    const choose = (name) => () => {
      regroup(name);
      tree.element.focus();
    };
    const offered = Object.keys(VIEWS).filter(
      (name) => !OCCASIONAL.includes(name) || counts[name] || view === name,
    );
    fill(
      views,
      offered.map((name) =>
        button("", null, [LABELS[name], " ", h("b", number(counts[name]))], choose(name), {
          "aria-pressed": name === view,
        }),
      ),
    );
    fill(
      gist,
      counts.included && [h("h3", "Included so far"), largestFamilies(model.rows.values()).map(familyButton)],
    );
    const disagreement = `Reviewers disagree about ${count(counts.conflicts, "code")}. Both decisions are kept: decide again to settle it.`;
    const reversal = `Another reviewer has reversed your verdict on ${count(counts.overruled, "code")}. Decide again, to agree or to insist.`;
    const reading = [...(model.answers.length ? ["Before any answer:"] : []), ...model.header.reading];
    fill(
      banners,
      counts.conflicts &&
        notice("bad", disagreement, button("", null, "Show conflicts", choose("conflicts"))),
      counts.overruled && notice("warn", reversal, button("", null, "Show them", choose("overruled"))),
      model.header.reading.length &&
        h("ul.reading", { "aria-label": "How the request was read" }, reading.map((line) => h("li", line))),
      model.header.notices.length && notice("plain", model.header.notices.join(" ")),
    );
  }

  function familyButton(family) {
    const { code, display, size } = family;
    const belongs = (row) => keyOf(familyOf(row)) === keyOf(family);
    function show() {
      regroup("included");
      tree.go(tree.lines.findIndex((node) => tree.rowsOf(node).some(belongs)));
      tree.element.focus();
    }
    return button(
      ".quiet",
      null,
      [h("span.code", code), h("span.display", display), h("b", number(size))],
      show,
      { title: display },
    );
  }

  const add = () => addDialog(model).addEventListener("close", () => tree.element.focus());
  listenForKeys(signal, tree, {
    u: () => model.undo(),
    q: () => asking.element.focus(),
    a: add,
    c: () => details.focusComment(),
    "/": () => filter.select(),
  });
  model.addEventListener("change", ({ detail }) => list({ afresh: detail.rearranged }));
  list({ afresh: true });

  const tools = h(
    ".wrap",
    filter,
    button("", "plus", "Add codes", add),
    button("", "undo", "Undo", () => model.undo()),
  );
  const hints = h(
    "footer.keys",
    KEY_HINTS.map(([key, action]) => h("span", h("kbd", key), action)),
  );
  return h(
    ".codes",
    h(".stack.banners", banners, asking.element),
    h(".spread.toolbar", views, tools),
    h(".card.flush.listing", nothing, gist, tree.element, hints),
    details.element,
  );
}

/** Codes are often typed without their dot. */
const searchText = ({ code, display }) => `${code} ${code.replaceAll(".", "")} ${display}`.toLowerCase();

function listenForKeys(signal, tree, always) {
  const decide = (verdict, whole) => () => {
    const node = tree.current;
    tree.model.decide(tree.rowsOf(node), verdict, whole && node.children ? node : undefined);
    tree.advance();
  };
  const onLine = {
    ArrowDown: () => tree.move(1),
    ArrowUp: () => tree.move(-1),
    PageDown: () => tree.move(PAGE_LINES),
    PageUp: () => tree.move(-PAGE_LINES),
    Home: () => tree.go(0),
    End: () => tree.go(Infinity),
    ArrowRight: () => tree.setOpen(true),
    ArrowLeft: () => tree.setOpen(false),
    n: () => tree.nextPending(),
    i: decide("include"),
    e: decide("exclude"),
    r: decide("undecided"),
    I: decide("include", true),
    E: decide("exclude", true),
  };
  function onkeydown(event) {
    if (event.target.closest("input, textarea, select")) {
      const leaves = event.key === "Escape" || (event.key === "Enter" && event.target.type === "search");
      if (!leaves || event.target.closest("dialog")) return;
      // Escape would otherwise empty the filter, and with it change the line that the next key decides.
      event.preventDefault();
      tree.element.focus();
      return;
    }
    if (event.altKey || document.querySelector("dialog")) return;
    // Caps Lock must not turn a decision about the listed codes into one about the whole branch.
    const letter = event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
    const key = event.key.length === 1 ? letter : event.key;
    const action =
      event.ctrlKey || event.metaKey
        ? key === "z" && always.u
        : (always[key] ?? (tree.current && onLine[key]));
    if (!action) return;
    event.preventDefault();
    action();
  }
  addEventListener("keydown", onkeydown, { signal });
}

function emptyView(view, filtered) {
  if (filtered)
    return empty("question", "No code here matches", "Try other words, another view, or Add codes.");
  if (view === "pending" || OCCASIONAL.includes(view))
    return empty("check", "Nothing is left here", "Read through the included codes, then publish.");
  return empty("page", "No codes in this view", "Use Add codes, or draft again with other words.");
}
