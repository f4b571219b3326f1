// Shows the page that the address names.

import { Refusal } from "./api.js";
import { fill, h } from "./dom.js";
import { drugsPage } from "./drugs/page.js";
import { patientsPage } from "./patients/page.js";
import { connect } from "./session.js";
import { setsPage } from "./sets/list.js";
import { reviewPage } from "./sets/review.js";
import { empty, toast } from "./widgets.js";

const main = document.querySelector("main");
const PAGES = {
  sets: (signal, id, tab) => (id ? reviewPage(signal, id, tab) : setsPage(signal)),
  patients: patientsPage,
  drugs: drugsPage,
};
let visit;

/** A page is a function from an abort signal and the rest of the address to an element. */
async function show() {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const [, named, ...parts] = location.hash.split("/");
  const job = Object.hasOwn(PAGES, named) ? named : "sets";
  for (const link of document.querySelectorAll(".masthead nav a")) {
    link.ariaCurrent = link.hash === `#/${job}` ? "page" : null;
  }
  for (const open of document.querySelectorAll("dialog")) open.close();
  main.ariaBusy = true;
  let page;
  try {
    page = await PAGES[job](signal, ...parts.map(decodeURIComponent));
  } catch (error) {
    page = failed(error);
  }
  if (signal.aborted) return;
  main.ariaBusy = false;
  fill(main, page).querySelector("[autofocus]")?.focus();
  main.scrollTop = 0;
  document.title = `${page.querySelector("h1")?.textContent ?? "Workbench"} · Clinvouch`;
}

function failed(error) {
  return empty(
    "alert",
    "This page could not be opened",
    error.message,
    h("a.button", { href: "/" }, "Start again"),
  );
}

addEventListener("unhandledrejection", (event) => {
  // Anything else is a fault of the page, and belongs in the console too.
  if (event.reason instanceof Refusal) event.preventDefault();
  toast(event.reason.message, "bad");
});

try {
  await connect(main);
  addEventListener("hashchange", show);
  show();
} catch (error) {
  fill(main, failed(error));
}
