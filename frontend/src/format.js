// Numbers, times and paths as people read them. Times are Unix seconds.

const DAY_MS = 86_400_000;

/** @type {Intl.NumberFormat | undefined} */
let compactFormat;

/** @param {number} count */
export function compactNumber(count) {
  compactFormat ??= new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
  return compactFormat.format(count);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const plural = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function fileSize(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), units.length - 1);
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${units[power]}`;
}

/** @type {Map<string, Intl.DateTimeFormat>} */
const dateFormats = new Map();

/**
 * Making a format costs far more than using one, and a list uses it for every row.
 * @param {number} time
 * @param {Intl.DateTimeFormatOptions} options
 */
function formatDate(time, options) {
  const key = JSON.stringify(options);
  const format = dateFormats.get(key) ?? new Intl.DateTimeFormat(undefined, options);
  dateFormats.set(key, format);
  return format.format(time * 1000);
}

/**
 * @param {number} time
 * @param {string} [timeZone]
 */
export const dateTime = (time, timeZone) =>
  formatDate(time, { dateStyle: "medium", timeStyle: "short", timeZone });

/** @param {number} time */
export const startOfDay = (time) => new Date(time * 1000).setHours(0, 0, 0, 0);

/**
 * "Today", "Yesterday", a weekday within the week, then a date.
 * @param {number} time
 */
export function dayLabel(time, now = Date.now() / 1000) {
  // Rounded, since a day on which the clocks change is not 24 hours long.
  const days = Math.round((startOfDay(now) - startOfDay(time)) / DAY_MS);
  if (days <= 0) return "Today";
  if (days === 1) return "Yesterday";
  if (days < 7) return formatDate(time, { weekday: "long" });
  const sameYear = new Date(time * 1000).getFullYear() === new Date(now * 1000).getFullYear();
  return formatDate(time, {
    month: "long",
    day: "numeric",
    year: sameYear ? undefined : "numeric",
  });
}

/**
 * "just now", "5 min ago", "in 3 h", then a date.
 * @param {number} time
 */
export function relativeTime(time, now = Date.now() / 1000) {
  const minutes = Math.floor(Math.abs(time - now) / 60);
  if (minutes >= 7 * 24 * 60) return formatDate(time, { dateStyle: "medium" });
  if (minutes < 1) return time - now > 5 ? "in a moment" : "just now";
  const hours = Math.floor(minutes / 60);
  const span = hours >= 24 ? plural(Math.floor(hours / 24), "day") : `${hours} h`;
  const amount = hours < 1 ? `${minutes} min` : span;
  return time > now ? `in ${amount}` : `${amount} ago`;
}

/** @param {string} path */
export const baseName = (path) => path.split("/").findLast(Boolean) ?? path;

/**
 * A folder that Hatstand made for a task is named by an id, which tells a reader nothing.
 * @param {{workspace?: string | null, task_id?: string | null}} session
 */
export function folderName({ workspace, task_id }) {
  const name = baseName(workspace ?? "");
  return task_id && /^[0-9a-f]{16}$/.test(name) ? "Working folder" : name;
}
