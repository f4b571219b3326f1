// The states of a code, and the views that select by them.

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

export const VIEWS = {
  shortlist: (row) => row.verdict !== "exclude" || row.decisions.length > 0,
  conflicts: (row) => row.conflict,
  pending: (row) => row.pending,
  included: (row) => row.verdict === "include",
  excluded: (row) => row.verdict === "exclude",
};
