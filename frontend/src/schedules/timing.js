// Between a timing as the server keeps it and the plain choices that the form offers.

export const UNITS = { minutes: 1, hours: 60, days: 1440 };
const AT_A_TIME = /^(\d\d?) (\d\d?) (\*|[1-9]|1\d|2[0-8]) \* (\*|1-5|[0-6])$/;

/**
 * @typedef {object} When
 * @property {"daily" | "weekdays" | "weekly" | "monthly" | Timing["kind"]} repeat
 * @property {string} time
 * @property {string} weekday
 * @property {string} day
 * @property {string} every
 * @property {keyof typeof UNITS} unit
 * @property {string} moment
 * @property {string} expr
 */

/**
 * @param {When} when
 * @returns {Timing}
 */
export function timingOf({ repeat, time, weekday, day, every, unit, moment, expr }) {
  if (repeat === "cron") return { kind: "cron", expr };
  if (repeat === "once") return { kind: "once", run_at: moment };
  if (repeat === "interval") {
    return { kind: "interval", minutes: Math.round(Number(every) * UNITS[unit]) };
  }
  const [hour, minute] = time.split(":").map(Number);
  const days = {
    daily: "* * *",
    weekdays: "* * 1-5",
    weekly: `* * ${weekday}`,
    monthly: `${day} * *`,
  };
  return { kind: "cron", expr: `${minute} ${hour} ${days[repeat]}` };
}

/**
 * @param {Timing | undefined} timing
 * @param {string} timeZone
 * @returns {When}
 */
export function whenOf(timing, timeZone, now = Date.now()) {
  const tomorrow = wallClock(now + 86_400_000, timeZone).slice(0, 10);
  /** @type {When} */
  const blank = {
    repeat: "weekdays",
    time: "09:00",
    weekday: "1",
    day: "1",
    every: "1",
    unit: "hours",
    moment: `${tomorrow}T09:00`,
    expr: "0 9 * * 1-5",
  };
  if (timing?.expr) return { ...blank, expr: timing.expr, ...plainCron(timing.expr) };
  if (timing?.minutes) {
    const { minutes } = timing;
    const unit = minutes % UNITS.days ? (minutes % UNITS.hours ? "minutes" : "hours") : "days";
    return { ...blank, repeat: "interval", unit, every: String(minutes / UNITS[unit]) };
  }
  if (!timing?.run_at) return blank;
  const hasOffset = /(Z|[+-]\d\d:\d\d)$/.test(timing.run_at);
  const moment = hasOffset ? wallClock(Date.parse(timing.run_at), timeZone) : timing.run_at;
  return { ...blank, repeat: "once", moment: moment.slice(0, 16) };
}

/**
 * @param {string} expr
 * @returns {Partial<When>}
 */
function plainCron(expr) {
  const [, minute, hour, day, weekday] = AT_A_TIME.exec(expr) ?? [];
  if (!minute || (day !== "*" && weekday !== "*")) return { repeat: "cron" };
  const time = `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`;
  if (day !== "*") return { repeat: "monthly", time, day };
  if (weekday === "*") return { repeat: "daily", time };
  return weekday === "1-5" ? { repeat: "weekdays", time } : { repeat: "weekly", time, weekday };
}

/**
 * Swedish dates are written as ISO 8601's.
 * @param {number} milliseconds
 * @param {string} timeZone
 */
const wallClock = (milliseconds, timeZone) =>
  new Date(milliseconds).toLocaleString("sv", { timeZone }).replace(" ", "T");
