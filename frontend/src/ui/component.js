import { AsyncDirective, directive } from "lit-html/async-directive.js";

/**
 * A view whose state stays with its place in the document, and which can draw itself again
 * without the rest of the page. Unlike `local`, it works inside `guard`.
 * @template {unknown[]} Inputs
 * @param {(refresh: () => void) => (...inputs: Inputs) => View} create Runs once for each place.
 * @returns {(...inputs: Inputs) => View}
 */
export function component(create) {
  return directive(
    class extends AsyncDirective {
      view = create(() => this.isConnected && this.setValue(this.again()));
      /** @type {() => View} */
      again = () => undefined;

      /** @param {...any} inputs */
      render(...inputs) {
        this.again = () => this.view(.../** @type {Inputs} */ (inputs));
        return this.again();
      }
    },
  );
}
