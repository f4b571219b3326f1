// The tree of codes. Only the lines in sight are in the page, so its size does not matter.

import { fill, h, icon } from "../dom.js";
import { button } from "../widgets.js";
import { count, number, percent } from "../words.js";
import { visibleLines } from "./outline.js";
import { stateOf } from "./states.js";

const LINE_PIXELS = 38;
const SPARE_LINES = 8;

export class Tree {
  lines = [];
  #nodes = [];
  #closed = new Set();
  #at = 0;

  /** `onselect(node)` is called when the current line changes, or what it shows does. */
  constructor(model, onselect) {
    Object.assign(this, { model, onselect });
    this.sheet = h(".sheet", { style: { "--line": `${LINE_PIXELS}px` } });
    const properties = {
      role: "tree",
      "aria-label": "Codes",
      tabindex: 0,
      autofocus: true,
      onscroll: () => this.#paint(),
    };
    this.element = h(".tree", properties, this.sheet);
    new ResizeObserver(() => this.#paint()).observe(this.element);
  }

  get current() {
    return this.lines[this.#at];
  }

  rowsOf(node) {
    return node.keys.map((key) => this.model.rows.get(key));
  }

  /** Show these nodes, or the same again, staying on the current line if it is still there. */
  show(nodes = this.#nodes) {
    const id = this.current?.id;
    this.#nodes = nodes;
    this.lines = visibleLines(nodes, this.#closed);
    const [before, found] = [this.#at, this.lines.findIndex((node) => node.id === id)];
    this.#at = found >= 0 ? found : Math.max(Math.min(before, this.lines.length - 1), 0);
    this.sheet.style.height = `${this.lines.length * LINE_PIXELS}px`;
    if (found >= 0) this.element.scrollTop += (found - before) * LINE_PIXELS;
    this.#paint();
    this.onselect(this.current);
  }

  go(index) {
    this.#at = Math.max(Math.min(index, this.lines.length - 1), 0);
    const { element } = this;
    const top = this.#at * LINE_PIXELS;
    element.scrollTop = Math.min(Math.max(element.scrollTop, top + LINE_PIXELS - element.clientHeight), top);
    this.#paint();
    this.onselect(this.current);
  }

  move(lines) {
    this.go(this.#at + lines);
  }

  /** Go to the next line after the current one's own children, if there is one. */
  advance() {
    const next = this.lines.findIndex((node, index) => index > this.#at && node.depth <= this.current.depth);
    if (!this.current.children) this.move(1);
    else if (next >= 0) this.go(next);
  }

  /** Go to the next line that hides or is a code to review, round from the top if need be. */
  nextPending() {
    const wanted = (node) =>
      (!node.children || this.#closed.has(node.id)) && this.rowsOf(node).some((row) => row.pending);
    const after = this.lines.findIndex((node, index) => index > this.#at && wanted(node));
    const found = after >= 0 ? after : this.lines.findIndex(wanted);
    if (found >= 0) this.go(found);
  }

  /** Open or close the current branch. Where that is not to be done, step in or out. */
  setOpen(open) {
    const node = this.current;
    if (node.children && this.#closed.has(node.id) === open) this.#toggle(node);
    else if (open && node.children) this.move(1);
    else if (!open && node.parent) this.go(this.lines.indexOf(node.parent));
  }

  #toggle(node) {
    if (!this.#closed.delete(node.id)) this.#closed.add(node.id);
    this.show();
  }

  #paint() {
    const first = Math.max(Math.floor(this.element.scrollTop / LINE_PIXELS) - SPARE_LINES, 0);
    const inSight = this.lines.slice(
      first,
      first + Math.ceil(this.element.clientHeight / LINE_PIXELS) + 2 * SPARE_LINES,
    );
    fill(
      this.sheet,
      inSight.map((node, offset) => this.#line(node, first + offset)),
    );
    this.element.setAttribute("aria-activedescendant", `line-${this.#at}`);
  }

  #line(node, index) {
    const rows = this.rowsOf(node);
    const properties = {
      id: `line-${index}`,
      role: "treeitem",
      "aria-level": node.depth + 1,
      "aria-selected": index === this.#at,
      "aria-expanded": node.children && !this.#closed.has(node.id),
      style: { top: `${index * LINE_PIXELS}px`, "--depth": node.depth },
      // The keys belong to the tree, so a button that is clicked must not take the focus.
      onmousedown: (event) => event.preventDefault(),
      onclick: () => {
        this.element.focus();
        this.go(this.lines.indexOf(node));
      },
    };
    const [mark, facts] = node.children ? this.#branchParts(node, rows) : leafParts(rows[0]);
    const kind = node.children ? "branch" : rows[0].verdict;
    const name = [h("span.code", node.code), h("span.display", { title: node.display }, node.display)];
    return h(
      `.line.${kind}`,
      properties,
      mark,
      name,
      h("span.facts", facts),
      this.#verdictButtons(node, rows),
    );
  }

  #branchParts(node, rows) {
    const toggle = button(".quiet.toggle", "caret", "", () => this.#toggle(node), {
      tabindex: -1,
      "aria-label": "Open or close",
    });
    const pending = rows.filter((row) => row.pending).length;
    const included = rows.filter((row) => row.verdict === "include").length;
    return [
      toggle,
      [
        pending && h("span.tag.warn", `${number(pending)} to review`),
        h("span.share", `${number(included)} of ${number(rows.length)} in`),
      ],
    ];
  }

  #verdictButtons(node, rows) {
    const subject = node.children ? `the ${count(rows.length, "code")} listed under ${node.code}` : node.code;
    const verdictButton = (verdict, symbol, verb) =>
      button(`.${verdict}`, symbol, "", () => this.model.decide(rows, verdict), {
        tabindex: -1,
        title: `${verb} ${subject}`,
        "aria-label": `${verb} ${subject}`,
        "aria-pressed": rows.every((row) => row.verdict === verdict && !row.pending),
      });
    return h(
      "span.verdicts",
      verdictButton("include", "check", "Include"),
      verdictButton("exclude", "cross", "Exclude"),
    );
  }
}

function leafParts(row) {
  const { tone, symbol, label } = stateOf(row);
  const decider = row.decisions.findLast(({ action }) => action === "decide" || action === "sheet");
  const hint = (name, text) => h("span.hint", { role: "img", title: text, "aria-label": text }, icon(name));
  const facts = [
    row.conflict && h("span.tag.bad", "conflict"),
    row.pending && row.verdict === "include" && h("span.tag.warn", "suspect"),
    row.overruled.length && h("span.tag.warn", "reversed"),
    row.standing !== "valid" && h("span.tag", row.standing),
    row.source === "answer" && h("span.tag", "answered"),
    row.source === "inference" && !row.pending && h("span.tag.inferred", "inferred"),
    row.comments.length && hint("comment", count(row.comments.length, "comment")),
    decider && hint("person", `Decided by ${decider.reviewer}`),
    row.probability !== null &&
      h("span.chance", h("span.meter", { style: { "--share": row.probability } }), percent(row.probability)),
  ];
  return [h(`span.disc.${tone}`, { role: "img", title: label, "aria-label": label }, icon(symbol)), facts];
}
