// The part of the form that says when a schedule runs, with the server's reading of it.

import { html, nothing } from "lit-html";
import { api, messageOf } from "../api.js";
import { dateTime } from "../format.js";
import { local } from "../store.js";
import { selectField, textField } from "../ui/fields.js";
import { notice } from "../ui/states.js";
import { timingOf, UNITS } from "./timing.js";

/** @import { When } from "./timing.js" */

const REPEATS = {
  daily: "Every day",
  weekdays: "Every weekday",
  weekly: "Every week",
  monthly: "Every month",
  interval: "At an interval",
  once: "Once",
  cron: "Cron expression",
};
const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const DAYS_IN_EVERY_MONTH = Array.from({ length: 28 }, (_, index) => String(index + 1));

/** @param {When} when An observed object, which the fields edit. */
export function whenFields(when) {
  /** @type {(key: keyof When) => (value: string) => unknown} */
  const set = (key) => (value) => Object.assign(when, { [key]: value });
  /** @type {(label: string, key: keyof When, choices: string[][]) => View} */
  const select = (label, key, choices) =>
    selectField({
      label,
      value: when[key],
      choices: choices.map(([value, text]) => ({ value, label: text ?? value })),
      onChange: set(key),
    });
  /** @type {(label: string, key: keyof When, type: string) => View} */
  const input = (label, key, type) =>
    textField({
      label,
      type,
      value: when[key],
      onInput: set(key),
      required: true,
      mono: key === "expr",
    });

  const time = input("Time", "time", "time");
  const details = {
    daily: [time],
    weekdays: [time],
    weekly: [
      select(
        "Day",
        "weekday",
        WEEKDAYS.map((name, index) => [String((index + 1) % 7), name]),
      ),
      time,
    ],
    monthly: [
      select(
        "Day",
        "day",
        DAYS_IN_EVERY_MONTH.map((day) => [day]),
      ),
      time,
    ],
    interval: [
      input("Every", "every", "number"),
      select(
        "Unit",
        "unit",
        Object.keys(UNITS).map((unit) => [unit]),
      ),
    ],
    once: [input("Date and time", "moment", "datetime-local")],
    cron: [input("Minute, hour, day, month, weekday", "expr", "text")],
  };
  const isUnfinished = !when.time && details[when.repeat].includes(time);
  return html`<div class="stack tight">
    <div class="schedule-when">
      ${select("Repeat", "repeat", Object.entries(REPEATS))} ${details[when.repeat]}
    </div>
    <div class="schedule-preview" aria-live="polite">
      ${isUnfinished ? nothing : preview(timingOf(when))}
    </div>
  </div>`;
}

/** @param {Timing} timing */
function preview(timing) {
  const shown = local("timing-preview", () => ({ asked: "", view: /** @type {View} */ (null) }));
  const asked = JSON.stringify(timing);
  if (shown.asked !== asked) {
    shown.asked = asked;
    api
      .post("/schedules/preview", timing)
      .then(reading, (error) => notice({ kind: "warning", text: messageOf(error) }))
      .then((view) => shown.asked === asked && (shown.view = view));
  }
  return shown.view;
}

/** @param {Pick<Schedule, "description" | "next_times" | "timezone">} reply */
function reading({ description, next_times: [next], timezone }) {
  if (!next) return notice({ kind: "warning", text: "That time has passed." });
  return notice({
    icon: "calendar-clock",
    text: html`${description}
      <p class="meta">Next on ${dateTime(next, timezone)} (${timezone})</p>`,
  });
}
