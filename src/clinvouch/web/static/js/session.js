// Who is using the workbench, and what the server has.

import { call, identity } from "./api.js";
import { fill, h } from "./dom.js";
import { button, field, form, notice, taskDialog } from "./widgets.js";

/** The server's /api/overview. */
export const server = {};

export const systemLabel = (uri) => server.systems[uri] ?? uri;

const tokenIn = (link) => (URL.canParse(link) ? new URL(link).searchParams.get("token") : null);

/** Resolves once the server accepts us, asking for a token in `main` if it wants one. */
export async function connect(main) {
  if (tokenIn(location.href)) {
    identity.set("token", tokenIn(location.href), { shared: true });
    history.replaceState(null, "", `/${location.hash}`);
  }
  try {
    await refresh();
  } catch (error) {
    if (error.status !== 401) throw error;
    await signIn(main);
  }
}

export async function refresh() {
  Object.assign(server, await call("/overview"));
  const [act, title] = server.signed_in ? [signOut, "Sign out"] : [rename, "Change the name in the history"];
  fill(
    document.querySelector("#who"),
    button(".quiet", "person", h("span", server.reviewer), act, { title }),
  );
  return server;
}

export function setReviewer(name) {
  identity.set("reviewer", name.trim(), { shared: true });
  return refresh();
}

export function nameInput() {
  return h("input", {
    value: server.reviewer,
    required: true,
    maxlength: 100,
    readonly: server.signed_in,
    autofocus: true,
  });
}

function signIn(main) {
  const token = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    pattern: "[ -~]+",
    autocomplete: "current-password",
  });
  const problem = h("div");
  return new Promise((resolve) => {
    async function submit() {
      const given = token.value.trim();
      identity.set("token", tokenIn(given) ?? given, { shared: false });
      await refresh().then(resolve, (error) => {
        const text =
          error.status === 401
            ? "That token was not accepted. Check it, or ask for a new one."
            : error.message;
        fill(problem, notice("bad", text));
      });
    }
    const hint = "Paste the link that `clinvouch serve` printed, or the token that you were given.";
    const content = [
      h("h1", "Sign in"),
      field("Token", token, hint),
      problem,
      h("button.primary", { type: "submit" }, "Sign in"),
    ];
    fill(main, form(".card.stack.sign-in", submit, content));
  });
}

function signOut() {
  identity.set("token", "", { shared: true });
  location.reload();
}

function rename() {
  const name = nameInput();
  taskDialog(
    { title: "Who is reviewing?", verb: "Save", doing: "Saving", work: () => setReviewer(name.value) },
    field("Your name", name, "It goes into the history with each decision. Two people must not share one."),
  );
}
