import { observed } from "../store.js";
import { errorState, loadingState } from "./states.js";

/**
 * A module that is fetched when a view first needs it.
 * @template Module
 * @param {() => Promise<Module>} load
 * @returns {(view: (module: Module) => View) => View}
 */
export function lazy(load) {
  const status = observed({ module: /** @type {Module | null} */ (null), failed: false });
  let started = false;
  return (view) => {
    if (status.module) return view(status.module);
    if (!started) {
      started = true;
      load().then(
        (module) => (status.module = module),
        (error) => {
          console.error(error);
          status.failed = true;
        },
      );
    }
    // A browser remembers a failed import, so only a reload can try again.
    const failure =
      "This part of the page did not load. Hatstand may have stopped or been updated.";
    return status.failed ? errorState(failure, () => location.reload()) : loadingState();
  };
}
