// One patient at one moment: the prediction, the case for and against, and the evidence.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { badge, button, notice, working } from "../widgets.js";
import { count, percent } from "../words.js";
import { amount, indicatorCard, timelineCard } from "./charts.js";
import { clock } from "./times.js";

const SIDES = { for: ["up", "The case for"], against: ["down", "The case against"] };

export async function showRecord(place, task, { subject, at, label }) {
  const body = { task: task.name, subject, at };
  const view = await working(place, "Reading the record", (report) =>
    call("/patients/evidence", { body, report }),
  );
  if (!view) return;
  const { timeline, evidence } = view;
  const [chart, predicted] = [timelineCard(timeline), h(".stack")];
  const facts = [
    timeline.age !== null && `${Math.floor(timeline.age)} years old`,
    timeline.sex,
    `${count(evidence.visible_events, "event")} known at ${clock(timeline.prediction_time)}`,
  ];
  const recorded = task.classes[label] && badge("plain", null, `Recorded outcome: ${task.classes[label]}`);
  fill(
    place,
    h(
      "header.spread",
      h("div", h("h2.large", `Subject ${subject}`), h("p.muted", facts.filter(Boolean).join(" · "))),
      recorded,
    ),
    chart.element,
    predicted,
    h(
      "section.card.stack",
      h("h2", "Results that are abnormal or bear on the question"),
      evidence.indicators.length
        ? h(".indicators", evidence.indicators.map(indicatorCard))
        : h("p.muted", "No numeric results are known at this time."),
    ),
    h(
      ".sides",
      retrieved("Retrieved for the outcome", evidence.chunks_for),
      retrieved("Retrieved against it", evidence.chunks_against),
    ),
  );
  if (!task.method) {
    fill(
      predicted,
      notice(
        "plain",
        "This is the evidence alone. For a prediction with its reasons, restart with `--model FILE` or `--llm`.",
      ),
    );
    return;
  }
  const prediction = await working(predicted, "Predicting", (report) =>
    call("/patients/predict", { body, report }),
  );
  if (prediction)
    fill(
      predicted,
      prediction.status === "done" ? explained(task, prediction, chart) : notice("bad", prediction.error),
    );
}

function explained(task, prediction, chart) {
  const lines = new Map(prediction.events.map((event) => [event.id, eventLine(event)]));
  function link(id) {
    function follow() {
      for (const [other, line] of lines) line.ariaCurrent = other === id ? "true" : null;
      lines.get(id).focus({ preventScroll: true });
      lines.get(id).scrollIntoView({ block: "nearest" });
      chart.mark(prediction.events.find((event) => event.id === id));
    }
    return lines.has(id) && button(".cite", null, id, follow, { title: "Show this event" });
  }
  const reason = ({ text, event_ids: ids, unknown_ids: unknown, weight }) =>
    h(
      "li",
      h("p", text, ids.map(link)),
      weight !== null &&
        h(
          "small",
          { title: "Its contribution to the log odds" },
          `${weight > 0 ? "+" : "−"}${Math.abs(weight).toFixed(2)}`,
        ),
      unknown.length &&
        badge("bad", "alert", `Unsound: cites ${unknown.join(", ")}, which the model was not shown`),
    );
  const side = ([name, [symbol, title]]) => {
    const argument = prediction.arguments.find((each) => each.side === name);
    const all = [...prediction.reasons.filter((each) => each.side === name), ...(argument?.reasons ?? [])];
    const reasons = [...new Map(all.map((each) => [each.text, each])).values()];
    const heading = h(
      "header.wrap",
      h("h2", title),
      badge(
        name === "for" ? "warn" : "good",
        symbol,
        argument?.strength ?? (name === "for" ? "raises the chance" : "lowers the chance"),
      ),
    );
    return h(
      "section.card.stack",
      heading,
      reasons.length ? h("ul.reasons", reasons.map(reason)) : h("p.muted", "No reason points this way."),
    );
  };
  return [
    verdictCard(task, prediction),
    h(".sides", Object.entries(SIDES).map(side)),
    lines.size && h("section.card.stack", h("h2", "Cited events"), h("ul.events.cited", [...lines.values()])),
  ];
}

function verdictCard(task, { probabilities, predicted, method, notes, trained_on_subject: seen }) {
  const classes = probabilities.map((share, index) =>
    h(
      index === predicted ? "li.chosen" : "li",
      h("span", task.classes[index]),
      h("span.meter", { style: { "--share": share } }),
      h("span", percent(share)),
    ),
  );
  return h(
    "section.card.stack",
    h(
      ".prediction",
      h(
        "div",
        h("p.muted", task.question),
        h("h2.large", `Predicted: ${task.classes[predicted]}`),
        h("small", `Method: ${method}. For research, not for decisions about care.`),
      ),
      h("ul", classes),
    ),
    probabilities[predicted] < Math.max(...probabilities) &&
      h("small", "The class follows the method's own decision rule, so it need not be the likeliest."),
    seen && notice("warn", "The model was trained on this patient, so this looks better than it is."),
    notes.map((note) => notice("plain", note)),
  );
}

function retrieved(title, chunks) {
  const part = ({ events, best }) => {
    const [list, toggle] = [h("ul.events"), button(".quiet.small", null, "", () => show(!whole))];
    let whole;
    function show(all) {
      whole = all;
      fill(list, events.filter(({ id }) => whole || best.includes(id)).map(eventLine));
      toggle.textContent = whole ? "Show the nearest only" : `Show all ${count(events.length, "event")}`;
    }
    show(false);
    const [from, to] = [events[0], events.at(-1)].map(({ time }) => clock(time).slice(0, 10));
    return h("div", h(".spread", h("h3", from === to ? from : `${from} to ${to}`), toggle), list);
  };
  return h(
    "section.card.stack",
    h("h2", title),
    chunks.length ? chunks.map(part) : h("p.muted", "Nothing was found."),
  );
}

function eventLine({ id, time, kind, description, value, unit, text }) {
  const measured = value === null ? "" : `${amount(value)} ${unit}`.trim();
  const result = text && measured ? `${text} (${measured})` : text || measured;
  return h(
    "li",
    { tabindex: -1 },
    h("span.code", id),
    h(
      "span",
      description || kind,
      result && h("b", ` ${result}`),
      h("small", [clock(time), kind].filter(Boolean).join(" · ")),
    ),
  );
}
