// Choosing a task and a moment of a patient's record.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { afterPause, button, empty, field, form, working } from "../widgets.js";
import { count, number } from "../words.js";
import { showRecord } from "./record.js";
import { clock } from "./times.js";

const PAGE = 100;

export async function patientsPage(signal, named, subject, at) {
  const { dataset, tasks } = await call("/patients");
  if (!dataset) {
    const how =
      "Restart with `clinvouch serve --data MEDS_FOLDER`. Add `--task` and `--model` to see predictions too.";
    return h(
      ".page",
      h("h1", "Patients"),
      empty(
        "pulse",
        "No patient data is connected",
        how,
        "Records are read where they are, and are never copied.",
      ),
    );
  }
  const select = h(
    "select",
    { onchange: changeTask },
    tasks.map(({ name }) => h("option", { selected: name === named }, name)),
  );
  const subjectInput = h("input", {
    required: true,
    pattern: "-?[0-9]+",
    inputmode: "numeric",
    placeholder: "Any",
    oninput: afterPause(() => list()),
  });
  const timeInput = h("input", { required: true, placeholder: "2180-07-23 12:00" });
  const [question, moments, record] = [h("p.muted"), h(".moments"), h(".stack.record")];
  const task = () => tasks[select.selectedIndex];

  function open(moment) {
    history.replaceState(
      null,
      "",
      `#/patients/${[task().name, moment.subject, moment.at].map(encodeURIComponent).join("/")}`,
    );
    return showRecord(record, task(), moment);
  }

  async function list(offset = 0) {
    question.textContent = task().question;
    const query = { task: task().name, subject: subjectInput.value.trim(), offset, limit: PAGE };
    const found = await working(moments, "Finding prediction times", (report) =>
      call("/patients/moments", { query, report }),
    );
    if (!found) return;
    const buttons = found.moments.map((moment) => {
      function onclick({ currentTarget }) {
        for (const other of buttons) other.ariaPressed = other === currentTarget;
        open(moment);
        record.scrollIntoView({ block: "nearest" });
      }
      const pressed = task().name === named && moment.subject === subject && moment.at === at;
      return h(
        "button.quiet",
        { onclick, "aria-pressed": pressed },
        h("span.code", moment.subject),
        h("span.muted", clock(moment.at)),
      );
    });
    const last = offset + buttons.length;
    const some = buttons.length < found.total ? `${number(offset + 1)} to ${number(last)} of ` : "";
    const turn = (label, to, possible) => button(".small", null, label, () => list(to), { disabled: !possible });
    fill(
      moments,
      found.total
        ? h("h3", `${some}${count(found.total, "prediction time")}`)
        : h("p.muted", "The task gives no prediction times here. You can still open any subject at any time."),
      some && h(".spread", turn("Previous", offset - PAGE, offset > 0), turn("Next", last, last < found.total)),
      h(".choices", buttons),
    );
  }

  function changeTask() {
    fill(
      record,
      empty(
        "pulse",
        "Choose a moment",
        "You will see the record as it stood then, and nothing that came later.",
      ),
    );
    list();
  }

  changeTask();
  if (subject && at && task().name === named) open({ subject, at });
  const submit = () => open({ subject: subjectInput.value.trim(), at: timeInput.value });
  const byHand = form(
    ".stack.tight",
    submit,
    h(".pair", field("Subject", subjectInput), field("Time", timeInput)),
    h("button", { type: "submit" }, "Open"),
  );
  const picker = h(
    "aside.card.stack.picker",
    h("div", h("h1", "Patients"), h("small", dataset)),
    field("Task", select),
    question,
    byHand,
    moments,
  );
  return h(".patients", picker, record);
}
