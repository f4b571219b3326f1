// Talking to the server.

import { h } from "./dom.js";

export const IMPORT_FIELDS = {
  system: "Code system",
  column: "Column of codes",
  category: "Column of categories",
  subcodes: "With subdivisions",
};
const STREAM = "application/x-ndjson";
const SIGNED_OUT = "Your token is no longer accepted. Reload the page, and sign in again.";
const UNREACHABLE = "The server did not answer. Check that `clinvouch serve` is running, then try again.";

/**
 * What this window sends as its own. Each window keeps a copy, so that a name or a token which another
 * window takes never changes what this one shows. The last that was `shared` is the start for new windows.
 */
export const identity = {
  get(key) {
    const value = sessionStorage.getItem(key) ?? localStorage.getItem(key) ?? "";
    sessionStorage.setItem(key, value);
    return value;
  },
  set(key, value, { shared }) {
    sessionStorage.setItem(key, value);
    if (shared) localStorage.setItem(key, value);
  },
};

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** The JSON at `path`. A `body` makes it a POST, and `report` is given the progress of long work. */
export async function call(path, { query, body, report } = {}) {
  const response = await send(path, query, body, report ? STREAM : "application/json");
  if (!response.headers.get("Content-Type").startsWith(STREAM)) return response.json();
  for await (const event of events(response)) {
    if (event.status === 200) return event.result;
    if (event.status) throw new Refusal(forThePage(event.detail), event.status);
    report({ ...event, notice: event.notice && forThePage(event.notice) });
  }
  throw new Refusal(UNREACHABLE);
}

/** A plain link could not carry the token, nor show why a format is not to be had. */
export async function download(path, query) {
  const response = await send(path, query, undefined, "*/*");
  const [, name] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Messages are shared with the command line, whose options have fields of their own here. */
function forThePage(message) {
  return message.replaceAll(/--([a-z]+)\b/g, (option, name) =>
    Object.hasOwn(IMPORT_FIELDS, name) ? `the import's “${IMPORT_FIELDS[name]}” field` : option,
  );
}

async function send(path, query = {}, body, accept) {
  const token = identity.get("token");
  const isFile = body instanceof Blob;
  const headers = {
    Accept: accept,
    "X-Reviewer": encodeURIComponent(identity.get("reviewer")),
    ...(token && { Authorization: `Bearer ${token}` }),
    ...(body && { "Content-Type": isFile ? "application/octet-stream" : "application/json" }),
  };
  const given = new URLSearchParams(
    Object.entries(query).filter(([, value]) => value !== "" && value != null),
  );
  const options = { method: body ? "POST" : "GET", headers, body: isFile ? body : JSON.stringify(body) };
  const response = await fetch(`/api${path}?${given}`, options).catch(() => {
    throw new Refusal(UNREACHABLE);
  });
  if (response.ok) return response;
  if (response.status === 401) throw new Refusal(SIGNED_OUT, 401);
  const { detail } = await response.json().catch(() => ({}));
  throw new Refusal(detail ?? `The server refused the request: ${response.statusText}.`, response.status);
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}
