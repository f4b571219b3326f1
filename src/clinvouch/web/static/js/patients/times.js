// A record's times have no zone, and are shown as they were written.

export const DAY = 86_400_000;

export const ticks = (time) => Date.parse(time.length > 10 ? `${time.slice(0, 19)}Z` : time);

export const dayOf = (at) => new Date(at).toISOString().slice(0, 10);

/** An event with a date and no time is stored at the day's last second. */
export function clock(time) {
  if (!time) return "static";
  return time.endsWith("23:59:59") ? time.slice(0, 10) : time.slice(0, 16).replace("T", " ");
}
