// The timeline and the plots of indicators. Positions are percentages, so they follow the window.

import { fill, h, svg } from "../dom.js";
import { badge, choice } from "../widgets.js";
import { capital, count } from "../words.js";
import { clock, DAY, dayOf, ticks } from "./times.js";

const SPANS = { 30: "Last 30 days", 365: "Last year", all: "Whole record" };
const BINS = 140;
const [TOP, FLOOR] = [26, 96];
/** The share of its level that an indicator's plot spans at least, so that a slight change looks slight. */
const LEAST_SPAN = 0.15;
const TRENDS = { rising: "up", falling: "down", steady: "dash" };

/** `mark(event)` shows one event on it. */
export function timelineCard(timeline) {
  const [plot, end] = [h("div"), ticks(timeline.prediction_time)];
  const earliest = timeline.days.length ? ticks(timeline.days[0][0]) : end;
  let [span, marked] = ["all", null];
  const draw = () => fill(plot, timelinePlot(timeline, span === "all" ? earliest : end - span * DAY, marked));
  draw();
  const key = (kind, text) => h("span", h(`i.${kind}`), text);
  const element = h(
    "section.card.stack",
    h(
      "header.spread",
      h("h2", "Timeline"),
      choice("Span", SPANS, span, (value) => draw((span = value))),
    ),
    plot,
    h(
      ".wrap.legend",
      key("events", "Events (square-root scale)"),
      key("admission", "Admission"),
      key("discharge", "Discharge"),
    ),
  );
  return { element, mark: (event) => draw((marked = event)) };
}

function timelinePlot(timeline, first, marked) {
  const end = ticks(timeline.prediction_time);
  const start = Math.min(first, end - DAY);
  const [width, share] = [92, (at) => Math.max((at - start) / (end - start), 0)];
  const x = (at) => `${1 + width * share(at)}%`;
  const bins = Math.min(BINS, Math.ceil((end - start) / DAY));
  const counts = new Array(bins).fill(0);
  for (const [day, size] of timeline.days)
    if (ticks(day) + DAY > start)
      counts[Math.min(Math.floor(share(ticks(day)) * bins + 1e-9), bins - 1)] += size;
  const tallest = Math.sqrt(Math.max(...counts, 1));
  const bars = counts.map((size, bin) => {
    const [height, at] = [
      Math.max(((FLOOR - TOP - 6) * Math.sqrt(size)) / tallest, 2),
      start + ((end - start) * bin) / bins,
    ];
    const shape = { x: x(at), width: `${(0.82 * width) / bins}%`, y: FLOOR - height, height };
    return size && svg("rect.events", shape, svg("title", `${count(size, "event")} from ${dayOf(at)}`));
  });
  const inSpan = (event) => event?.time && ticks(event.time) >= start;
  const stays = (kind, events, cy) =>
    events
      .filter(inSpan)
      .map(({ time }) =>
        svg(
          `circle.${kind}`,
          { cx: x(ticks(time)), cy, r: 3.5 },
          svg("title", `${capital(kind)}, ${clock(time)}`),
        ),
      );
  const rule = (kind, at, y, label) => {
    const right = share(at) > 0.3;
    return svg(
      `g.${kind}`,
      svg("line", { x1: x(at), x2: x(at), y1: y - 10, y2: FLOOR + 26 }),
      svg("text", { x: x(at), dx: right ? -6 : 6, y, "text-anchor": right ? "end" : "start" }, label),
    );
  };
  const date = (at, anchor) => svg("text", { x: x(at), y: FLOOR + 42, "text-anchor": anchor }, dayOf(at));
  return svg(
    "svg.timeline",
    {
      height: FLOOR + 46,
      role: "img",
      "aria-label": `Events from ${dayOf(start)} to the prediction time, ${clock(timeline.prediction_time)}`,
    },
    svg(
      "rect.future",
      { x: x(end), width: "7%", y: 2, height: FLOOR + 24 },
      svg("title", "Nothing after the prediction time is read."),
    ),
    bars,
    svg("line.axis", { x1: x(start), x2: x(end), y1: FLOOR, y2: FLOOR }),
    stays("admission", timeline.admissions, FLOOR + 9),
    stays("discharge", timeline.discharges, FLOOR + 20),
    rule("now", end, 12, `Prediction time, ${clock(timeline.prediction_time)}`),
    inSpan(marked) && rule("marked", ticks(marked.time), 28, marked.id),
    [date(start, "start"), date((start + end) / 2, "middle"), date(end, "end")],
  );
}

export const amount = (value) => String(Number(value.toPrecision(5)));

export function indicatorCard({ name, unit, trend, values, count: total, flag, usual, worst }) {
  const [times, levels] = [values.map(({ time }) => ticks(time)), values.map(({ value }) => value)];
  const scale = (all, from, to, leastSpan = 0) => {
    const [least, most] = [Math.min(...all), Math.max(...all)];
    const span = Math.max(most - least, leastSpan) || 1;
    return all.map((value) => from + (to - from) * (0.5 + (value - (least + most) / 2) / span));
  };
  const xs = scale(times, 3, 97).map((x) => `${x}%`);
  const ys = scale(levels, 44, 6, trend === "steady" ? LEAST_SPAN * Math.abs(levels.at(-1)) : 0);
  const plot = svg(
    "svg.spark",
    { height: 50, role: "img", "aria-label": `${name}: ${levels.map(amount).join(", ")}` },
    xs.slice(1).map((x2, at) => svg("line", { x1: xs[at], y1: ys[at], x2, y2: ys[at + 1] })),
    values.map(({ id, time, value }, at) =>
      svg(
        "circle",
        { cx: xs[at], cy: ys[at], r: 3 },
        svg("title", `${id}, ${clock(time)}: ${amount(value)} ${unit}`),
      ),
    ),
  );
  const range = [...new Set([Math.min(...levels), Math.max(...levels)].map(amount))].join(" to ");
  const [first, last] = [values[0], values.at(-1)].map(({ time }) => clock(time));
  const ends =
    first.slice(0, 10) === last.slice(0, 10)
      ? [first, last.slice(11)]
      : [first.slice(0, 10), last.slice(0, 10)];
  return h(
    "figure.indicator",
    h("figcaption", name),
    h(
      ".spread",
      h("span", h("b", amount(levels.at(-1))), " ", h("span.muted", unit)),
      h(
        ".wrap",
        (flag === "low" || flag === "high") && badge("warn", "alert", flag),
        TRENDS[trend] && badge("plain", TRENDS[trend], trend),
      ),
    ),
    plot,
    h(
      ".spread",
      ends.slice(0, values.length).map((time) => h("small", time)),
    ),
    h(
      "small",
      `${values.length < total ? `Last ${values.length} of ` : ""}${count(total, "value")}: ${range}`,
    ),
    usual && h("small", `Usual in adults: ${usual}`),
    worst && h("small", `Worst lately: ${amount(worst.value)}, ${clock(worst.time)}`),
  );
}
