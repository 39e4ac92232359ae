/** @type {Map<string, Promise<unknown>>} */
const loaded = new Map();

/**
 * Add styles/<name>.css to the page, once. A lazy module awaits this at its top level, so that
 * it never draws unstyled.
 * @param {string} name
 */
export function loadStyles(name) {
  const loading =
    loaded.get(name) ??
    new Promise((resolve, reject) => {
      const link = document.createElement("link");
      link.rel = "stylesheet";
      link.href = new URL(`../styles/${name}.css`, import.meta.url).href;
      link.onload = resolve;
      link.onerror = () => reject(new Error(`The ${name} styles could not be loaded.`));
      document.head.append(link);
    });
  loaded.set(name, loading);
  return loading;
}
