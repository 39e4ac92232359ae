// A worker, so that no grammar can hold up the page. It fetches only the grammars it needs.

import { runsOf } from "./code-chunks.js";

/** @param {string} path */
const vendored = async (path) => (await import(`../../vendor/highlight/${path}`)).default;

const ready = Promise.all([vendored("es/core.min.js"), vendored("languages.js")]);

/** @type {(code: string, name: string) => Promise<string[]>} */
async function highlight(code, name) {
  const [highlighter, grammars] = await ready;
  if (!Object.hasOwn(grammars, name)) return [];
  const language = grammars[name];
  if (!highlighter.getLanguage(language)) {
    highlighter.registerLanguage(language, await vendored(`es/languages/${language}.min.js`));
  }
  const { value } = highlighter.highlight(code, { language, ignoreIllegals: true });
  // As strings they cross to the page cheaply, and an unchanged chunk compares equal there.
  return runsOf(value).map((runs) => JSON.stringify(runs));
}

let turn = Promise.resolve();

addEventListener("message", ({ data: { code, language } }) => {
  turn = turn.then(async () => postMessage(await highlight(code, language).catch(() => [])));
});
