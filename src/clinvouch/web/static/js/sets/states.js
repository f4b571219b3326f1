// The states of a code, and the views that select by them.

import { server } from "../session.js";

const STATES = {
  conflict: { tone: "bad", symbol: "alert", label: "Conflict" },
  suspect: { tone: "warn", symbol: "question", label: "Included, but suspect" },
  undecided: { tone: "warn", symbol: "question", label: "To review" },
  include: { tone: "good", symbol: "check", label: "Included" },
  exclude: { tone: "plain", symbol: "cross", label: "Excluded" },
};

export const verdictState = (verdict) => STATES[verdict];

export function stateOf(row) {
  return STATES[
    row.conflict ? "conflict" : row.pending && row.verdict === "include" ? "suspect" : row.verdict
  ];
}

/** The verdicts that another person has reversed, among this window's reviewer's own. */
const isOverruled = (row) => row.overruled.some(({ reviewer }) => reviewer === server.reviewer);

export const VIEWS = {
  shortlist: (row) => row.verdict !== "exclude" || row.decisions.length > 0,
  conflicts: (row) => row.conflict,
  overruled: isOverruled,
  suspect: (row) => row.pending && row.verdict === "include",
  pending: (row) => row.pending,
  included: (row) => row.verdict === "include",
  excluded: (row) => row.verdict === "exclude",
};
