// The parts that every page uses.

import { fill, h, icon } from "./dom.js";
import { number } from "./words.js";

/** A message, with its `commands` set as code. */
export function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
}

const paragraphs = (content) =>
  content.map((part) => (typeof part === "string" ? h("p", prose(part)) : part));

/** A state is always told by a word and a shape, as well as by its colour. */
export function badge(tone, symbol, text) {
  return h(`span.badge.${tone}`, symbol && icon(symbol), text);
}

export function notice(tone, ...content) {
  return h(
    `.notice.${tone}`,
    { role: tone === "bad" ? "alert" : "status" },
    h("span.disc", icon("alert")),
    paragraphs(content),
  );
}

export function empty(symbol, title, ...content) {
  return h(".empty", icon(symbol), h("h2", title), paragraphs(content));
}

export function field(label, control, hint) {
  return h("label.field", h("span", label), control, hint && h("small", prose(hint)));
}

export function button(spec, symbol, text, onclick, properties = {}) {
  return h(`button${spec}`, { type: "button", onclick, ...properties }, symbol && icon(symbol), text);
}

/** A form that calls `submit` in place of navigating, and cannot be sent again until that ends. */
export function form(spec, submit, ...children) {
  let busy = false;
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    const control = event.target.querySelector("[type=submit]");
    control.ariaDisabled = busy = true;
    try {
      await submit();
    } finally {
      control.ariaDisabled = busy = false;
    }
  }
  return h(`form${spec}`, { onsubmit }, children);
}

/** An error stays until it is dismissed, since it may mean that a decision was not saved. */
export function toast(text, tone = "good") {
  const close = button(".quiet.square", "cross", "", () => element.remove(), { "aria-label": "Dismiss" });
  const element = h(
    `.toast.${tone}`,
    h("span.disc", icon(tone === "good" ? "check" : "alert")),
    h("p", prose(text)),
    close,
  );
  const toasts = document.querySelector("#toasts");
  [...toasts.children].find((other) => other.textContent === element.textContent)?.remove();
  toasts.append(element);
  if (tone === "good") setTimeout(() => element.remove(), 5000);
}

export function dialog(title, ...content) {
  const close = button(".quiet.square", "cross", "", () => element.close(), { "aria-label": "Close" });
  const element = h(
    "dialog",
    { "aria-label": title, onclose: () => element.remove() },
    h("header", h("h2", title), close),
    content,
  );
  document.body.append(element);
  element.showModal();
  return element;
}

/**
 * A dialog that runs `work(report)` when it is confirmed, and closes and calls `done` if that succeeds.
 * Work that stores something cannot be taken back by closing, so only `cancellable` work lets it close.
 */
export function taskDialog({ title, verb, doing, work, done, cancellable }, ...content) {
  const progress = h("div");
  function lock(locked) {
    for (const closer of [cancel, box.querySelector("header button")]) closer.disabled = locked;
  }
  async function submit() {
    lock(!cancellable);
    const result = await working(progress, doing, work);
    lock(false);
    if (result === undefined || (cancellable && !box.open)) return;
    box.close();
    await done?.(result);
  }
  const cancel = button("", null, "Cancel", () => box.close());
  const buttons = h("footer", cancel, h("button.primary", { type: "submit" }, verb));
  const box = dialog(title, form(".stack", submit, content, progress, buttons));
  box.addEventListener("cancel", (event) => cancel.disabled && event.preventDefault());
  return box;
}

/** `work(report)`, with its notices kept on the screen after it has ended. */
export function keepingNotices(work) {
  return (report) => work((event) => (event.notice ? toast(event.notice, "warn") : report(event)));
}

/**
 * Run `work(report)`, showing its progress in `place`, and its error if it fails.
 * Resolves to its result, or to undefined if it failed or if later work has taken over the place.
 */
export async function working(place, doing, work) {
  const bar = h("progress", { "aria-label": doing });
  const [step, notes] = [h("span"), h("div")];
  const panel = h(".working", { role: "status" }, h(".spread", h("strong", `${doing}…`), step), bar, notes);
  fill(place, panel);
  function report({ notice: message, progress, done, total }) {
    if (message) return notes.append(h("p", prose(message)));
    step.textContent = total ? `${progress}: ${number(Math.floor((100 * done) / total))}%` : progress;
    if (total) bar.value = done / total;
    else bar.removeAttribute("value");
  }
  try {
    const result = await work(report);
    if (panel.parentNode !== place) return undefined;
    panel.remove();
    return result;
  } catch (error) {
    panel.replaceWith(notice("bad", error.message));
    return undefined;
  }
}

/** Calls `action` once typing has paused. */
export function afterPause(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 200);
  };
}

/** A row of buttons of which one is pressed. `options` maps each value to its label. */
export function choice(label, options, chosen, choose) {
  const buttons = Object.entries(options).map(([value, text]) => {
    const press = ({ currentTarget }) => {
      for (const other of buttons) other.ariaPressed = other === currentTarget;
      choose(value);
    };
    return button("", null, text, press, { "aria-pressed": value === chosen });
  });
  return h(".choice", { role: "group", "aria-label": label }, buttons);
}
