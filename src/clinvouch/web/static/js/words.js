// Numbers and times, for people.

export const number = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** "I10, I11.0 and 4 more" */
export function some(names, most = 5) {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${number(names.length - most)} more` : "");
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Never 0% or 100%, which would claim a certainty that no model has. */
export function percent(share) {
  return share < 0.005 ? "<1%" : share >= 0.995 ? ">99%" : `${Math.round(share * 100)}%`;
}

export function moment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
