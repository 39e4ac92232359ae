// Between what is typed into a settings form and what the API takes.

export class Mistyped extends Error {
  /**
   * @param {string} field
   * @param {string} message
   */
  constructor(field, message) {
    super(message);
    this.field = field;
  }
}

/** @param {string} text */
export const toLines = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** @param {string} text */
export const unquoted = (text) => text.replace(/^(["'])(.*)\1$/s, "$2");

/**
 * One `NAME=value` or `Name: value` a line.
 * @param {string} text
 * @param {string} field
 * @returns {Record<string, string>}
 */
export function toPairs(text, field) {
  const pairs = toLines(text).map((line, index) => {
    const match = /^(?:export\s+)?([\w.-]+)\s*[=:]\s*(.*)$/s.exec(line);
    if (!match) throw new Mistyped(field, `Write entry ${index + 1} as NAME=value.`);
    return [match[1], unquoted(match[2])];
  });
  return Object.fromEntries(pairs);
}

/**
 * A saved setting as its field shows it.
 * @param {unknown} value
 */
export function asText(value, separator = "=") {
  if (Array.isArray(value)) return value.join("\n");
  if (!value || typeof value !== "object") return String(value ?? "");
  return Object.entries(value)
    .map(([name, item]) => `${name}${separator}${item ?? ""}`)
    .join("\n");
}

/**
 * "2,000,000" can only be a whole number. "2,500" as an amount could be two things.
 * @param {string} text
 * @param {string} field
 */
export function toWhole(text, field) {
  if (!/^(\d+|\d{1,3}([,_ ]\d{3})+)$/.test(text)) {
    throw new Mistyped(field, "Enter a whole number, such as 200000.");
  }
  return Number(text.replace(/\D/g, ""));
}

/** @type {(text: string, field: string) => number} */
export function toAmount(text, field) {
  if (!/^\$?(\d+\.?\d*|\.\d+)$/.test(text)) {
    throw new Mistyped(field, "Enter a number, such as 20 or 2.50.");
  }
  return Number(text.replace("$", ""));
}

/** @typedef {(text: string, field: string) => unknown} Reader */

/**
 * A list is typed as lines, and a mapping as pairs.
 * @param {unknown} saved
 * @returns {Reader | undefined}
 */
export const readerFor = (saved) =>
  Array.isArray(saved) ? toLines : saved && typeof saved === "object" ? toPairs : undefined;

/**
 * @param {Record<string, any>} settings
 * @param {string} name
 */
export const valueAt = (settings, name) =>
  name.split(".").reduce((value, key) => value?.[key], settings);

/** @type {(edited: unknown, saved: unknown) => boolean} */
export const isSame = (edited, saved) =>
  typeof edited === "string"
    ? edited.trim() === asText(saved)
    : JSON.stringify(edited ?? null) === JSON.stringify(saved ?? null);

/**
 * The body of a PATCH. A key field left empty means "keep the key", and null removes it.
 * @param {Record<string, unknown>} edits
 * @param {Record<string, Reader | undefined>} [readers] For the fields that are more than text.
 */
export function toChanges(edits, readers = {}) {
  /** @type {Record<string, any>} */
  const changes = {};
  for (const [name, edited] of Object.entries(edits)) {
    const text = typeof edited === "string" ? edited.trim() : null;
    if (name === "api_key" && text === "") continue;
    const value = text === null ? edited : text ? (readers[name]?.(text, name) ?? text) : null;
    const path = name.split(".");
    const group = path.slice(0, -1).reduce((parent, key) => (parent[key] ??= {}), changes);
    group[path[path.length - 1]] = value;
  }
  return changes;
}

/** @type {[RegExp, string, string?][]} */
const PLACES = [
  [/^transcription/, "model", "transcription.model"],
  [/^forge/, "forge"],
  [/^notify/, "notifications"],
  [/^web_search/, "tools"],
  [/^prices/, "general", "prices"],
  [/^(fallback)/, "model", "fallbacks"],
  [/^runtime/, "model"],
  [/(api_?key|key_?env)$/i, "model", "api_key"],
  [/^(model|providers|custom_providers).*(url|api_base|api)$/i, "model", "base_url"],
  [/(api_mode|transport)$/, "model", "api_mode"],
  [/provider$/, "model", "provider"],
  [/context_length$/, "model", "context_length"],
  [/reasoning_effort$/, "model", "reasoning_effort"],
  [/^(request_timeout|max_steps|agent)/, "model"],
  [/^(model|providers|custom_providers)/, "model", "model"],
  [/^(workspace|default_workspace|terminal\.cwd)/, "folders", "workspace"],
  [/^(tool_approval|mcp_servers)/, "tools"],
  [/^sandbox/, "sandbox"],
  [/^(variables|inherit_env)/, "variables"],
  [/^(budget|timezone|git|enabled|hue)/, "general"],
];

/**
 * Where the editor shows a setting that the server names as in config.yaml.
 * @param {string | null | undefined} setting
 */
export function placeOf(setting) {
  const place = setting ? PLACES.find(([pattern]) => pattern.test(setting)) : undefined;
  return place && { tab: place[1], field: place[2] ?? String(setting) };
}

/**
 * The nearest valid name of a profile or a skill, for use while it is typed.
 * @param {string} text
 */
export const toName = (text) =>
  text
    .toLowerCase()
    .normalize("NFD")
    .replace(/\s+/g, "-")
    .replace(/[^a-z0-9_-]/g, "")
    .replace(/^[-_]+/, "")
    .slice(0, 64);
