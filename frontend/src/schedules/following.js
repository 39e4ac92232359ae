import { query } from "../api.js";
import { remote } from "../remote.js";
import { paged } from "../ui/paged.js";

/**
 * A run that waits for approval is told of by the inbox, and a new time zone by the profiles.
 * @param {string} path
 */
export const following = (path) => remote(path, { on: ["schedules", "inbox", "profiles"] });

/** @type {(path: string, field: string) => ReturnType<typeof paged>} */
export const followingPages = (path, field) =>
  paged(path, field, (cursor) => following(path + query({ cursor })));
