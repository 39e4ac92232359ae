import { query } from "../api.js";
import { remote } from "../remote.js";
import { local } from "../store.js";
import { button } from "../ui/button.js";

export const EVENTS = ["schedules", "inbox", "profiles"];

/**
 * A list that grows by a page at a time. Every page on show stays current.
 * @param {string} path
 * @param {string} key The field of the reply that holds the rows.
 */
export function paged(path, key) {
  const wanted = local(`pages of ${path}`, () => ({ count: 1 }));
  const first = remote(path, { on: EVENTS });
  const pages = [first.data];
  while (pages.length < wanted.count && pages.at(-1)?.next_cursor) {
    pages.push(remote(path + query({ cursor: pages.at(-1).next_cursor }), { on: EVENTS }).data);
  }
  const more =
    pages.at(-1)?.next_cursor &&
    button({ label: "Show more", kind: "ghost", onClick: () => wanted.count++ });
  return { first, rows: pages.flatMap((page) => page?.[key] ?? []), more };
}
