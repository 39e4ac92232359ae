import { NOT_LOADED } from "../api.js";
import { observed } from "../store.js";
import { errorState, loadingState } from "./states.js";

/**
 * A module that is fetched when a view first needs it, or on `preload`.
 * @template Module
 * @param {() => Promise<Module>} load
 */
export function lazy(load) {
  const status = observed({ module: /** @type {Module | null} */ (null), failed: false });
  /** @type {Promise<unknown> | undefined} */
  let loading;

  const preload = () =>
    (loading ??= load().then(
      (module) => (status.module = module),
      (error) => {
        console.error(error);
        status.failed = true;
      },
    ));

  /** @type {(view: (module: Module) => View) => View} */
  function withModule(view) {
    if (status.module) return view(status.module);
    preload();
    // A browser remembers a failed import, so only a reload can try again.
    return status.failed ? errorState(NOT_LOADED, () => location.reload()) : loadingState();
  }

  return Object.assign(withModule, { preload });
}
