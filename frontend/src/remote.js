import { api, coalesced } from "./api.js";
import { on } from "./events.js";
import { local, observed, state } from "./store.js";

/**
 * @template T
 * @typedef {object} Remote
 * @property {T | undefined} data Assign to it to show the reply of a write.
 * @property {Error | null} error
 * @property {() => Promise<void>} reload Keeps the old data on show meanwhile.
 */

/**
 * The reply to a GET, for use inside a view. It is fetched when a view first asks for it and again
 * after any of the named events, and is dropped with the view or the profile.
 * @param {string} path
 * @param {{on?: string[], profile?: string | null}} [options]
 * @returns {Remote<any>}
 */
export function remote(path, { on: events = [], profile } = {}) {
  const owner = profile ?? state.profile;
  return local(`GET ${owner} ${path}`, (signal) => {
    /** @type {Remote<any>} */
    const result = observed({ data: undefined, error: null, reload: coalesced(fetchData) });

    async function fetchData() {
      try {
        result.data = await api.get(path, { profile: owner, signal });
        result.error = null;
      } catch (error) {
        if (!signal.aborted) result.error = /** @type {Error} */ (error);
      }
    }

    for (const name of [...events, "reload"]) on(name, result.reload, signal);
    result.reload();
    return result;
  });
}
